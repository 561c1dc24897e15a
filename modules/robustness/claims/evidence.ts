import { formatInteger, formatRoundedCount } from "../../../engine/common/format.ts";
import { InputError, suggest } from "../../../engine/module/index.ts";
import type { Claim, ContactClaim, CutoffClaim, DistanceClaim, MarkerClaim, RatioMeasure } from "../../data/claims.ts";
import { computePower } from "../../numerics/power.ts";
import { sum } from "../../numerics/statistics.ts";
import { ALL_CELLS_TYPE_NAME, type MembershipMask } from "../../phenotype/cell-types.ts";
import { type ClaimEvidence, formatExclusionNotes, formatUnitShortage, sortUnits } from "./claim-evidence.ts";
import { type Cohort, computePooledRatio, MIN_CELLS_PER_UNIT, sumOverSamples } from "./cohort.ts";
import { measureEnrichment, testEnrichment } from "./contact-enrichment.ts";
import { describeMeasure, formatAxisLabel, formatSignificantDigits, formatWithUnit, MEASURE_UNITS } from "./format.ts";
import { computeGroupEvidence } from "./group-evidence.ts";
import { estimateMean } from "./inference.ts";
import { computeDotProduct } from "./linear-model.ts";
import {
  countUnitContacts,
  describeMissingValue,
  formatMeasureValue,
  getMeasureUnit,
  measureMeans,
  measureUnits,
} from "./measures.ts";
import type { StudySample } from "./study-design.ts";
import { computeSurvivalEvidence } from "./survival-evidence.ts";
import { subtractMeasurements, testMean } from "./weighted-tests.ts";

/** Estimates and tests `claim` on `cohort`. Throws an InputError if the claim has a name that the cohort lacks. */
export function computeEvidence(claim: Claim, cohort: Cohort): ClaimEvidence {
  switch (claim.kind) {
    case "groups":
      return computeGroupEvidence(claim, cohort);
    case "contact":
      return computeContactEvidence(claim, cohort);
    case "marker":
      return computeMarkerEvidence(claim, cohort);
    case "distance":
      return computeDistanceEvidence(claim, cohort);
    case "cutoff":
      return computeCutoffEvidence(claim, cohort);
    case "survival":
      return computeSurvivalEvidence(claim, cohort);
  }
}

function computeContactEvidence({ types, inGroup }: ContactClaim, cohort: Cohort): ClaimEvidence {
  const { design } = cohort;
  const allUnits = sortUnits(design.groupSamplesByUnit(inGroup));
  const units = countUnitContacts(types, cohort, allUnits)
    .map((contacts, index) => ({ unit: allUnits[index][0].unit, ...contacts, ...measureEnrichment(contacts, 0) }))
    .filter(({ value }) => !Number.isNaN(value));
  const test = testEnrichment(
    units,
    units.map(({ maxLog2Ratio }) => maxLog2Ratio),
  );
  const set = types.join(" with ");
  const [observed, expected] = [sum(units.map((unit) => unit.observed)), sum(units.map((unit) => unit.expected))];
  return {
    ...test,
    boundary: 0,
    scale: MEASURE_UNITS.contact,
    unitScale: formatAxisLabel({ kind: "contact", types }, MEASURE_UNITS.contact),
    points: units.map(({ unit, value, cellCount }, index) => ({
      unit,
      set,
      value,
      cells: cellCount,
      weight: test.weights[index],
    })),
    unitCount: units.length,
    finding: `${types[0]} touches ${types[1]} ${formatSignificantDigits(computePower(2, test.estimate))} times as often as by chance, in ${formatRoundedCount(units.length, design.unit)} (in all, ${formatInteger(observed)} against ${formatSignificantDigits(expected)})`,
    untestedReason: formatUnitShortage([units.length], design.unit),
    notes: formatExclusionNotes(
      allUnits.length - units.length,
      design.unit,
      describeMissingValue({ kind: "contact", types }),
    ),
  };
}

function subtractMemberships(members: MembershipMask, excluded: MembershipMask): MembershipMask {
  return members.map((member, row) => member & ~excluded[row]);
}

/**
 * Compares the mean of the per-cell `values` between two cell sets. The comparison is paired within each unit, so that
 * differences between patients cancel.
 */
function compareCellSets(
  cohort: Cohort,
  inGroup: string | undefined,
  sets: readonly { name: string; members: MembershipMask }[],
  values: Float64Array,
  missingReason: string,
) {
  const { design } = cohort;
  const units = sortUnits(design.groupSamplesByUnit(inGroup));
  const sides = sets.map(({ members }) => measureMeans(cohort, members, values, units));
  const indices = [...units.keys()].filter((index) => sides.every((side) => !Number.isNaN(side[index].value)));
  const test = testMean(
    indices.map((index) => subtractMeasurements(sides[0][index], sides[1][index])),
    "paired t-test",
  );
  const points = sides.flatMap((side, set) =>
    indices.map((index, row) => ({
      unit: units[index][0].unit,
      set: sets[set].name,
      value: side[index].value,
      cells: side[index].cellCount,
      weight: test.weights[row],
    })),
  );
  const means = sides.map((side) => {
    const sideValues = indices.map((index) => side[index].value);
    return indices.length > 0 ? computeDotProduct(test.weights, sideValues) : Number.NaN;
  });
  const evidence = {
    ...test,
    boundary: 0,
    points,
    unitCount: indices.length,
    untestedReason: formatUnitShortage([indices.length], design.unit),
    notes: formatExclusionNotes(units.length - indices.length, design.unit, missingReason),
  };
  return { evidence, means };
}

function computeMarkerEvidence({ marker, type, than, inGroup }: MarkerClaim, cohort: Cohort): ClaimEvidence {
  const measure = { kind: "marker", marker, of: type } as const;
  const members = cohort.selectMembers(type);
  const sets = [
    { name: type, members },
    {
      name: than ?? "other cells",
      members: subtractMemberships(cohort.selectMembers(than ?? ALL_CELLS_TYPE_NAME), members),
    },
  ];
  const { evidence, means } = compareCellSets(
    cohort,
    inGroup,
    sets,
    cohort.getLogIntensities(marker),
    describeMissingValue(measure),
  );
  const [first, second] = sets.map(
    ({ name }, side) => `${formatMeasureValue(measure, cohort, means[side])} in ${name}`,
  );
  const isCircular = [type, than ?? ALL_CELLS_TYPE_NAME]
    .flatMap((name) => cohort.listBaseTypes(name))
    .some((name) => cohort.types.getConditions(name).some((condition) => condition.marker === marker));
  const scale = getMeasureUnit(measure, cohort);
  return {
    ...evidence,
    scale,
    unitScale: formatAxisLabel(measure, scale),
    finding: `${marker} is typically ${first} and ${second}, in ${formatRoundedCount(evidence.unitCount, cohort.design.unit)}`,
    notes: [
      ...evidence.notes,
      ...(isCircular ? [`${marker} helps to define these types, so the gates decide much of the result.`] : []),
    ],
  };
}

/**
 * Compares the mean log2 distances from two cell types to a third. Unlike the median of skewed distances, that mean is
 * unbiased for a rare type. Cells of the third type are compared only if `type` includes some.
 */
function computeDistanceEvidence({ type, to, than, inGroup }: DistanceClaim, cohort: Cohort): ClaimEvidence {
  const [members, targets, others] = [type, to, than].map((name) => cohort.selectMembers(name));
  const includesTargets = members.some((member, row) => member & targets[row]);
  const otherMembers = subtractMemberships(
    includesTargets || than === to ? others : subtractMemberships(others, targets),
    members,
  );
  const sets = [
    { name: type, members },
    { name: than, members: otherMembers },
  ];
  const positions = cohort.getPositions();
  const sources = members.map((member, row) => member | otherMembers[row]);
  // Cells with identical centroids are duplicates, and have no logarithm of distance.
  const logDistances = positions
    .computeNearestDistances(sources, targets)
    .map((distance) => Math.log2(distance || Number.NaN));
  const { evidence, means } = compareCellSets(
    cohort,
    inGroup,
    sets,
    logDistances,
    describeMissingValue({ kind: "distance", type, to }),
  );
  const [first, second] = sets.map(
    ({ name }, side) => `${formatWithUnit(computePower(2, means[side]), positions.unit)} from ${name}`,
  );
  return {
    ...evidence,
    scale: "log2 ratio",
    unitScale: `log2 of distance to ${to} (${positions.unit})`,
    finding: `The nearest ${to} is typically ${first} and ${second}, in ${formatRoundedCount(evidence.unitCount, cohort.design.unit)}`,
  };
}

/** Returns a pooled ratio, and the values and residuals of its samples. The residuals are those of a ratio estimator. */
function computePatientRatio(measure: RatioMeasure, cohort: Cohort, patientSamples: readonly StudySample[]) {
  const ratios = cohort.computeRatios(measure);
  const { numerators, denominators } = ratios;
  const samples = patientSamples.filter(({ index }) => denominators[index] > 0);
  const estimate = computePooledRatio(ratios, samples);
  const meanSize = sumOverSamples(denominators, samples) / samples.length;
  const rows = samples.map(({ name, index }) => ({
    name,
    value: numerators[index] / denominators[index],
    cells: (measure.kind === "density" ? numerators : denominators)[index],
    residual: (numerators[index] - estimate * denominators[index]) / meanSize,
  }));
  return { estimate, rows };
}

function computePatientDistance({ measure }: CutoffClaim, cohort: Cohort, samples: readonly StudySample[]) {
  const [{ value: estimate }, ...sampleValues] = measureUnits(measure, cohort, [
    samples,
    ...samples.map((sample) => [sample]),
  ]);
  const rows = sampleValues
    .map(({ value, cellCount }, index) => ({
      name: samples[index].name,
      value,
      cells: cellCount,
      residual: value - estimate,
    }))
    .filter(({ value }) => !Number.isNaN(value));
  return { estimate, rows };
}

/** Compares one patient's pooled value with a cutoff, without a hypothesis test. */
function computeCutoffEvidence(claim: CutoffClaim, cohort: Cohort): ClaimEvidence {
  const { measure, patient, cutoff, lengthUnit, inGroup } = claim;
  const units = cohort.design.groupSamplesByUnit(inGroup);
  const samples = units.get(patient);
  if (!samples)
    throw new InputError(`There is no ${cohort.design.unit} "${patient}". ${suggest(patient, units.keys())}`);
  const { estimate, rows } =
    measure.kind === "distance"
      ? computePatientDistance(claim, cohort, samples)
      : computePatientRatio(measure, cohort, samples);
  const boundary =
    measure.kind === "distance"
      ? cohort.getPositions().convertLength({ value: cutoff, unit: lengthUnit }, samples[0].index)
      : cutoff;
  const scale =
    measure.kind === "marker" && !cohort.isTransformed ? MEASURE_UNITS.raw : getMeasureUnit(measure, cohort);
  return {
    ...estimateMean(rows.map(({ residual }) => residual)),
    estimate,
    boundary,
    p: Number.NaN,
    test: "",
    plainTest: "",
    plainP: Number.NaN,
    scale,
    unitScale: formatAxisLabel(measure, scale),
    points: rows.map(({ name, value, cells }) => ({ unit: name, set: patient, value, cells })),
    unitCount: rows.length,
    finding: `The ${describeMeasure(measure)} is ${formatWithUnit(estimate, scale)} in ${patient} (${formatRoundedCount(rows.length, "sample")}), against a cut-off of ${formatWithUnit(boundary, scale)}`,
    untestedReason: `${patient} has under ${MIN_CELLS_PER_UNIT} of the cells that this is measured in`,
    notes: [],
  };
}
