import { InputError } from "../../engine/module/index.ts";
import { indexRunsByCell } from "../data/cell-runs.ts";
import type { Mask } from "../data/mask.ts";
import { type Column, numberColumn, type Table } from "../data/table.ts";
import { assertPixelUnits } from "../data/table-units.ts";
import { normalizeColumnName } from "../io/tables/column-names.ts";
import { computeRegionProperties } from "./region-properties.ts";
import { createMaskKeyTable, leftJoinRows } from "./row-alignment.ts";

/** MCMICRO's geometry columns, in order, each with its normalized names in segflow and steinbock. */
const GEOMETRY_COLUMNS = {
  X_centroid: ["centroidx"],
  Y_centroid: ["centroidy"],
  Area: ["area"],
  MajorAxisLength: ["majoraxis", "majoraxislength", "axismajorlength"],
  MinorAxisLength: ["minoraxis", "minoraxislength", "axisminorlength"],
  Eccentricity: ["eccentricity"],
  Solidity: ["solidity"],
  Extent: ["extent"],
  Orientation: ["orientation"],
};

/** Appends the MCMICRO shape columns that `featurize` does not measure, unless the table already has them. */
export function addRegionProperties(cells: Table, mask: Mask): Table {
  const getCellRuns = indexRunsByCell(mask);
  const regions = Array.from(leftJoinRows(cells, createMaskKeyTable(mask, cells)), (cell) =>
    computeRegionProperties(getCellRuns(cell)),
  );
  const addedColumns = (["Solidity", "Extent", "Orientation"] as const)
    .filter((name) => !cells.columns.some((column) => normalizeColumnName(column.name) === normalizeColumnName(name)))
    .map((name) =>
      numberColumn(
        name,
        regions.map((region) => region[name]),
        "geometry",
      ),
    );
  return { ...cells, columns: [...cells.columns, ...addedColumns] };
}

/**
 * Renames and orders the columns to match MCMICRO's layout: `CellID`, channels, geometry, and then all other columns.
 * scimap treats the columns before `X_centroid` as markers.
 */
export function toMcmicroLayout(cells: Table): Table {
  assertPixelUnits(cells.columns, ["centroid_x", "centroid_y", "area"], "An MCMICRO table");
  const remainingColumns = new Set(cells.columns);
  const extractColumn = (name: string, predicate: (column: Column) => boolean): Column[] => {
    const column = cells.columns.find(predicate);
    return column && remainingColumns.delete(column) ? [{ ...column, name }] : [];
  };
  const id = extractColumn("CellID", ({ name }) => name === "cell");
  const sample = extractColumn("imageid", ({ name }) => name === "sample");
  const channels = cells.columns.filter(
    (column) => ["marker", "nuclear"].includes(column.role) && remainingColumns.delete(column),
  );
  const geometry = Object.entries(GEOMETRY_COLUMNS).flatMap(([mcmicroName, aliases]) =>
    extractColumn(mcmicroName, ({ name, role }) => role === "geometry" && aliases.includes(normalizeColumnName(name))),
  );
  if (id.length === 0 || geometry[0]?.name !== "X_centroid" || geometry[1]?.name !== "Y_centroid") {
    throw new InputError('An MCMICRO table needs the columns "cell", "centroid_x" and "centroid_y". Join them first.');
  }
  const columns = [...id, ...channels, ...geometry, ...remainingColumns, ...sample];
  const duplicate = columns.find(({ name }, index) => columns.findIndex((other) => other.name === name) < index);
  if (duplicate) throw new InputError(`"${duplicate.name}" is a reserved column name in MCMICRO. Rename that column.`);
  return { ...cells, columns };
}
