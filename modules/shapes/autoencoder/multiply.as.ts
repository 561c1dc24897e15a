// This file computes single-precision matrix products. Matrices are row-major, and strides are in bytes.
import { sumLanesOfFour } from "../../numerics/f32x4.as";

export function addProduct(sum: v128, a: v128, b: v128): v128 {
  return f32x4.add(sum, f32x4.mul(a, b));
}

/** Computes a block of 4 rows by 8 columns of a matrix product. */
function multiplyBlock(
  output: usize,
  a: usize,
  rowStride: usize,
  innerStride: usize,
  b: usize,
  end: usize,
  rowBytes: usize,
): void {
  let left0 = f32x4.splat(0);
  let left1 = left0;
  let left2 = left0;
  let left3 = left0;
  let right0 = left0;
  let right1 = left0;
  let right2 = left0;
  let right3 = left0;
  for (; b < end; b += rowBytes, a += innerStride) {
    const left = v128.load(b);
    const right = v128.load(b, 16);
    let factor = v128.load32_splat(a);
    left0 = addProduct(left0, factor, left);
    right0 = addProduct(right0, factor, right);
    factor = v128.load32_splat(a + rowStride);
    left1 = addProduct(left1, factor, left);
    right1 = addProduct(right1, factor, right);
    factor = v128.load32_splat(a + 2 * rowStride);
    left2 = addProduct(left2, factor, left);
    right2 = addProduct(right2, factor, right);
    factor = v128.load32_splat(a + 3 * rowStride);
    left3 = addProduct(left3, factor, left);
    right3 = addProduct(right3, factor, right);
  }
  storeEight(output, left0, right0);
  storeEight(output + rowBytes, left1, right1);
  storeEight(output + 2 * rowBytes, left2, right2);
  storeEight(output + 3 * rowBytes, left3, right3);
}

function storeEight(output: usize, left: v128, right: v128): void {
  v128.store(output, left);
  v128.store(output, right, 16);
}

/**
 * Computes `output` = a·b. `rowCount` must be a multiple of 4, and `columnCount` a multiple of 8. Swapping `rowStride`
 * and `innerStride` reads `a` transposed.
 */
export function multiplyMatrices(
  output: usize,
  a: usize,
  rowStride: usize,
  innerStride: usize,
  b: usize,
  rowCount: usize,
  innerCount: usize,
  columnCount: usize,
): void {
  const rowBytes = columnCount * 4;
  for (let offset: usize = 0; offset < rowBytes; offset += 32) {
    for (let row: usize = 0; row < rowCount; row += 4) {
      multiplyBlock(
        output + row * rowBytes + offset,
        a + row * rowStride,
        rowStride,
        innerStride,
        b + offset,
        b + innerCount * rowBytes,
        rowBytes,
      );
    }
  }
}

/** Computes the dot products of two rows of `a` with four rows of `b`. */
function computeDotBlock(output: usize, outputRowBytes: usize, a: usize, b: usize, rowBytes: usize): void {
  let upper0 = f32x4.splat(0);
  let upper1 = upper0;
  let upper2 = upper0;
  let upper3 = upper0;
  let lower0 = upper0;
  let lower1 = upper0;
  let lower2 = upper0;
  let lower3 = upper0;
  for (const end = a + rowBytes; a < end; a += 16, b += 16) {
    const upper = v128.load(a);
    const lower = v128.load(a + rowBytes);
    let other = v128.load(b);
    upper0 = addProduct(upper0, upper, other);
    lower0 = addProduct(lower0, lower, other);
    other = v128.load(b + rowBytes);
    upper1 = addProduct(upper1, upper, other);
    lower1 = addProduct(lower1, lower, other);
    other = v128.load(b + 2 * rowBytes);
    upper2 = addProduct(upper2, upper, other);
    lower2 = addProduct(lower2, lower, other);
    other = v128.load(b + 3 * rowBytes);
    upper3 = addProduct(upper3, upper, other);
    lower3 = addProduct(lower3, lower, other);
  }
  v128.store(output, sumLanesOfFour(upper0, upper1, upper2, upper3));
  v128.store(output + outputRowBytes, sumLanesOfFour(lower0, lower1, lower2, lower3));
}

/** Computes `output` = a·bᵀ. `rowCount` must be even, and `innerCount` and `columnCount` multiples of 4. */
export function multiplyByTransposedMatrix(
  output: usize,
  a: usize,
  b: usize,
  rowCount: usize,
  innerCount: usize,
  columnCount: usize,
): void {
  const rowBytes = innerCount * 4;
  for (let column: usize = 0; column < columnCount; column += 4) {
    for (let row: usize = 0; row < rowCount; row += 2) {
      computeDotBlock(
        output + 4 * (row * columnCount + column),
        4 * columnCount,
        a + row * rowBytes,
        b + column * rowBytes,
        rowBytes,
      );
    }
  }
}
