import { InputError } from "../../engine/module/index.ts";
import type { Mask } from "../data/mask.ts";
import { assertOutlinesInPixels, type OutlineSummary, type PixelGrid, summarizeOutlines } from "../data/mask-units.ts";
import { assertValidMask } from "../data/mask-validation.ts";

/** The metadata of a mask for preflight validation. */
export interface MaskSketch extends Pick<Mask, "width" | "height" | "isOpenEnded"> {
  /** An upper bound on the number of cells, which may be infinite. */
  readonly mostCells: number;
  /** The validation error message, if the labels are not cells. Only modules that require a valid mask report it. */
  readonly fault?: string;
  /** True if the mask is invalid and has one label, as an image of borders does. */
  readonly isBinary?: boolean;
  /** The summary of outlines whose unit must be validated against their image. */
  readonly outlines?: OutlineSummary;
}

/** Returns the sketch of `mask`. A validation error is not thrown, and its message is stored in `fault`. */
export function sketchMask(mask: Mask): MaskSketch {
  const { width, height, isOpenEnded } = mask;
  // Outlines are validated only after they have been clipped to their image.
  if (isOpenEnded)
    return { width, height, isOpenEnded, mostCells: mask.labels.length, outlines: summarizeOutlines(mask) };
  try {
    assertValidMask(mask);
    return { width, height, mostCells: mask.labels.length };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { ...createUnboundedMaskSketch(mask), fault: error.message, isBinary: mask.labels.length === 1 };
  }
}

/**
 * Returns the sketch of the result of `clipOutlinesToImage`, or null if it depends on an unknown `image`. Throws an
 * InputError if the outlines appear to be in micrometers.
 */
export function clipOutlineSketch(mask: MaskSketch | null, image: PixelGrid | null): MaskSketch | null {
  if (!mask?.isOpenEnded) return mask;
  if (!image) return null;
  assertOutlinesInPixels(mask.outlines, image);
  return { width: image.width, height: image.height, mostCells: mask.mostCells };
}

/** Returns the sketch of a mask with the given dimensions and an unknown number of cells. */
export function createUnboundedMaskSketch({ width, height }: Pick<Mask, "width" | "height">): MaskSketch {
  return { width, height, mostCells: Number.POSITIVE_INFINITY };
}

/** Throws the InputError that `assertValidMask` would throw for the sketched mask. */
export function assertValidMaskSketch(mask: MaskSketch | null): void {
  if (mask?.fault) throw new InputError(mask.fault);
}

/** Removes the validation error from a sketch, so that downstream steps do not report it again. */
export function clearValidationError(mask: MaskSketch | null): MaskSketch | null {
  return mask && { ...mask, fault: undefined };
}
