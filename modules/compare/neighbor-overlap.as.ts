import { sumInt32Lanes } from "../numerics/tile.as";

/** Marks each of the `size` rows in `neighbors` with `offset` plus its rank. Returns false if a row is out of range. */
function markNeighbors(neighbors: usize, size: u32, rowCount: u32, marks: usize, offset: u32): bool {
  for (let rank: u32 = 0; rank < size; rank++) {
    const row = load<u32>(neighbors + (rank << 2));
    if (row >= rowCount) return false;
    store<u32>(marks + (row << 2), offset + rank);
  }
  return true;
}

/** Replaces each of the `count` values in `rows` with its entry in `table`. Returns false if a row is out of range. */
export function replaceRows(rows: usize, count: u32, table: usize, rowCount: u32): bool {
  for (const end = rows + (count << 2); rows < end; rows += 4) {
    const row = load<u32>(rows);
    if (row >= rowCount) return false;
    store<u32>(rows, load<u32>(table + (row << 2)));
  }
  return true;
}

/**
 * Returns the number of the first `size` marks in `others` that are from `offset` to `offset` + `size`. Up to three
 * values after those marks are read.
 */
function countSharedNeighbors(others: usize, size: u32, offset: u32): i32 {
  const limit = i32x4.splat(size);
  const offsets = i32x4.splat(offset);
  let count = i32x4.splat(0);
  for (const end = others + ((size & ~3) << 2); others < end; others += 16)
    count = i32x4.sub(count, i32x4.lt_u(i32x4.sub(v128.load(others), offsets), limit));
  const isInRange = i32x4.lt_s(i32x4(0, 1, 2, 3), i32x4.splat(size & 3));
  return sumInt32Lanes(i32x4.sub(count, v128.and(isInRange, i32x4.lt_u(i32x4.sub(v128.load(others), offsets), limit))));
}

/**
 * Compares one cell's two lists of `maxSize` neighbors, which must use the same row numbering, and overwrites `others`.
 * For each of the `sizeCount` `sizes`, increments the intersection size's bin in that size's row of `histograms`.
 * Returns false if a row is out of range.
 *
 * Each entry of `marks` is a rank plus `offset`. Since `offset` increases with each cell, stale entries are less than
 * `offset` and need no clearing.
 */
export function compareNeighborLists(
  references: usize,
  others: usize,
  maxSize: u32,
  referenceRowCount: u32,
  otherRowCount: u32,
  marks: usize,
  offset: u32,
  sizes: usize,
  sizeCount: u32,
  histograms: usize,
): bool {
  if (!markNeighbors(references, maxSize, referenceRowCount, marks, offset)) return false;
  if (!replaceRows(others, maxSize, marks, otherRowCount)) return false;
  for (let index: u32 = 0; index < sizeCount; index++) {
    const sharedCount = countSharedNeighbors(others, load<u32>(sizes + (index << 2)), offset);
    const bin = histograms + ((index * (maxSize + 1) + sharedCount) << 2);
    store<u32>(bin, load<u32>(bin) + 1);
  }
  return true;
}
