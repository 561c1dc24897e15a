import { findOtsuSplit } from "../numerics/otsu.ts";
import type { Plane } from "./plane.ts";

/** Returns the 256-bin histogram of `levels`, restricted to the foreground of `region` if it is given. */
export function computeLevelHistogram(levels: Uint8Array, region?: Plane): Float64Array {
  const counts = new Float64Array(256);
  for (let pixel = 0; pixel < levels.length; pixel++) if (region?.[pixel] !== 0) counts[levels[pixel]]++;
  return counts;
}

/**
 * Returns Otsu's threshold for the histogram `counts`: the highest level of the lower class, or the last bin's index if
 * the image is constant.
 */
export function computeOtsuThreshold(counts: Float64Array): number {
  const levels = counts.map((_, level) => level);
  return findOtsuSplit(levels, counts) - 1;
}

/** Returns the lowest level whose cumulative count is at least `fraction` of the histogram's total. */
export function findQuantileLevel(counts: Float64Array, fraction: number): number {
  let remainingCount = fraction * counts.reduce((sum, count) => sum + count, 0);
  return counts.findIndex((count) => {
    remainingCount -= count;
    return remainingCount <= 0;
  });
}

/** Returns a binary plane that is 1 where `levels` exceeds `threshold`. */
export function applyThreshold(levels: Uint8Array, threshold: number): Uint8Array {
  const result = new Uint8Array(levels.length);
  for (let pixel = 0; pixel < levels.length; pixel++) if (levels[pixel] > threshold) result[pixel] = 1;
  return result;
}

/** Applies a box filter of side 2 * `radius` + 1, clipped to the image, and rounds the means. */
export function computeLocalMean(levels: Uint8Array, width: number, radius: number): Uint8Array {
  const height = levels.length / width;
  const means = new Uint8Array(levels.length);
  const columnSums = new Int32Array(width);
  const addRow = (y: number, sign: number) => {
    if (y >= 0 && y < height) for (let x = 0; x < width; x++) columnSums[x] += sign * levels[y * width + x];
  };
  const computeClippedExtent = (position: number, size: number) =>
    Math.min(position + radius, size - 1) - Math.max(position - radius, 0) + 1;
  for (let y = 0; y < radius; y++) addRow(y, 1);
  for (let y = 0; y < height; y++) {
    addRow(y + radius, 1);
    addRow(y - radius - 1, -1);
    const rowCount = computeClippedExtent(y, height);
    for (let x = -radius, sum = 0; x < width; x++) {
      if (x + radius < width) sum += columnSums[x + radius];
      if (x > radius) sum -= columnSums[x - radius - 1];
      if (x >= 0) means[y * width + x] = sum / (rowCount * computeClippedExtent(x, width)) + 0.5;
    }
  }
  return means;
}
