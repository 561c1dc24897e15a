import { sampleGradientNoise } from "./noise.ts";

/**
 * Period of the textures, in pixels. The repetition is not visible, because textures only modulate non-repeating cells.
 */
export const TEXTURE_SIZE = 512;

/** Square textures with mean 0 and a standard deviation near 1. */
export interface TextureSet {
  /** Texture of chromatin and cytoplasmic granules. */
  readonly fine: Float32Array;
  /** Texture of the intensity along membranes. */
  readonly coarse: Float32Array;
  /** Texture of the tilt of cell borders relative to the section, which varies at the scale of a cell. */
  readonly broad: Float32Array;
}

export function createTextures(key: number, pixelSize: number): TextureSet {
  return {
    fine: createNoiseTexture(key + 9, 2 / pixelSize),
    coarse: createNoiseTexture(key + 10, 5 / pixelSize),
    broad: createNoiseTexture(key + 14, 16 / pixelSize),
  };
}

export function sampleTexture(texture: Float32Array, column: number, row: number): number {
  return texture[(row & (TEXTURE_SIZE - 1)) * TEXTURE_SIZE + (column & (TEXTURE_SIZE - 1))];
}

export function createNoiseTexture(key: number, wavelength: number): Float32Array {
  const period = 2 ** Math.round(Math.log2(TEXTURE_SIZE / wavelength));
  const scale = period / TEXTURE_SIZE;
  const values = new Float32Array(TEXTURE_SIZE ** 2);
  for (let row = 0, pixel = 0; row < TEXTURE_SIZE; row++) {
    for (let column = 0; column < TEXTURE_SIZE; column++) {
      values[pixel++] = sampleGradientNoise(key, (column + 0.5) * scale, (row + 0.5) * scale, period - 1);
    }
  }
  return values;
}
