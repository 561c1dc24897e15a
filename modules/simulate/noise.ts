// These random values are pure functions of a key and coordinates, so windows can be rendered in any order.

export function hashIntegers(key: number, a: number, b = 0): number {
  let bits = key ^ Math.imul(a, 0x9e3779b1);
  bits = Math.imul(bits ^ (bits >>> 15), 0x85ebca6b) ^ Math.imul(b, 0x27d4eb2f);
  bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
  return bits ^ (bits >>> 16);
}

export function hashToUniform(key: number, a: number, b = 0): number {
  return (hashIntegers(key, a, b) >>> 0) / 2 ** 32;
}

export function hashToNormal(key: number, a: number, b = 0): number {
  const bits = hashIntegers(key, a, b);
  return Math.sqrt(-2 * Math.log(((bits >>> 16) + 0.5) / 65_536)) * Math.cos(((bits & 0xffff) * Math.PI) / 32_768);
}

function dotGradient(key: number, column: number, row: number, dx: number, dy: number): number {
  const bits = hashIntegers(key, column, row);
  return (bits >> 16) * dx + ((bits << 16) >> 16) * dy;
}

const smootherstep = (t: number) => t * t * t * (t * (6 * t - 15) + 10);
const UNIT_DEVIATION_SCALE = 4.65 / 32_768;

/**
 * Returns gradient (Perlin) noise with mean 0, a standard deviation near 1, and a lattice spacing of 1. If `wrap` is
 * 2^n - 1, the period is 2^n.
 */
export function sampleGradientNoise(key: number, x: number, y: number, wrap = -1): number {
  const column = Math.floor(x);
  const row = Math.floor(y);
  const dx = x - column;
  const dy = y - row;
  const left = column & wrap;
  const right = (column + 1) & wrap;
  const top = row & wrap;
  const bottom = (row + 1) & wrap;
  const weightX = smootherstep(dx);
  const upper = computeLinearInterpolation(
    dotGradient(key, left, top, dx, dy),
    dotGradient(key, right, top, dx - 1, dy),
    weightX,
  );
  const lower = computeLinearInterpolation(
    dotGradient(key, left, bottom, dx, dy - 1),
    dotGradient(key, right, bottom, dx - 1, dy - 1),
    weightX,
  );
  return UNIT_DEVIATION_SCALE * computeLinearInterpolation(upper, lower, smootherstep(dy));
}

/**
 * Returns gradient noise with a lattice spacing of `wavelength`. The lattice is rotated so that it does not align with
 * the image axes.
 */
export function sampleRotatedNoise(key: number, x: number, y: number, wavelength: number): number {
  return sampleGradientNoise(key, (0.8 * x + 0.6 * y) / wavelength, (0.8 * y - 0.6 * x) / wavelength);
}

export function computeLinearInterpolation(from: number, to: number, fraction: number): number {
  return from + (to - from) * fraction;
}

export function clampToUnit(value: number): number {
  return Math.min(Math.max(value, 0), 1);
}
