import { type Column, numberColumn, renameColumn, textColumn } from "../../data/table.ts";
import { KEY_ALIASES } from "../tables/column-names.ts";
import { findCentroidColumn } from "../tables/geometry-columns.ts";
import { findColumnsByAlias } from "../tables/key-columns.ts";
import { type Element, requireChild } from "./element.ts";
import { convertColumnToStrings, type ElementReader } from "./read-elements.ts";
import { readMatrix, readMatrixShape } from "./read-matrix.ts";
import { ROW_NAME_COLUMN } from "./write.ts";

const STEINBOCK_ROW_NAME_PATTERN = /^Object (\d+) in (.+?)(?:\.tiff?)?$/;

export const getIndexName = (frame: Element) => String(frame.getAttribute("_index") ?? "_index");
export const listFrameColumns = (frame: Element) => [frame.getAttribute("column-order") ?? []].flat().map(String);
const hasAliasedColumn = (columns: readonly Column[], aliases: readonly string[]) =>
  findColumnsByAlias(columns, aliases).length > 0;

function readFrameColumns(reader: ElementReader, frame: Element, names: readonly string[], rowCount: number): Column[] {
  const columns = names.map((name) => reader.readColumn(frame, name));
  if (columns.every((column) => ("values" in column ? column.values : column.codes).length === rowCount))
    return columns;
  throw new Error(`the columns of ${frame.path} differ in length`);
}

/** Appends `_obs` to each of `columns` that has one of `reservedNames`, such as a flag that is named after a marker. */
export function renameConflictingColumns(reservedNames: readonly string[], columns: readonly Column[]): Column[] {
  const usedNames = new Set([...reservedNames, ...columns.map(({ name }) => name)]);
  return columns.map((column) => {
    let { name } = column;
    if (reservedNames.includes(name)) while (usedNames.has(name)) name += "_obs";
    return { ...column, name };
  });
}

/** Renames the columns that SpatialData declares as `region_key` and `instance_key` to `sample` and `cell`. */
function applySpatialDataKeys(reader: ElementReader, file: Element, obs: readonly Column[]): Column[] {
  const attributes = file.findChild("uns")?.findChild("spatialdata_attrs");
  const nameByColumn = new Map<Column, string>();
  for (const [attribute, name] of [
    ["region_key", "sample"],
    ["instance_key", "cell"],
  ]) {
    const element = attributes?.findChild(attribute);
    const isText = element?.getAttribute("encoding-type") === "string";
    const sourceName = isText ? reader.readTextScalar(element) : file.getAttribute(attribute);
    const column = obs.find((candidate) => candidate.name === sourceName);
    if (column) nameByColumn.set(column, name);
  }
  const otherColumns = obs.filter((column) => !nameByColumn.has(column));
  return [
    ...Array.from(nameByColumn, ([column, name]) => renameColumn(column, name)),
    ...renameConflictingColumns([...nameByColumn.values()], otherColumns),
  ];
}

/** Derives id columns from the row names, which are the only cell identifiers in a file that has no id column. */
function deriveIdColumns(index: Column, obs: readonly Column[]): Column[] {
  if (hasAliasedColumn([index], KEY_ALIASES.cell) || index.name === "label") return [index];
  const names = { ...index, name: ROW_NAME_COLUMN };
  if ("values" in index || !index.levels.every((level) => STEINBOCK_ROW_NAME_PATTERN.test(level))) return [names];
  const extractGroup = (group: string) =>
    convertColumnToStrings(index).map((name) => name.replace(STEINBOCK_ROW_NAME_PATTERN, group));
  const sample = hasAliasedColumn(obs, KEY_ALIASES.sample) ? [] : [textColumn("sample", extractGroup("$2"))];
  return [...sample, numberColumn("cell", extractGroup("$1").map(Number)), names];
}

/** Returns the x and y coordinates in `obsm/spatial`, which is a matrix or a data frame, or no columns. */
function readSpatialColumns(reader: ElementReader, spatial: Element, rowCount: number): Column[] {
  if (spatial.getAttribute("encoding-type") !== "dataframe") {
    const [, dimensions] = readMatrixShape(reader, spatial);
    if (dimensions !== 2 && dimensions !== 3) return [];
    const [x, y] = readMatrix(reader, spatial, rowCount, dimensions);
    return [numberColumn("centroid_x", x), numberColumn("centroid_y", y)];
  }
  const columns = readFrameColumns(reader, spatial, listFrameColumns(spatial), rowCount);
  const numericColumns = columns.filter((column) => "values" in column);
  const [x, y] = (["x", "y"] as const).map(
    (axis) => findCentroidColumn(columns, axis) ?? numericColumns.find(({ name }) => name.toLowerCase() === axis),
  );
  // Columns whose names state no axis are in the order x, y, as those of a matrix are.
  const coordinates = x && y ? [x, y] : numericColumns;
  if (coordinates.length !== 2 && coordinates.length !== 3) return [];
  return ["centroid_x", "centroid_y"].map((name, axis) => renameColumn(coordinates[axis], name));
}

/**
 * Reads the columns of `obs`. Ids and coordinates that it lacks are taken from its index and from `obsm/spatial`.
 * `hasTableMetadata` states that segflow wrote the file, and derived those two elements from `obs`.
 */
export function readObs(reader: ElementReader, file: Element, rowCount: number, hasTableMetadata: boolean): Column[] {
  const frame = requireChild(file, "obs");
  const columns = readFrameColumns(reader, frame, listFrameColumns(frame), rowCount);
  const obs = applySpatialDataKeys(reader, file, columns);
  const hasColumn = (name: string) => obs.some((column) => column.name === name);
  if (!hasTableMetadata && !hasAliasedColumn(obs, KEY_ALIASES.cell) && !hasColumn(ROW_NAME_COLUMN)) {
    const index = reader.readColumn(frame, getIndexName(frame));
    obs.push(...deriveIdColumns(index, obs).filter(({ name }) => !hasColumn(name)));
  }
  const spatial = file.findChild("obsm")?.findChild("spatial");
  const hasCentroids =
    (findCentroidColumn(obs, "x") && findCentroidColumn(obs, "y")) ||
    (hasTableMetadata && (hasColumn("x") || hasColumn("X")));
  if (!spatial || hasCentroids) return obs;
  return [...obs, ...readSpatialColumns(reader, spatial, rowCount).filter(({ name }) => !hasColumn(name))];
}
