import type { MatchedRows } from "../../data/join.ts";
import { findFirstOccurrences, hasDuplicateKeys } from "../../data/key-index.ts";
import { asText, type Column, columnNamed, type Table } from "../../data/table.ts";
import { stackColumns } from "../../data/table-stack.ts";
import { countCodes } from "../../numerics/gather.ts";
import { getColumnKind } from "./column-kind.ts";

export interface RowPairs extends MatchedRows {
  /** The names of the columns on which the rows are paired. */
  readonly keys: readonly string[];
  /** Whether `keys` identify each row. Otherwise rows with equal keys are paired in order. */
  readonly hasUniqueKeys: boolean;
}

/** Returns `column` in a form in which missing values equal each other. */
const toKeyColumn = (column: Column) =>
  "values" in column && column.values.includes(Number.NaN) ? asText(column) : column;

/** Returns, for each row of `table`, the index of the first row with the same values in the columns `names`. */
export function findGroups(table: Table, names: readonly string[]): Uint32Array {
  if (names.length === 0) return new Uint32Array(table.rows);
  return findFirstOccurrences(names.map((name) => toKeyColumn(columnNamed(table, name))));
}

function areKeysUnique(tables: readonly Table[], names: readonly string[]): boolean {
  return tables.every((table) =>
    names.length === 0
      ? table.rows <= 1
      : !hasDuplicateKeys(names.map((name) => toKeyColumn(columnNamed(table, name)))),
  );
}

/**
 * Returns the declared keys among `sharedNames`. If they do not identify each row, as in a table with one row per
 * marker, adds the first columns that do: any that are not measurements, and at most one whose numbers repeat, such as
 * a bin.
 */
function selectKeys(
  tables: readonly Table[],
  sharedNames: readonly string[],
  axisColumns: readonly string[],
): string[] {
  const getColumns = (name: string) => tables.map((table) => columnNamed(table, name));
  const declaredKeys = sharedNames.filter(
    (name) => axisColumns.includes(name) || getColumns(name).some(({ role }) => role === "key"),
  );
  if (areKeysUnique(tables, declaredKeys)) return declaredKeys;
  const keys = [...declaredKeys];
  let hasNumericKey = false;
  for (const name of sharedNames.filter((sharedName) => !declaredKeys.includes(sharedName))) {
    if (getColumns(name).some((column) => getColumnKind(column) === "measurement")) {
      if (hasNumericKey || tables.some((table) => 2 * new Set(findGroups(table, [name])).size > table.rows)) continue;
      hasNumericKey = true;
    }
    keys.push(name);
    if (areKeysUnique(tables, keys)) return keys;
  }
  return declaredKeys;
}

/**
 * Pairs the rows of two versions of a table on their keys. `sharedNames` are the columns that both have, and
 * `axisColumns` are those that a gather added. Rows with equal keys are paired only if both tables have equally many.
 */
export function pairRows(
  before: Table,
  after: Table,
  sharedNames: readonly string[],
  axisColumns: readonly string[],
): RowPairs {
  const keys = selectKeys([before, after], sharedNames, axisColumns);
  const rowCount = before.rows + after.rows;
  const columns = keys.map((name) => stackColumns([columnNamed(before, name), columnNamed(after, name)]));
  const groups = findGroups({ rows: rowCount, columns }, keys);
  const [beforeSizes, afterSizes] = [groups.subarray(0, before.rows), groups.subarray(before.rows)].map((part) =>
    countCodes(part, rowCount),
  );
  // The rows of `after` in each group form a linked list, in ascending order.
  const firstRows = new Int32Array(rowCount).fill(-1);
  const nextRows = new Int32Array(after.rows);
  for (let row = after.rows - 1; row >= 0; row--) {
    const group = groups[before.rows + row];
    nextRows[row] = firstRows[group];
    firstRows[group] = row;
  }
  const [left, right]: number[][] = [[], []];
  for (let row = 0; row < before.rows; row++) {
    const group = groups[row];
    if (beforeSizes[group] !== afterSizes[group]) continue;
    left.push(row);
    right.push(firstRows[group]);
    firstRows[group] = nextRows[firstRows[group]];
  }
  const hasUniqueKeys = [beforeSizes, afterSizes].every((sizes) => sizes.every((size) => size <= 1));
  return { keys, hasUniqueKeys, left: Uint32Array.from(left), right: Uint32Array.from(right) };
}
