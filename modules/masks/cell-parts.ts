import type { Mask } from "../data/mask.ts";
import { MaskBuilder } from "../data/mask-builder.ts";

/** A reusable buffer for the runs of one row, ordered from left to right. */
class RowRunBuffer {
  readonly start: Int32Array;
  readonly end: Int32Array;
  readonly cell: Uint32Array;
  count = 0;

  constructor(width: number) {
    this.start = new Int32Array(width);
    this.end = new Int32Array(width);
    this.cell = new Uint32Array(width);
  }

  /** Loads row `y` of a mask, and trims `inset` pixels from each run end that is not at the image's edge. */
  load({ width, firstRun, runStart, runEnd, runCell }: Mask, y: number, inset = 0): this {
    this.count = 0;
    for (let run = firstRun[y], endRun = firstRun[y + 1]; run < endRun; run++) {
      const start = runStart[run];
      // Contiguous runs of one cell, which result from merging cells, are coalesced.
      while (run + 1 < endRun && runCell[run + 1] === runCell[run] && runStart[run + 1] === runEnd[run]) run++;
      this.add(start > 0 ? start + inset : 0, runEnd[run] < width ? runEnd[run] - inset : width, runCell[run]);
    }
    return this;
  }

  /**
   * Stores in this buffer the intersections of the runs of `first` with the runs of `second`. `within` specifies
   * whether the two runs must belong to the same cell.
   */
  intersect(first: RowRunBuffer, second: RowRunBuffer, within: "same cell" | "any cell"): this {
    const anyCell = within === "any cell";
    this.count = 0;
    for (let a = 0, b = 0; a < first.count && b < second.count;) {
      if (anyCell || first.cell[a] === second.cell[b])
        this.add(Math.max(first.start[a], second.start[b]), Math.min(first.end[a], second.end[b]), first.cell[a]);
      if (first.end[a] < second.end[b]) a++;
      else b++;
    }
    return this;
  }

  private add(start: number, end: number, cell: number): void {
    if (end <= start) return;
    this.start[this.count] = start;
    this.end[this.count] = end;
    this.cell[this.count++] = cell;
  }
}

/**
 * Builds a mask from the runs that `getRowRuns` returns, preserving labels and origin. Cells with no runs are omitted.
 */
function buildMaskByRow(mask: Mask, getRowRuns: (y: number) => RowRunBuffer): Mask {
  const builder = new MaskBuilder(mask.width);
  for (let y = 0; y < mask.height; y++) {
    const { start, end, cell, count } = getRowRuns(y);
    for (let run = 0; run < count; run++) builder.addRun(start[run], end[run], mask.labels[cell[run]]);
    builder.endRow();
  }
  return builder.finish(mask.origin);
}

/**
 * Erodes each cell by a disk of radius `depth` pixels, which keeps the pixels that are farther than `depth` from every
 * pixel outside the cell. The image's edge is not treated as a cell boundary.
 */
export function erodeCells(mask: Mask, depth: number): Mask {
  let [result, scratch] = [new RowRunBuffer(mask.width), new RowRunBuffer(mask.width)];
  const otherRow = new RowRunBuffer(mask.width);
  return buildMaskByRow(mask, (y) => {
    result.load(mask, y, depth);
    for (let row = Math.max(y - depth, 0); row <= Math.min(y + depth, mask.height - 1); row++) {
      if (row === y) continue;
      const halfChord = Math.floor(Math.sqrt(depth * depth - (row - y) * (row - y)));
      [result, scratch] = [scratch.intersect(result, otherRow.load(mask, row, halfChord), "same cell"), result];
    }
    return result;
  });
}

/** Returns the intersection of each cell of `mask` with the foreground of `region`. Cell labels are preserved. */
export function intersectCells(mask: Mask, region: Mask): Mask {
  const [cellRow, otherRow, result] = [0, 1, 2].map(() => new RowRunBuffer(mask.width));
  return buildMaskByRow(mask, (y) => result.intersect(cellRow.load(mask, y), otherRow.load(region, y), "any cell"));
}

/** Returns the index in `mask.labels` of each label of `parts`. Every label of `parts` must occur in `mask`. */
export function findParentCells(parts: Mask, mask: Mask): Uint32Array {
  let cell = 0;
  return parts.labels.map((label) => {
    while (mask.labels[cell] !== label) cell++;
    return cell;
  });
}
