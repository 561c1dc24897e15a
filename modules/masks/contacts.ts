import type { Mask } from "../data/mask.ts";
import { PairIndex } from "../numerics/pair-index.ts";

/** Each pair of touching cells, listed once as indices into the mask's `labels`, with `first` < `second`. */
export interface CellContacts {
  readonly first: Uint32Array;
  readonly second: Uint32Array;
  /** The length of the shared border, in pixel edges. */
  readonly border: Float64Array;
}

type AddBorder = (cell: number, otherCell: number, length: number) => void;

/**
 * Finds the pairs of adjacent cells. Two cells are adjacent where at most `gap` background pixels separate them along a
 * row or a column, and each such contact adds 1 to their border length. Diagonal adjacency is ignored. Pairs are
 * ordered by their first contact.
 */
export function findCellContacts(mask: Mask, gap = 0): CellContacts {
  const pairs = new PairIndex();
  const borders: number[] = [];
  const addBorder: AddBorder = (cell, otherCell, length) => {
    if (cell === otherCell) return;
    const pair = cell < otherCell ? pairs.add(cell, otherCell) : pairs.add(otherCell, cell);
    if (pair === borders.length) borders.push(length);
    else borders[pair] += length;
  };
  for (let y = 0; y < mask.height; y++) {
    addHorizontalContacts(mask, y, gap, addBorder);
    addVerticalContacts(mask, y, gap, addBorder);
  }
  return {
    first: new Uint32Array(pairs.size).map((_, pair) => pairs.getFirst(pair)),
    second: new Uint32Array(pairs.size).map((_, pair) => pairs.getSecond(pair)),
    border: Float64Array.from(borders),
  };
}

function addHorizontalContacts(
  { firstRun, runStart, runEnd, runCell }: Mask,
  y: number,
  gap: number,
  addBorder: AddBorder,
): void {
  for (let run = firstRun[y] + 1; run < firstRun[y + 1]; run++)
    if (runStart[run] - runEnd[run - 1] <= gap) addBorder(runCell[run], runCell[run - 1], 1);
}

function addVerticalContacts(
  { firstRun, runStart, runEnd, runCell }: Mask,
  y: number,
  gap: number,
  addBorder: AddBorder,
): void {
  const top = Math.max(y - 1 - gap, 0);
  // Each preceding row is scanned from left to right, so its cursor only advances.
  const cursors = firstRun.slice(top, y);
  const scanRowAbove = (cell: number, row: number, from: number, to: number): void => {
    if (row < top) return;
    const endRun = firstRun[row + 1];
    let above = cursors[row - top];
    while (above < endRun && runEnd[above] <= from) above++;
    cursors[row - top] = above;
    let x = from;
    for (; above < endRun && runStart[above] < to; above++) {
      const start = Math.max(runStart[above], x);
      if (start > x) scanRowAbove(cell, row - 1, x, start);
      x = Math.min(runEnd[above], to);
      addBorder(cell, runCell[above], x - start);
    }
    if (x < to) scanRowAbove(cell, row - 1, x, to);
  };
  for (let run = firstRun[y]; run < firstRun[y + 1]; run++)
    scanRowAbove(runCell[run], y - 1, runStart[run], runEnd[run]);
}
