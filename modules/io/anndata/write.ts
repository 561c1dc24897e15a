import { hasDuplicateKeys } from "../../data/key-index.ts";
import { asText, type Column, constantText, fieldAt, numberColumnsWithRole, type Table } from "../../data/table.ts";
import { serializeTableMetadata, TABLE_METADATA_KEY } from "../tables/table-metadata.ts";
import {
  createDataFrame,
  createGroup,
  createMatrix,
  createStringArray,
  createStringScalar,
  DATA_FRAME_INDEX_NAME,
} from "./write-elements.ts";
import { writeHdf5File } from "./write-hdf5.ts";

/** Name of the column that stores the row names of a file that has no id column. */
export const ROW_NAME_COLUMN = "obs_name";

const SCIMAP_NAMES = new Map([
  ["sample", "imageid"],
  ["cell", "CellID"],
  ["centroid_x", "X_centroid"],
  ["centroid_y", "Y_centroid"],
]);

/**
 * Renames columns to scimap's names and replaces `/` and NUL, which an HDF5 name cannot contain. A duplicate name gets
 * the suffix `_`.
 */
function sanitizeColumnNames(columns: readonly Column[]): Column[] {
  const usedNames = new Set([DATA_FRAME_INDEX_NAME, "", "."]);
  return columns.map((column) => {
    let name = SCIMAP_NAMES.get(column.name) ?? column.name.replace(/[/\0]/g, "_");
    while (usedNames.has(name)) name += "_";
    usedNames.add(name);
    return { ...column, name };
  });
}

function buildObsColumns({ rows, columns }: Table, markers: readonly Column[]): Column[] {
  const hasColumn = (name: string) => columns.some((column) => column.name === name);
  // scimap requires an image id column, even for a single image.
  const image = hasColumn("cell") && !hasColumn("sample") ? [constantText("sample", "image", rows, "key")] : [];
  const nonMarkers = columns.filter((column) => !markers.includes(column));
  return sanitizeColumnNames([
    ...image,
    ...nonMarkers.map((column) => (column.name === "label" ? asText(column) : column)),
  ]);
}

/**
 * Returns a function that names a row: by its original name if the table has one, and otherwise by its key values
 * joined by `_`. If these names are not unique, the function returns the row index instead.
 */
function createRowNameFormatter({ rows, columns }: Table): (row: number) => string {
  const nameColumns = columns.filter(({ name }) => name === ROW_NAME_COLUMN);
  const keys = nameColumns.length > 0 ? nameColumns : columns.filter(({ role }) => role === "key");
  if (keys.length === 0 || hasDuplicateKeys(keys)) return String;
  const joinKeys = (row: number) => {
    let name = `${fieldAt(keys[0], row)}`;
    for (let index = 1; index < keys.length; index++) name += `_${fieldAt(keys[index], row)}`;
    return name;
  };
  // Distinct keys can produce the same string only if several are text, and one contains the separator.
  const couldRepeat = keys.filter((key) => "codes" in key).length > 1 && keys.some(containsSeparator);
  return couldRepeat && new Set(Array.from({ length: rows }, (_, row) => joinKeys(row))).size < rows
    ? String
    : joinKeys;
}

const containsSeparator = (key: Column) => "codes" in key && key.levels.some((level) => level.includes("_"));
const createNameArray = (columns: readonly Column[]) =>
  createStringArray(columns.length, (index) => columns[index].name);

/** Writes `table` as an AnnData file in the layout that scanpy and scimap expect. */
export function writeAnnData(table: Table, path: string): void {
  const markers = numberColumnsWithRole(table, "marker");
  const channels = table.columns.filter(({ role }) => role === "marker" || role === "nuclear");
  const obs = buildObsColumns(table, markers);
  const findCoordinates = (names: readonly string[]) =>
    names.flatMap((name) => obs.flatMap((column) => (column.name === name && "values" in column ? [column] : [])));
  const centroids = findCoordinates(["X_centroid", "Y_centroid"]);
  const bareCoordinates = findCoordinates(["x", "X", "y", "Y"]).filter(({ role }) => role === "geometry");
  const coordinates = (centroids.length === 2 ? centroids : bareCoordinates).map(({ values }) => values);
  const root = createGroup("anndata", {
    X: markers.length > 0 ? createMatrix(markers.map(({ values }) => values)) : undefined,
    obs: createDataFrame(createStringArray(table.rows, createRowNameFormatter(table)), obs),
    var: createDataFrame(createNameArray(markers), []),
    obsm: createGroup("dict", { spatial: coordinates.length === 2 ? createMatrix(coordinates) : undefined }),
    uns: createGroup("dict", {
      all_markers: createNameArray(channels),
      [TABLE_METADATA_KEY]: createStringScalar(serializeTableMetadata({ ...table, columns: obs })),
    }),
  });
  writeHdf5File(path, root);
}
