import type { Parallel } from "../../../engine/module/index.ts";
import type { Image, Window } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { MaskBuilder } from "../../data/mask-builder.ts";
import { padWindow, splitIntoTallBands } from "../../data/windows.ts";
import { measureCells } from "../../features/featurize/measure.ts";

/**
 * Intensity threshold relative to the cell's mean. The value is slightly below 1, so that rounding error cannot split a
 * uniform cell.
 */
const MIN_RELATIVE_INTENSITY = 1 - 1e-6;

/** Returns `band` of `channel` after a 3×3 mean filter, with edge pixels replicated beyond the image boundary. */
function readSmoothedBand(image: Image, channel: number, band: Window): Float32Array {
  const paddedBand = padWindow(band, 1, image);
  const pixels = new Float32Array(image.read(channel, paddedBand));
  const { width } = band;
  const [means, sums] = [new Float32Array(width * band.height), new Float64Array(width)];
  for (let row = 0; row < band.height; row++) {
    const paddedRow = band.y - paddedBand.y + row;
    const [up, middle, down] = [
      Math.max(paddedRow - 1, 0),
      paddedRow,
      Math.min(paddedRow + 1, paddedBand.height - 1),
    ].map((y) => y * width);
    for (let x = 0; x < width; x++) sums[x] = pixels[up + x] + pixels[middle + x] + pixels[down + x];
    for (let x = 0; x < width; x++)
      means[row * width + x] = (sums[Math.max(x - 1, 0)] + sums[x] + sums[Math.min(x + 1, width - 1)]) / 9;
  }
  return means;
}

/**
 * Adds to `builder` the pixels whose mean normalized intensity over `stains` is at least 1. Each stain is normalized by
 * its mean in the pixel's cell.
 */
function addNuclearRuns(
  builder: MaskBuilder,
  mask: Mask,
  means: Float64Array[],
  stains: Float32Array[],
  band: Window,
): void {
  const { firstRun, runStart, runEnd, runCell, labels, width } = mask;
  const relative = new Float64Array(width);
  for (let row = 0; row < band.height; row++) {
    relative.fill(0);
    for (let run = firstRun[band.y + row]; run < firstRun[band.y + row + 1]; run++) {
      const [cell, first, last] = [runCell[run], runStart[run], runEnd[run]];
      let stainCount = 0;
      for (let stain = 0; stain < stains.length; stain++) {
        const [pixels, mean] = [stains[stain], means[stain][cell]];
        if (!(mean > 0)) continue;
        stainCount++;
        for (let x = first; x < last; x++) relative[x] += pixels[row * width + x] / mean;
      }
      for (let start = first, end = first; stainCount > 0 && start < last; start = ++end) {
        while (end < last && relative[end] >= stainCount * MIN_RELATIVE_INTENSITY) end++;
        if (end > start) builder.addRun(start, end, labels[cell]);
      }
    }
    builder.endRow();
  }
}

/**
 * Returns, for each of `masks`, the region of each cell whose intensity in the nuclear `channels` is at least the
 * cell's mean. The per-cell threshold tolerates uneven staining, but also yields a region for a cell whose nucleus is
 * outside the tissue section.
 */
export function segmentNucleiByStain(
  image: Image,
  channels: readonly number[],
  masks: readonly Mask[],
  parallel: Parallel,
): Mask[] {
  const measured = measureCells(image, channels, masks, "mean", parallel);
  const builders = masks.map(() => new MaskBuilder(image.width));
  for (const band of splitIntoTallBands(image, 1)) {
    const stains = channels.map((channel) => readSmoothedBand(image, channel, band));
    for (const [maskIndex, mask] of masks.entries())
      addNuclearRuns(builders[maskIndex], mask, measured[maskIndex].intensities, stains, band);
  }
  return builders.map((builder, maskIndex) => builder.finish(masks[maskIndex].origin));
}
