import { formatTruncatedList } from "../../engine/common/format.ts";
import { InputError, suggest } from "../../engine/module/index.ts";
import { gatherFloat64, gatherUint32 } from "../numerics/gather.ts";
import { interleaveColumns, type Matrix } from "../numerics/matrix.ts";

/**
 * The roles that determine how modules use a column.
 * - `key`: identifies a row, together with the other key columns: `cell`, and columns that a gather adds, such as
 * `sample`.
 * - `marker`: a marker intensity, used by analyses such as clustering.
 * - `nuclear`: a nuclear stain's intensity, which is measured but not analyzed as a marker.
 * - `geometry`: a size, shape or position, such as `area` or `centroid_x`.
 * - `value`: anything else, such as a cluster or a score.
 */
export const COLUMN_ROLES = ["key", "marker", "nuclear", "geometry", "value"] as const;
/** One of `COLUMN_ROLES`. */
export type ColumnRole = (typeof COLUMN_ROLES)[number];

/** The properties that numeric and text columns share. */
export interface ColumnHeader {
  /** The column's name. */
  readonly name: string;
  /** The role that determines how modules use the column. */
  readonly role: ColumnRole;
  /** The column's name in the file that it was read from, if the reader renamed it. */
  readonly sourceName?: string;
  /**
   * The unit of `centroid_x` and `centroid_y`, or of the square root of `area`. If it is absent, the unit is pixels.
   */
  readonly unit?: "µm" | "mm";
  /** The reason why the column may or may not be a marker. `markerMatrix` rejects a table that has such a column. */
  readonly ambiguity?: string;
}

/** A column of 64-bit floating-point numbers. */
export interface NumberColumn extends ColumnHeader {
  /** One value per row. NaN is a missing value. */
  readonly values: Float64Array;
}

/** A dictionary-encoded column of strings. The value in a row is `levels[codes[row]]`. */
export interface TextColumn extends ColumnHeader {
  /** The distinct strings. The empty string is a missing value. */
  readonly levels: readonly string[];
  /** One index into `levels` per row. */
  readonly codes: Uint32Array;
}

/** A numeric or text column. Use `"values" in column` to distinguish the two. */
export type Column = NumberColumn | TextColumn;
/** The value of one column in one row. */
export type Field = number | string;

/** An immutable table that is stored by column. */
export interface Table {
  /** The number of rows. */
  readonly rows: number;
  /** The columns, each of length `rows`. */
  readonly columns: readonly Column[];
  /** The origins of the masks that the cells were measured on, if they are known. See `Mask.origin`. */
  readonly origins?: readonly string[];
  /** The name of the transform that was applied to the marker columns, if any. */
  readonly transform?: string;
  /** Sentences that describe what the reader omitted from the table's file. */
  readonly notes?: readonly string[];
}

/**
 * Creates a numeric column.
 * @param name The column's name.
 * @param values One number per row. A `Float64Array` is used without being copied.
 * @param role The column's role. Defaults to `value`.
 * @returns The column.
 */
export function numberColumn(name: string, values: ArrayLike<number>, role: ColumnRole = "value"): NumberColumn {
  return { name, role, values: values instanceof Float64Array ? values : new Float64Array(values) };
}

/**
 * Creates a text column.
 * @param name The column's name.
 * @param texts One string per row.
 * @param role The column's role. Defaults to `value`.
 * @returns The column, with its levels in order of first appearance.
 */
export function textColumn(name: string, texts: readonly string[], role: ColumnRole = "value"): TextColumn {
  const codeByLevel = new Map<string, number>();
  const codes = Uint32Array.from(
    texts,
    (text) => codeByLevel.get(text) ?? codeByLevel.set(text, codeByLevel.size).size - 1,
  );
  return { name, role, levels: [...codeByLevel.keys()], codes };
}

/**
 * Creates a text column that has the same value in every row.
 * @param name The column's name.
 * @param text The value.
 * @param rowCount The number of rows.
 * @param role The column's role. Defaults to `value`.
 * @returns The column.
 */
export function constantText(name: string, text: string, rowCount: number, role: ColumnRole = "value"): TextColumn {
  return { name, role, levels: [text], codes: new Uint32Array(rowCount) };
}

/** Returns `column` under the name `name`, and records its name in the file as `sourceName`. */
export function renameColumn<C extends ColumnHeader>(column: C, name: string): C {
  return name === column.name ? column : { ...column, name, sourceName: column.sourceName ?? column.name };
}

/**
 * Converts a column to text. Numbers are formatted by `String`, and NaN becomes the empty string.
 * @param column The column to convert.
 * @returns A text column with the same name and role, or `column` itself if it is already text.
 */
export function asText(column: Column): TextColumn {
  if ("codes" in column) return column;
  const { name, sourceName = name, role, values } = column;
  const codeByValue = new Map<number, number>();
  const codes = new Uint32Array(values.length);
  for (let row = 0; row < values.length; row++)
    codes[row] = codeByValue.get(values[row]) ?? codeByValue.set(values[row], codeByValue.size).size - 1;
  const levels = Array.from(codeByValue.keys(), (value) => (Number.isNaN(value) ? "" : String(value)));
  return renameColumn({ name: sourceName, role, levels, codes }, name);
}

/**
 * Reads one value of a column.
 * @param column The column to read.
 * @param row The zero-based row index.
 * @returns A number for a numeric column, or a string for a text column.
 */
export function fieldAt(column: Column, row: number): Field {
  return "values" in column ? column.values[row] : column.levels[column.codes[row]];
}

/**
 * Creates a table from plain objects. It is intended for small tables of results.
 * @param records One object per row.
 * @param names The column names, which default to the keys of the first record. Required if `records` may be empty.
 * @returns A table whose columns have the role `value`. A column is numeric if all of its values are numbers.
 * @throws {TypeError} If `records` is empty and `names` is omitted.
 */
export function tableFromRecords(
  records: readonly Readonly<Record<string, Field>>[],
  names = Object.keys(records[0]),
): Table {
  const columns = names.map((name) => {
    const fields = records.map((record) => record[name]);
    return fields.every((field) => typeof field === "number")
      ? numberColumn(name, fields)
      : textColumn(name, fields.map(String));
  });
  return { rows: records.length, columns };
}

/**
 * Converts a table to plain objects. It is intended for small tables.
 * @param table The table to convert.
 * @returns One object per row, keyed by column name.
 */
export function tableRecords(table: Table): Record<string, Field>[] {
  return Array.from({ length: table.rows }, (_, row) =>
    Object.fromEntries(table.columns.map((column) => [column.name, fieldAt(column, row)])),
  );
}

/**
 * Finds a column by name.
 * @param table A table, or any object with a list of named columns.
 * @param name The column's name.
 * @returns The first column with that name.
 * @throws {InputError} If there is no such column. The message suggests a similar name.
 */
export function columnNamed<C extends Pick<Column, "name" | "sourceName">>(
  table: { columns: readonly C[] },
  name: string,
): C {
  const column = table.columns.find((candidate) => candidate.name === name);
  if (column) return column;
  const names = table.columns.map((candidate) => candidate.name);
  const renamedColumn = table.columns.find(({ sourceName }) => sourceName === name);
  const hint = renamedColumn
    ? `The file's column of that name was read as "${renamedColumn.name}".`
    : suggest(name, names);
  throw new InputError(`The table has no column "${name}". ${hint}`);
}

/**
 * Finds a numeric column by name.
 * @param table The table to search.
 * @param name The column's name.
 * @returns The column's `values`, which are not copied.
 * @throws {InputError} If there is no such column, or if it is a text column.
 */
export function numbersNamed(table: Table, name: string): Float64Array {
  const column = columnNamed(table, name);
  if ("values" in column) return column.values;
  throw new InputError(`Column "${name}" contains text, but numbers are required.`);
}

/**
 * Selects numeric columns by role.
 * @param table The table to search.
 * @param role The role to select.
 * @returns The numeric columns with that role, in table order.
 */
export function numberColumnsWithRole(table: Table, role: ColumnRole): NumberColumn[] {
  return table.columns.filter((column): column is NumberColumn => column.role === role && "values" in column);
}

/**
 * Creates a table with the same keys as another. Use it to return one result per cell.
 * @param table The table whose key columns and `origins` are reused.
 * @param columns The columns to append, each with `table.rows` rows. Defaults to none.
 * @returns A table of the key columns of `table`, followed by `columns`.
 */
export function keyedLike(table: Table, columns: readonly Column[] = []): Table {
  const keys = table.columns.filter((column) => column.role === "key");
  return { rows: table.rows, columns: [...keys, ...columns], origins: table.origins };
}

/**
 * Selects rows by index.
 * @param table The table to select from.
 * @param rowIndices Zero-based row indices, which may repeat.
 * @returns A table of those rows in that order, with the same `origins` and `transform`.
 */
export function takeRows(table: Table, rowIndices: ArrayLike<number>): Table {
  const columns = table.columns.map(
    (column): Column =>
      "codes" in column
        ? { ...column, codes: gatherUint32(column.codes, rowIndices) }
        : { ...column, values: gatherFloat64(column.values, rowIndices) },
  );
  return { ...table, rows: rowIndices.length, columns };
}

/**
 * Validates that a numeric column has only finite values.
 * @param column The column to validate.
 * @returns The column's `values`, which are not copied.
 * @throws {InputError} If a value is NaN or infinite.
 */
export function finiteValues(column: NumberColumn): Float64Array {
  const { name, values } = column;
  for (let row = 0; row < values.length; row++) {
    if (Number.isFinite(values[row])) continue;
    throw new InputError(`"${name}" is missing or infinite in row ${row + 1} of the table. Remove that row or column.`);
  }
  return values;
}

const MAX_LISTED_COLUMNS = 40;
const MARKER_SETTING_HINT =
  'List the markers in "markers", or the other columns in "ignore". Both are params of the cluster-table pipeline ' +
  "(--param markers=A,B) and of the choose-markers module.";

/** Throws an InputError unless `columns` include a marker, and none of them is ambiguous. */
export function assertMarkersKnown(columns: readonly ColumnHeader[]): void {
  const listNames = (...roles: ColumnRole[]) =>
    formatTruncatedList(
      columns.flatMap(({ name, role }) => (roles.includes(role) ? JSON.stringify(name) : [])),
      MAX_LISTED_COLUMNS,
    ) || "none";
  const reasons = columns.flatMap(({ name, ambiguity }) => (ambiguity ? `  ${JSON.stringify(name)} ${ambiguity}` : []));
  if (reasons.length > 0) {
    throw new InputError(
      `These columns of the table may or may not be markers:\n${formatTruncatedList(reasons, MAX_LISTED_COLUMNS, "\n")}\n` +
        `The detected markers are ${listNames("marker")}.\n${MARKER_SETTING_HINT}`,
    );
  }
  if (columns.some(({ role }) => role === "marker")) return;
  throw new InputError(
    `The table has no marker columns. Its other columns are ${listNames("nuclear", "geometry", "value")}. ` +
      'List the markers in the "markers" param of the cluster-table pipeline or of the choose-markers module.',
  );
}

/**
 * Copies a table's marker columns into a matrix. All values must be finite, because one NaN invalidates every distance.
 * @param table The table to read.
 * @returns A row-major matrix with one row per table row and one column per marker.
 * @throws {InputError} If the table has no marker columns, if a column has an `ambiguity`, or if a value
 * is NaN or infinite.
 */
export function markerMatrix(table: Table): Matrix {
  assertMarkersKnown(table.columns);
  const markers = numberColumnsWithRole(table, "marker");
  const values = new Float64Array(table.rows * markers.length);
  const columns = markers.map((marker) => marker.values);
  if (interleaveColumns(columns, values)) return { rows: table.rows, columns: markers.length, values };
  const invalidOffset = values.findIndex((value) => !Number.isFinite(value));
  const [{ name }, row] = [markers[invalidOffset % markers.length], Math.floor(invalidOffset / markers.length)];
  throw new InputError(`Marker "${name}" is missing or infinite in row ${row + 1} of the table.`);
}
