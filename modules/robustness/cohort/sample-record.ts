import { InputError } from "../../../engine/module/index.ts";
import { type Bounds, computeBoundsArea, computeRegionArea, type Regions } from "../../data/regions.ts";
import type { Field } from "../../data/table.ts";

/** A row of the table of samples. It also has the other columns of the sample sheet, as text. */
export interface SampleRecord extends Record<string, Field> {
  readonly patient: string;
  readonly group: string;
  /** The area without the excluded regions, or NaN if it is unknown. */
  readonly area_mm2: number;
  readonly area_source: "stated" | "image" | "centroids";
  /** The pixel size in micrometers, or NaN if it is unknown. */
  readonly pixel_size: number;
  /** The image's width in pixels, or NaN if the sample has no image. */
  readonly image_width: number;
  readonly image_height: number;
}

interface SampleSettings {
  readonly image?: { readonly width: number; readonly height: number; readonly pixelSize?: number };
  readonly patient?: string | number;
  readonly group?: string | number;
  readonly statedArea?: number;
  readonly pixelSize?: number;
  readonly exclude?: Regions;
}

/** Describes one sample. Without an image, `exclude` is not applied, because the sample's extent is not yet known. */
export function createSampleRecord({
  image,
  patient = "",
  group = "",
  statedArea,
  exclude,
  ...settings
}: SampleSettings): SampleRecord {
  const pixelSize = settings.pixelSize ?? image?.pixelSize ?? Number.NaN;
  const bounds = image && { left: 0, top: 0, right: image.width, bottom: image.height };
  return {
    patient: String(patient),
    group: String(group),
    area_mm2: bounds ? computeSampleArea({ bounds, pixelSize, statedArea, exclude }) : (statedArea ?? Number.NaN),
    area_source: statedArea !== undefined ? "stated" : image ? "image" : "centroids",
    pixel_size: pixelSize,
    image_width: image?.width ?? Number.NaN,
    image_height: image?.height ?? Number.NaN,
  };
}

export const hasImage = ({ image_width }: Record<string, Field>) => Number(image_width) > 0;

interface SampleExtent {
  /** The extent of the image, or of the centroids. */
  readonly bounds: Bounds;
  /** The unit of `bounds` and `exclude`, in micrometers. */
  readonly pixelSize: number;
  readonly statedArea?: number;
  readonly exclude?: Regions;
}

/** Returns `statedArea`, or else the area of `bounds`, less that of the excluded regions, in mm². */
export function computeSampleArea({ bounds, pixelSize, statedArea, exclude }: SampleExtent): number {
  const toSquareMillimeters = (pixelCount: number) => (pixelCount * pixelSize ** 2) / 1e6;
  const area = statedArea ?? toSquareMillimeters(computeBoundsArea(bounds));
  if (!exclude?.runs.length) return area;
  const excludedPixels = computeRegionArea(exclude, bounds);
  if (excludedPixels === 0) {
    throw new InputError(
      'The regions under "exclude" lie outside the sample. Check that they were drawn on its image, in pixels at full resolution.',
    );
  }
  const remainingArea = area - toSquareMillimeters(excludedPixels);
  if (!(remainingArea <= 0)) return remainingArea;
  throw new InputError(
    'The regions under "exclude" cover the whole area of the sample. Remove its row from the sample sheet, or correct "area_mm2".',
  );
}
