import type { Plane } from "./plane.ts";

export function findMaxLabel(labels: Uint32Array): number {
  let maxLabel = 0;
  for (let pixel = 0; pixel < labels.length; pixel++) if (labels[pixel] > maxLabel) maxLabel = labels[pixel];
  return maxLabel;
}

/** Zeroes, in place, each label whose fraction of pixels inside `region` is at most `overlapThreshold`. */
export function filterLabelsByOverlap(labels: Uint32Array, region: Plane, overlapThreshold: number): Uint32Array {
  const excessOverlaps = new Float64Array(findMaxLabel(labels) + 1);
  for (let pixel = 0; pixel < labels.length; pixel++) {
    if (labels[pixel] !== 0) excessOverlaps[labels[pixel]] += Number(region[pixel] !== 0) - overlapThreshold;
  }
  for (let pixel = 0; pixel < labels.length; pixel++) if (excessOverlaps[labels[pixel]] <= 0) labels[pixel] = 0;
  return labels;
}

/** Renumbers `labels` in place, consecutively from 1, in raster order of each label's first pixel. */
export function renumberLabels(labels: Uint32Array): Uint32Array {
  const newLabels = new Uint32Array(findMaxLabel(labels) + 1);
  for (let pixel = 0, labelCount = 0; pixel < labels.length; pixel++) {
    if (labels[pixel] === 0) continue;
    newLabels[labels[pixel]] ||= ++labelCount;
    labels[pixel] = newLabels[labels[pixel]];
  }
  return labels;
}

/** Returns a binary plane of the pixels that have a 4-neighbor with another label. */
export function findLabelBorders(labels: Uint32Array, width: number): Uint8Array {
  const borders = new Uint8Array(labels.length);
  for (let start = 0; start < labels.length; start += width) {
    for (let index = start; index < start + width; index++) {
      if (index > start && labels[index] !== labels[index - 1]) borders[index] = borders[index - 1] = 1;
      if (start > 0 && labels[index] !== labels[index - width]) borders[index] = borders[index - width] = 1;
    }
  }
  return borders;
}
