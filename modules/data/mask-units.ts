import { InputError } from "../../engine/module/index.ts";
import { median } from "../numerics/statistics.ts";
import type { Image } from "./image.ts";
import type { Mask } from "./mask.ts";
import { isUnrelatedToImage } from "./mask-alignment.ts";
import { computeCellGeometry } from "./mask-geometry.ts";

export type PixelGrid = Pick<Image, "width" | "height" | "pixelSize">;

/** The bounding box, count and median area of outlines whose unit is unknown, in that unit. */
export interface OutlineSummary {
  readonly left: number;
  readonly top: number;
  readonly right: number;
  readonly bottom: number;
  readonly cellCount: number;
  readonly medianArea: number;
}

/** Minimum fraction of the image's width and height in micrometers that outlines must reach to match that size. */
const MIN_MATCHING_EXTENT = 0.8;
/** The area, in square micrometers, of a disk with a diameter of 5 µm, which is smaller than a lymphocyte's nucleus. */
const MIN_CELL_AREA = 20;
/** Minimum number of cells for their median area to count as evidence of the unit. */
const MIN_CELL_COUNT = 20;
/** Maximum fraction of the image's width and height that outlines reach if they count as confined to a corner. */
const MAX_CORNER_EXTENT = 0.85;

/** Summarizes a mask that was read from outlines without a stated unit. Returns undefined for any other mask. */
export function summarizeOutlines(mask: Mask): OutlineSummary | undefined {
  if (!mask.isOpenEnded || mask.hasStatedUnit) return undefined;
  const { left, top, area } = computeCellGeometry(mask);
  const findMinimum = (values: Int32Array) => values.reduce((min, value) => Math.min(min, value));
  return {
    left: findMinimum(left),
    top: findMinimum(top),
    right: mask.width,
    bottom: mask.height,
    cellCount: area.length,
    medianArea: median(area),
  };
}

/**
 * Throws an InputError if the outlines appear to be in micrometers: they lie within the image's size in micrometers,
 * and either they fill it or their cells are too small to be in pixels.
 */
export function assertOutlinesInPixels(outlines: OutlineSummary | undefined, image: PixelGrid): void {
  const { width, height, pixelSize } = image;
  // With larger pixels, outlines in micrometers extend past the image, which clipping reports.
  if (!outlines || !pixelSize || pixelSize >= 1) return;
  const { left, top, right, bottom, cellCount, medianArea } = outlines;
  // The second condition requires the outlines' center to be nearer to the image's center in µm than in pixels.
  const fitsMicrometers = (start: number, end: number, side: number) =>
    end <= 1.02 * side * pixelSize + 1 && start + end < (side * (1 + pixelSize)) / 2;
  if (!fitsMicrometers(left, right, width) || !fitsMicrometers(top, bottom, height)) return;
  const isExtentMatched = Math.min(right / width, bottom / height) >= MIN_MATCHING_EXTENT * pixelSize;
  const areCellsTooSmall = cellCount >= MIN_CELL_COUNT && medianArea * pixelSize * pixelSize < MIN_CELL_AREA;
  if (!isExtentMatched && !areCellsTooSmall) return;
  const evidence = isExtentMatched ? "matches" : "(with cells that are too small for pixels) lies within";
  throw new InputError(
    `The outlines appear to be in µm: their extent of ${right} by ${bottom} ${evidence} the image's size in µm, ` +
      `${Math.round(width * pixelSize)} by ${Math.round(height * pixelSize)}, and it has ${width} by ${height} pixels. ` +
      `To convert them, end the mask's path with #pixel_size=${Number(pixelSize.toPrecision(7))}. ` +
      "If they are in pixels and cover only that corner, end it with #pixel_size=1.",
  );
}

/**
 * Throws an InputError if the outlines in `mask` appear to be in micrometers, for an `image` whose pixel size is unknown:
 * they are confined to its top left corner, and no stain follows them there, as one would in an annotated corner.
 */
export function assertOutlinesMatchStain(mask: Mask, image: Image): void {
  const extent = Math.max(mask.width / image.width, mask.height / image.height);
  if (mask.hasStatedUnit || extent > MAX_CORNER_EXTENT || !isUnrelatedToImage(mask, image)) return;
  throw new InputError(
    `The outlines appear to be in µm: they extend to only ${mask.width} by ${mask.height} of the image's ${image.width} by ` +
      `${image.height} pixels, and no channel shows cells at their positions. To convert them, end the mask's path with ` +
      `#pixel_size= and the image's pixel size, which is about ${extent.toPrecision(2)} if they cover the whole image. ` +
      "If they are in pixels and cover only that corner, end it with #pixel_size=1.",
  );
}
