import { type Image, type Pixels, splitIntoBands } from "../../../data/image.ts";
import { selectEvenlySpacedRows } from "../../../numerics/distances.ts";
import { quantile } from "../../../numerics/statistics.ts";

const MAX_BANDS = 24;
const MAX_SAMPLES = 2 ** 16;
const BACKGROUND_QUANTILE = 0.01;
/** Pixels above the background are clipped to this quantile, which limits the effect of hot pixels and debris. */
const CLIP_QUANTILE = 0.995;
/** Increment of the low-discrepancy sequence that keeps the samples from aligning with the image's columns. */
const GOLDEN_RATIO_CONJUGATE = (Math.sqrt(5) - 1) / 2;

/**
 * Normalization of a channel: (pixel - `low`) * `gain` is 0 for background and about 1 for stained pixels. A constant
 * channel has a gain of 0.
 */
export interface IntensityLevels {
  readonly low: number;
  readonly gain: number;
}

/** Returns each row's index range without the leading and trailing zeros that pad a stitched slide to a rectangle. */
function findUnpaddedRanges(pixels: Pixels, width: number): [start: number, end: number][] {
  return Array.from({ length: pixels.length / width }, (_, row) => {
    let [start, end] = [row * width, (row + 1) * width];
    while (start < end && pixels[start] === 0) start++;
    while (end > start && pixels[end - 1] === 0) end--;
    return [start, end];
  });
}

function samplePixels(image: Image, channel: number): { samples: Float64Array; hasPadding: boolean } {
  const allBands = splitIntoBands(image);
  const sampledBands = Array.from(selectEvenlySpacedRows(allBands.length, MAX_BANDS), (band) => allBands[band]);
  const step = Math.max(1, sampledBands.reduce((sum, band) => sum + band.width * band.height, 0) / MAX_SAMPLES);
  const samples = new Float64Array(MAX_SAMPLES);
  let [count, hasPadding] = [0, false];
  for (const band of sampledBands) {
    const pixels = image.read(channel, band);
    const rowRanges = findUnpaddedRanges(pixels, band.width);
    for (let index = 0; (index + 1) * step <= pixels.length; index++) {
      const pixel = Math.floor(index * step) + Math.floor(((index * GOLDEN_RATIO_CONJUGATE) % 1) * Math.floor(step));
      const range = rowRanges[Math.floor(pixel / band.width)];
      if (pixel < range[0] || pixel >= range[1]) hasPadding = true;
      else if (Number.isFinite(pixels[pixel])) samples[count++] = pixels[pixel];
    }
  }
  return { samples: samples.subarray(0, count), hasPadding };
}

/**
 * Returns the `IntensityLevels` for the background level `low`. The gain is the reciprocal of the intensity-weighted
 * mean intensity. Unlike a percentile, that mean is nearly independent of the fraction of background pixels and of
 * stained cells.
 */
function estimateLevels(low: number, samples: Float64Array): IntensityLevels {
  const signal = samples.filter((pixel) => pixel > low);
  const clipValue = quantile(signal, CLIP_QUANTILE);
  let [sum, sumOfSquares] = [0, 0];
  for (let index = 0; index < signal.length; index++) {
    const intensity = Math.min(signal[index], clipValue) - low;
    sum += intensity;
    sumOfSquares += intensity * intensity;
  }
  return { low, gain: sumOfSquares > 0 ? sum / sumOfSquares : 0 };
}

/** Estimates the background level and gain of `channel` from a deterministic sample of its pixels. */
export function measureIntensityLevels(image: Image, channel: number): IntensityLevels {
  const { samples, hasPadding } = samplePixels(image, channel);
  const levels = estimateLevels(quantile(samples, BACKGROUND_QUANTILE) || 0, samples);
  // If all sampled pixels are equal, the zeros that were excluded as padding are the background.
  return levels.gain === 0 && hasPadding ? estimateLevels(0, samples) : levels;
}
