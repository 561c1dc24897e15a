import { COLUMN_ROLES, type Column, type Table } from "./table.ts";
import {
  assertArray,
  assertDistinct,
  assertField,
  assertIndices,
  assertInteger,
  assertObject,
  assertStrings,
} from "./validate-fields.ts";

function validateColumn(column: Column, index: number, rowCount: number): void {
  assertObject(`columns[${index}]`, column, ["name", "role"]);
  assertField(typeof column.name === "string", `columns[${index}].name`, "a string", column.name);
  const describeField = (field: string) => `column "${column.name}".${field}`;
  assertField(
    COLUMN_ROLES.includes(column.role),
    describeField("role"),
    `one of ${COLUMN_ROLES.join(", ")}`,
    column.role,
  );
  const data = "values" in column ? column.values : column.codes;
  if (!("values" in column ? data instanceof Float64Array && !("codes" in column) : data instanceof Uint32Array))
    throw new TypeError(
      `Column "${column.name}" must have either "values" (a Float64Array), or "levels" and "codes" (a Uint32Array). Create it with numberColumn or textColumn.`,
    );
  if (data.length !== rowCount)
    throw new TypeError(`Column "${column.name}" has length ${data.length}, but "rows" is ${rowCount}.`);
  if ("values" in column) return;
  assertStrings(describeField("levels"), column.levels);
  assertIndices(describeField("codes"), column.codes, column.levels.length);
}

/** Throws a `TypeError` unless `table` has distinctly named columns that each have `table.rows` valid values. */
export function validateTable(table: Table): void {
  assertObject("A table", table, ["rows", "columns"]);
  assertInteger("rows", table.rows, 0);
  assertArray("columns", table.columns, Array);
  for (const [index, column] of table.columns.entries()) validateColumn(column, index, table.rows);
  assertDistinct(
    "Column names",
    table.columns.map(({ name }) => name),
  );
  if (table.origins !== undefined) assertStrings("origins", table.origins);
}
