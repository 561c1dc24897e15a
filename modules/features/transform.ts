import { InputError, Type } from "../../engine/module/index.ts";
import type { NumberColumn, Table } from "../data/table.ts";
import { requireFiniteMarkers } from "../data/table-markers.ts";
import { mean } from "../numerics/statistics.ts";

export const TRANSFORM_METHODS = ["raw", "log1p", "arcsinh", "zscore"] as const;
export type TransformMethod = (typeof TRANSFORM_METHODS)[number];

export const cofactorParam = Type.Number({
  exclusiveMinimum: 0,
  default: 5,
  description: "The divisor that is applied to the values before arcsinh.",
});

/** Returns z-scores, using the population standard deviation (n, not n - 1). Constant `values` give all zeros. */
export function computeZScores(values: Float64Array): Float64Array {
  const scores = new Float64Array(values.length);
  // Rounding error in the mean would give constant values a nonzero variance, and therefore scores of magnitude 1.
  if (values.every((value) => value === values[0])) return scores;
  const center = mean(values);
  let sumOfSquares = 0;
  for (let row = 0; row < values.length; row++) sumOfSquares += (values[row] - center) ** 2;
  const standardDeviation = Math.sqrt(sumOfSquares / values.length) || 1;
  for (let row = 0; row < values.length; row++) scores[row] = (values[row] - center) / standardDeviation;
  return scores;
}

function applyLog1p({ name, values }: NumberColumn): Float64Array {
  const logs = new Float64Array(values.length);
  for (let row = 0; row < values.length; row++) {
    if (values[row] < 0) {
      throw new InputError(
        `Channel "${name}" has a negative value, ${values[row]} in row ${row + 1}, and log1p needs values of 0 or more. ` +
          "Use arcsinh, or raw if the values are already transformed.",
      );
    }
    logs[row] = Math.log1p(values[row]);
  }
  return logs;
}

export function transformMarkers(cells: Table, method: TransformMethod, cofactor: number): Table {
  if (method === "raw") return cells;
  // Z-scoring transformed values is common, but a second log1p or arcsinh is almost certainly a mistake.
  if (cells.transform && method !== "zscore") {
    throw new InputError(
      `The markers are already ${cells.transform} values. Apply ${method} to the raw table, or choose the method "raw".`,
    );
  }
  const applyTransform = {
    log1p: applyLog1p,
    arcsinh: ({ values }: NumberColumn) => values.map((value) => Math.asinh(value / cofactor)),
    zscore: ({ values }: NumberColumn) => computeZScores(values),
  }[method];
  const transformedColumns = new Map(
    requireFiniteMarkers(cells).map((marker) => [marker.name, { ...marker, values: applyTransform(marker) }]),
  );
  return {
    ...cells,
    transform: method,
    columns: cells.columns.map((column) => transformedColumns.get(column.name) ?? column),
  };
}

/**
 * Returns `cells` with its markers on a linear scale: their raw values if the transform is log1p, and those values over
 * the cofactor if it is arcsinh. Other tables are returned unchanged.
 */
export function invertMarkerTransform(cells: Table): Table {
  if (cells.transform !== "log1p" && cells.transform !== "arcsinh") return cells;
  // scanpy also applies log1p to values between -1 and 0, which expm1 restores.
  const invert = cells.transform === "log1p" ? Math.expm1 : Math.sinh;
  const columns = cells.columns.map((column) =>
    column.role === "marker" && "values" in column ? { ...column, values: column.values.map(invert) } : column,
  );
  return { ...cells, columns, transform: undefined };
}
