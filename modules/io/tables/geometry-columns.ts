import { type Column, numberColumn, renameColumn } from "../../data/table.ts";
import {
  findCoordinateAxis,
  getNameStem,
  isGeometryColumnName,
  isReservedColumnName,
  tokenizeColumnName,
} from "./column-names.ts";

const CELL_AREA_PATTERN = /^((entire|whole)?cells?)?(areashape)?area$|^cellsize$|^size$/;
/** An area, in square millimeters, that exceeds that of the smallest cell in any table: a disk 50 µm across. */
const MIN_TISSUE_AREA = 0.002;

/** Returns whether `column` has the area of each cell's sample, which tables repeat in every row, and not of the cell. */
export function isTissueArea(column: Column): boolean {
  if (!("values" in column)) return false;
  const { name, values } = column;
  const { stem, unit } = tokenizeColumnName(name);
  if (stem !== "area" || (unit !== "mm" && unit !== "µm")) return false;
  const minArea = MIN_TISSUE_AREA * (unit === "mm" ? 1 : 1e6);
  return values.some((area) => area >= minArea) && !values.some((area) => area < minArea);
}

/**
 * Assigns the role `geometry` to each numeric column for which `isUndecided` holds, if its name is a position or shape.
 */
export function assignGeometryRoles(columns: readonly Column[], isUndecided: (column: Column) => boolean): Column[] {
  const names = new Set(columns.map(({ name }) => name.toLowerCase()));
  // A lone `X` or `Y` is not a coordinate: it may be R's row names, or yttrium.
  const isBareCoordinate = (name: string) => {
    const prefix = /^(c?)[xyz]$/i.exec(name)?.[1].toLowerCase();
    return prefix !== undefined && names.has(`${prefix}x`) && names.has(`${prefix}y`);
  };
  return columns.map((column) => {
    if (!("values" in column) || column.role === "key" || !isUndecided(column)) return column;
    const { name, values } = column;
    const isGeometry = (isGeometryColumnName(name) || isBareCoordinate(name)) && !isReservedColumnName(name);
    return isGeometry && !(values.length > 0 && values.every(Number.isNaN)) ? { ...column, role: "geometry" } : column;
  });
}

/** Returns the column that best represents the whole cell: in global coordinates, in pixels, and most simply named. */
function selectPreferredColumn(columns: readonly Column[]): Column | undefined {
  const rankColumn = ({ name }: Column) => {
    const { stem, unit = "px" } = tokenizeColumnName(name);
    const penalties = [
      /nuc/.test(stem),
      /local/.test(stem),
      unit !== "px",
      !/cent|area/.test(stem),
      /shape/.test(stem),
    ];
    return penalties.reduce((rank, penalty) => 2 * rank + Number(penalty), 0) * 1000 + stem.length;
  };
  return columns.toSorted((a, b) => rankColumn(a) - rankColumn(b))[0];
}

/** Returns the column with the `axis` coordinate of each cell's centroid, if there is one. */
export function findCentroidColumn(columns: readonly Column[], axis: "x" | "y"): Column | undefined {
  const numericColumns = columns.filter((column) => "values" in column);
  const findByStem = (stem: string) => numericColumns.find(({ name }) => getNameStem(name) === stem);
  // scikit-image numbers its axes in the order y, x, or z, y, x.
  const axisIndex = Number(axis === "x") + Number(findByStem("centroid2") !== undefined);
  const coordinates = numericColumns.filter(({ name }) => findCoordinateAxis(name) === axis && !/tile/i.test(name));
  return selectPreferredColumn(coordinates) ?? findByStem(`centroid${axisIndex}`);
}

/** Returns the center of the bounding box on `axis`, which is the only position that HALO exports. */
function computeBoxCenter(geometry: readonly Column[], axis: "x" | "y"): Column | undefined {
  const [low, high] = ["min", "max"].map((bound) =>
    geometry.find(({ name }) => [axis + bound, bound + axis].includes(getNameStem(name))),
  );
  if (!low || !high || !("values" in low) || !("values" in high)) return undefined;
  const centers = low.values.map((value, row) => (value + high.values[row]) / 2);
  const unit = getPhysicalUnit(low.name);
  return { ...numberColumn(`centroid_${axis}`, centers, "geometry"), ...(unit && { unit }) };
}

function getPhysicalUnit(name: string): Column["unit"] {
  const { unit } = tokenizeColumnName(name);
  return unit === "px" ? undefined : unit;
}

/** Returns the physical unit of `column`, which is the area or a centroid coordinate among `columns`. */
function inferUnit(column: Column, columns: readonly Column[]): Column["unit"] {
  const { stem, unit } = tokenizeColumnName(column.name);
  if (column.unit || unit) return column.unit ?? getPhysicalUnit(column.name);
  const findUnitByStem = (pattern: RegExp) =>
    columns.flatMap(({ name }) => (pattern.test(getNameStem(name)) && getPhysicalUnit(name)) || [])[0];
  // Xenium states no unit, inForm states it only for areas, and QuPath's cell detection only for centroids.
  if (columns.some(({ name }) => name === "control_codeword_counts")) return "µm";
  if (/^cell[xy]position$/.test(stem)) return findUnitByStem(/^(entirecell|nucleus)area$/);
  return stem === "cellarea" ? findUnitByStem(/^centroidx$/) : undefined;
}

/** Renames the cell's area and centroid to `area`, `centroid_x` and `centroid_y`, and records their units. */
export function standardizeGeometry(columns: readonly Column[]): Column[] {
  const geometry = columns.filter(({ role }) => role === "geometry");
  const areas = geometry.filter(({ name }) => CELL_AREA_PATTERN.test(getNameStem(name)) && !/^size$/i.test(name));
  const standardColumns = new Map<Column, Column>();
  const addedColumns: Column[] = [];
  for (const [name, axis] of [["area"], ["centroid_x", "x"], ["centroid_y", "y"]] as const) {
    const column =
      columns.find((other) => other.name === name) ??
      (axis ? findCentroidColumn(geometry, axis) : selectPreferredColumn(areas));
    if (column?.role === "geometry") {
      const unit = inferUnit(column, columns);
      standardColumns.set(column, { ...renameColumn(column, name), ...(unit && { unit }) });
    }
    const boxCenter = !column && axis && computeBoxCenter(geometry, axis);
    if (boxCenter) addedColumns.push(boxCenter);
  }
  return [...columns.map((column) => standardColumns.get(column) ?? column), ...addedColumns];
}
