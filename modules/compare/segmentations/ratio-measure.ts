import { sum } from "../../numerics/statistics.ts";

/** One observation's contribution to a ratio of sums. */
export interface RatioTerm {
  readonly sample: string;
  readonly numerator: number;
  readonly denominator: number;
}

/** The minimum number of samples for them to be the sampling units. With fewer, each term is a unit. */
const MIN_SAMPLE_UNITS = 5;

export function computeRatio(terms: readonly RatioTerm[]): number {
  return sum(terms.map(({ numerator }) => numerator)) / sum(terms.map(({ denominator }) => denominator));
}

export function sumBySample(terms: readonly RatioTerm[]): RatioTerm[] {
  return Array.from(
    Map.groupBy(terms, ({ sample }) => sample),
    ([sample, group]) => ({
      sample,
      numerator: sum(group.map(({ numerator }) => numerator)),
      denominator: sum(group.map(({ denominator }) => denominator)),
    }),
  );
}

/** Returns each unit's contribution to the error of the ratio, by Taylor linearization. */
function computeResiduals(units: readonly RatioTerm[]): number[] {
  const [ratio, total] = [computeRatio(units), sum(units.map(({ denominator }) => denominator))];
  return units.map(({ numerator, denominator }) => (numerator - ratio * denominator) / total);
}

/**
 * Returns the half-width of the 95% confidence interval for the difference between the ratios of two paired lists of terms.
 * Returns Infinity if fewer than two units have data.
 */
export function computeDifferenceMargin(first: readonly RatioTerm[], second: readonly RatioTerm[]): number {
  const samples = [first, second].map(sumBySample);
  const hasManySamples = samples[0].filter(({ denominator }) => denominator > 0).length >= MIN_SAMPLE_UNITS;
  const [firstUnits, secondUnits] = hasManySamples ? samples : [first, second];
  const unitCount = firstUnits.filter((unit, index) => unit.denominator + secondUnits[index].denominator > 0).length;
  if (unitCount < 2) return Infinity;
  const secondResiduals = computeResiduals(secondUnits);
  const squares = computeResiduals(firstUnits).map((residual, index) => (residual - secondResiduals[index]) ** 2);
  const degrees = unitCount - 1;
  // This series approximates the 97.5th percentile of Student's t, within 1% from 4 degrees of freedom.
  const quantile = 1.96 + 2.4 / degrees + 3.2 / degrees ** 2;
  return quantile * Math.sqrt((sum(squares) * unitCount) / degrees);
}

/** Returns whether `first` has the higher ratio in most of the samples where both have a ratio. */
export function leadsInMostSamples(first: readonly RatioTerm[], second: readonly RatioTerm[]): boolean {
  const secondSamples = sumBySample(second);
  const differences = sumBySample(first)
    .map((sample, index) => computeRatio([sample]) - computeRatio([secondSamples[index]]))
    .filter(Number.isFinite);
  return 2 * differences.filter((difference) => difference > 0).length > differences.length;
}
