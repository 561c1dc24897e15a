// These kernels reverse TIFF's predictors. Each row is replaced by its prefix sums, 16 bytes at a time.

function addLanes(sampleBytes: usize, a: v128, b: v128): v128 {
  if (sampleBytes === 1) return i8x16.add(a, b);
  return sampleBytes === 2 ? i16x8.add(a, b) : i32x4.add(a, b);
}

/**
 * Replaces each row in [`rowAddress`, `end`) with its prefix sums. This function is inlined once per sample size, so
 * that the branches on `sampleBytes` are eliminated.
 */
function computeRowPrefixSums(sampleBytes: usize, rowAddress: usize, end: usize, rowBytes: usize): void {
  // These swizzle indices broadcast the last sample of the lower half of a vector, and the last sample of the whole
  // vector.
  const byteIndexInSample = v128.and(
    i8x16(0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3, 0, 1, 2, 3),
    i8x16.splat(i8(sampleBytes - 1)),
  );
  const lowerHalfLastSample = v128.or(i8x16.add(byteIndexInSample, i8x16.splat(i8(8 - sampleBytes))), i64x2(-1, 0));
  const lastSample = i8x16.add(byteIndexInSample, i8x16.splat(i8(16 - sampleBytes)));
  for (; rowAddress < end; rowAddress += rowBytes) {
    // The last vector of a row may overlap the next row, so the start of that row is saved here and restored
    // afterwards.
    const nextRowStart = v128.load(rowAddress + rowBytes);
    let carry = i8x16.splat(0);
    for (let vector = rowAddress; vector < rowAddress + rowBytes; vector += 16) {
      let sums = v128.load(vector);
      if (sampleBytes === 1) sums = i8x16.add(sums, i64x2.shl(sums, 8));
      if (sampleBytes <= 2) sums = inline.always(addLanes(sampleBytes, sums, i64x2.shl(sums, 16)));
      sums = inline.always(addLanes(sampleBytes, sums, i64x2.shl(sums, 32)));
      sums = inline.always(addLanes(sampleBytes, sums, i8x16.swizzle(sums, lowerHalfLastSample)));
      v128.store(vector, inline.always(addLanes(sampleBytes, sums, carry)));
      carry = inline.always(addLanes(sampleBytes, carry, i8x16.swizzle(sums, lastSample)));
    }
    v128.store(rowAddress + rowBytes, nextRowStart);
  }
}

/** Reverses TIFF's horizontal predictor in place. `sampleBytes` must be 1, 2 or 4. */
export function undoHorizontalPredictor(sampleBytes: usize, rowAddress: usize, end: usize, rowBytes: usize): void {
  if (sampleBytes === 1) inline.always(computeRowPrefixSums(1, rowAddress, end, rowBytes));
  else if (sampleBytes === 2) inline.always(computeRowPrefixSums(2, rowAddress, end, rowBytes));
  else inline.always(computeRowPrefixSums(4, rowAddress, end, rowBytes));
}

/**
 * Converts rows of 32-bit floats from byte planes, most significant first, to little-endian values in place.
 * `scratchRow` must have space for one row.
 */
export function unshuffleFloatRows(rowAddress: usize, end: usize, rowBytes: usize, scratchRow: usize): void {
  const sampleCount = rowBytes >> 2;
  for (; rowAddress < end; rowAddress += rowBytes) {
    for (let column: usize = 0; column < sampleCount; column += 8) {
      const high = v128.or(
        i16x8.shl(v128.load8x8_u(rowAddress + column), 8),
        v128.load8x8_u(rowAddress + sampleCount + column),
      );
      const low = v128.or(
        i16x8.shl(v128.load8x8_u(rowAddress + 2 * sampleCount + column), 8),
        v128.load8x8_u(rowAddress + 3 * sampleCount + column),
      );
      v128.store(scratchRow + 4 * column, v128.shuffle<u16>(low, high, 0, 8, 1, 9, 2, 10, 3, 11));
      v128.store(scratchRow + 4 * column, v128.shuffle<u16>(low, high, 4, 12, 5, 13, 6, 14, 7, 15), 16);
    }
    memory.copy(rowAddress, scratchRow, rowBytes);
  }
}
