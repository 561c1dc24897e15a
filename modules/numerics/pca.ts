import { selectEvenlySpacedRows } from "./distances.ts";
import { computeEigendecomposition, createSymmetricMatrix, dot } from "./eigen.ts";
import type { Matrix } from "./matrix.ts";

/** Maximum number of values in the sample that the axes are fitted to, unless `MIN_SAMPLE_ROWS` requires more. */
const MAX_SAMPLE_VALUES = 2 ** 21;
const MIN_SAMPLE_ROWS = 2048;

/** Computes each column's mean relative to the first row, so that a constant column is centered to exactly 0. */
function computeColumnMeans({ rows, columns, values }: Matrix): Float64Array {
  const sums = new Float64Array(columns);
  for (let row = 1; row < rows; row++) {
    for (let column = 0; column < columns; column++) sums[column] += values[row * columns + column] - values[column];
  }
  return sums.map((sum, column) => values[column] + sum / rows);
}

/**
 * Returns the column means and the orthonormal principal axes, in order of decreasing variance. The axes of a large
 * matrix are fitted to evenly spaced rows.
 */
export function fitPca(matrix: Matrix): { means: Float64Array; axes: Float64Array[] } {
  const { rows, columns, values } = matrix;
  const means = computeColumnMeans(matrix);
  const sample = selectEvenlySpacedRows(rows, Math.max(MIN_SAMPLE_ROWS, Math.floor(MAX_SAMPLE_VALUES / columns)));
  const centered = Array.from(means, (mean, column) => {
    const offsets = new Float64Array(sample.length);
    for (let index = 0; index < sample.length; index++)
      offsets[index] = values[sample[index] * columns + column] - mean;
    return offsets;
  });
  return {
    means,
    axes: computeEigendecomposition(createSymmetricMatrix(columns, (a, b) => dot(centered[a], centered[b]))).vectors,
  };
}

/** Returns each row's scores on the first `componentCount` principal axes. */
export function computePcaScores(matrix: Matrix, componentCount: number): Matrix {
  const { rows, columns, values } = matrix;
  const { means, axes } = fitPca(matrix);
  const scores = new Float64Array(rows * componentCount);
  const offsets = new Float64Array(columns);
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) offsets[column] = values[row * columns + column] - means[column];
    for (let axis = 0; axis < componentCount; axis++) scores[row * componentCount + axis] = dot(offsets, axes[axis]);
  }
  return { rows, columns: componentCount, values: scores };
}
