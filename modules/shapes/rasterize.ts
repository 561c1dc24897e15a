import { NEW_ROW_FLAG, SHAPE_PIXEL_COUNT, SHAPE_SIDE_LENGTH } from "../data/shapes.ts";
import type { Contour } from "./contour.ts";

/** Maximum encoded size of a shape, reached when every second pixel is a run. */
export const MAX_SHAPE_BYTES = SHAPE_PIXEL_COUNT;
/** Minimum extent in pixels, so that a very thin cell still covers a row of pixel centers. */
const MIN_EXTENT = 2;
/** Number of 32-bit words for one bit per pixel edge of a row (129 edges). */
const ROW_WORDS = 5;

function getAxisRange(contour: Contour, axis: number): { middle: number; extent: number } {
  let low = Infinity;
  let high = -Infinity;
  for (let index = axis; index < contour.length; index += 2) {
    if (contour[index] < low) low = contour[index];
    if (contour[index] > high) high = contour[index];
  }
  return { middle: (low + high) / 2, extent: high - low };
}

/**
 * Centers the bounding box of `contour` in a square of `SHAPE_SIDE` pixels per side, and scales `contour` in place to
 * span that square.
 */
export function fitContourToSquare(contour: Contour, stretch: boolean): void {
  const ranges = [getAxisRange(contour, 0), getAxisRange(contour, 1)];
  const maxExtent = Math.max(ranges[0].extent, ranges[1].extent);
  ranges.forEach(({ middle, extent }, axis) => {
    const scale = Math.max(SHAPE_SIDE_LENGTH / (stretch ? extent : maxExtent), MIN_EXTENT / extent);
    for (let index = axis; index < contour.length; index += 2)
      contour[index] = SHAPE_SIDE_LENGTH / 2 + scale * (contour[index] - middle);
  });
}

/** Bitset of the pixel edges at which a scanline crosses the contour an odd number of times between pixel centers. */
const crossings = new Int32Array(SHAPE_SIDE_LENGTH * ROW_WORDS);

function markCrossings(contour: Contour): void {
  crossings.fill(0);
  for (let index = 0; index < contour.length; index += 4) {
    const x = contour[index];
    const y = contour[index + 1];
    const slope = (contour[index + 2] - x) / (contour[index + 3] - y);
    // Adjacent segments round their shared endpoint identically, so each scanline has an even number of crossings.
    const end = Math.round(Math.max(y, contour[index + 3]));
    for (let row = Math.round(Math.min(y, contour[index + 3])); row < end; row++) {
      const edge = Math.min(Math.max(Math.round(x + slope * (row + 0.5 - y)), 0), SHAPE_SIDE_LENGTH);
      crossings[row * ROW_WORDS + (edge >> 5)] ^= 1 << (31 - (edge & 31));
    }
  }
}

/** Writes the runs of pixels with centers inside `contour` to `runs` at offset `start`, and returns the end offset. */
export function rasterizeContour(contour: Contour, runs: Uint8Array, start: number): number {
  markCrossings(contour);
  let end = start;
  for (let row = 0; row < SHAPE_SIDE_LENGTH; row++) {
    const first = end;
    for (let word = 0; word < ROW_WORDS; word++) {
      for (let bits = crossings[row * ROW_WORDS + word]; bits !== 0; bits ^= 1 << (31 - Math.clz32(bits))) {
        runs[end++] = 32 * word + Math.clz32(bits);
      }
    }
    if (end === first) end += 2;
    runs[first] += NEW_ROW_FLAG;
  }
  return end;
}
