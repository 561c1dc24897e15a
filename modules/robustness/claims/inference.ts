import { Random } from "../../numerics/random.ts";
import { computeStandardDeviation, mean } from "../../numerics/statistics.ts";

/**
 * Computes log Γ(x) by Stirling's series. The recurrence Γ(x + 1) = x Γ(x) first shifts `x` to at least 15, where the
 * series is accurate.
 */
function computeLogGamma(x: number): number {
  if (x < 15) return computeLogGamma(x + 1) - Math.log(x);
  const inverse = 1 / (x * x);
  const series = (1 / 12 - inverse * (1 / 360 - inverse * (1 / 1260 - inverse / 1680))) / x;
  return (x - 0.5) * Math.log(x) - x + 0.5 * Math.log(2 * Math.PI) + series;
}

/**
 * Computes the regularized incomplete beta function by its power series. Where the series converges slowly, the
 * identity I(x; a, b) = 1 - I(1 - x; b, a) is applied first.
 */
function computeIncompleteBeta(x: number, a: number, b: number): number {
  if (x > (a + 1) / (a + b + 2)) return 1 - computeIncompleteBeta(1 - x, b, a);
  let sum = 0;
  for (let term = 1, n = 0; term > 1e-16 * sum; n++) {
    sum += term;
    term *= (x * (a + b + n)) / (a + 1 + n);
  }
  const logBeta = computeLogGamma(a) + computeLogGamma(b) - computeLogGamma(a + b);
  return (Math.exp(a * Math.log(x) + b * Math.log1p(-x) - logBeta) * sum) / a;
}

/**
 * Returns the two-sided p-value of `z` under the standard normal distribution: by the power series of the central
 * probability below 3, and by Laplace's continued fraction for the tail otherwise.
 */
export function computeNormalPValue(z: number): number {
  const x = Math.abs(z);
  const density = Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI);
  if (x < 3) {
    let sum = 0;
    for (let term = x, n = 3; term > 1e-17 * sum; term *= (x * x) / n, n += 2) sum += term;
    return 1 - 2 * density * sum;
  }
  let fraction = x;
  for (let depth = 60; depth > 0; depth--) fraction = x + depth / fraction;
  return (2 * density) / fraction;
}

/** Returns the two-sided p-value of `t` under Student's t-distribution, which is normal at infinite `degreesOfFreedom`. */
export function computeTwoSidedPValue(t: number, degreesOfFreedom: number): number {
  if (degreesOfFreedom === Number.POSITIVE_INFINITY) return computeNormalPValue(t);
  return computeIncompleteBeta(degreesOfFreedom / (degreesOfFreedom + t * t), degreesOfFreedom / 2, 0.5);
}

/** Returns the t-statistic whose two-sided p-value is `alpha`, found by bisection. */
export function computeCriticalTValue(alpha: number, degreesOfFreedom: number): number {
  let [low, high] = [0, 1];
  while (computeTwoSidedPValue(high, degreesOfFreedom) > alpha) high *= 2;
  while (high - low > 1e-12 * high) {
    const middle = (low + high) / 2;
    if (computeTwoSidedPValue(middle, degreesOfFreedom) > alpha) low = middle;
    else high = middle;
  }
  return high;
}

/**
 * Minimum number of experimental units for a t-test. The variance of two values is defined, but too imprecise to be
 * useful.
 */
export const MIN_UNITS_PER_TEST = 3;

/**
 * A point estimate. `standardError` and `degreesOfFreedom` are NaN if there are fewer than `MIN_UNITS_PER_TEST` units.
 */
export interface PointEstimate {
  readonly estimate: number;
  readonly standardError: number;
  readonly degreesOfFreedom: number;
}

export function estimateMean(values: readonly number[]): PointEstimate {
  const count = values.length < MIN_UNITS_PER_TEST ? Number.NaN : values.length;
  return {
    estimate: mean(values),
    standardError: computeStandardDeviation(values) / Math.sqrt(count),
    degreesOfFreedom: count - 1,
  };
}

/** Subtracts two independent estimates, with the Welch-Satterthwaite degrees of freedom. */
export function subtractEstimates(first: PointEstimate, second: PointEstimate): PointEstimate {
  const variance = first.standardError ** 2 + second.standardError ** 2;
  const weight = variance === 0 ? 0.5 : first.standardError ** 2 / variance;
  const degreesOfFreedom = 1 / (weight ** 2 / first.degreesOfFreedom + (1 - weight) ** 2 / second.degreesOfFreedom);
  return { estimate: first.estimate - second.estimate, standardError: Math.sqrt(variance), degreesOfFreedom };
}

/** Estimates the difference of two means by Welch's method, which does not assume equal variances. */
export function estimateMeanDifference(firstValues: readonly number[], secondValues: readonly number[]): PointEstimate {
  return subtractEstimates(estimateMean(firstValues), estimateMean(secondValues));
}

/** Returns the two-sided p-value of an estimate against `boundary`, or NaN if it has no standard error. */
export function computePValue({ estimate, standardError, degreesOfFreedom }: PointEstimate, boundary = 0): number {
  if (Number.isNaN(standardError)) return Number.NaN;
  return estimate === boundary ? 1 : computeTwoSidedPValue((estimate - boundary) / standardError, degreesOfFreedom);
}

/** Runs a two-sided t-test against `boundary`, and returns its p-value and the 1 - `alpha` confidence interval. */
export function runTTest(pointEstimate: PointEstimate, boundary: number, alpha: number) {
  const { estimate, standardError, degreesOfFreedom } = pointEstimate;
  if (Number.isNaN(standardError)) return { low: Number.NaN, high: Number.NaN, p: Number.NaN };
  const margin = computeCriticalTValue(alpha, degreesOfFreedom) * standardError;
  return { low: estimate - margin, high: estimate + margin, p: computePValue(pointEstimate, boundary) };
}

const [MAX_PERMUTATIONS, MAX_EXCEEDANCES] = [4000, 200];

/**
 * Returns the fraction of seeded random permutations of `count` indices for which `isExtreme` is true. Sampling stops
 * after `MAX_EXCEEDANCES` such permutations (Besag and Clifford's sequential test).
 */
export function computePermutationPValue(count: number, isExtreme: (order: Uint32Array) => boolean): number {
  const random = new Random("permutation test");
  const order = random.permutation(count);
  let [exceedanceCount, permutationCount] = [0, 0];
  for (; permutationCount < MAX_PERMUTATIONS && exceedanceCount < MAX_EXCEEDANCES; permutationCount++) {
    for (let index = count - 1; index > 0; index--) {
      const swapIndex = random.below(index + 1);
      const swapped = order[swapIndex];
      order[swapIndex] = order[index];
      order[index] = swapped;
    }
    if (isExtreme(order)) exceedanceCount++;
  }
  return exceedanceCount / permutationCount;
}

/** Returns Holm-adjusted p-values. A NaN stays NaN, and does not count toward the number of tests. */
export function applyHolmCorrection(pValues: readonly number[]): number[] {
  const sortedPValues = pValues.filter((p) => !Number.isNaN(p)).sort((a, b) => a - b);
  const scaled = sortedPValues.map((p, rank) => Math.min(p * (sortedPValues.length - rank), 1));
  return pValues.map((p) => (Number.isNaN(p) ? p : Math.max(...scaled.slice(0, sortedPValues.indexOf(p) + 1))));
}
