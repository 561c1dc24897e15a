import { InputError } from "../../engine/module/index.ts";
import { fillIndices, gatherUint32 } from "../numerics/gather.ts";
import { findFirstOccurrences, getKeyCodes, isStrictlyAscending, type KeyCodes } from "./key-index.ts";
import { hasCompatibleLabels } from "./origin.ts";
import { type Column, fieldAt, type Table } from "./table.ts";
import { stackColumns } from "./table-stack.ts";

/** The pairs of rows that have the same key, as parallel arrays in the left table's row order. */
export interface MatchedRows {
  /** Each pair's row index in the left table. */
  readonly left: Uint32Array;
  /** Each pair's row index in the right table. */
  readonly right: Uint32Array;
}

/** Throws an InputError if the tables' origins show that they were measured on unrelated segmentations. */
export function assertCompatibleOrigins({ origins: left }: Table, { origins: right }: Table): void {
  if (!left || !right) return;
  // Both directions are tested, because either table may contain a subset of the other's samples.
  if (hasCompatibleLabels(left, right) || hasCompatibleLabels(right, left)) return;
  throw new InputError(
    "These cells come from different segmentations, so a label does not mean the same cell in both. " +
      "Relabel one mask by overlap with the `match-masks` module before measuring it.",
  );
}

/** Returns each key column that both tables have, with the right table's rows appended to the left table's. */
function stackKeyColumns(left: Table, right: Table): Column[] {
  const keys = left.columns.flatMap((column) => {
    const rightColumn = right.columns.find(({ name, role }) => role === "key" && name === column.name);
    return column.role === "key" && rightColumn ? [stackColumns([column, rightColumn])] : [];
  });
  if (keys.length > 0) return keys;
  throw new InputError('The tables have no key column in common. Add a "cell" column to each.');
}

/** Returns whether the first `rowCount` values of `key` equal the next `rowCount` values. */
function hasEqualHalves(key: KeyCodes, rowCount: number): boolean {
  for (let row = 0; row < rowCount; row++) if (key[row] !== key[rowCount + row]) return false;
  return true;
}

const formatKey = (keys: readonly Column[], row: number) =>
  keys.map((column) => `${column.name} ${fieldAt(column, row)}`).join(", ");

/** Returns the first key that several rows of a table of cells have, such as "sample a, cell 1", or undefined. */
export function findDuplicateCellKey({ rows, columns }: Table): string | undefined {
  const keys = columns.filter(({ role }) => role === "key");
  if (!keys.some(({ name }) => name === "cell") || isStrictlyAscending(keys.map(getKeyCodes), rows)) return undefined;
  const row = findFirstOccurrences(keys).findIndex((firstRow, index) => firstRow !== index);
  return row < 0 ? undefined : formatKey(keys, row);
}

export function createDuplicateKeyError(key: string): InputError {
  return new InputError(
    `A table has more than one row for ${key}, so its cells cannot be matched. ` +
      'Remove the duplicates or, if they are from different images, add a "sample" column to both tables.',
  );
}

/** Returns, for each left row, the index of the right row with the same key, or -1. */
function findRightRows(keys: readonly Column[], leftRowCount: number): Int32Array {
  const firstRows = findFirstOccurrences(keys);
  const rightRows = new Int32Array(leftRowCount).fill(-1);
  for (let row = 0; row < firstRows.length; row++) {
    const firstRow = firstRows[row];
    if (firstRow === row) continue;
    if (row < leftRowCount || firstRow >= leftRowCount || rightRows[firstRow] >= 0)
      throw createDuplicateKeyError(formatKey(keys, row));
    rightRows[firstRow] = row - leftRowCount;
  }
  return rightRows;
}

/** Returns the result of `findRightRows` by a merge join, for two tables whose `keys` are strictly ascending. */
function mergeSortedRows(keys: readonly KeyCodes[], leftRowCount: number): Int32Array {
  const rightRows = new Int32Array(leftRowCount).fill(-1);
  for (let left = 0, right = leftRowCount, end = keys[0].length; left < leftRowCount && right < end;) {
    let difference = 0;
    for (let index = 0; index < keys.length && difference === 0; index++)
      difference = keys[index][left] - keys[index][right];
    if (difference === 0) rightRows[left] = right - leftRowCount;
    if (!(difference > 0)) left++;
    if (difference >= 0) right++;
  }
  return rightRows;
}

/** Returns the row indices from 0 to `rowCount` - 1 that satisfy `predicate`, in ascending order. */
export function filterRowIndices(rowCount: number, predicate: (row: number) => boolean): Uint32Array {
  const rows = new Uint32Array(rowCount);
  let matchCount = 0;
  for (let row = 0; row < rowCount; row++) if (predicate(row)) rows[matchCount++] = row;
  return matchCount === rowCount ? rows : rows.slice(0, matchCount);
}

/**
 * Computes the inner join of two tables on the key columns that both have. Row order is never used for matching.
 * @param left The table whose row order the result follows.
 * @param right The table in which each key of `left` is looked up.
 * @returns Two parallel arrays with the row indices of each matching pair.
 * @throws {InputError} If the tables share no key column, if a key is duplicated within a table, or if their `origins`
 * show that they come from unrelated segmentations.
 */
export function matchRows(left: Table, right: Table): MatchedRows {
  assertCompatibleOrigins(left, right);
  const keys = stackKeyColumns(left, right);
  const codes = keys.map(getKeyCodes);
  const hasSameKeys = left.rows === right.rows && codes.every((key) => hasEqualHalves(key, left.rows));
  const isLeftSorted = isStrictlyAscending(codes, left.rows);
  if (hasSameKeys && isLeftSorted) {
    const rows = fillIndices(new Uint32Array(left.rows));
    return { left: rows, right: rows.slice() };
  }
  const rightCodes = codes.map((key) => key.subarray(left.rows));
  const areBothSorted = isLeftSorted && isStrictlyAscending(rightCodes, right.rows);
  const rightRows = areBothSorted ? mergeSortedRows(codes, left.rows) : findRightRows(keys, left.rows);
  const matched = filterRowIndices(left.rows, (row) => rightRows[row] >= 0);
  return { left: matched, right: gatherUint32(new Uint32Array(rightRows.buffer), matched) };
}

/** Calls `matchRows`, and throws an InputError if no rows match. */
export function requireMatchingRows(left: Table, right: Table): MatchedRows {
  const matched = matchRows(left, right);
  if (matched.left.length > 0) return matched;
  throw new InputError(
    `The tables, of ${left.rows} and ${right.rows} rows, have no cell in common. Check that their sample names match.`,
  );
}
