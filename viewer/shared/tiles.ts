import type { Size, Window } from "../../modules/data/image.ts";

export const TILE_SIZE = 512;
/** Maximum width and height in pixels of a crop whose outlines are edited. */
export const MAX_CROP_SIDE = 1024;
const MAX_CODE = 0xffff;
const HEADER_BYTES = 8;

/** A tile of a pyramid in which each pixel of level `level` covers 2^level by 2^level full-resolution pixels. */
export interface TileAddress {
  readonly level: number;
  readonly column: number;
  readonly row: number;
}

export function getLevelSize({ width, height }: Size, level: number): Size {
  return { width: Math.ceil(width / 2 ** level), height: Math.ceil(height / 2 ** level) };
}

/** Returns the lowest level that consists of one tile. */
export function getTopLevel({ width, height }: Size): number {
  return Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / TILE_SIZE)));
}

/** Returns the tile's rectangle in the pixels of its level. The rectangle is empty if the tile is outside `size`. */
export function getTileWindow(size: Size, { level, column, row }: TileAddress): Window {
  const { width, height } = getLevelSize(size, level);
  const [x, y] = [column * TILE_SIZE, row * TILE_SIZE];
  const clampLength = (length: number) => Math.max(0, Math.min(TILE_SIZE, length));
  return { x, y, width: clampLength(width - x), height: clampLength(height - y) };
}

/** Intensities in 16 bits. The intensity of a pixel is `offset + scale * code²`. */
export interface QuantizedPixels {
  readonly offset: number;
  readonly scale: number;
  readonly codes: Uint16Array;
}

/**
 * Quantizes finite `pixels` for transfer. The square-root companding preserves dim signal in a tile that also has hot
 * pixels.
 */
export function encodePixels(pixels: Float32Array): Uint8Array<ArrayBuffer> {
  let [min, max] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (let index = 0; index < pixels.length; index++) {
    if (pixels[index] < min) min = pixels[index];
    if (pixels[index] > max) max = pixels[index];
  }
  const scale = (max - min || 1) / MAX_CODE ** 2;
  const buffer = new ArrayBuffer(HEADER_BYTES + 2 * pixels.length);
  new Float32Array(buffer, 0, 2).set([min, scale]);
  const codes = new Uint16Array(buffer, HEADER_BYTES);
  for (let index = 0; index < pixels.length; index++) codes[index] = Math.sqrt((pixels[index] - min) / scale) + 0.5;
  return new Uint8Array(buffer);
}

export function decodePixels(buffer: ArrayBuffer): QuantizedPixels {
  const [offset, scale] = new Float32Array(buffer, 0, 2);
  return { offset, scale, codes: new Uint16Array(buffer, HEADER_BYTES) };
}
