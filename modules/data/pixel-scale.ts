import { InputError, Type } from "../../engine/module/index.ts";
import type { Image } from "./image.ts";

/** The pixel size, in micrometers, for which MIRIAM's constants are defined. */
export const MIRIAM_PIXEL_SIZE = 0.325;

/** Converts lengths and areas from pixels of `MIRIAM_PIXEL_SIZE` to pixels of the current image. */
export interface PixelScale {
  length(pixels: number): number;
  area(pixels: number): number;
}

export function createPixelScale(pixelSize: number): PixelScale {
  const ratio = MIRIAM_PIXEL_SIZE / pixelSize;
  return { length: (pixels) => pixels * ratio, area: (pixels) => pixels * ratio * ratio };
}

export const pixelSizeParam = Type.Optional(
  Type.Number({
    minimum: 0.01,
    maximum: 100,
    description: "Pixel size in micrometers. Defaults to the image's metadata.",
  }),
);

/**
 * Returns the scale for `explicitPixelSize`, or else for the first of `images` that records a pixel size. Throws an
 * InputError if neither is available.
 */
export function requirePixelScale(
  explicitPixelSize: number | undefined,
  ...images: (Pick<Image, "pixelSize"> | undefined)[]
): PixelScale {
  const pixelSize = explicitPixelSize ?? images.find((image) => image?.pixelSize)?.pixelSize;
  if (pixelSize) return createPixelScale(pixelSize);
  throw new InputError(
    'The image does not record its pixel size. Set "pixel_size" in micrometers, such as 0.325 for MxIF, ' +
      "0.5 for MIBI or 1 for imaging mass cytometry.",
  );
}
