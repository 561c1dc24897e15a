import { type Coordinates, InputError, type Part } from "../../engine/module/index.ts";
import { gatherUint32 } from "../numerics/gather.ts";
import { asText, type Column, constantText, numberColumn, type Table } from "./table.ts";
import { assertSameMarkers, type TitledTable } from "./table-markers.ts";
import { assertSameUnit } from "./table-units.ts";

/**
 * Concatenates `columns` into one column with the first column's name and role. The result is numeric only if every
 * input column is numeric.
 */
export function stackColumns(columns: readonly Column[]): Column {
  const { name, role } = columns[0];
  const rowCount = columns.reduce((sum, column) => sum + ("values" in column ? column.values : column.codes).length, 0);
  let offset = 0;
  if (columns.every((column) => "values" in column)) {
    const values = new Float64Array(rowCount);
    for (const column of columns) {
      values.set(column.values, offset);
      offset += column.values.length;
    }
    return { name, role, values };
  }
  const codeByLevel = new Map<string, number>();
  const codes = new Uint32Array(rowCount);
  for (const column of columns.map(asText)) {
    const recoded = Uint32Array.from(
      column.levels,
      (level) => codeByLevel.get(level) ?? codeByLevel.set(level, codeByLevel.size).size - 1,
    );
    gatherUint32(recoded, column.codes, codes.subarray(offset));
    offset += column.codes.length;
  }
  return { name, role, levels: [...codeByLevel.keys()], codes };
}

/**
 * Prepends a key column for each axis that the table lacks. If a column with the role `value` has the name of an axis,
 * its role becomes `key`.
 */
function addCoordinateColumns(table: Table, coordinates: Coordinates): Table {
  const axes = new Map(coordinates);
  const addedColumns = [...axes]
    .filter(([name]) => !table.columns.some((column) => column.name === name))
    .map(([name, value]): Column => {
      if (typeof value === "number" && name !== "sample") {
        return numberColumn(name, new Float64Array(table.rows).fill(value), "key");
      }
      return constantText(name, String(value), table.rows, "key");
    });
  const existingColumns = table.columns.map(
    (column): Column => (axes.has(column.name) && column.role === "value" ? { ...column, role: "key" } : column),
  );
  return { ...table, columns: [...addedColumns, ...existingColumns] };
}

function assertSameKeys(first: TitledTable, second: TitledTable): void {
  const [keys, otherKeys] = [first, second].map(([, { columns }]) =>
    columns
      .flatMap(({ name, role }) => (role === "key" ? [name] : []))
      .sort()
      .join(", "),
  );
  if (keys === otherKeys) return;
  throw new InputError(
    `The tables' keys differ: ${first[0]} has ${keys || "none"}, and ${second[0]} has ${otherKeys || "none"}. ` +
      "Use the same key columns in both.",
  );
}

/** Returns the phrase that identifies a gathered table in error messages. */
export function formatPartDescription({ at: coordinates }: Pick<Part<Table>, "at">, index: number): string {
  return coordinates.length === 0
    ? `table ${index + 1}`
    : `the table for ${coordinates.map((pair) => pair.join(" ")).join(", ")}`;
}

/**
 * Concatenates the tables in `parts`, and adds a key column for each axis. If a table lacks a column, that table's rows
 * have missing values in the column.
 */
export async function stackTables(parts: readonly Part<Table>[]): Promise<Table> {
  const tables: Table[] = [];
  const firstColumnByName = new Map<string, Column>();
  for (const [index, part] of parts.entries()) {
    const table = addCoordinateColumns(await part.load(), part.at);
    tables.push(table);
    for (const assertCompatible of [assertSameMarkers, assertSameKeys]) {
      assertCompatible([formatPartDescription(parts[0], 0), tables[0]], [formatPartDescription(part, index), table]);
    }
    for (const column of table.columns)
      if (!firstColumnByName.has(column.name)) firstColumnByName.set(column.name, column);
  }
  const columns = Array.from(firstColumnByName.values(), ({ name, role }) => {
    const createMissingColumn = (rowCount: number) =>
      numberColumn(name, new Float64Array(rowCount).fill(Number.NaN), role);
    const tableColumns = tables.map((table) => table.columns.find((column) => column.name === name));
    const presentColumns = tableColumns.filter((column) => column !== undefined);
    assertSameUnit(presentColumns);
    const { unit } = presentColumns[0];
    const ambiguity = presentColumns.find((column) => column.ambiguity)?.ambiguity;
    return {
      ...stackColumns(tableColumns.map((column, index) => column ?? createMissingColumn(tables[index].rows))),
      ...(unit && { unit }),
      ...(ambiguity && { ambiguity }),
    };
  });
  // An incomplete list of origins would make `matchRows` reject valid joins.
  const origins = tables.every((table) => table.origins)
    ? [...new Set(tables.flatMap((table) => table.origins ?? []))]
    : undefined;
  const rowCount = tables.reduce((sum, table) => sum + table.rows, 0);
  return { rows: rowCount, columns, origins, transform: tables[0]?.transform };
}
