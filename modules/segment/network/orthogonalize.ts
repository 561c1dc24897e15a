import type { Exports } from "./multiply.wasm.ts";

/** The coefficients of the quintic Newton-Schulz iteration in the Muon optimizer (Jordan et al., 2024). */
const [LINEAR, CUBIC, QUINTIC] = [3.4445, -4.775, 2.0315];
const ITERATION_COUNT = 5;

/** Returns the length of the scratch array that `orthogonalize` needs. */
export function countScratchValues(rowCount: number, columnCount: number): number {
  return rowCount * columnCount + 4 * Math.min(rowCount, columnCount) ** 2;
}

/**
 * Replaces the row-major `matrix` with one that has the same singular vectors, and singular values near 1. The iteration
 * runs on the Gram matrix of the shorter side, which costs less than iterating on `matrix`. Both sides are multiples of
 * 8, and both arrays are in the kernel's memory.
 */
export function orthogonalize(kernel: Exports, matrix: Float32Array, rowCount: number, scratch: Float32Array): void {
  const columnCount = matrix.length / rowCount;
  const size = Math.min(rowCount, columnCount);
  /** Sets `target` to `transpose(left) * right`, where both have `depth` rows. */
  const multiply = (target: Float32Array, left: Float32Array, right: Float32Array, depth: number) => {
    const [height, width] = [left.length / depth, right.length / depth];
    const { byteOffset } = target.fill(0);
    kernel.addTransposedProduct(
      byteOffset,
      4 * width,
      height,
      width,
      left.byteOffset,
      4 * height,
      0,
      right.byteOffset,
      4 * width,
      0,
      1,
      depth,
    );
  };
  const transposed = scratch.subarray(0, matrix.length);
  for (let row = 0, index = 0; row < rowCount; row++)
    for (let column = 0; column < columnCount; column++) transposed[column * rowCount + row] = matrix[index++];
  const [gram, polynomial, factor, product] = [0, 1, 2, 3].map((index) =>
    scratch.subarray(matrix.length + index * size * size, matrix.length + (index + 1) * size * size),
  );
  const isTall = rowCount >= columnCount;
  const tall = isTall ? matrix : transposed;
  multiply(gram, tall, tall, matrix.length / size);
  let trace = 1e-30;
  for (let index = 0; index < size; index++) trace += gram[index * (size + 1)];
  for (let index = 0; index < gram.length; index++) gram[index] /= trace;
  factor.fill(0);
  for (let index = 0; index < size; index++) factor[index * (size + 1)] = 1 / Math.sqrt(trace);
  for (let iteration = 0; iteration < ITERATION_COUNT; iteration++) {
    multiply(polynomial, gram, gram, size);
    for (let index = 0; index < gram.length; index++)
      polynomial[index] = QUINTIC * polynomial[index] + CUBIC * gram[index];
    for (let index = 0; index < size; index++) polynomial[index * (size + 1)] += LINEAR;
    // `factor` holds the transpose of the accumulated right factor, and `polynomial` is symmetric.
    multiply(product, polynomial, factor, size);
    factor.set(product);
    multiply(product, gram, polynomial, size);
    multiply(gram, polynomial, product, size);
  }
  // The factor is a polynomial of the Gram matrix, so it is symmetric up to rounding.
  if (isTall) multiply(matrix, transposed, factor, size);
  else multiply(transposed, factor, matrix, size);
  if (!isTall) matrix.set(transposed);
}
