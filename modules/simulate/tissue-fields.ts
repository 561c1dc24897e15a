import type { Window } from "../data/image.ts";
import type { Anatomy } from "./anatomy.ts";
import { computeLinearInterpolation, sampleRotatedNoise } from "./noise.ts";

const FIELDS = ["lumen", "tube", "stroma", "plate", "warpX", "warpY"] as const;

/** The `StructureDepths` at each pixel of a window, and a displacement field that makes outlines irregular. */
export type TissueFields = Record<(typeof FIELDS)[number], Float32Array>;

/** Approximate spacing of the interpolation knots, in micrometers. The fields are smooth at this scale. */
const KNOT_SPACING = 2;
const WARP_WAVELENGTH = 6.5;

export function computeTissueFields(anatomy: Anatomy, pixelSize: number, window: Window): TissueFields {
  const step = Math.round(KNOT_SPACING / pixelSize);
  // Knots lie on one lattice for the whole image, so that overlapping windows agree.
  const left = Math.floor(window.x / step) * step;
  const top = Math.floor(window.y / step) * step;
  const localWindow = { ...window, x: window.x - left, y: window.y - top };
  const columnCount = Math.ceil((localWindow.x + window.width) / step) + 1;
  const rowCount = Math.ceil((localWindow.y + window.height) / step) + 1;
  const knots = createFields(() => new Float32Array(columnCount * rowCount));
  for (let row = 0, index = 0; row < rowCount; row++) {
    for (let column = 0; column < columnCount; column++, index++) {
      const x = (left + column * step) * pixelSize;
      const y = (top + row * step) * pixelSize;
      const depths = anatomy.computeDepths(x, y);
      knots.lumen[index] = depths.lumen;
      knots.tube[index] = depths.tube;
      knots.stroma[index] = depths.stroma;
      knots.plate[index] = depths.plate;
      knots.warpX[index] = sampleRotatedNoise(anatomy.key + 7, x, y, WARP_WAVELENGTH);
      knots.warpY[index] = sampleRotatedNoise(anatomy.key + 8, x, y, WARP_WAVELENGTH);
    }
  }
  return createFields((field) => interpolateBilinear(knots[field], columnCount, step, localWindow));
}

function createFields(createField: (field: keyof TissueFields) => Float32Array): TissueFields {
  return Object.fromEntries(FIELDS.map((field) => [field, createField(field)])) as TissueFields;
}

function interpolateBilinear(
  knots: Float32Array,
  columnCount: number,
  step: number,
  { x, y, width, height }: Window,
): Float32Array {
  const rowCount = knots.length / columnCount;
  const interpolatedRows = new Float32Array(rowCount * width);
  for (let column = 0; column < width; column++) {
    const fraction = ((x + column) % step) / step;
    let knot = Math.floor((x + column) / step);
    for (let index = column; index < interpolatedRows.length; index += width, knot += columnCount)
      interpolatedRows[index] = computeLinearInterpolation(knots[knot], knots[knot + 1], fraction);
  }
  const pixels = new Float32Array(width * height);
  for (let row = 0; row < height; row++) {
    blendRows(
      pixels,
      row * width,
      interpolatedRows,
      Math.floor((y + row) / step) * width,
      width,
      ((y + row) % step) / step,
    );
  }
  return pixels;
}

function blendRows(
  target: Float32Array,
  targetOffset: number,
  source: Float32Array,
  sourceOffset: number,
  width: number,
  fraction: number,
): void {
  for (let column = 0; column < width; column++) {
    target[targetOffset + column] = computeLinearInterpolation(
      source[sourceOffset + column],
      source[sourceOffset + width + column],
      fraction,
    );
  }
}
