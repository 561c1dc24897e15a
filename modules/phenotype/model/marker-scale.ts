import { findOtsuSplit } from "../../numerics/otsu.ts";
import { findSeparatedLowerBound } from "../background.ts";
import { binValues } from "../bins.ts";
import { fitGate, MIN_CELLS_TO_FIT } from "../fit-gate.ts";
import { computeSeparation } from "../type-table.ts";

/** The threshold of every marker, as a fraction of the distance from its background to its typical positive cell. */
export const THRESHOLD_LEVEL = 0.3;
/** Minimum distance from the background to the threshold, in standard deviations of the background. */
const MIN_THRESHOLD_DEVIATIONS = 2.5;
/** The lowest level to which a valley between two peaks lowers the threshold. Spillover fills the range below it. */
const MIN_VALLEY_LEVEL = 0.2;
/** The upper bound of noise, in standard deviations of the background's lower half. Its upper tail is much longer. */
const NOISE_DEVIATIONS = 7;
/** A positive cell is marginal if its level is under this multiple of the threshold. */
const MARGINAL_FACTOR = 1.5;
const MAD_TO_DEVIATION = 1.4826;
const BACKGROUND_STEPS = 6;
/** Minimum ratio of the two classes' medians that is too large for two halves of one background population. */
const MIN_DISTINCT_CONTRAST = 4;
/** The brightest cells are clipped before Otsu's split, so that debris does not form the positive class. */
const OUTLIER_LIMITS = { cellCount: 4, fraction: 0.0005 };
/** Minimum separation of two peaks of log signal that overrides Otsu's split, which favors classes of equal size. */
const MIN_PEAK_SEPARATION = 5;
/** Minimum fraction of cells without signal in a sparse marker, whose lowest nonzero signals are single counts. */
export const MIN_SPARSE_FRACTION = 0.2;
/** The quantile of a sparse marker's nonzero signals that stands for one count. */
const SINGLE_COUNT_QUANTILE = 0.1;
/** Minimum signal of a sparse marker's typical positive cell, in counts, that Poisson noise does not explain. */
const MIN_POSITIVE_COUNTS = 5;
const GOLDEN_RATIO = (1 + Math.sqrt(5)) / 2;

/** The linear map from a marker's corrected signal to its level, which is 0 at background and about 1 if positive. */
export interface MarkerScale {
  readonly background: number;
  /** The signal above `background` that has the level 1. */
  readonly span: number;
  /** The level that noise reaches in a negative cell. */
  readonly noiseLevel: number;
  /** The level of one count in a sparse marker, and otherwise 0. */
  readonly countLevel: number;
  /** The fraction of the positive cells that are close to the threshold. It is near 0 if a gap separates them. */
  readonly marginalFraction: number;
  /** The ratio of the typical positive signal to the background, or to one count if the marker is sparse. */
  readonly contrast: number;
  /** The fraction of cells above the threshold. */
  readonly positiveFraction: number;
  /** Whether many cells have no signal at all, as in mass spectrometry. */
  readonly isSparse: boolean;
  /** Whether the marker's own distribution shows more than one population. */
  readonly isMixture: boolean;
}

const getMedian = (sorted: Float64Array, start: number, end: number) => sorted[(start + end - 1) >> 1];

function countUpTo(sorted: Float64Array, limit: number): number {
  let count = 0;
  while (count < sorted.length && !(sorted[count] > limit)) count++;
  return count;
}

/** Fits a Gaussian mixture to log1p of `signals`. */
function fitMixtureGate(signals: Float64Array) {
  const logs = signals.map(Math.log1p);
  return { logs, ...fitGate(logs) };
}

/**
 * Spreads the nonzero `values` of one sample over their rounding intervals if they are small multiples of one step,
 * such as integer counts. Otherwise each count would form a population once the samples are scaled by different gains.
 */
export function ditherCounts(values: Float64Array): Float64Array {
  const step = values.reduce((least, value) => (value > 0 && value < least ? value : least), Number.POSITIVE_INFINITY);
  const isMultiple = (value: number) => Math.abs(value / step - Math.round(value / step)) < 1e-3;
  if (!values.every(isMultiple) || !values.some((value) => Math.round(value / step) === 2)) return values;
  return values.map((value, index) => value && value + step * (((index * GOLDEN_RATIO) % 1) - 0.5));
}

/** Returns whether `signals`, which must be dithered, are a mixture of populations and not only background. */
export function testMixture(signals: Float64Array): boolean {
  return signals.length >= MIN_CELLS_TO_FIT && fitMixtureGate(signals).split !== undefined;
}

/**
 * Fits the scale of a marker to its corrected, dithered `signals`. Otsu's criterion on square roots divides them into
 * two classes, whose medians are the levels 0 and 1. The span then increases until the threshold clears the noise.
 */
export function fitMarkerScale(signals: Float64Array): MarkerScale {
  const sorted = signals.toSorted();
  const { length } = sorted;
  const outlierCount = Math.floor(Math.max(OUTLIER_LIMITS.cellCount, OUTLIER_LIMITS.fraction * length));
  const limit = sorted[Math.max(0, length - 1 - outlierCount)];
  let negativeCount = findOtsuSplit(sorted.map((signal) => Math.sqrt(Math.min(signal, limit))));
  if (negativeCount === length) {
    const levels = { noiseLevel: 1, countLevel: 0, marginalFraction: 0, contrast: 1, positiveFraction: 0 };
    return { background: limit ?? 0, span: limit || 1, ...levels, isSparse: false, isMixture: false };
  }

  const zeroCount = countUpTo(sorted, 0);
  const isSparse = zeroCount >= MIN_SPARSE_FRACTION * length;
  const { logs, split, shape } = fitMixtureGate(sorted);
  if (split && shape === "peaks" && !isSparse) {
    const otsuSeparation = computeSeparation(logs, logs[negativeCount - 1]);
    if (computeSeparation(logs, split.threshold) > Math.max(MIN_PEAK_SEPARATION, otsuSeparation))
      negativeCount = countUpTo(logs, split.threshold);
  }
  const positiveSignal = getMedian(sorted, negativeCount, length);
  let [background, deviation, margin] = [0, 0, 0];
  for (let step = 0; step < BACKGROUND_STEPS; step++) {
    background = getMedian(sorted, 0, negativeCount);
    // Only the lower half of the background is free of dim positive cells and of spillover.
    deviation = MAD_TO_DEVIATION * (background - sorted[negativeCount >> 2]);
    margin = Math.max(THRESHOLD_LEVEL * (positiveSignal - background), MIN_THRESHOLD_DEVIATIONS * deviation);
    if (step === 0 && positiveSignal >= MIN_DISTINCT_CONTRAST * background) {
      margin = Math.min(margin, (positiveSignal - background) / 2);
      break;
    }
    const count = countUpTo(sorted, background + margin);
    if (count <= negativeCount) break;
    negativeCount = count;
  }
  if (split && shape === "peaks" && !isSparse) {
    const valley = Math.expm1(split.threshold) - background;
    margin = Math.min(margin, Math.max(valley, MIN_VALLEY_LEVEL * (positiveSignal - background)));
  }
  const span = margin / THRESHOLD_LEVEL;
  const singleCount = isSparse ? sorted[zeroCount + Math.floor(SINGLE_COUNT_QUANTILE * (length - zeroCount))] : 0;
  const contrast = positiveSignal / Math.max(background, singleCount);
  const isSeparatedFromZero = isSparse && findSeparatedLowerBound(binValues(logs)) !== undefined;
  const countAbove = (factor: number) => length - countUpTo(sorted, background + factor * margin);
  return {
    background,
    span,
    noiseLevel: Math.max(NOISE_DEVIATIONS * deviation, 2 * singleCount) / span,
    countLevel: singleCount / span,
    marginalFraction: 1 - countAbove(MARGINAL_FACTOR) / Math.max(1, countAbove(1)),
    contrast,
    positiveFraction: countAbove(1) / length,
    isSparse,
    isMixture: split !== undefined && (!isSparse || isSeparatedFromZero || contrast >= MIN_POSITIVE_COUNTS),
  };
}
