import type { Mask } from "../../data/mask.ts";
import { MaskBuilder } from "../../data/mask-builder.ts";
import { PairIndex } from "../../numerics/pair-index.ts";

/** Minimum fraction of an outline's area that one other outline must cover for it to count as nested. */
const MIN_NESTED_OVERLAP = 0.8;

/** A cell whose runs are at the offsets from `start` (inclusive) to `end` (exclusive). */
interface RasterizedCell {
  readonly label: number;
  readonly start: number;
  readonly end: number;
}

/** Sorts the runs of `cells` into one linked list per row, and computes the cells' areas and extent. */
function indexRunsByRow(runs: Float64Array, cells: readonly RasterizedCell[]) {
  const areas = new Float64Array(cells.length);
  const cellByRun = new Uint32Array(runs.length / 3);
  let [width, height] = [0, 0];
  for (const [cell, { start, end }] of cells.entries()) {
    cellByRun.fill(cell, start / 3, end / 3);
    for (let offset = start; offset < end; offset += 3) {
      height = Math.max(height, runs[offset] + 1);
      width = Math.max(width, runs[offset + 2]);
      areas[cell] += runs[offset + 2] - runs[offset + 1];
    }
  }
  const lastInRow = new Int32Array(height).fill(-1);
  const previous = new Int32Array(cellByRun.length);
  for (const { start, end } of cells) {
    for (let run = start / 3; run < end / 3; run++) {
      previous[run] = lastInRow[runs[3 * run]];
      lastInRow[runs[3 * run]] = run;
    }
  }
  return { width, areas, cellByRun, lastInRow, previous };
}

/**
 * Builds a mask from `runs`, which has three numbers per run: row, start column and end column. Where two runs overlap,
 * the shared pixels are assigned to the run with the smaller start column. Also counts the cells that lie inside
 * another cell.
 */
export function paintOutlines(
  runs: Float64Array,
  cells: readonly RasterizedCell[],
): { mask: Mask; nestedCount: number } {
  const { width, areas, cellByRun, lastInRow, previous } = indexRunsByRow(runs, cells);
  const builder = new MaskBuilder(width);
  const pairs = new PairIndex();
  const sharedAreas: number[] = [];
  const nestedCells = new Set<number>();
  const addOverlap = (cell: number, otherCell: number, length: number) => {
    const isSmaller = (areas[cell] - areas[otherCell] || cell - otherCell) < 0;
    const [inner, outer] = isSmaller ? [cell, otherCell] : [otherCell, cell];
    const pair = pairs.add(inner, outer);
    sharedAreas[pair] = (sharedAreas[pair] ?? 0) + length;
    if (sharedAreas[pair] >= MIN_NESTED_OVERLAP * areas[inner]) nestedCells.add(inner);
  };
  for (const lastRun of lastInRow) {
    const row: number[] = [];
    for (let run = lastRun; run >= 0; run = previous[run]) row.push(run);
    let [coveredEnd, coveringCell] = [0, 0];
    for (const run of row.sort((a, b) => runs[3 * a + 1] - runs[3 * b + 1] || a - b)) {
      const [start, end, cell] = [runs[3 * run + 1], runs[3 * run + 2], cellByRun[run]];
      if (start < coveredEnd) addOverlap(cell, coveringCell, Math.min(end, coveredEnd) - start);
      if (end <= coveredEnd) continue;
      builder.addRun(Math.max(coveredEnd, start), end, cells[cell].label);
      [coveredEnd, coveringCell] = [end, cell];
    }
    builder.endRow();
  }
  return { mask: builder.finish(), nestedCount: nestedCells.size };
}
