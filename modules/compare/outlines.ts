import type { Image, Window } from "../data/image.ts";
import { labelsInWindow, type Mask } from "../data/mask.ts";
import { padWindow, readBinaryWindow, sliceBandRows } from "../data/windows.ts";
import { findDensestWindow } from "../masks/densest-window.ts";
import { fillHoles } from "../morphology/components.ts";
import { findLabelBorders } from "../morphology/labels.ts";
import { countForeground } from "../morphology/plane.ts";

/** Cell outlines, as a label mask or as an image whose non-zero pixels are the borders. */
export type OutlineSource = Mask | Image;

export const isMask = (outlines: OutlineSource): outlines is Mask => "labels" in outlines;

/**
 * Returns a binary plane of the cell pixels in `band` that are 4-adjacent to another cell or to the background. The
 * image boundary does not count as a border.
 */
export function findBorderPixels(outlines: OutlineSource, band: Window): Uint8Array {
  if (!isMask(outlines)) return readBinaryWindow(outlines, band);
  const paddedBand = padWindow(band, 1, outlines);
  const labels = labelsInWindow(outlines, paddedBand);
  const borders = findLabelBorders(labels, band.width);
  for (let index = 0; index < labels.length; index++) if (labels[index] === 0) borders[index] = 0;
  return sliceBandRows(borders, paddedBand, band);
}

/**
 * Dilates `pixels` with a square structuring element of side length `side`, in pixels. If `side` is even, the square
 * extends one extra pixel to the right and downward.
 */
export function dilateBySquare(pixels: Uint8Array, width: number, side: number): Uint8Array {
  const [radiusBefore, radiusAfter] = [(side - 1) >> 1, side >> 1];
  const height = pixels.length / width;
  const dilated = new Uint8Array(pixels.length);
  // Tracking each column's first unfilled row ensures that no pixel is written twice.
  const nextUnfilledRows = new Int32Array(width);
  for (let y = 0; y < height; y++) {
    for (let x = 0, column = 0; x < width; x++) {
      if (pixels[y * width + x] === 0) continue;
      const bottom = Math.min(y + radiusAfter + 1, height);
      for (column = Math.max(column, x - radiusBefore); column < Math.min(x + radiusAfter + 1, width); column++) {
        for (let row = Math.max(nextUnfilledRows[column], y - radiusBefore); row < bottom; row++)
          dilated[row * width + column] = 1;
        nextUnfilledRows[column] = bottom;
      }
    }
  }
  return dilated;
}

const SAMPLE_WINDOW_SIZE = 1024;
/**
 * Minimum ratio of the foreground area after hole filling to the area before, for an image to be classified as a border
 * image. For a binary mask, the ratio is close to 1.
 */
const MIN_FILL_RATIO = 1.3;

/** Returns `mask` as a border image if it has a single label whose pixels enclose regions, and unchanged otherwise. */
export function resolveOutlineSource(mask: Mask): OutlineSource {
  if (mask.labels.length !== 1 || mask.checked) return mask;
  const square = findDensestWindow(mask, SAMPLE_WINDOW_SIZE);
  const lines = labelsInWindow(mask, square);
  if (countForeground(fillHoles(lines, square.width)) < MIN_FILL_RATIO * countForeground(lines)) return mask;
  const { width, height } = mask;
  return { width, height, channels: ["borders"], read: (_, window) => labelsInWindow(mask, window) };
}
