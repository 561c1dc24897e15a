import type { ClaimMeasure, DistanceMeasure, RatioMeasure } from "../../data/claims.ts";
import { computePower } from "../../numerics/power.ts";
import { computeStandardDeviation, median, sum } from "../../numerics/statistics.ts";
import type { MembershipMask } from "../../phenotype/cell-types.ts";
import { type Cohort, computePooledRatio, MIN_CELLS_PER_UNIT, sumOverSamples } from "./cohort.ts";
import { estimateCommonLog2Ratio, measureEnrichment, poolContactCounts } from "./contact-enrichment.ts";
import { formatSignificantDigits, formatWithUnit, MEASURE_UNITS } from "./format.ts";
import { readUnitNumbers } from "./sheet-columns.ts";
import type { StudySample } from "./study-design.ts";
import { MAX_SPARSE_COUNT, type Measurement } from "./weighted-tests.ts";

// Each variance is computed from quantities that are pooled over all units. A variance from a unit's own value would
// correlate the weights with the values, and so bias the weighted mean.

type Units = readonly (readonly StudySample[])[];

/** Measures a share, whose count is binomial, or a density, whose count is Poisson. */
function measureCounts(
  measure: Exclude<RatioMeasure, { kind: "marker" }>,
  cohort: Cohort,
  units: Units,
): Measurement[] {
  const ratios = cohort.computeRatios(measure);
  const isDensity = measure.kind === "density";
  const pooled = computePooledRatio(ratios, units.flat());
  // The cells of a neighborhood have overlapping windows, so about one cell per window is independent.
  const dispersion = measure.kind === "neighborhood" ? cohort.neighborhoodSettings.neighbors : 1;
  return units.map((samples) => {
    const size = sumOverSamples(ratios.denominators, samples) / dispersion;
    const variance = (isDensity ? pooled : pooled * (100 - pooled)) / size;
    const expectedCount = size * (isDensity ? pooled : Math.min(pooled, 100 - pooled) / 100);
    return {
      value: computePooledRatio(ratios, samples),
      variance,
      sparseVariance: expectedCount < MAX_SPARSE_COUNT ? variance : 0,
      cellCount: sumOverSamples(isDensity ? ratios.numerators : ratios.denominators, samples),
    };
  });
}

/** Measures the mean of the per-cell `values` over `members`. */
export function measureMeans(
  cohort: Cohort,
  members: MembershipMask,
  values: Float64Array,
  units: Units,
): Measurement[] {
  const ratios = cohort.computeMeanRatios(members, values);
  const counts = units.map((samples) => sumOverSamples(ratios.denominators, samples));
  const deviations = units.map(
    (samples, unit) =>
      counts[unit] &&
      sumOverSamples(ratios.squareSums, samples) - sumOverSamples(ratios.numerators, samples) ** 2 / counts[unit],
  );
  const cellVariance = Math.max(sum(deviations), 0) / sum(counts.map((count) => count && count - 1));
  return units.map((samples, unit) => ({
    value: computePooledRatio(ratios, samples),
    variance: cellVariance / counts[unit],
    sparseVariance: 0,
    cellCount: counts[unit],
  }));
}

function measureMedianDistances({ type, to }: DistanceMeasure, cohort: Cohort, units: Units): Measurement[] {
  const positions = cohort.getPositions();
  const distances = positions.computeNearestDistances(cohort.selectMembers(type), cohort.selectMembers(to));
  const unitDistances = units.map((samples) => {
    const values: number[] = [];
    for (const { index } of samples)
      for (const row of positions.rowsBySample[index]) if (distances[row] >= 0) values.push(distances[row]);
    return values;
  });
  const isMeasured = (values: readonly number[]) => values.length >= MIN_CELLS_PER_UNIT;
  const cellVariance = median(unitDistances.filter(isMeasured).map(computeStandardDeviation)) ** 2;
  return unitDistances.map((values) => ({
    value: isMeasured(values) ? median(values) : Number.NaN,
    // The factor is the inefficiency of the median of normal values.
    variance: ((Math.PI / 2) * cellVariance) / values.length,
    sparseVariance: 0,
    cellCount: values.length,
  }));
}

export function countUnitContacts(types: readonly [string, string], cohort: Cohort, units: Units) {
  const [first, second] = types.map((type) => cohort.selectMembers(type));
  const counts = cohort.requireGraph().countContacts(first, second);
  return units.map((samples) => poolContactCounts(counts, samples));
}

export const createExactMeasurement = (value: number): Measurement => ({
  value,
  variance: 0,
  sparseVariance: 0,
  cellCount: Number.NaN,
});

/** Returns the value of `measure` in each of `units`, for a comparison between those units. */
export function measureUnits(measure: ClaimMeasure, cohort: Cohort, units: Units): Measurement[] {
  switch (measure.kind) {
    case "marker":
      return measureMeans(cohort, cohort.selectMembers(measure.of), cohort.getLogIntensities(measure.marker), units);
    case "distance":
      return measureMedianDistances(measure, cohort, units);
    case "column":
      return readUnitNumbers(cohort.design, measure.column, units).map(createExactMeasurement);
    case "contact": {
      const contacts = countUnitContacts(measure.types, cohort, units);
      const commonLog2Ratio = estimateCommonLog2Ratio(contacts);
      return contacts.map((unit) => measureEnrichment(unit, commonLog2Ratio));
    }
    default:
      return measureCounts(measure, cohort, units);
  }
}

export function getMeasureUnit({ kind }: ClaimMeasure, cohort: Cohort): string {
  if (kind === "distance") return cohort.getPositions().unit;
  return kind === "marker" && cohort.isTransformed ? "transformed intensity" : MEASURE_UNITS[kind];
}

/** Formats a value of `measure` for a sentence, with a logarithm converted to the original scale. */
export function formatMeasureValue(measure: ClaimMeasure, cohort: Cohort, value: number): string {
  if (measure.kind === "contact") return `${formatSignificantDigits(computePower(2, value))} times chance`;
  if (measure.kind !== "marker") return formatWithUnit(value, getMeasureUnit(measure, cohort));
  return formatSignificantDigits(cohort.isTransformed ? value : Math.sign(value) * Math.expm1(Math.abs(value)));
}

/** Returns the reason that a unit has no value of `measure`, as a phrase that follows "2 patients". */
export function describeMissingValue(measure: ClaimMeasure): string {
  if (measure.kind === "contact") return "in which such a contact is impossible or certain";
  if (measure.kind === "column") return `with no value of ${measure.column}`;
  const reason = `with under ${MIN_CELLS_PER_UNIT} of the cells that this is measured in`;
  return measure.kind === "distance" ? `${reason}, or with no ${measure.to}` : reason;
}
