// This kernel sums runs of pixels in four channels at once. A run's sum is the difference of two prefix sums along its
// row, so each additional mask costs one step per run instead of one per pixel. Rows are arrays of f64, zero-padded to
// a multiple of four. Prefix sums and cell sums interleave the four channels.

const U8 = 0;
const I8 = 1;
const U16 = 2;
const I16 = 3;
const U32 = 4;
const I32 = 5;
const F32 = 6;

function loadPairAsDoubles(pixelType: i32, pixels: usize, x: usize): v128 {
  if (pixelType === U8) return f64x2.convert_low_i32x4_s(i32x4.extend_low_i16x8_u(v128.load8x8_u(pixels + x)));
  if (pixelType === I8) return f64x2.convert_low_i32x4_s(i32x4.extend_low_i16x8_s(v128.load8x8_s(pixels + x)));
  if (pixelType === U16) return f64x2.convert_low_i32x4_s(v128.load16x4_u(pixels + 2 * x));
  if (pixelType === I16) return f64x2.convert_low_i32x4_s(v128.load16x4_s(pixels + 2 * x));
  if (pixelType === U32) return f64x2.convert_low_i32x4_u(v128.load64_zero(pixels + 4 * x));
  if (pixelType === I32) return f64x2.convert_low_i32x4_s(v128.load64_zero(pixels + 4 * x));
  if (pixelType === F32) return f64x2.promote_low_f32x4(v128.load64_zero(pixels + 4 * x));
  return v128.load(pixels + 8 * x);
}

function widenRowAs(pixelType: i32, pixels: usize, width: usize, row: usize): void {
  for (let x: usize = 0; x < width; x += 4) {
    v128.store(row + 8 * x, inline.always(loadPairAsDoubles(pixelType, pixels, x)));
    v128.store(row + 8 * x, inline.always(loadPairAsDoubles(pixelType, pixels, x + 2)), 16);
  }
  for (let x = width; x & 3; x++) store<f64>(row + 8 * x, 0);
}

/**
 * Converts `width` values of `pixels` to f64 in `row`, reading up to 32 bytes past the last value. The common types U16
 * and F32 have specialized loops.
 */
export function widenRow(pixelType: i32, pixels: usize, width: usize, row: usize): void {
  if (pixelType === U16) inline.always(widenRowAs(U16, pixels, width, row));
  else if (pixelType === F32) inline.always(widenRowAs(F32, pixels, width, row));
  else widenRowAs(pixelType, pixels, width, row);
}

/**
 * Returns the lane-wise minimum of `minimum` and `magnitudes`. Zeros in `magnitudes` are converted to NaN, which `pmin`
 * ignores.
 */
function minNonZero(minimum: v128, magnitudes: v128): v128 {
  return f64x2.pmin(minimum, v128.or(magnitudes, f64x2.eq(magnitudes, f64x2.splat(0))));
}

/** Writes two f64 values to `result`: the L1 norm of `row`, and its minimum nonzero absolute value. */
export function measureRowMagnitudes(row: usize, width: usize, result: usize): void {
  let total = f64x2.splat(0);
  let minimum = f64x2.splat(f64.MAX_VALUE);
  for (let address = row; address < row + 8 * width; address += 32) {
    const first = f64x2.abs(v128.load(address));
    const second = f64x2.abs(v128.load(address, 16));
    total = f64x2.add(total, f64x2.add(first, second));
    minimum = inline.always(minNonZero(inline.always(minNonZero(minimum, first)), second));
  }
  store<f64>(result, f64x2.extract_lane(total, 0) + f64x2.extract_lane(total, 1));
  store<f64>(result, min(f64x2.extract_lane(minimum, 0), f64x2.extract_lane(minimum, 1)), 8);
}

/** Moves the values of `row` whose magnitude is below `limit` to `smallValues`. */
export function splitSmallValues(row: usize, width: usize, limit: f64, smallValues: usize): void {
  const limits = f64x2.splat(limit);
  for (let offset: usize = 0; offset < 8 * width; offset += 16) {
    const values = v128.load(row + offset);
    const isSmall = f64x2.lt(f64x2.abs(values), limits);
    v128.store(smallValues + offset, v128.and(values, isSmall));
    v128.store(row + offset, v128.andnot(values, isSmall));
  }
}

/** Computes the exclusive prefix sums of the rows `a`, `b`, `c` and `d`, interleaved in `prefix`. */
export function computePrefixSums(a: usize, b: usize, c: usize, d: usize, width: usize, prefix: usize): void {
  let sumsAB = f64x2.splat(0);
  let sumsCD = f64x2.splat(0);
  v128.store(prefix, sumsAB);
  v128.store(prefix, sumsCD, 16);
  for (let offset: usize = 0; offset < 8 * width; offset += 16, prefix += 64) {
    const pairA = v128.load(a + offset);
    const pairB = v128.load(b + offset);
    const pairC = v128.load(c + offset);
    const pairD = v128.load(d + offset);
    sumsAB = f64x2.add(sumsAB, v128.shuffle<f64>(pairA, pairB, 0, 2));
    sumsCD = f64x2.add(sumsCD, v128.shuffle<f64>(pairC, pairD, 0, 2));
    v128.store(prefix, sumsAB, 32);
    v128.store(prefix, sumsCD, 48);
    sumsAB = f64x2.add(sumsAB, v128.shuffle<f64>(pairA, pairB, 1, 3));
    sumsCD = f64x2.add(sumsCD, v128.shuffle<f64>(pairC, pairD, 1, 3));
    v128.store(prefix, sumsAB, 64);
    v128.store(prefix, sumsCD, 80);
  }
}

/** Adds the sums of the runs in [`firstRun`, `endRun`) to their cells' entries in `sums`. */
export function addRuns(
  prefix: usize,
  starts: usize,
  ends: usize,
  cells: usize,
  firstRun: usize,
  endRun: usize,
  sums: usize,
): void {
  for (let offset = 4 * firstRun; offset < 4 * endRun; offset += 4) {
    const startPrefix = prefix + 32 * load<u32>(starts + offset);
    const endPrefix = prefix + 32 * load<u32>(ends + offset);
    const sum = sums + 32 * load<u32>(cells + offset);
    v128.store(sum, f64x2.add(v128.load(sum), f64x2.sub(v128.load(endPrefix), v128.load(startPrefix))));
    v128.store(sum, f64x2.add(v128.load(sum, 16), f64x2.sub(v128.load(endPrefix, 16), v128.load(startPrefix, 16))), 16);
  }
}

function loadEightIntegers(pixelBytes: usize, row: usize, x: usize): v128 {
  return pixelBytes === 1 ? v128.load8x8_u(row + x) : v128.load(row + 2 * x);
}

/** Adds two four-channel pixels to `sums`, and stores the running sums at `prefix` after each pixel. */
function accumulateTwoPixels(sums: v128, pixels: v128, prefix: usize): v128 {
  sums = i32x4.add(sums, i32x4.extend_low_i16x8_u(pixels));
  v128.store(prefix, sums);
  sums = i32x4.add(sums, i32x4.extend_high_i16x8_u(pixels));
  v128.store(prefix, sums, 16);
  return sums;
}

function accumulateFourPixels(sums: v128, ab: v128, cd: v128, prefix: usize): v128 {
  sums = inline.always(accumulateTwoPixels(sums, v128.shuffle<u32>(ab, cd, 0, 4, 1, 5), prefix));
  return inline.always(accumulateTwoPixels(sums, v128.shuffle<u32>(ab, cd, 2, 6, 3, 7), prefix + 32));
}

/**
 * Computes the result of `computePrefixSums` as 32-bit integers, directly from rows of u8 or u16. It reads and writes
 * up to 7 pixels past `width`.
 */
export function computeIntegerPrefixSums(
  pixelBytes: usize,
  a: usize,
  b: usize,
  c: usize,
  d: usize,
  width: usize,
  prefix: usize,
): void {
  let sums = i32x4.splat(0);
  v128.store(prefix, sums);
  for (let x: usize = 0; x < width; x += 8, prefix += 128) {
    const pixelsA = inline.always(loadEightIntegers(pixelBytes, a, x));
    const pixelsB = inline.always(loadEightIntegers(pixelBytes, b, x));
    const pixelsC = inline.always(loadEightIntegers(pixelBytes, c, x));
    const pixelsD = inline.always(loadEightIntegers(pixelBytes, d, x));
    const lowAB = v128.shuffle<u16>(pixelsA, pixelsB, 0, 8, 1, 9, 2, 10, 3, 11);
    const lowCD = v128.shuffle<u16>(pixelsC, pixelsD, 0, 8, 1, 9, 2, 10, 3, 11);
    sums = inline.always(accumulateFourPixels(sums, lowAB, lowCD, prefix + 16));
    const highAB = v128.shuffle<u16>(pixelsA, pixelsB, 4, 12, 5, 13, 6, 14, 7, 15);
    const highCD = v128.shuffle<u16>(pixelsC, pixelsD, 4, 12, 5, 13, 6, 14, 7, 15);
    sums = inline.always(accumulateFourPixels(sums, highAB, highCD, prefix + 80));
  }
}

/**
 * Adds the runs' sums to `sums` as `addRuns` does, but from integer prefix sums. The prefix sums may wrap around, but
 * each run's sum must be below 2^31.
 */
export function addIntegerRuns(
  prefix: usize,
  starts: usize,
  ends: usize,
  cells: usize,
  firstRun: usize,
  endRun: usize,
  sums: usize,
): void {
  for (let offset = 4 * firstRun; offset < 4 * endRun; offset += 4) {
    const runSums = i32x4.sub(
      v128.load(prefix + 16 * load<u32>(ends + offset)),
      v128.load(prefix + 16 * load<u32>(starts + offset)),
    );
    const upper = v128.shuffle<u64>(runSums, runSums, 1, 1);
    const sum = sums + 32 * load<u32>(cells + offset);
    v128.store(sum, f64x2.add(v128.load(sum), f64x2.convert_low_i32x4_s(runSums)));
    v128.store(sum, f64x2.add(v128.load(sum, 16), f64x2.convert_low_i32x4_s(upper)), 16);
  }
}
