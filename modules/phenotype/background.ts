import { computePower } from "../numerics/power.ts";
import { type HistogramBin, mergeBins } from "./bins.ts";

/**
 * Box-Cox powers. Log-normal, gamma, Poisson and normal values are nearly Gaussian at 0, 1/3, 1/2 and 1, respectively.
 */
const BOX_COX_POWERS = [0, 1 / 6, 1 / 3, 1 / 2, 3 / 4, 1];
/** Candidate means, in standard deviations, of Gaussian noise that was clipped at zero after background subtraction. */
const TRUNCATED_MEANS = Array.from({ length: 24 }, (_, step) => step / 8);
const TAIL_FRACTION = 0.01;
const MIN_UPPER_TAIL_CELLS = 10;
const MAX_MEDIAN_TO_LOWER_BOUND_RATIO = 8;
/**
 * Maximum raw value that is treated as noise. The limit exceeds 1, because a gap also separates a count of 1 from zero.
 */
const MAX_NOISE_COUNT = 1.5;

/**
 * Returns the log-likelihood of the best single-population model, on the scale of `GaussianMixture.logLikelihood`. The
 * models include skewed distributions, because background signal is skewed.
 */
export function computeUnimodalLogLikelihood(bins: readonly HistogramBin[]): number {
  const skewed = BOX_COX_POWERS.map((power) => {
    const { moments, logJacobian } = applyBoxCox(bins, power);
    return computeGaussianLogLikelihood(moments) + logJacobian;
  });
  const raw = applyBoxCox(bins, 1);
  const truncated = TRUNCATED_MEANS.map(
    (standardizedMean) => computeTruncatedLogLikelihood(raw.moments, standardizedMean) + raw.logJacobian,
  );
  return Math.max(computeGaussianLogLikelihood(mergeBins(bins)), ...[...skewed, ...truncated].filter(Number.isFinite));
}

function computeGaussianLogLikelihood({ variance }: HistogramBin): number {
  return -(Math.log(variance) + 1) / 2;
}

/**
 * Returns the moments of the raw values after a Box-Cox transform with `power`, and the transform's mean log Jacobian.
 */
function applyBoxCox(bins: readonly HistogramBin[], power: number): { moments: HistogramBin; logJacobian: number } {
  let logJacobianSum = 0;
  const transformed = bins.map(({ count, mean, variance }) => {
    const logRaw = Math.log(Math.expm1(mean));
    const logJacobian = mean + (power - 1) * logRaw;
    logJacobianSum += count * logJacobian;
    const value = power === 0 ? logRaw : Math.exp(power * logRaw) / power;
    return { count, mean: value, variance: variance * Math.exp(2 * logJacobian) };
  });
  const moments = mergeBins(transformed);
  return { moments, logJacobian: logJacobianSum / moments.count };
}

/**
 * Returns the log-likelihood of a Gaussian truncated at zero whose mean is `standardizedMean` standard deviations. The
 * maximum-likelihood scale is the root of a quadratic.
 */
function computeTruncatedLogLikelihood({ mean, variance }: HistogramBin, standardizedMean: number): number {
  const meanSquare = variance + mean * mean;
  const precision =
    (standardizedMean * mean + Math.sqrt((standardizedMean * mean) ** 2 + 4 * meanSquare)) / (2 * meanSquare);
  const squaredError = precision * precision * variance + (precision * mean - standardizedMean) ** 2;
  // Page's approximation of the normal CDF has an absolute error below 0.0002.
  const positiveProbability =
    (1 + Math.tanh(Math.sqrt(2 / Math.PI) * (standardizedMean + 0.044715 * computePower(standardizedMean, 3)))) / 2;
  return Math.log(precision / positiveProbability) - squaredError / 2;
}

/** Returns the raw value of the bin that contains the cell at `rank`, in ascending order. */
function getRawValueAtRank(bins: readonly HistogramBin[], rank: number): number {
  let index = 0;
  for (
    let cumulativeCount = bins[0].count;
    cumulativeCount <= rank && index < bins.length - 1;
    cumulativeCount += bins[index].count
  )
    index++;
  return Math.expm1(bins[index].mean);
}

/**
 * Returns the ratio of the raw 99th percentile to the raw median. The percentile is lowered if necessary, so that the
 * upper tail contains at least `MIN_UPPER_TAIL_CELLS` cells.
 */
export function computeUpperTailFoldChange(bins: readonly HistogramBin[]): number {
  const { count } = mergeBins(bins);
  return (
    getRawValueAtRank(bins, count - Math.max(MIN_UPPER_TAIL_CELLS, TAIL_FRACTION * count)) /
    getRawValueAtRank(bins, count / 2)
  );
}

/**
 * Returns the log1p value of the population's 1st percentile if a gap separates it from zero. Returns undefined
 * otherwise, as for noise, whose distribution extends to zero.
 */
export function findSeparatedLowerBound(bins: readonly HistogramBin[]): number | undefined {
  const { count } = mergeBins(bins);
  const lowerBound = getRawValueAtRank(bins, TAIL_FRACTION * count);
  return lowerBound > MAX_NOISE_COUNT &&
    lowerBound > getRawValueAtRank(bins, count / 2) / MAX_MEDIAN_TO_LOWER_BOUND_RATIO
    ? Math.log1p(lowerBound)
    : undefined;
}
