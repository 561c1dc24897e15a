// A table stores 16 images as row-wise prefix sums, so the dot products of a run with all 16 take two lookups.
import { sumLanes } from "../../numerics/f32x4.as";
import { addProduct, multiplyByTransposedMatrix, multiplyMatrices } from "./multiply.as";
import { NEW_ROW_FLAG, SHAPE_SIDE } from "./run-encoding.as";

const ENTRY_BYTES: usize = 64;
const TABLE_ROW_BYTES: usize = (SHAPE_SIDE + 1) * ENTRY_BYTES;
/** A vector is linearly dependent if orthogonalization reduces its norm to this fraction or less. */
const MIN_RELATIVE_NORM: f32 = 2e-5;

function gatherFour(address: usize, stride: usize): v128 {
  return f32x4(
    load<f32>(address),
    load<f32>(address + stride),
    load<f32>(address + 2 * stride),
    load<f32>(address + 3 * stride),
  );
}

function scatterFour(address: usize, stride: usize, values: v128): void {
  v128.store32_lane(address, values, 0);
  v128.store32_lane(address + stride, values, 1);
  v128.store32_lane(address + 2 * stride, values, 2);
  v128.store32_lane(address + 3 * stride, values, 3);
}

function addRunWeights(start: usize, end: usize, weights: v128): void {
  v128.store(start, f32x4.add(v128.load(start), weights));
  v128.store(end, f32x4.sub(v128.load(end), weights));
}

function addRunSum(sum: v128, start: usize, end: usize): v128 {
  return f32x4.add(sum, f32x4.sub(v128.load(end), v128.load(start)));
}

/** Converts each row's differences to pixel values, and those values to prefix sums. */
function integrateTwice(table: usize): void {
  for (let row = table; row < table + SHAPE_SIDE * TABLE_ROW_BYTES; row += TABLE_ROW_BYTES) {
    for (let lanes = row; lanes < row + ENTRY_BYTES; lanes += 16) {
      let value = f32x4.splat(0);
      let sum = value;
      for (let address = lanes; address < row + TABLE_ROW_BYTES; address += ENTRY_BYTES) {
        value = f32x4.add(value, v128.load(address));
        v128.store(address, sum);
        sum = f32x4.add(sum, value);
      }
    }
  }
}

/** Fills `table` with weighted sums of the shapes. `spans` has the start and end address of each shape's runs. */
export function fillTable(table: usize, spans: usize, count: usize, weights: usize, stride: usize): void {
  memory.fill(table, 0, SHAPE_SIDE * TABLE_ROW_BYTES);
  for (const last = spans + 8 * count; spans < last; spans += 8, weights += 4) {
    const a = gatherFour(weights, stride);
    const b = gatherFour(weights + 4 * stride, stride);
    const c = gatherFour(weights + 8 * stride, stride);
    const d = gatherFour(weights + 12 * stride, stride);
    let row = table - TABLE_ROW_BYTES;
    for (let run = load<usize>(spans); run < load<usize>(spans, 4); run += 2) {
      row += (<usize>load<u8>(run) / NEW_ROW_FLAG) * TABLE_ROW_BYTES;
      const start = row + (<usize>load<u8>(run) % NEW_ROW_FLAG) * ENTRY_BYTES;
      const end = row + <usize>load<u8>(run, 1) * ENTRY_BYTES;
      inline.always(addRunWeights(start, end, a));
      inline.always(addRunWeights(start + 16, end + 16, b));
      inline.always(addRunWeights(start + 32, end + 32, c));
      inline.always(addRunWeights(start + 48, end + 48, d));
    }
  }
  integrateTwice(table);
}

/** Writes to `output` the dot product of each shape in `spans` with each image in `table`. */
export function projectShapes(table: usize, spans: usize, count: usize, output: usize, stride: usize): void {
  for (const last = spans + 8 * count; spans < last; spans += 8, output += 4) {
    let a = f32x4.splat(0);
    let b = a;
    let c = a;
    let d = a;
    let row = table - TABLE_ROW_BYTES;
    for (let run = load<usize>(spans); run < load<usize>(spans, 4); run += 2) {
      row += (<usize>load<u8>(run) / NEW_ROW_FLAG) * TABLE_ROW_BYTES;
      const start = row + (<usize>load<u8>(run) % NEW_ROW_FLAG) * ENTRY_BYTES;
      const end = row + <usize>load<u8>(run, 1) * ENTRY_BYTES;
      a = inline.always(addRunSum(a, start, end));
      b = inline.always(addRunSum(b, start + 16, end + 16));
      c = inline.always(addRunSum(c, start + 32, end + 32));
      d = inline.always(addRunSum(d, start + 48, end + 48));
    }
    scatterFour(output, stride, a);
    scatterFour(output + 4 * stride, stride, b);
    scatterFour(output + 8 * stride, stride, c);
    scatterFour(output + 12 * stride, stride, d);
  }
}

function dot(a: usize, b: usize, bytes: usize): f32 {
  let even = f32x4.splat(0);
  let odd = even;
  for (let offset: usize = 0; offset < bytes; offset += 32) {
    even = addProduct(even, v128.load(a + offset), v128.load(b + offset));
    odd = addProduct(odd, v128.load(a + offset, 16), v128.load(b + offset, 16));
  }
  return sumLanes(f32x4.add(even, odd));
}

/**
 * Orthonormalizes `vectors` in place by Gram-Schmidt, in two passes for single-precision accuracy. Linearly dependent
 * vectors are set to 0.
 */
export function orthonormalizeVectors(vectors: usize, count: usize, bytes: usize): void {
  for (let vector = vectors; vector < vectors + count * bytes; vector += bytes) {
    const initialNorm = sqrt(dot(vector, vector, bytes));
    for (let pass = 0; pass < 2; pass++) {
      for (let previousVector = vectors; previousVector < vector; previousVector += bytes) {
        const factor = f32x4.splat(-dot(vector, previousVector, bytes));
        for (let offset: usize = 0; offset < bytes; offset += 16) {
          v128.store(
            vector + offset,
            addProduct(v128.load(vector + offset), factor, v128.load(previousVector + offset)),
          );
        }
      }
    }
    const residualNorm = sqrt(dot(vector, vector, bytes));
    const scale = f32x4.splat(residualNorm > MIN_RELATIVE_NORM * initialNorm ? 1 / residualNorm : 0);
    for (let offset = vector; offset < vector + bytes; offset += 16)
      v128.store(offset, f32x4.mul(v128.load(offset), scale));
  }
}

/** Writes the dot product of each vector in `a` with each vector in `b`. */
export function computeDotProducts(output: usize, a: usize, b: usize, count: usize, length: usize): void {
  multiplyByTransposedMatrix(output, a, b, count, length, count);
}

/** Writes one linear combination of `vectors` per row of `coefficients`. */
export function combineVectors(output: usize, coefficients: usize, vectors: usize, count: usize, length: usize): void {
  multiplyMatrices(output, coefficients, 4 * count, 4, vectors, count, count, length);
}
