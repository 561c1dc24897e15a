import { formatCount } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { filterRowIndices } from "../../data/join.ts";
import { type Column, fieldAt, numberColumn, numberColumnsWithRole, type Table, takeRows } from "../../data/table.ts";
import { isReservedColumnName, normalizeColumnName } from "./column-names.ts";
import { assignGeometryRoles, isTissueArea, standardizeGeometry } from "./geometry-columns.ts";
import { assignKeyRoles, type RowLocationFormatter } from "./key-columns.ts";
import { selectMarkers } from "./select-markers.ts";
import { applyTableMetadata, parseTableMetadata } from "./table-metadata.ts";

/** Rejects an ark table with several mask types, which lists each cell once per mask. */
function assertOneMaskType(columns: readonly Column[], formatLocation: RowLocationFormatter): void {
  const column = columns.find(({ name }) => name === "mask_type");
  const row = column && "codes" in column ? column.codes.findIndex((code) => code !== column.codes[0]) : -1;
  if (!column || row < 0) return;
  const [first, other] = [0, row].map((index) => fieldAt(column, index));
  throw new InputError(
    `${formatLocation(row)}  "mask_type" is ${other} here and ${first} above. Keep the rows of one mask.`,
  );
}

/** Returns whether each row whose id is 0 has more total signal than every other row. */
function hasDominantZeroRows(table: Table, ids: Float64Array): boolean {
  const totals = new Float64Array(table.rows);
  for (const { values } of numberColumnsWithRole(table, "marker"))
    for (let row = 0; row < totals.length; row++) totals[row] += values[row];
  const maxCellTotal = totals.reduce((maximum, total, row) => (ids[row] === 0 ? maximum : Math.max(maximum, total)), 0);
  return totals.every((total, row) => ids[row] !== 0 || total > maxCellTotal);
}

/**
 * Removes CosMx's `cell_ID` 0 of each `fov`, which holds the signal outside all cells. Other tools number real cells
 * from 0, so in any other spelling of those two names the rows must also have the highest signal.
 */
function dropBackgroundRows(table: Table, inputColumns: readonly Column[]): Table {
  const findByName = (name: string) => inputColumns.filter((column) => normalizeColumnName(column.name) === name);
  const id = findByName("cellid").find((column) => "values" in column);
  if (findByName("fov").length === 0 || !id?.values.includes(0)) return table;
  if (id.name !== "cell_ID" && !hasDominantZeroRows(table, id.values)) return table;
  const cells = takeRows(
    table,
    filterRowIndices(table.rows, (row) => id.values[row] !== 0),
  );
  const rowText = formatCount(table.rows - cells.rows, "row");
  return { ...cells, notes: [`Skipped ${rowText} with ${id.name} 0, which in CosMx is the signal outside all cells.`] };
}

/** Assigns roles and standard names to the columns of a user's file, and returns a table with the key columns first. */
export function recognizeColumns(
  rowCount: number,
  inputColumns: readonly Column[],
  formatLocation: RowLocationFormatter,
  metadata = parseTableMetadata(),
): Table {
  assertOneMaskType(inputColumns, formatLocation);
  const isUndecided = (column: Column) => !metadata.roles.has(column.name) && !isTissueArea(column);
  const declaredColumns = applyTableMetadata(inputColumns, metadata);
  const isMeasured = declaredColumns.some(
    (column) =>
      "values" in column &&
      (isUndecided(column)
        ? !isReservedColumnName(column.name) && !(rowCount > 0 && column.values.every(Number.isNaN))
        : column.role !== "key" && column.role !== "value"),
  );
  const keyedColumns = assignKeyRoles(declaredColumns, isMeasured, formatLocation);
  const columns = selectMarkers(standardizeGeometry(assignGeometryRoles(keyedColumns, isUndecided)), isUndecided);

  const [sample, cell] = ["sample", "cell"].map((name) => columns.find((column) => column.name === name));
  const otherColumns = columns.filter((column) => column !== sample && column !== cell);
  const needsRowNumbers =
    !cell &&
    !otherColumns.some(({ role }) => role === "key") &&
    (isMeasured || otherColumns.some(({ name }) => name === "label"));
  const rowNumbers = new Float64Array(needsRowNumbers ? rowCount : 0).map((_, row) => row + 1);
  const keys = [sample, needsRowNumbers ? numberColumn("cell", rowNumbers, "key") : cell];
  const table = {
    rows: rowCount,
    columns: [...keys.filter((key) => key !== undefined), ...otherColumns],
    transform: metadata.transform,
  };
  return dropBackgroundRows(table, inputColumns);
}
