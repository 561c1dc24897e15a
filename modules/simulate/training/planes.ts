import type { Random } from "../../numerics/random.ts";
import { applyFilters } from "../../segment/network/resample.ts";
import { createNoiseTexture, sampleTexture, TEXTURE_SIZE } from "../textures.ts";

/** Draws from a log-uniform distribution between `low` and `high`. */
export function drawLogUniform(random: Random, low: number, high: number): number {
  return Math.exp(random.uniform(Math.log(low), Math.log(high)));
}

/** Returns `value` with the given probability, and otherwise 0. */
export function drawOptional(random: Random, probability: number, value: number): number {
  return random.uniform() < probability ? value : 0;
}

/** The lattice spacing of the periodic texture from which noise is sampled, in texels. */
const TEXTURE_WAVELENGTH = 8;
let noiseTexture: Float32Array | undefined;

/**
 * Returns a square plane of gradient noise with mean 0 and a standard deviation near 1, in a random orientation.
 * Features are `wavelength` pixels wide, and `aspectRatio` times as long.
 */
export function createNoisePlane(random: Random, side: number, wavelength: number, aspectRatio = 1): Float32Array {
  noiseTexture ??= createNoiseTexture(0, TEXTURE_WAVELENGTH);
  const texture = noiseTexture;
  const angle = random.uniform(0, Math.PI);
  const cos = (TEXTURE_WAVELENGTH * Math.cos(angle)) / wavelength;
  const sin = (TEXTURE_WAVELENGTH * Math.sin(angle)) / wavelength;
  const [offsetU, offsetV] = [random.uniform(0, TEXTURE_SIZE), random.uniform(0, TEXTURE_SIZE)];
  const plane = new Float32Array(side * side);
  for (let y = 0, pixel = 0; y < side; y++) {
    for (let x = 0; x < side; x++)
      plane[pixel++] = interpolateTexture(
        texture,
        (x * cos + y * sin) / aspectRatio + offsetU,
        y * cos - x * sin + offsetV,
      );
  }
  return plane;
}

function interpolateTexture(texture: Float32Array, u: number, v: number): number {
  const column = Math.floor(u) | 0;
  const row = Math.floor(v) | 0;
  const upperLeft = sampleTexture(texture, column, row);
  const lowerLeft = sampleTexture(texture, column, row + 1);
  const upper = upperLeft + (u - column) * (sampleTexture(texture, column + 1, row) - upperLeft);
  const lower = lowerLeft + (u - column) * (sampleTexture(texture, column + 1, row + 1) - lowerLeft);
  return upper + (v - row) * (lower - upper);
}

/** Applies a Gaussian filter of `sigma` pixels to a square plane. Weights are renormalized at the border. */
export function blurPlane(plane: Float32Array, side: number, sigma: number): Float32Array {
  const radius = Math.min(Math.ceil(2.5 * sigma), (side - 1) >> 1);
  const tapCount = 2 * radius + 1;
  const profile = new Float64Array(tapCount).map((_, distance) => Math.exp(-0.5 * (distance / sigma) ** 2));
  const firstInputs = new Int32Array(side).map((_, output) => Math.min(Math.max(output - radius, 0), side - tapCount));
  const weights = new Float32Array(side * tapCount);
  for (let output = 0; output < side; output++) {
    const getWeight = (tap: number) => profile[Math.abs(firstInputs[output] + tap - output)];
    let total = 0;
    for (let tap = 0; tap < tapCount; tap++) total += getWeight(tap);
    for (let tap = 0; tap < tapCount; tap++) weights[output * tapCount + tap] = getWeight(tap) / total;
  }
  return applyFilters(plane, { inputStart: 0, inputLength: side, firstInputs, weights, tapCount });
}

/** Returns a smooth step from 0 to 1 that is 0.5 at 0, and has a slope of 1 / (2 `width`) there. */
export function computeSoftStep(value: number, width: number): number {
  const scaled = Math.min(Math.max(value / (3 * width) + 0.5, 0), 1);
  return scaled * scaled * (3 - 2 * scaled);
}
