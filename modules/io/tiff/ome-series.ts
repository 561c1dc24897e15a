import type { Series } from "../series.ts";
import { getChildElements, type XmlElement } from "../xml.ts";
import { getAxisSize, parseOmePixels } from "./ome.ts";
import { isDownsampled } from "./stack.ts";

const PHOTOGRAPH_NAME_PATTERN = /\b(label|macro|overview|preview|thumbnail)( image)?$/i;
const LEVEL_NAME_PATTERN = /(level|resolution|pyramid)[ _-]?\d*$/i;
/** Matches the names that tifffile and Bio-Formats generate, which do not identify a region. */
const GENERATED_NAME_PATTERN = /^(Image:?\d+)?$|#\d+$/;

/** An Image element of OME-XML. */
export interface OmeImage {
  readonly name: string;
  readonly pixels: XmlElement;
}

export function listOmeImages(ome: XmlElement | undefined): OmeImage[] {
  return getChildElements(ome, "Image").flatMap((image) =>
    getChildElements(image, "Pixels").map((pixels) => ({ name: image["@Name"] ?? "", pixels })),
  );
}

const getDimensions = ({ pixels }: OmeImage) => [getAxisSize(pixels, "X"), getAxisSize(pixels, "Y")] as const;
const isColor = ({ pixels }: OmeImage) => getChildElements(pixels, "Channel")[0]?.["@SamplesPerPixel"] === "3";

function isReductionOf(image: OmeImage | undefined, previous: OmeImage | undefined): boolean {
  if (!image || !previous || getAxisSize(image.pixels, "C") !== getAxisSize(previous.pixels, "C")) return false;
  return isDownsampled(getDimensions(image), getDimensions(previous));
}

/**
 * Returns whether `images[index]` is a pyramid level of the image before it. Proportional dimensions are not
 * sufficient, because two square regions have them too: the pixel sizes, the name or a third level must confirm it.
 */
function isPyramidLevel(images: readonly OmeImage[], index: number): boolean {
  const [previous, image] = [images[index - 1], images[index]];
  if (!isReductionOf(image, previous)) return false;
  if (LEVEL_NAME_PATTERN.test(image.name)) return true;
  const [previousExtent, extent] = [previous, image].map(
    (level) => (parseOmePixels(level.pixels).pixelSize ?? 0) * getDimensions(level)[0],
  );
  if (previousExtent && extent) return Math.abs(extent / previousExtent - 1) < 0.1;
  const hasThirdLevel = isReductionOf(images[index + 1], image) || isReductionOf(previous, images[index - 2]);
  return hasThirdLevel && GENERATED_NAME_PATTERN.test(image.name);
}

/**
 * Classifies `images` as separate regions or auxiliary images. `isMarkedReduced` returns whether the container marks an
 * image as a reduced-resolution copy. At least one image is not auxiliary.
 */
export function classifyOmeSeries(
  images: readonly OmeImage[],
  isMarkedReduced: (image: OmeImage) => boolean = () => false,
): Series[] {
  const hasGrayscaleImage = !images.every(isColor);
  const auxiliaryFlags = images.map(
    (image, index) =>
      (hasGrayscaleImage && isColor(image)) ||
      PHOTOGRAPH_NAME_PATTERN.test(image.name) ||
      isMarkedReduced(image) ||
      isPyramidLevel(images, index),
  );
  const hasRegion = auxiliaryFlags.includes(false);
  return images.map(({ name }, index) => ({ name, isAuxiliary: hasRegion && auxiliaryFlags[index] }));
}
