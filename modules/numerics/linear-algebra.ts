import { computeEigendecomposition, createSymmetricMatrix } from "./eigen.ts";
import type { Matrix } from "./matrix.ts";

export function createMatrix(rows: number, columns: number): Matrix {
  return { rows, columns, values: new Float64Array(rows * columns) };
}

/** Returns a view of one row of `matrix`. */
export function getRow({ values, columns }: Matrix, row: number): Float64Array {
  return values.subarray(row * columns, (row + 1) * columns);
}

/** Returns the transpose of `left` times `right`. Elements of `left` whose magnitude is under `tolerance` count as 0. */
export function multiplyTransposed(left: Matrix, right: Matrix, tolerance = 0): Matrix {
  const product = createMatrix(left.columns, right.columns);
  const [output, leftValues, rightValues, width] = [product.values, left.values, right.values, right.columns];
  for (let row = 0; row < left.rows; row++) {
    for (let column = 0; column < left.columns; column++) {
      const factor = leftValues[row * left.columns + column];
      if (Math.abs(factor) <= tolerance) continue;
      for (let source = row * width, target = column * width, end = source + width; source < end;)
        output[target++] += factor * rightValues[source++];
    }
  }
  return product;
}

/** Adds `matrix` times `vector` to `output`. */
export function addProduct({ values, rows, columns }: Matrix, vector: Float64Array, output: Float64Array): void {
  for (let row = 0, index = 0; row < rows; row++) {
    let sum = 0;
    for (let column = 0; column < columns; column++) sum += values[index++] * vector[column];
    output[row] += sum;
  }
}

/** Returns the inverse of the positive definite matrix whose entries `getEntry` returns. */
export function invertSymmetric(size: number, getEntry: (row: number, column: number) => number): Matrix {
  const { values, vectors } = computeEigendecomposition(createSymmetricMatrix(size, getEntry));
  const [scaled, unscaled] = [createMatrix(size, size), createMatrix(size, size)];
  for (const [index, vector] of vectors.entries()) {
    getRow(unscaled, index).set(vector);
    getRow(scaled, index).set(vector.map((element) => element / values[index]));
  }
  return multiplyTransposed(scaled, unscaled);
}

/** Replaces log weights with probabilities, in place. At least one of them must be finite. */
export function applySoftmax(values: Float64Array): void {
  let maximum = Number.NEGATIVE_INFINITY;
  for (let index = 0; index < values.length; index++) if (values[index] > maximum) maximum = values[index];
  let sum = 0;
  for (let index = 0; index < values.length; index++) {
    values[index] = Math.exp(values[index] - maximum);
    sum += values[index];
  }
  for (let index = 0; index < values.length; index++) values[index] /= sum;
}

/** Returns the index of the first maximum of `values`. */
export function findMaximumIndex(values: Float64Array): number {
  let best = 0;
  for (let index = 1; index < values.length; index++) if (values[index] > values[best]) best = index;
  return best;
}
