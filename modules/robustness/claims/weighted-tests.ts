import { sum } from "../../numerics/statistics.ts";
import {
  computeCriticalTValue,
  computeNormalPValue,
  computePermutationPValue,
  computePValue,
  estimateMean,
  estimateMeanDifference,
  MIN_UNITS_PER_TEST,
  type PointEstimate,
  subtractEstimates,
} from "./inference.ts";
import { computeDotProduct, fitCoefficient, type Vector } from "./linear-model.ts";

/** The value of a measure in one unit, with its precision. */
export interface Measurement {
  /** The value, or NaN if the unit has too few cells. */
  readonly value: number;
  /** The variance of `value` that is due to the unit's finite number of cells. It determines the unit's weight. */
  readonly variance: number;
  /**
   * The variance of `value` under the null hypothesis, if it derives from a count whose expectation is below
   * `MAX_SPARSE_COUNT`. Otherwise 0.
   */
  readonly sparseVariance: number;
  /** The number of cells, or of expected contacts, that `value` is computed from. */
  readonly cellCount: number;
}

/** Expected count below which several units may have equal counts, so that their spread underestimates the variance. */
export const MAX_SPARSE_COUNT = 10;

/** An estimate whose t-test against 0 is calibrated, beside the unweighted textbook test of the same values. */
export interface WeightedTest extends PointEstimate {
  readonly test: string;
  readonly plainTest: string;
  readonly plainP: number;
  /** Each unit's weight, as a fraction of its group's total. */
  readonly weights: Vector;
}

/** Ratio of the smallest to the largest weight above which equal weights lose almost no efficiency. */
const MIN_RATIO_FOR_EQUAL_WEIGHTS = 0.8;
/** Ratio of group sizes above which Welch's test is sensitive to skewed values. */
const MAX_BALANCED_SIZE_RATIO = 1.5;
const WEIGHT_ITERATIONS = 10;

const listValues = (measurements: readonly Measurement[]) => measurements.map(({ value }) => value);
const createOnes = (vector: readonly unknown[]) => vector.map(() => 1);
const hasEqualValues = (values: Vector) => values.every((value) => value === values[0]);

export const isNearlyConstant = (values: Vector) =>
  Math.min(...values) >= MIN_RATIO_FOR_EQUAL_WEIGHTS * Math.max(...values);

export function normalizeWeights(weights: Vector): Vector {
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

export function subtractMeasurements(first: Measurement, second: Measurement): Measurement {
  return {
    value: first.value - second.value,
    variance: first.variance + second.variance,
    sparseVariance: first.sparseVariance + second.sparseVariance,
    cellCount: Math.min(first.cellCount, second.cellCount),
  };
}

/**
 * Returns the random-effects weights 1 / (S² + variance), or ones if those are nearly equal. S² is the weighted mean
 * square of the values about `center`, which defaults to their mean. S² ignores groups and signs, so the weights are
 * invariant under the null hypothesis. It overestimates the between-unit variance, so it errs toward equal weights.
 */
function computeInformationWeights(measurements: readonly Measurement[], center?: number): Vector {
  const values = listValues(measurements);
  let weights: Vector = createOnes(values);
  for (let iteration = 0; iteration < WEIGHT_ITERATIONS; iteration++) {
    const fractions = normalizeWeights(weights);
    const origin = center ?? computeDotProduct(fractions, values);
    const squares = values.map((value) => (value - origin) ** 2);
    const biasFactor = center === undefined ? 1 - computeDotProduct(fractions, fractions) : 1;
    const meanSquare = computeDotProduct(fractions, squares) / biasFactor;
    if (!(meanSquare > 0)) break;
    weights = measurements.map(({ variance }) => 1 / (1 + variance / meanSquare));
  }
  return isNearlyConstant(weights) ? createOnes(values) : weights;
}

function estimateWeightedMean(values: Vector, weights: Vector): PointEstimate {
  return hasEqualValues(weights) ? estimateMean(values) : fitCoefficient(values, weights, createOnes(values)).robust;
}

/** Returns `test`, with its standard error increased if necessary so that its p-value is at least `minP`. */
function applyMinimumPValue(test: WeightedTest, minP: number, source: string): WeightedTest {
  if (!(minP > computePValue(test) && minP < 1)) return test;
  const standardError = Math.abs(test.estimate) / computeCriticalTValue(minP, test.degreesOfFreedom);
  return { ...test, standardError, test: `${test.test.split(", with p")[0]}, with p from ${source}` };
}

/** Bounds the p-value by that of a z-test on the known variance of the sparse counts. */
function applySparseCountBound(test: WeightedTest, measurements: readonly Measurement[], contrast: Vector) {
  const variance = sum(measurements.map(({ sparseVariance }, index) => sparseVariance * contrast[index] ** 2));
  if (variance === 0) return test;
  return applyMinimumPValue(test, computeNormalPValue(test.estimate / Math.sqrt(variance)), "the variance of counts");
}

const formatTestName = (name: string, weights: Vector) => (hasEqualValues(weights) ? name : `weighted ${name}`);

/** Tests whether the mean of `measurements` is 0. `name` is the name of the unweighted test. */
export function testMean(measurements: readonly Measurement[], name: string): WeightedTest {
  const values = listValues(measurements);
  const weights = normalizeWeights(computeInformationWeights(measurements, 0));
  const test = {
    ...estimateWeightedMean(values, weights),
    test: formatTestName(name, weights),
    plainTest: name,
    plainP: computePValue(estimateMean(values)),
    weights,
  };
  return applySparseCountBound(test, measurements, weights);
}

/** Returns the squared weighted Welch statistic of the first `firstCount` indices of `order` against the others. */
function computeSquaredWelchStatistic(values: Vector, weights: Vector, order: ArrayLike<number>, firstCount: number) {
  let [difference, variance] = [0, 0];
  for (let side = 0; side < 2; side++) {
    const start = side * firstCount;
    const end = side ? order.length : firstCount;
    let totalWeight = 0;
    let center = 0;
    for (let index = start; index < end; index++) {
      totalWeight += weights[order[index]];
      center += weights[order[index]] * values[order[index]];
    }
    center /= totalWeight;
    difference = center - difference;
    for (let index = start; index < end; index++) {
      const fraction = weights[order[index]] / totalWeight;
      variance += (fraction * (values[order[index]] - center)) ** 2 / (1 - fraction);
    }
  }
  return difference ** 2 / variance;
}

/**
 * Returns the fraction of group assignments whose Welch statistic exceeds the observed one. Ties do not count, so a
 * small cohort's p-value is not limited by its number of assignments.
 */
function computeWelchPermutationPValue(values: Vector, weights: Vector, firstCount: number): number {
  const threshold = (1 + 1e-9) * computeSquaredWelchStatistic(values, weights, [...values.keys()], firstCount);
  return computePermutationPValue(
    values.length,
    (order) => computeSquaredWelchStatistic(values, weights, order, firstCount) > threshold,
  );
}

/** Tests whether two independent groups have equal means. The weights of `first` precede those of `second`. */
export function testMeanDifference(first: readonly Measurement[], second: readonly Measurement[]): WeightedTest {
  const measurements = [...first, ...second];
  const weights = computeInformationWeights(measurements);
  const sideWeights = [weights.slice(0, first.length), weights.slice(first.length)];
  const [firstValues, secondValues] = [first, second].map(listValues);
  const welchTest: WeightedTest = {
    ...subtractEstimates(
      estimateWeightedMean(firstValues, sideWeights[0]),
      estimateWeightedMean(secondValues, sideWeights[1]),
    ),
    test: formatTestName("Welch's t-test", weights),
    plainTest: "Welch's t-test",
    plainP: computePValue(estimateMeanDifference(firstValues, secondValues)),
    weights: sideWeights.flatMap(normalizeWeights),
  };
  const test = applySparseCountBound(welchTest, measurements, welchTest.weights);
  const sizes = [first.length, second.length];
  const isBalanced = Math.max(...sizes) <= MAX_BALANCED_SIZE_RATIO * Math.min(...sizes);
  if (isBalanced || Math.min(...sizes) < MIN_UNITS_PER_TEST) return test;
  // A p-value near 1 would imply an arbitrarily large standard error.
  const permutationP = Math.min(computeWelchPermutationPValue(listValues(measurements), weights, first.length), 0.5);
  return applyMinimumPValue(test, permutationP, "permuted groups");
}

/**
 * Tests the coefficient of `effect` in a linear model with the columns `nuisance`. `effect` is 1 or 0 for each unit's
 * group, or all ones for paired differences. The p-value is the larger of the robust and the classical one, because the
 * former is sensitive to skewed values, and the latter to unequal variances.
 */
export function testAdjustedEffect(
  measurements: readonly Measurement[],
  effect: Vector,
  nuisance: readonly Vector[],
): WeightedTest {
  const values = listValues(measurements);
  const weights = computeInformationWeights(measurements, hasEqualValues(effect) ? 0 : undefined);
  const { robust, classical, contrast } = fitCoefficient(values, weights, effect, nuisance);
  const firstTotal = computeDotProduct(weights, effect);
  const totals = [sum(weights) - firstTotal, firstTotal];
  const test: WeightedTest = {
    ...robust,
    test: formatTestName("linear regression with HC2 standard errors", weights),
    plainTest: "ordinary least squares",
    plainP: computePValue(fitCoefficient(values, createOnes(values), effect, nuisance).classical),
    weights: weights.map((weight, index) => weight / totals[effect[index]]),
  };
  const boundedTest = applyMinimumPValue(test, computePValue(classical), "the classical standard error");
  return applySparseCountBound(boundedTest, measurements, contrast);
}
