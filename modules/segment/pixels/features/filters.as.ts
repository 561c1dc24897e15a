// This kernel applies separable filters to f32 planes. Rows are `stride` bytes apart, and `start` is the byte offset of
// an area's first pixel in every plane. Rows are processed 8 pixels at a time, so a few pixels past the area's right
// edge are overwritten. A pixel's result does not depend on its position in the area.
// `taps` holds three splatted weights per distance from the center: the Gaussian and its first and second derivatives.

const TAP_BYTES: usize = 48;

function multiplyAdd(sum: v128, weight: v128, value: v128): v128 {
  return f32x4.add(sum, f32x4.mul(weight, value));
}

/**
 * Clamps (pixel - `low`) * `gain` to [0, `maxValue`], and replaces each pixel of `plane` with the square root of that
 * value. NaN becomes 0.
 */
export function normalizePlane(plane: usize, bytes: usize, low: f32, gain: f32, maxValue: f32): void {
  for (let address = plane; address < plane + bytes; address += 16) {
    const scaled = f32x4.mul(f32x4.sub(v128.load(address), f32x4.splat(low)), f32x4.splat(gain));
    v128.store(address, f32x4.sqrt(f32x4.pmin(f32x4.pmax(f32x4.splat(0), scaled), f32x4.splat(maxValue))));
  }
}

/** Convolves `source` with `taps` along the axis on which adjacent pixels are `step` bytes apart. */
function convolve(
  source: usize,
  smooth: usize,
  slope: usize,
  curvature: usize,
  orderCount: i32,
  taps: usize,
  radius: usize,
  step: usize,
  start: usize,
  width: usize,
  height: usize,
  stride: usize,
): void {
  const lastTap = taps + radius * TAP_BYTES;
  for (let row = start; row < start + height * stride; row += stride) {
    for (let offset = row; offset < row + width * 4; offset += 32) {
      let before = source + offset;
      let after = before;
      let tap = taps;
      let smooth0 = f32x4.mul(v128.load(tap), v128.load(before));
      let smooth1 = f32x4.mul(v128.load(tap), v128.load(before, 16));
      let curvature0 = f32x4.mul(v128.load(tap, 32), v128.load(before));
      let curvature1 = f32x4.mul(v128.load(tap, 32), v128.load(before, 16));
      let slope0 = f32x4.splat(0);
      let slope1 = slope0;
      do {
        tap += TAP_BYTES;
        before -= step;
        after += step;
        const before0 = v128.load(before);
        const before1 = v128.load(before, 16);
        const after0 = v128.load(after);
        const after1 = v128.load(after, 16);
        const sum0 = f32x4.add(after0, before0);
        const sum1 = f32x4.add(after1, before1);
        let weight = v128.load(tap);
        smooth0 = multiplyAdd(smooth0, weight, sum0);
        smooth1 = multiplyAdd(smooth1, weight, sum1);
        if (orderCount > 1) {
          weight = v128.load(tap, 16);
          slope0 = multiplyAdd(slope0, weight, f32x4.sub(after0, before0));
          slope1 = multiplyAdd(slope1, weight, f32x4.sub(after1, before1));
        }
        if (orderCount > 2) {
          weight = v128.load(tap, 32);
          curvature0 = multiplyAdd(curvature0, weight, sum0);
          curvature1 = multiplyAdd(curvature1, weight, sum1);
        }
      } while (tap !== lastTap);
      storePair(smooth + offset, smooth0, smooth1);
      if (orderCount > 1) storePair(slope + offset, slope0, slope1);
      if (orderCount > 2) storePair(curvature + offset, curvature0, curvature1);
    }
  }
}

function storePair(address: usize, first: v128, second: v128): void {
  v128.store(address, first);
  v128.store(address, second, 16);
}

/** Convolves `source` along one axis, and writes the first `orderCount` of `smooth`, `slope` and `curvature`. */
export function applyGaussian(
  source: usize,
  smooth: usize,
  slope: usize,
  curvature: usize,
  orderCount: i32,
  taps: usize,
  radius: usize,
  step: usize,
  start: usize,
  width: usize,
  height: usize,
  stride: usize,
): void {
  if (orderCount === 1)
    inline.always(convolve(source, smooth, 0, 0, 1, taps, radius, step, start, width, height, stride));
  else if (orderCount === 2) {
    inline.always(convolve(source, smooth, slope, 0, 2, taps, radius, step, start, width, height, stride));
  } else inline.always(convolve(source, smooth, slope, curvature, 3, taps, radius, step, start, width, height, stride));
}

/** Computes the pairwise products of the gradient components `x` and `y`, which the structure tensor averages. */
export function computeGradientProducts(
  x: usize,
  y: usize,
  xx: usize,
  xy: usize,
  yy: usize,
  start: usize,
  width: usize,
  height: usize,
  stride: usize,
): void {
  for (let row = start; row < start + height * stride; row += stride) {
    for (let offset = row; offset < row + width * 4; offset += 16) {
      // Adding and subtracting 1 flushes tiny gradients to 0, because their squares would be subnormal and slow.
      const one = f32x4.splat(1);
      const gradientX = f32x4.sub(f32x4.add(v128.load(x + offset), one), one);
      const gradientY = f32x4.sub(f32x4.add(v128.load(y + offset), one), one);
      v128.store(xx + offset, f32x4.mul(gradientX, gradientX));
      v128.store(xy + offset, f32x4.mul(gradientX, gradientY));
      v128.store(yy + offset, f32x4.mul(gradientY, gradientY));
    }
  }
}
