import { InputError } from "../../engine/module/index.ts";
import type { Column, Field } from "../data/table.ts";

/** A dictionary-encoded column: its distinct values, their labels, and each row's index into `values`. */
export interface EncodedCategories {
  readonly values: readonly Field[];
  readonly labels: readonly string[];
  readonly codes: Uint32Array;
}

/** Returns the finite numbers of a numeric column in ascending order, or a text column's used levels in level order. */
export function listDistinctValues(column: Column): Field[] {
  if ("values" in column) return [...Float64Array.from(new Set(column.values)).sort()].filter(Number.isFinite);
  const usedCodes = new Set(column.codes);
  return column.levels.filter((_, code) => usedCodes.has(code));
}

/**
 * Formats `values` as labels. Non-integers get the fewest significant digits, at least 3, that keep the labels unique.
 */
function formatCategoryLabels(values: readonly Field[]): string[] {
  for (let digits = 3; ; digits++) {
    const roundValue = (value: Field) =>
      typeof value === "string" || Number.isInteger(value) ? value : Number(value.toPrecision(digits));
    const labels = values.map((value) => String(roundValue(value)));
    if (new Set(labels).size === labels.length || digits === 17) return labels;
  }
}

/**
 * Dictionary-encodes `column`. `values` must include every value in `column`. Throws an `InputError` if `values` has
 * more than `maxCount` elements.
 */
export function encodeCategories(
  column: Column,
  maxCount: number,
  values = listDistinctValues(column),
): EncodedCategories {
  if (values.length > maxCount) {
    throw new InputError(
      `Column "${column.name}" has ${values.length} distinct values, but the maximum is ${maxCount}. ` +
        "Filter the table, or use another column.",
    );
  }
  const codeByValue = new Map(values.map((value, code) => [value, code]));
  const codes = new Uint32Array("values" in column ? column.values.length : column.codes.length);
  for (let row = 0; row < codes.length; row++) {
    codes[row] = codeByValue.get("values" in column ? column.values[row] : column.levels[column.codes[row]]) ?? 0;
  }
  return { values, labels: formatCategoryLabels(values), codes };
}

/** Returns one category that contains all rows, as the placeholder for a channel that a panel does not use. */
export function createSingleCategory(rowCount: number): EncodedCategories {
  return { values: [""], labels: [""], codes: new Uint32Array(rowCount) };
}

export interface RowGroup {
  /** The group's category code in each of the keys passed to `groupRows`. */
  readonly codes: readonly number[];
  readonly rows: readonly number[];
}

/** Groups rows by their codes in `keys`. Returns the non-empty groups in lexicographic order of those codes. */
export function groupRows(...keys: EncodedCategories[]): RowGroup[] {
  const rowsByKey = new Map<number, number[]>();
  for (let row = 0; row < keys[0].codes.length; row++) {
    let compositeKey = 0;
    for (const { values, codes } of keys) compositeKey = compositeKey * values.length + codes[row];
    const rows = rowsByKey.get(compositeKey);
    if (rows) rows.push(row);
    else rowsByKey.set(compositeKey, [row]);
  }
  return [...rowsByKey]
    .sort(([a], [b]) => a - b)
    .map(([, rows]) => ({ codes: keys.map(({ codes }) => codes[rows[0]]), rows }));
}

export function gatherValues(values: Float64Array, rows: readonly number[]): Float64Array {
  const gathered = new Float64Array(rows.length);
  for (let index = 0; index < rows.length; index++) gathered[index] = values[rows[index]];
  return gathered;
}

/** Returns the minimum and maximum of `values`, ignoring NaN, or `[Infinity, -Infinity]` if there are no values. */
export function computeExtent(values: Iterable<number>): [low: number, high: number] {
  let [low, high] = [Infinity, -Infinity];
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}
