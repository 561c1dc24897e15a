import { dilate } from "../../../morphology/disk.ts";
import { findLabelBorders } from "../../../morphology/labels.ts";
import type { ImagePatch } from "./image-patch.ts";
import { getClassCode } from "./labeled-pixels.ts";

/** Width of the membrane on each side of a cell border, in micrometers. It is at least one pixel. */
const MEMBRANE_HALF_WIDTH = 0.7;

export const MEMBRANE_CLASS_CODE = getClassCode("membrane");
export const NUCLEUS_CLASS_CODE = getClassCode("nucleus");
export const CYTOPLASM_CLASS_CODE = getClassCode("cytoplasm");
export const BACKGROUND_CLASS_CODE = getClassCode("background");

export function computeMembraneBand(cells: Uint32Array, { width, pixelSize }: ImagePatch): Uint8Array {
  const border = findLabelBorders(cells, width);
  return dilate(border, width, Math.max(0, Math.round(MEMBRANE_HALF_WIDTH / pixelSize) - 1));
}

/** Returns each pixel's class code. Membrane takes precedence over background, nucleus and cytoplasm. */
export function assignPixelClasses(cells: Uint32Array, membrane: Uint8Array, nuclei: ArrayLike<number>): Uint8Array {
  return membrane.map((isMembrane, pixel) => {
    if (isMembrane) return MEMBRANE_CLASS_CODE;
    if (cells[pixel] === 0) return BACKGROUND_CLASS_CODE;
    return nuclei[pixel] ? NUCLEUS_CLASS_CODE : CYTOPLASM_CLASS_CODE;
  });
}
