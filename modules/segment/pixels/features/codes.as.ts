// Each feature is quantized to one byte, on a scale that is linear near 0 and logarithmic for larger magnitudes: the
// code is taken from the floating-point bits of 1 + gain · magnitude.

function quantize(magnitude: v128, gain: f32, shift: i32): v128 {
  const one = f32x4.splat(1);
  return i32x4.shr_s(i32x4.sub(f32x4.add(one, f32x4.mul(f32x4.splat(gain), magnitude)), one), shift);
}

function storeCodes(address: usize, codes: v128): void {
  const halves = i16x8.narrow_i32x4_s(codes, codes);
  v128.store32_lane(address, i8x16.narrow_i16x8_u(halves, halves), 0);
}

function storeMagnitude(address: usize, square: v128, gain: f32): void {
  inline.always(storeCodes(address, inline.always(quantize(f32x4.sqrt(f32x4.pmax(f32x4.splat(0), square)), gain, 18))));
}

function storeSigned(address: usize, value: v128, gain: f32): void {
  const signed = v128.xor(inline.always(quantize(f32x4.abs(value), gain, 19)), i32x4.shr_s(value, 31));
  inline.always(storeCodes(address, i32x4.add(signed, i32x4.splat(128))));
}

function squaredNorm(x: v128, y: v128): v128 {
  return f32x4.add(f32x4.mul(x, x), f32x4.mul(y, y));
}

/** Returns half the difference between the eigenvalues of a symmetric 2 by 2 matrix. */
function computeHalfEigengap(xx: v128, xy: v128, yy: v128): v128 {
  const half = f32x4.mul(f32x4.sub(xx, yy), f32x4.splat(0.5));
  return f32x4.sqrt(squaredNorm(half, xy));
}

export function encodeLevels(plane: usize, codes: usize, pixelCount: usize, gain: f32): void {
  for (let pixel: usize = 0; pixel < pixelCount; pixel += 4) {
    inline.always(storeCodes(codes + pixel, inline.always(quantize(v128.load(plane + pixel * 4), gain, 17))));
  }
}

/**
 * Encodes one scale's seven derived features for `pixelCount` pixels. Consecutive features are `pitch` bytes apart in
 * `codes`. The input planes are `planeBytes` apart, in the order that filter-bank.ts defines.
 */
export function encodeDerivedFeatures(
  planes: usize,
  planeBytes: usize,
  codes: usize,
  pitch: usize,
  pixelCount: usize,
  gain: f32,
  sigma: f32,
): void {
  const half = f32x4.splat(0.5);
  const slopeGain = gain * sigma;
  const curvatureGain = slopeGain * sigma;
  for (let target = codes, address = planes; target < codes + pixelCount; target += 4, address += 16) {
    const x = v128.load(address + 2 * planeBytes);
    const y = v128.load(address + 3 * planeBytes);
    let xx = v128.load(address + 4 * planeBytes);
    let yy = v128.load(address + 6 * planeBytes);
    let mean = f32x4.mul(f32x4.add(xx, yy), half);
    let halfEigengap = inline.always(computeHalfEigengap(xx, v128.load(address + 5 * planeBytes), yy));
    inline.always(storeSigned(target, f32x4.add(xx, yy), curvatureGain));
    inline.always(storeMagnitude(target + pitch, squaredNorm(x, y), slopeGain));
    inline.always(
      storeSigned(target + 2 * pitch, f32x4.sub(v128.load(address), v128.load(address + planeBytes)), 4 * gain),
    );
    inline.always(storeSigned(target + 5 * pitch, f32x4.add(mean, halfEigengap), curvatureGain));
    inline.always(storeSigned(target + 6 * pitch, f32x4.sub(mean, halfEigengap), curvatureGain));
    xx = v128.load(address + 7 * planeBytes);
    yy = v128.load(address + 9 * planeBytes);
    mean = f32x4.mul(f32x4.add(xx, yy), half);
    halfEigengap = inline.always(computeHalfEigengap(xx, v128.load(address + 8 * planeBytes), yy));
    inline.always(storeMagnitude(target + 3 * pitch, f32x4.add(mean, halfEigengap), slopeGain));
    inline.always(storeMagnitude(target + 4 * pitch, f32x4.sub(mean, halfEigengap), slopeGain));
  }
}
