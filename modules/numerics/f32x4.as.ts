// Lower bound on the argument of `exp`, so that results are positive and never subnormal, which would be slow.
const MIN_EXPONENT: f32 = -40;

/** Computes e^x for x <= 0 to about 2e-7, by range reduction to a power of two and a Taylor series. */
export function exp(x: v128): v128 {
  const clamped = f32x4.pmax(x, f32x4.splat(MIN_EXPONENT));
  const binaryExponent = f32x4.nearest(f32x4.mul(clamped, f32x4.splat(Mathf.LOG2E)));
  const remainder = f32x4.sub(clamped, f32x4.mul(binaryExponent, f32x4.splat(Mathf.LN2)));
  let sum = f32x4.add(f32x4.mul(remainder, f32x4.splat(1.0 / 720)), f32x4.splat(1.0 / 120));
  sum = f32x4.add(f32x4.mul(remainder, sum), f32x4.splat(1.0 / 24));
  sum = f32x4.add(f32x4.mul(remainder, sum), f32x4.splat(1.0 / 6));
  sum = f32x4.add(f32x4.mul(remainder, sum), f32x4.splat(0.5));
  sum = f32x4.add(f32x4.mul(remainder, sum), f32x4.splat(1));
  sum = f32x4.add(f32x4.mul(remainder, sum), f32x4.splat(1));
  // Adding 1.5 * 2^23 stores the integer in the low mantissa bits, and the shift moves it to the exponent field.
  return i32x4.add(sum, i32x4.shl(f32x4.add(binaryExponent, f32x4.splat(12582912)), 23));
}

export function sumLanes(x: v128): f32 {
  return f32x4.extract_lane(x, 0) + f32x4.extract_lane(x, 1) + f32x4.extract_lane(x, 2) + f32x4.extract_lane(x, 3);
}

/** Computes ln(x) for a positive normal x to about 1e-6, from the binary exponent and the 2·atanh series of the mantissa. */
export function log(x: v128): v128 {
  // Subtracting the bit pattern of 1/√2 selects the exponent for which `remainder` is between 1/√2 and √2.
  const binaryExponent = i32x4.shr_s(i32x4.sub(x, i32x4.splat(0x3f3504f3)), 23);
  const remainder = i32x4.sub(x, i32x4.shl(binaryExponent, 23));
  const ratio = f32x4.div(f32x4.sub(remainder, f32x4.splat(1)), f32x4.add(remainder, f32x4.splat(1)));
  const square = f32x4.mul(ratio, ratio);
  let sum = f32x4.add(f32x4.mul(square, f32x4.splat(2.0 / 7)), f32x4.splat(2.0 / 5));
  sum = f32x4.add(f32x4.mul(square, sum), f32x4.splat(2.0 / 3));
  sum = f32x4.add(f32x4.mul(square, sum), f32x4.splat(2));
  return f32x4.add(f32x4.mul(ratio, sum), f32x4.mul(f32x4.convert_i32x4_s(binaryExponent), f32x4.splat(Mathf.LN2)));
}

/** Returns a vector whose four lanes are the lane sums of `a`, `b`, `c` and `d`. */
export function sumLanesOfFour(a: v128, b: v128, c: v128, d: v128): v128 {
  const ab = f32x4.add(f32x4.shuffle(a, b, 0, 2, 4, 6), f32x4.shuffle(a, b, 1, 3, 5, 7));
  const cd = f32x4.add(f32x4.shuffle(c, d, 0, 2, 4, 6), f32x4.shuffle(c, d, 1, 3, 5, 7));
  return f32x4.add(f32x4.shuffle(ab, cd, 0, 2, 4, 6), f32x4.shuffle(ab, cd, 1, 3, 5, 7));
}
