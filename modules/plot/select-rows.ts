import { InputError, suggest } from "../../engine/module/index.ts";
import { type Column, columnNamed, type Field, fieldAt, numbersNamed, type Table, takeRows } from "../data/table.ts";
import { listDistinctValues } from "./groups.ts";
import type { FilterCondition } from "./settings.ts";

/** A filter condition with `nearest` resolved: a list of allowed values, or a numeric range. */
export type ResolvedCondition = Exclude<FilterCondition, Field | { nearest: unknown }>;

export type ResolvedFilter = ReadonlyMap<string, ResolvedCondition>;

interface RowSelection {
  /** The selected rows, with only the requested columns. */
  readonly table: Table;
  /** The number of rows that match the filter but were dropped because they contain a missing or infinite number. */
  readonly incompleteRowCount: number;
}

/**
 * Returns the first of `choices` that is in `presentValues`. If there is none, returns the element of `presentValues`
 * that is closest to `choices[0]`, preferring the lower element in a tie. For a text column, the fallback is
 * `presentValues[0]`.
 */
function findNearestValue(choices: Field[], presentValues: Field[]): Field {
  const exactMatches = choices.flatMap((choice) => presentValues.filter((value) => String(value) === String(choice)));
  const computeDistance = (value: Field) => Math.abs(Number(value) - Number(choices[0]));
  return (
    exactMatches[0] ??
    presentValues.reduce((best, value) => (computeDistance(value) < computeDistance(best) ? value : best))
  );
}

function resolveCondition(condition: FilterCondition, column: Column): ResolvedCondition {
  if (typeof condition === "object" && !Array.isArray(condition) && !("nearest" in condition)) return condition;
  const presentValues = listDistinctValues(column);
  if (typeof condition === "object" && "nearest" in condition) {
    if ("from" in condition || "to" in condition) {
      throw new InputError(`The filter on "${column.name}" takes "nearest" or a range, not both.`);
    }
    return presentValues.length > 0 ? [findNearestValue([condition.nearest].flat(), presentValues)] : [];
  }
  const valueByText = new Map(presentValues.map((value) => [String(value), value]));
  return [condition].flat().map((requestedValue) => {
    const value = valueByText.get(String(requestedValue));
    if (value !== undefined) return value;
    throw new InputError(
      `No row has "${requestedValue}" in column "${column.name}". ${suggest(String(requestedValue), valueByText.keys())} ` +
        `To select the closest existing value, write { nearest: ${requestedValue} }.`,
    );
  });
}

function filterRows(table: Table, predicate: (row: number) => boolean): Table {
  const rows = new Uint32Array(table.rows);
  let matchCount = 0;
  for (let row = 0; row < table.rows; row++) if (predicate(row)) rows[matchCount++] = row;
  return matchCount === table.rows ? table : takeRows(table, rows.subarray(0, matchCount));
}

function applyCondition(table: Table, name: string, condition: ResolvedCondition): Table {
  if (Array.isArray(condition)) {
    const [column, allowedValues] = [columnNamed(table, name), new Set(condition)];
    return filterRows(table, (row) => allowedValues.has(fieldAt(column, row)));
  }
  const [values, { from = -Infinity, to = Infinity }] = [numbersNamed(table, name), condition];
  return filterRows(table, (row) => values[row] >= from && values[row] <= to);
}

function selectColumns(table: Table, names: Iterable<string>): Table {
  return { rows: table.rows, columns: [...new Set(names)].map((name) => columnNamed(table, name)) };
}

/**
 * Resolves the conditions of `filter` in order, so `nearest` selects among the rows that pass the earlier conditions.
 */
export function resolveFilter(source: Table, filter: Readonly<Record<string, FilterCondition>>): ResolvedFilter {
  let table = selectColumns(source, Object.keys(filter));
  return new Map(
    Object.entries(filter).map(([name, condition]) => {
      const resolved = resolveCondition(condition, columnNamed(table, name));
      table = applyCondition(table, name, resolved);
      return [name, resolved];
    }),
  );
}

/**
 * Projects `source` onto the columns `names`, keeping the rows that match `filter` and have no non-finite number in
 * those columns.
 */
export function selectRows(source: Table, names: readonly string[], filter: ResolvedFilter): RowSelection {
  let table = selectColumns(source, [...filter.keys(), ...names]);
  for (const [name, condition] of filter) table = applyCondition(table, name, condition);
  table = selectColumns(table, names);
  const numbers = table.columns.flatMap((column) => ("values" in column ? [column.values] : []));
  const completeTable = filterRows(table, (row) => numbers.every((values) => Number.isFinite(values[row])));
  return { table: completeTable, incompleteRowCount: table.rows - completeTable.rows };
}
