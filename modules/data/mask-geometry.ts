import { median } from "../numerics/statistics.ts";
import type { Mask } from "./mask.ts";

/** Each cell's bounding box, area and centroid, in the order of `labels`. `right` and `bottom` are exclusive. */
export interface CellGeometry {
  readonly left: Int32Array;
  readonly right: Int32Array;
  readonly top: Int32Array;
  readonly bottom: Int32Array;
  readonly area: Float64Array;
  readonly centerX: Float64Array;
  readonly centerY: Float64Array;
}

export function computeCellGeometry({
  labels,
  width,
  height,
  firstRun,
  runStart,
  runEnd,
  runCell,
}: Mask): CellGeometry {
  const [left, right, top, bottom] = [width, 0, 0, 0].map((start) => new Int32Array(labels.length).fill(start));
  const [area, centerX, centerY] = [0, 0, 0].map(() => new Float64Array(labels.length));
  const addRow = (y: number) => {
    for (let run = firstRun[y], endRun = firstRun[y + 1]; run < endRun; run++) {
      const cell = runCell[run];
      const start = runStart[run];
      const end = runEnd[run];
      if (area[cell] === 0) top[cell] = y;
      bottom[cell] = y + 1;
      left[cell] = Math.min(left[cell], start);
      right[cell] = Math.max(right[cell], end);
      area[cell] += end - start;
      centerX[cell] += (end - start) * (start + end - 1) * 0.5;
      centerY[cell] += (end - start) * y;
    }
  };
  for (let y = 0; y < height; y++) addRow(y);
  for (let cell = 0; cell < labels.length; cell++) {
    centerX[cell] /= area[cell];
    centerY[cell] /= area[cell];
  }
  return { left, right, top, bottom, area, centerX, centerY };
}

/** Returns the radius, in pixels, of a disk whose area is the median cell area. */
export function computeMedianRadius({ area }: Pick<CellGeometry, "area">): number {
  return Math.sqrt(median(area) / Math.PI);
}

/**
 * Calls `visit` for each pair of 8-adjacent runs in row-major order, until `visit` returns false. Returns whether every
 * call returned true.
 */
export function visitAdjacentRuns(mask: Mask, visit: (run: number, earlierRun: number) => boolean): boolean {
  const { firstRun, runStart, runEnd } = mask;
  for (let y = 0; y < mask.height; y++) {
    const rowStart = firstRun[y];
    let above = firstRun[Math.max(y - 1, 0)];
    for (let run = rowStart; run < firstRun[y + 1]; run++) {
      if (run > rowStart && runEnd[run - 1] === runStart[run] && !visit(run, run - 1)) return false;
      while (above < rowStart && runEnd[above] < runStart[run]) above++;
      for (let otherRun = above; otherRun < rowStart && runStart[otherRun] <= runEnd[run]; otherRun++) {
        if (!visit(run, otherRun)) return false;
      }
    }
  }
  return true;
}

/**
 * Maximum fraction of cells that may touch another cell in a mask that is classified as separated. The tolerance allows
 * contacts at the tile boundaries of a stitched slide.
 */
const MAX_TOUCHING_FRACTION = 0.01;

/** Returns whether the segmentation separates its cells with background pixels. */
export function hasSeparatedCells(mask: Mask): boolean {
  const { runCell, labels } = mask;
  const touchingCells = new Set<number>();
  return visitAdjacentRuns(
    mask,
    (run, otherRun) =>
      runCell[run] === runCell[otherRun] ||
      touchingCells.add(runCell[run]).add(runCell[otherRun]).size <= MAX_TOUCHING_FRACTION * labels.length,
  );
}
