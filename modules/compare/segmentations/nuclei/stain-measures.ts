import { cellAreas, labelsInWindow, type Mask } from "../../../data/mask.ts";
import { computeCellGeometry, computeMedianRadius } from "../../../data/mask-geometry.ts";
import { padWindow, splitIntoTallBands } from "../../../data/windows.ts";
import { findLabelBorders } from "../../../morphology/labels.ts";
import { findQuantileLevel } from "../../../morphology/levels.ts";
import { getRegionIndex, REGION_COUNT } from "./regions.ts";
import { smoothStain } from "./smooth-stain.ts";
import type { Stain } from "./stain.ts";

const BACKGROUND_QUANTILE = 0.02;
/** Histogram bins per unit of the root of the intensity, which is below 2. */
const BINS_PER_UNIT = 256;

/**
 * Yields each band of `stain`, with its `pixels` and the root of their local mean over the median radius of `nuclei`. Both
 * planes cover `padded`, in which the band has the pixel indices from `start` to `end`.
 */
function* readSmoothedBands(stain: Stain, nuclei: Mask) {
  const sigma = computeMedianRadius(computeCellGeometry(nuclei)) || 1;
  const margin = Math.ceil(3 * sigma);
  for (const band of splitIntoTallBands(stain.image, margin)) {
    const padded = padWindow(band, margin, stain.image);
    const pixels = stain.readWindow(padded);
    const start = (band.y - padded.y) * band.width;
    const end = start + band.width * band.height;
    yield { band, padded, start, end, pixels, smoothed: smoothStain(pixels, band.width, sigma) };
  }
}

function addRowToCells(sums: Float64Array, mask: Mask, y: number, row: Float32Array): void {
  for (let run = mask.firstRun[y]; run < mask.firstRun[y + 1]; run++)
    for (let x = mask.runStart[run]; x < mask.runEnd[run]; x++) sums[mask.runCell[run]] += row[x];
}

/** Returns the mean of `stain` in each cell, as `[mask][cell]`, and its level in the darkest parts of the image. */
export function measureCellStains(stain: Stain, nuclei: Mask, masks: readonly Mask[]) {
  const sums = masks.map(({ labels }) => new Float64Array(labels.length));
  const histogram = new Float64Array(2 * BINS_PER_UNIT);
  for (const { band, start, end, pixels, smoothed } of readSmoothedBands(stain, nuclei)) {
    for (let pixel = start; pixel < end; pixel++) histogram[Math.round(BINS_PER_UNIT * smoothed[pixel])]++;
    for (const [index, mask] of masks.entries())
      for (let row = 0; row < band.height; row++)
        addRowToCells(sums[index], mask, band.y + row, pixels.subarray(start + row * band.width));
  }
  return {
    background: (findQuantileLevel(histogram, BACKGROUND_QUANTILE) / BINS_PER_UNIT) ** 2,
    means: masks.map((mask, index) => cellAreas(mask).map((area, cell) => sums[index][cell] / area)),
  };
}

/** Sums over the pixels on either side of a mask's outlines: of the stain, and of its local mean. */
export interface OutlineSums {
  outline_stain: number;
  nearby_stain: number;
}

/**
 * Returns the `OutlineSums` of a membrane `stain` as `[mask][region]`. Their ratio is about 1 for outlines that are
 * unrelated to the membranes, so additional outlines do not raise it.
 */
export function measureOutlineStains(stain: Stain, nuclei: Mask, masks: readonly Mask[]): OutlineSums[][] {
  const sums = masks.map(() => Array.from({ length: REGION_COUNT }, () => ({ outline_stain: 0, nearby_stain: 0 })));
  for (const { padded, start, end, pixels, smoothed } of readSmoothedBands(stain, nuclei)) {
    const { width } = padded;
    for (const [index, mask] of masks.entries()) {
      const outlines = findLabelBorders(labelsInWindow(mask, padded), width);
      for (let pixel = start; pixel < end; pixel++) {
        if (outlines[pixel] === 0) continue;
        const region = sums[index][getRegionIndex(mask, pixel % width, padded.y + Math.floor(pixel / width))];
        region.outline_stain += pixels[pixel];
        region.nearby_stain += smoothed[pixel] ** 2;
      }
    }
  }
  return sums;
}
