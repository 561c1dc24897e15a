import { InputError } from "../../../../engine/module/index.ts";
import type { Window } from "../../../data/image.ts";
import type { Mask } from "../../../data/mask.ts";
import { MaskBuilder } from "../../../data/mask-builder.ts";
import { clipOutlinesToImage } from "../../../data/mask-clip.ts";
import { computeCellGeometry, computeMedianRadius } from "../../../data/mask-geometry.ts";
import { OverlapMatrix } from "../../../masks/overlap.ts";

/** Crops a mask to a window. Any part of the window beyond the mask's right or bottom edge is background. */
export function cropMask(mask: Mask, { x, y, width, height }: Window): Mask {
  const builder = new MaskBuilder(width);
  for (let row = y; row < y + height; row++) {
    for (let run = mask.firstRun[row]; row < mask.height && run < mask.firstRun[row + 1]; run++) {
      const start = Math.max(mask.runStart[run] - x, 0);
      const end = Math.min(mask.runEnd[run] - x, width);
      if (start < end) builder.addRun(start, end, mask.labels[mask.runCell[run]]);
    }
    builder.endRow();
  }
  // Cropping can fragment a cell, so the result is exempt from validation.
  return { ...builder.finish(), checked: true };
}

/**
 * Assigns dimensions to masks that were read from outlines. A reference at the offset `x`, `y` is a crop that ends at
 * its last cell, and a reference without an offset has the dimensions of `mask`.
 */
export function resolveOutlineSizes(reference: Mask, mask: Mask, x?: number, y?: number) {
  const isCrop = x !== undefined && y !== undefined;
  const isReferenceWholeImage = !isCrop && !reference.isOpenEnded;
  const commonExtent = {
    width: Math.max(mask.width, (x ?? 0) + reference.width),
    height: Math.max(mask.height, (y ?? 0) + reference.height),
  };
  const sizedMask = clipOutlinesToImage(mask, isReferenceWholeImage ? reference : commonExtent);
  return { reference: clipOutlinesToImage(reference, isCrop ? reference : sizedMask), mask: sizedMask };
}

/** Offsets, in median cell radii, that are large enough for cells to match only by chance. */
const DISPLACEMENTS = [
  [3, 0],
  [0, 3],
];
const MIN_RATIO_TO_CHANCE = 1.25;

/**
 * Crops `mask` to the extent of `reference`, whose top left pixel is at `x`, `y` in `mask`. Throws an InputError if the
 * cells of the two masks match no better than chance.
 */
export function cropToReference(reference: Mask, mask: Mask, x: number, y: number): Mask {
  const { width, height } = reference;
  if (x + width > mask.width || y + height > mask.height) {
    throw new InputError(
      `A reference of ${width} by ${height} pixels at x ${x}, y ${y} runs past the edge of the mask, which is ` +
        `${mask.width} by ${mask.height}. x and y are those of its top left pixel, counted from 0.`,
    );
  }
  const radius = Math.ceil(computeMedianRadius(computeCellGeometry(reference)));
  const cropWithOffset = ([dx, dy]: number[]) =>
    cropMask(mask, { x: x + dx * radius, y: y + dy * radius, width, height });
  const countMatches = (crop: Mask) => new OverlapMatrix(reference, crop).listPairs(0.5).length;
  const crop = cropWithOffset([0, 0]);
  const [matchCount, chanceCount] = [
    countMatches(crop),
    Math.max(...DISPLACEMENTS.map((offset) => countMatches(cropWithOffset(offset)))),
  ];
  if (matchCount > MIN_RATIO_TO_CHANCE * chanceCount + 2 * Math.sqrt(chanceCount)) return crop;
  throw new InputError(
    `The mask matches ${matchCount} of the reference's ${reference.labels.length} cells, and ${chanceCount} if it is displaced, ` +
      "so they agree no better than chance. Check that they show the same tissue, and that x and y are right.",
  );
}
