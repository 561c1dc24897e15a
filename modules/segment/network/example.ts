import type { TrainingPatch } from "../../data/training-patches.ts";

/** Compresses a normalized stain intensity, so that dim and bright cells have similar contrast. */
export function compressIntensity(intensity: number): number {
  return Math.asinh(4 * Math.min(Math.max(intensity, -0.2), 4)) - 0.6;
}

/** Distance from the centroid, in pixels, within which the length of the flow vector falls linearly to 0. */
const FLOW_CORE_RADIUS = 2;

/** The values per pixel that `computeFlowTargets` returns: the flow's x and y, and its weight in the loss. */
export const FLOW_TARGET_LENGTH = 3;

/**
 * Returns the flow at each pixel of a cell, which points to the cell's centroid. The weights partly equalize the cells'
 * contributions to the loss, since a small cell counts as much as a large one in a cell table.
 */
export function computeFlowTargets({ width: side, cells }: Pick<TrainingPatch, "width" | "cells">): Float32Array {
  const moments = new Map<number, { area: number; x: number; y: number }>();
  for (let pixel = 0; pixel < cells.length; pixel++) {
    if (cells[pixel] === 0) continue;
    const sums = moments.getOrInsertComputed(cells[pixel], () => ({ area: 0, x: 0, y: 0 }));
    sums.area++;
    sums.x += pixel % side;
    sums.y += Math.floor(pixel / side);
  }
  const targets = new Float32Array(FLOW_TARGET_LENGTH * cells.length);
  for (let pixel = 0; pixel < cells.length; pixel++) {
    const sums = moments.get(cells[pixel]);
    if (!sums) continue;
    const dx = sums.x / sums.area - (pixel % side);
    const dy = sums.y / sums.area - Math.floor(pixel / side);
    const length = Math.max(Math.sqrt(dx * dx + dy * dy), FLOW_CORE_RADIUS);
    targets[FLOW_TARGET_LENGTH * pixel] = dx / length;
    targets[FLOW_TARGET_LENGTH * pixel + 1] = dy / length;
    targets[FLOW_TARGET_LENGTH * pixel + 2] = Math.min(Math.sqrt(250 / sums.area), 2);
  }
  return targets;
}
