import type { Bounds } from "../../data/regions.ts";
import { type NumberColumn, numberColumnsWithRole, renameColumn, type Table } from "../../data/table.ts";

/** Renames the columns `x` and `y` to `centroid_x` and `centroid_y`, unless the table has those. */
export function standardizeCentroids(cells: Table): Table {
  if (cells.columns.some(({ name }) => name === "centroid_x")) return cells;
  const columns = cells.columns.map((column) => {
    const axis = column.role === "geometry" && /^c?([xy])$/i.exec(column.name)?.[1];
    return axis ? renameColumn(column, `centroid_${axis.toLowerCase()}`) : column;
  });
  return { ...cells, columns };
}

export function findCentroids(cells: Table): NumberColumn[] | undefined {
  const geometry = numberColumnsWithRole(cells, "geometry");
  const centroids = ["centroid_x", "centroid_y"].flatMap((name) => geometry.filter((column) => column.name === name));
  return centroids.length === 2 ? centroids : undefined;
}

function findRange(values: Float64Array, rows: Uint32Array): [low: number, high: number] {
  let [low, high] = [Infinity, -Infinity];
  for (const row of rows) {
    low = Math.min(low, values[row]);
    high = Math.max(high, values[row]);
  }
  return [low, high];
}

/** Returns the bounding box of the `centroids` in `rows`, with its coordinates multiplied by `scale`. */
export function computeBounds(centroids: readonly NumberColumn[], rows: Uint32Array, scale = 1): Bounds {
  const [[left, right], [top, bottom]] = centroids.map(({ values }) =>
    findRange(values, rows).map((bound) => bound * scale),
  );
  return { left, top, right, bottom };
}
