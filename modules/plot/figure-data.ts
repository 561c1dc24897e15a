import { type Field, numberColumn, type Table, takeRows, textColumn } from "../data/table.ts";
import { stackColumns } from "../data/table-stack.ts";

export type FigureDataRow = readonly (readonly [name: string, field: Field])[];

/** Returns `preferredName`, with as many underscores appended as are needed for a name that is not in `usedNames`. */
export function findUnusedName(preferredName: string, usedNames: readonly string[]): string {
  return usedNames.includes(preferredName) ? findUnusedName(`${preferredName}_`, usedNames) : preferredName;
}

/**
 * Returns a row with the deduplicated `keys` followed by `statistics`. A statistic is renamed if a key has the same
 * name.
 */
export function createDataRow(keys: FigureDataRow, statistics: Record<string, Field>): FigureDataRow {
  const row = [...new Map(keys)];
  const usedNames = row.map(([name]) => name);
  return [
    ...row,
    ...Object.entries(statistics).map(([name, field]) => [findUnusedName(name, usedNames), field] as const),
  ];
}

/** Builds a table from `rows`, which must all have the same column names in the same order. */
export function createDataTable(rows: readonly FigureDataRow[]): Table {
  const columns = (rows[0] ?? []).map(([name, firstValue], index) => {
    const fields = rows.map((row) => row[index][1]);
    return typeof firstValue === "number"
      ? numberColumn(name, fields.map(Number))
      : textColumn(name, fields.map(String));
  });
  return { rows: rows.length, columns };
}

/** Returns `table` with a leading column for each of `constants`. On a name collision, the constant is renamed. */
export function prependConstantColumns(table: Table, constants: FigureDataRow): Table {
  const usedNames = table.columns.map(({ name }) => name);
  const renamedConstants = constants.map(([name, field]) => [findUnusedName(name, usedNames), field] as const);
  return {
    rows: table.rows,
    columns: [...takeRows(createDataTable([renamedConstants]), new Uint32Array(table.rows)).columns, ...table.columns],
  };
}

/**
 * Concatenates the rows of `tables`. A column that a table lacks is filled with missing values in that table's rows.
 */
export function stackFigureData(tables: readonly Table[]): Table {
  const names = new Set(tables.flatMap((table) => table.columns.map(({ name }) => name)));
  const getColumnOrMissing = ({ rows, columns }: Table, name: string) =>
    columns.find((column) => column.name === name) ?? numberColumn(name, new Float64Array(rows).fill(Number.NaN));
  return {
    rows: tables.reduce((sum, { rows }) => sum + rows, 0),
    columns: [...names].map((name) => stackColumns(tables.map((table) => getColumnOrMissing(table, name)))),
  };
}
