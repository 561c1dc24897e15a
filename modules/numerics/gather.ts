// V8 optimizes a function that has a long loop together with its callees, and recompiles it whenever any of them is
// deoptimized. Loops over all cells are therefore isolated in small functions such as these.

/** Sets `output[i] = values[indices[i]]` and returns `output`, which may be the same array as `indices`. */
export function gatherUint32(
  values: Uint32Array,
  indices: ArrayLike<number>,
  output: Uint32Array = new Uint32Array(indices.length),
): Uint32Array {
  for (let i = 0; i < indices.length; i++) output[i] = values[indices[i]];
  return output;
}

export function gatherFloat64(
  values: Float64Array,
  indices: ArrayLike<number>,
  output: Float64Array = new Float64Array(indices.length),
): Float64Array {
  for (let i = 0; i < indices.length; i++) output[i] = values[indices[i]];
  return output;
}

/** Sets `output[indices[i]] = values[i]`. `values` may be the same array as `output` if `indices[i] <= i` for all i. */
export function scatterUint32(output: Uint32Array, indices: Uint32Array, values: Uint32Array): void {
  for (let i = 0; i < indices.length; i++) output[indices[i]] = values[i];
}

/** Returns an array of `length` elements in which element `indices[i]` is `values[i]`, and all others are 0. */
export function scatterFloat64(values: Float64Array, indices: Uint32Array, length: number): Float64Array {
  const output = new Float64Array(length);
  for (let i = 0; i < indices.length; i++) output[indices[i]] = values[i];
  return output;
}

/** Sets `output[i] = i` and returns `output`. */
export function fillIndices(output: Uint32Array): Uint32Array {
  for (let i = 0; i < output.length; i++) output[i] = i;
  return output;
}

/** Returns the number of occurrences in `codes` of each code from 0 to `codeCount` - 1. */
export function countCodes(codes: Uint32Array, codeCount: number): Uint32Array {
  const counts = new Uint32Array(codeCount);
  for (let i = 0; i < codes.length; i++) counts[codes[i]]++;
  return counts;
}

/** Converts `values` to the nearest doubles, stores them in `output`, which has the same length, and returns it. */
export function copyToFloat64(values: ArrayLike<number | bigint>, output: Float64Array): Float64Array {
  if (!(values instanceof BigInt64Array || values instanceof BigUint64Array)) {
    output.set(values as ArrayLike<number>);
    return output;
  }
  // Reading each integer as two words avoids allocating a BigInt.
  const words = new Int32Array(values.buffer, values.byteOffset, 2 * values.length);
  const isSigned = values instanceof BigInt64Array;
  for (let i = 0; i < output.length; i++)
    output[i] = (isSigned ? words[2 * i + 1] : words[2 * i + 1] >>> 0) * 2 ** 32 + (words[2 * i] >>> 0);
  return output;
}

/** Converts `values`, which must be safe integers, to 64-bit integers. */
export function convertToInt64(values: Float64Array): BigInt64Array {
  const words = new Int32Array(2 * values.length);
  for (let i = 0; i < values.length; i++) {
    words[2 * i] = values[i];
    words[2 * i + 1] = Math.floor(values[i] / 2 ** 32);
  }
  return new BigInt64Array(words.buffer);
}
