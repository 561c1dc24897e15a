import type { Image, Window } from "../../../data/image.ts";
import { computePower } from "../../../numerics/power.ts";
import { ImagePatch, type StainChannel } from "./image-patch.ts";

/** The nuclear radius, in micrometers, for which the lengths that detect nuclei are defined. */
export const TYPICAL_NUCLEAR_RADIUS = 3.6;
const SCALE_RATIO = 1.26;
/** Sigmas of the Gaussian scale space, from 0.75 to 12 µm. They detect nuclei from about 3 to 27 µm in diameter. */
const SCALES = Array.from({ length: 13 }, (_, index) => 0.75 * computePower(SCALE_RATIO, index));
/** Maximum sigma, in pixels, which bounds the time and memory at very small pixel sizes. */
const MAX_SIGMA = 100;
/** Radius, in pixels, below which blobs cannot be distinguished from noise. */
const MIN_RESOLVED_RADIUS = 3.5;

function subtractInPlace(plane: Float32Array, subtrahend: Float32Array): void {
  for (let pixel = 0; pixel < plane.length; pixel++) plane[pixel] -= subtrahend[pixel];
}

function isScaleSpaceMaximum(planes: readonly Float32Array[], pixel: number, width: number): boolean {
  const response = planes[1][pixel];
  for (const plane of planes) {
    for (let row = pixel - width; row <= pixel + width; row += width)
      if (plane[row - 1] > response || plane[row] > response || plane[row + 1] > response) return false;
  }
  return true;
}

/** Returns the sum of the cubed responses of the maxima of `planes[1]` in `tile`. Cubing suppresses noise and texture. */
function sumBlobResponses(planes: readonly Float32Array[], window: Window, tile: Window): number {
  const [left, top] = [tile.x - window.x, tile.y - window.y];
  const [right, bottom] = [
    Math.min(left + tile.width, window.width - 1),
    Math.min(top + tile.height, window.height - 1),
  ];
  const plane = planes[1];
  let sum = 0;
  for (let y = Math.max(top, 1); y < bottom; y++) {
    for (let pixel = y * window.width + Math.max(left, 1); pixel < y * window.width + right; pixel++) {
      const response = plane[pixel];
      // The horizontal neighbors reject most pixels.
      if (response <= 0 || plane[pixel - 1] > response || plane[pixel + 1] > response) continue;
      if (isScaleSpaceMaximum(planes, pixel, window.width)) sum += response * response * response;
    }
  }
  return sum;
}

/**
 * Estimates the typical radius of the nuclei in `tiles`, in micrometers, as the weighted median radius of the blobs in
 * a difference-of-Gaussians scale space. Returns `TYPICAL_NUCLEAR_RADIUS` if `stains` have no blobs.
 */
export function estimateNuclearRadius(
  image: Image,
  tiles: readonly Window[],
  stains: readonly StainChannel[],
  pixelSize: number,
): number {
  const scales = SCALES.filter((scale) => scale <= MAX_SIGMA * pixelSize);
  const weights = new Float64Array(Math.max(scales.length - 2, 0));
  for (const tile of tiles) {
    const patch = new ImagePatch(image, tile, pixelSize, scales.at(-1));
    const smoothed = patch.smoothAtScales(patch.readMean(stains), scales);
    for (let level = 0; level + 1 < smoothed.length; level++) subtractInPlace(smoothed[level], smoothed[level + 1]);
    for (let level = 1; level < weights.length; level++)
      weights[level] += SCALES[level] * sumBlobResponses(smoothed.slice(level - 1, level + 2), patch.window, tile);
  }
  const minRadius = Math.min(MIN_RESOLVED_RADIUS * pixelSize, TYPICAL_NUCLEAR_RADIUS);
  let remainingWeight = weights.reduce((sum, weight) => sum + weight, 0) / 2;
  for (const [level, weight] of weights.entries()) {
    // The response to a disk is maximal at a sigma of its radius over √2.
    if (weight > remainingWeight)
      return Math.max(Math.SQRT2 * SCALES[level] * computePower(SCALE_RATIO, remainingWeight / weight), minRadius);
    remainingWeight -= weight;
  }
  return TYPICAL_NUCLEAR_RADIUS;
}
