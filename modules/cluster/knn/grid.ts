// The search filters candidates on a grid of 16-bit integers. Rows are rotated to the principal axes before rounding,
// which preserves distances and concentrates most of each distance in the leading coordinates.

import { computeQuantizationGrid, selectEvenlySpacedRows } from "../../numerics/distances.ts";
import { fillIndices } from "../../numerics/gather.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { fitPca } from "../../numerics/pca.ts";
import { quantile } from "../../numerics/statistics.ts";
import type { KnnWorkspace } from "./workspace.ts";

const SAMPLE_ROWS_PER_AXIS = 12;

/** Fits the grid's scale and axes to `rows`. `workspace.norms` must already be computed. */
export function fitQuantizationGrid(workspace: KnnWorkspace, rows: Int32Array): void {
  const { margin, scale } = computeQuantizationGrid(workspace.norms, workspace.columns);
  workspace.grid.set([margin, scale]);
  fillIndices(workspace.columnOrder);
  if (workspace.rotatedCount === 0) return;
  const sampleSize = SAMPLE_ROWS_PER_AXIS * workspace.rotatedCount;
  const sample = selectEvenlySpacedRows(rows.length, sampleSize).map((index) => rows[index]);
  const norms = Float64Array.from(sample, (row) => workspace.norms[row]);
  fitAxes(workspace, computeClampedOffsets(workspace, sample, Math.max(quantile(norms, 0.99), 1 / scale)));
}

/** Returns `rows` relative to the origin, scaled and clamped to the unit ball so that no outlier dominates an axis. */
function computeClampedOffsets(
  { columns, values, origin, norms }: KnnWorkspace,
  rows: Int32Array,
  radius: number,
): Matrix {
  const offsets = new Float64Array(rows.length * columns);
  for (let index = 0; index < rows.length; index++) {
    const scale = 1 / Math.max(radius, norms[rows[index]]);
    for (let column = 0; column < columns; column++) {
      offsets[index * columns + column] = (values[rows[index] * columns + column] - origin[column]) * scale;
    }
  }
  return { rows: rows.length, columns, values: offsets };
}

/**
 * Fits the principal axes. Rotation is quadratic in the column count, so only the most variable columns are rotated.
 */
function fitAxes({ columnOrder, axes, rotatedCount }: KnnWorkspace, { rows, columns, values }: Matrix): void {
  const sumsOfSquares = new Float64Array(columns);
  for (let index = 0; index < values.length; index++) sumsOfSquares[index % columns] += values[index] * values[index];
  columnOrder.sort((a, b) => sumsOfSquares[b] - sumsOfSquares[a]);
  const count = Math.min(columns, rotatedCount);
  const leading = new Float64Array(rows * count);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < count; column++)
      leading[row * count + column] = values[row * columns + columnOrder[column]];
  }
  for (const [axis, weights] of fitPca(normalizeRange({ rows, columns: count, values: leading })).axes.entries()) {
    for (let column = 0; column < count; column++) axes[column * rotatedCount + axis] = weights[column];
  }
}

/**
 * Translates the first row to the origin and scales the largest magnitude to 1, which preserves the principal axes.
 * The search is exact only if the axes are orthonormal, and underflow in the eigensolver would violate that.
 */
function normalizeRange({ rows, columns, values }: Matrix): Matrix {
  const offsets = new Float64Array(values.length);
  let maxMagnitude = Number.MIN_VALUE;
  for (let index = 0; index < values.length; index++) {
    offsets[index] = values[index] - values[index % columns];
    maxMagnitude = Math.max(maxMagnitude, Math.abs(offsets[index]));
  }
  for (let index = 0; index < offsets.length; index++) offsets[index] /= maxMagnitude;
  return { rows, columns, values: offsets };
}
