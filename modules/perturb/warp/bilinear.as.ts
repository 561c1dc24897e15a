// This kernel samples a binary patch bilinearly. A sample depends only on its four surrounding pixels, so each 2 by 2
// neighborhood is first packed into one byte.

const STRIDE_BITS = 6;

/** Expands the low 16 bits of `bits` to 16 bytes, each of which is `value` or 0. */
function expandBits(bits: u64, value: i8): v128 {
  const halves = i8x16.swizzle(i16x8.splat(<i16>bits), i8x16(0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1));
  const laneBits = i64x2.splat(0x80402010 * ((<i64>1) << 32) + 0x08040201);
  return v128.and(i8x16.eq(v128.and(halves, laneBits), laneBits), i8x16.splat(value));
}

/**
 * Packs each 2 by 2 neighborhood into one byte. Byte (u, v) has columns u - 1 and u of row v - 1 in bits 0 and 1, and
 * of row v in bits 2 and 3. Column `width` + 1 and row `height` + 1 are 0, and represent all positions outside the
 * patch.
 */
export function packCorners(source: usize, width: i32, height: i32, corners: usize): void {
  for (let u = 0; u < width + 2; u += 16) {
    let above = i8x16.splat(0);
    for (let v = 0; v < height + 2; v++) {
      const bits = select<u64>(load<u64>(source + 8 * v), 0, v < height) >> u;
      const pair = v128.or(inline.always(expandBits(bits, 1)), inline.always(expandBits(bits >> 1, 2)));
      v128.store(corners + (v << STRIDE_BITS) + u, v128.or(above, i16x8.shl(pair, 2)));
      above = pair;
    }
  }
}

/**
 * The number of fractional bits in a fixed-point coordinate. The 15 most significant fractional bits are the
 * interpolation weight.
 */
const FRACTION_BITS = 20;
/** The interpolation weight that represents 1. */
export const FULL_WEIGHT = 0x7fff;

export function toFixedPoint(coordinate: f64): i32 {
  return <i32>nearest(coordinate * f64(1 << FRACTION_BITS));
}

/**
 * Interpolates horizontally between the left pixel, which is bit `bit` of `codes`, and the right pixel in the next bit.
 */
function interpolateRow(codes: v128, bit: i32, leftWeight: v128, rightWeight: v128): v128 {
  const left = i32x4.shr_s(i32x4.shl(codes, 31 - bit), 31);
  const right = i32x4.shr_s(i32x4.shl(codes, 30 - bit), 31);
  return i32x4.add(v128.and(left, leftWeight), v128.and(right, rightWeight));
}

/**
 * Gathers the packed neighborhoods at four coordinates. A coordinate outside the patch, including a negative one, is
 * clamped to the empty last column or row.
 */
export function gatherCorners(corners: usize, u: v128, v: v128, lastU: v128, lastV: v128): v128 {
  const column = i32x4.min_u(i32x4.shr_u(u, FRACTION_BITS), lastU);
  const row = i32x4.min_u(i32x4.shr_u(v, FRACTION_BITS), lastV);
  const offsets = i32x4.add(i32x4.shl(row, STRIDE_BITS), column);
  let codes = v128.load32_zero(corners + i32x4.extract_lane(offsets, 0));
  codes = v128.load8_lane(corners + i32x4.extract_lane(offsets, 1), codes, 4);
  codes = v128.load8_lane(corners + i32x4.extract_lane(offsets, 2), codes, 8);
  return v128.load8_lane(corners + i32x4.extract_lane(offsets, 3), codes, 12);
}

/**
 * Returns the bilinearly interpolated values at four coordinates, in the range from 0 to `FULL_WEIGHT` squared.
 * `fullWeights` has `FULL_WEIGHT` in each lane.
 */
export function interpolateBilinear(codes: v128, u: v128, v: v128, fullWeights: v128): v128 {
  const rightWeight = v128.and(i32x4.shr_u(u, FRACTION_BITS - 15), fullWeights);
  const lowerWeight = v128.and(i32x4.shr_u(v, FRACTION_BITS - 15), fullWeights);
  const leftWeight = v128.xor(rightWeight, fullWeights);
  const upper = inline.always(interpolateRow(codes, 0, leftWeight, rightWeight));
  const lower = inline.always(interpolateRow(codes, 2, leftWeight, rightWeight));
  return i32x4.add(i32x4.dot_i16x8_s(upper, v128.xor(lowerWeight, fullWeights)), i32x4.dot_i16x8_s(lower, lowerWeight));
}
