import type { Mask } from "../../data/mask.ts";
import { relabelRuns } from "../../data/mask-builder.ts";
import type { CellGeometry } from "../../data/mask-geometry.ts";
import { fillIndices } from "../../numerics/gather.ts";
import { PairIndex } from "../../numerics/pair-index.ts";

/** A subset of a mask's cells, at their original positions. */
export interface MaskSample {
  readonly mask: Mask;
  /**
   * The cells to score, as indices into `mask.labels`. The other cells are included only as neighbors of the scored
   * cells.
   */
  readonly scoredCells: Uint32Array;
}

/**
 * The side length and margin of a sampling window, in median cell radii. Many small windows represent heterogeneous
 * tissue better than a few large windows.
 */
const WINDOW_SIDE = 20;
const MARGIN = 3;

/**
 * Samples about `targetCount` cells from windows across the tissue. Returns all cells if `mask` has at most `2.5 *
 * targetCount` cells.
 */
export function sampleMaskWindows(
  mask: Mask,
  { centerX, centerY }: CellGeometry,
  radius: number,
  targetCount: number,
): MaskSample {
  const cellCount = mask.labels.length;
  if (cellCount <= 2.5 * targetCount) return { mask, scoredCells: fillIndices(new Uint32Array(mask.labels.length)) };
  const getWindowIndex = (position: number) => Math.floor(Math.max(position, 0) / (WINDOW_SIDE * radius));
  const selectedWindows = selectWindows(
    centerX.map(getWindowIndex),
    centerY.map(getWindowIndex),
    targetCount / cellCount,
  );
  const isInWindow = (cell: number, dx: number, dy: number) =>
    selectedWindows.find(getWindowIndex(centerX[cell] + dx), getWindowIndex(centerY[cell] + dy)) >= 0;
  const marginOffsets = [-MARGIN * radius, MARGIN * radius];
  const includedCells: number[] = [];
  const labels = mask.labels.map((label, cell) => {
    if (!marginOffsets.some((dx) => marginOffsets.some((dy) => isInWindow(cell, dx, dy)))) return 0;
    includedCells.push(cell);
    return label;
  });
  return {
    mask: relabelRuns(mask, (run) => labels[mask.runCell[run]], mask.origin),
    scoredCells: Uint32Array.from(includedCells.keys()).filter((i) => isInWindow(includedCells[i], 0, 0)),
  };
}

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/**
 * Selects `fraction` of the nonempty windows by systematic sampling in order of cell count. Density has the largest
 * effect on F1, and this order preserves the proportions of sparse and dense tissue. The golden-ratio sequence avoids
 * aliasing with periodic structure.
 */
function selectWindows(columns: Float64Array, rows: Float64Array, fraction: number): PairIndex {
  const windows = new PairIndex();
  const counts = new Uint32Array(columns.length);
  for (let cell = 0; cell < columns.length; cell++) counts[windows.add(columns[cell], rows[cell])]++;
  const byCount = Array.from({ length: windows.size }, (_, window) => window).sort((a, b) => counts[a] - counts[b]);
  const selectedWindows = new PairIndex();
  byCount.forEach((window, rank) => {
    if ((rank * GOLDEN_RATIO) % 1 < fraction) selectedWindows.add(windows.getFirst(window), windows.getSecond(window));
  });
  return selectedWindows;
}
