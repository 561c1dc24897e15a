import { computePower } from "../../numerics/power.ts";
import { sum } from "../../numerics/statistics.ts";
import type { ContactCount } from "./contact-graph.ts";
import { computeDotProduct } from "./linear-model.ts";
import type { StudySample } from "./study-design.ts";
import {
  isNearlyConstant,
  MAX_SPARSE_COUNT,
  type Measurement,
  normalizeWeights,
  testMean,
  type WeightedTest,
} from "./weighted-tests.ts";

/** The contacts between two cell types in one unit. */
export interface UnitContacts {
  readonly observed: number;
  readonly expected: number;
  /** The variance of the count under label permutation, divided by `expected`. It is NaN or 0 if the count is fixed. */
  readonly dispersion: number;
  /** The approximate log2 ratio if every cell of the rarer type touched only cells of the other type. */
  readonly maxLog2Ratio: number;
}

/** Poisson rate above which the bias of the log count is negligible. */
const MAX_RATE_FOR_BIAS_CORRECTION = 100;
const MAX_POISSON_COUNT = 200;
const LOG2_COUNTS = Float64Array.from({ length: MAX_POISSON_COUNT }, (_, count) => Math.log2(count + 0.5));
/** Lower bound of `maxLog2Ratio`, for a type that includes nearly all cells. */
const MIN_LOG2_CEILING = 0.05;

/** Sums the contact counts of a unit's samples. */
export function poolContactCounts(counts: readonly ContactCount[], samples: readonly StudySample[]): UnitContacts {
  const sumCounts = (getValue: (count: ContactCount) => number) =>
    sum(samples.map(({ index }) => getValue(counts[index])));
  const expected = sumCounts((count) => count.expected);
  const maximum = sumCounts(({ expected: sampleExpected, classCounts }) => {
    const [, first, second, both] = classCounts;
    return sampleExpected && (sampleExpected * sum(classCounts)) / (Math.max(first, second) + both);
  });
  return {
    observed: sumCounts((count) => count.observed),
    expected,
    dispersion: sumCounts((count) => count.variance) / expected,
    maxLog2Ratio: Math.max(Math.log2(maximum / expected), MIN_LOG2_CEILING),
  };
}

/** Returns the mean and the variance of log2(X + 1/2), where X is a Poisson variable. */
function computePoissonLogMoments(rate: number): { mean: number; variance: number } {
  if (rate > MAX_RATE_FOR_BIAS_CORRECTION) return { mean: Math.log2(rate), variance: 1 / (rate * Math.LN2 ** 2) };
  let [mean, meanSquare] = [0, 0];
  for (let count = 0, probability = Math.exp(-rate); count < MAX_POISSON_COUNT; probability *= rate / ++count) {
    if (count > rate && probability < 1e-17) break;
    mean += probability * LOG2_COUNTS[count];
    meanSquare += probability * LOG2_COUNTS[count] ** 2;
  }
  return { mean, variance: Math.max(meanSquare - mean ** 2, 0) };
}

/**
 * Returns log2(observed / expected), corrected so that its mean is `nullLog2Ratio` if that is the true value. The
 * logarithm of a small count is biased, so its mean under a quasi-Poisson model is subtracted. The value of a unit
 * with few contacts is thereby shrunk toward `nullLog2Ratio`.
 */
export function measureEnrichment(
  { observed, expected, dispersion }: UnitContacts,
  nullLog2Ratio: number,
): Measurement {
  if (!(dispersion > 0)) return { value: Number.NaN, variance: Number.NaN, sparseVariance: 0, cellCount: expected };
  const rate = (computePower(2, nullLog2Ratio) * expected) / dispersion;
  const { mean, variance } = computePoissonLogMoments(rate);
  return {
    value: nullLog2Ratio + Math.log2(observed / dispersion + 0.5) - mean,
    variance: 1 / (rate * Math.LN2 ** 2),
    sparseVariance: rate < MAX_SPARSE_COUNT ? variance : 0,
    cellCount: expected,
  };
}

/** Returns the log2 ratio at which the units' deviations from it sum to 0, by bisection. */
export function estimateCommonLog2Ratio(units: readonly UnitContacts[]): number {
  const informativeUnits = units.filter(({ dispersion }) => dispersion > 0);
  if (informativeUnits.every(({ observed }) => observed === 0)) return 0;
  let [low, high] = [-16, 16];
  while (high - low > 1e-4) {
    const middle = (low + high) / 2;
    const deviations = informativeUnits.map((unit) => measureEnrichment(unit, middle).value - middle);
    if (sum(deviations) > 0) low = middle;
    else high = middle;
  }
  return low;
}

/**
 * Tests whether the mean log2 ratio is 0. A type that is 60% of a unit's cells cannot exceed a ratio of 1.7, whereas one
 * of 5% can reach 20, so an excess of contacts varies mostly with `ceilings`. An excess is therefore tested as a
 * fraction of each unit's ceiling, which label permutation leaves constant, and is converted back to a log2 ratio.
 */
export function testEnrichment(measurements: readonly Measurement[], ceilings: readonly number[]): WeightedTest {
  const test = testMean(measurements, "one-sample t-test");
  if (!(test.estimate > 0) || isNearlyConstant(ceilings)) return test;
  const factors = ceilings.map((ceiling) => 1 / ceiling);
  const relativeTest = testMean(
    measurements.map(({ value, variance, sparseVariance, cellCount }, unit) => ({
      value: value * factors[unit],
      variance: variance * factors[unit] ** 2,
      sparseVariance: sparseVariance * factors[unit] ** 2,
      cellCount,
    })),
    "one-sample t-test of each log ratio over its maximum",
  );
  if (!(relativeTest.estimate > 0)) return test;
  const meanFactor = computeDotProduct(relativeTest.weights, factors);
  return {
    ...test,
    estimate: relativeTest.estimate / meanFactor,
    standardError: relativeTest.standardError / meanFactor,
    degreesOfFreedom: relativeTest.degreesOfFreedom,
    test: relativeTest.test,
    weights: normalizeWeights(relativeTest.weights.map((weight, unit) => weight * factors[unit])),
  };
}
