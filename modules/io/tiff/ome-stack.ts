import { dirname } from "node:path";
import { InputError } from "../../../engine/module/index.ts";
import type { PathFragment } from "../path-fragment.ts";
import { countPlanes } from "../planes.ts";
import { type Series, selectSeries } from "../series.ts";
import { getChildElements, type XmlElement } from "../xml.ts";
import type { ImageFileDirectory } from "./directory.ts";
import { isMarkedAuxiliary, selectFullResolutionPages } from "./full-resolution.ts";
import {
  CHANNEL_DIRECTORY_DESCRIPTION,
  createOmeStack,
  getPageAxes,
  hasDeclaredSize,
  orderDirectoriesByPlane,
  parseOmeXml,
  resolveTiffData,
} from "./ome.ts";
import { classifyOmeSeries, listOmeImages, type OmeImage } from "./ome-series.ts";
import type { TiffStack } from "./stack.ts";

/**
 * Thrown for a file whose pixels or metadata continue in other files. Those files are read only through their
 * directory, because the cache key of a file does not cover its siblings.
 */
export class MultiFileMemberError extends InputError {
  constructor(path: string) {
    super(`${path} is one part of a multi-file OME-TIFF. Use the path of its directory, ${dirname(path)}.`);
  }
}

/** Returns the UUID, or else the name, of each file that contains planes of `image`. */
export function listFileReferences({ pixels }: OmeImage): string[] {
  return getChildElements(pixels, "TiffData")
    .flatMap((data) => getChildElements(data, "UUID"))
    .map((uuid) => uuid["#text"] || (uuid["@FileName"] ?? ""));
}

/**
 * Returns the images of `ome` that are stored in the file that contains it, or undefined if that file is not readable
 * without other files. Micro-Manager describes every position in each file, but stores one position per file.
 */
export function listLocalImages(ome: XmlElement | undefined): OmeImage[] | undefined {
  if (getChildElements(ome, "BinaryOnly").length > 0) return undefined;
  const images = listOmeImages(ome);
  if (new Set(images.flatMap(listFileReferences)).size <= 1) return images;
  const isLocal = (reference: string) => reference === ome?.["@UUID"];
  const localImages = images.filter((image) => listFileReferences(image).some(isLocal));
  return localImages.length > 0 && localImages.flatMap(listFileReferences).every(isLocal) ? localImages : undefined;
}

/** Classifies the `images` of the open file whose IFDs are `allPages`. */
export function classifyTiffSeries(images: readonly OmeImage[], allPages: readonly ImageFileDirectory[]): Series[] {
  return classifyOmeSeries(images, ({ pixels }) => {
    const page = allPages[Number(getChildElements(pixels, "TiffData")[0]?.["@IFD"] ?? 0)];
    return page !== undefined && isMarkedAuxiliary(page);
  });
}

/**
 * Returns the stack of a file that has one region, whose planes must be exactly the full-resolution pages. Returns
 * undefined if `pixels` is stale because another program changed the pages.
 */
function parseSoleSeries(pixels: XmlElement, allPages: readonly ImageFileDirectory[]): TiffStack | undefined {
  const pages = selectFullResolutionPages(allPages);
  const axes = getPageAxes(pixels, pages[0].readNumber("SamplesPerPixel", 1));
  const expectedCount = countPlanes(axes);
  if (!hasDeclaredSize(pages[0], pixels) && expectedCount !== pages.length) return undefined;
  const directories =
    getChildElements(pixels, "TiffData").length > 0 ? orderDirectoriesByPlane(pixels, axes, () => allPages) : pages;
  if (directories.length === expectedCount && expectedCount === pages.length)
    return createOmeStack(pixels, directories);
  const actualCount = directories.length === expectedCount ? pages.length : directories.length;
  throw pages[0].file.createError(
    `has ${actualCount} planes, and its OME-XML describes ${expectedCount}. It is truncated, or was edited, or is part of a multi-file OME-TIFF.`,
  );
}

/**
 * Returns the stack of the series that `fragment` selects in an open file. Returns undefined if the file has no
 * OME-XML, or if its OME-XML is stale.
 */
export function parseOmeTiffStack(
  allPages: readonly ImageFileDirectory[],
  fragment: PathFragment,
): TiffStack | undefined {
  const { file } = allPages[0];
  const description = allPages[0].readText("ImageDescription");
  const images = listLocalImages(parseOmeXml(file.path, description));
  if (!images) throw new MultiFileMemberError(file.path);
  if (images.length === 0) return undefined;
  const series = classifyTiffSeries(images, allPages);
  const index = selectSeries(series, fragment);
  const { pixels } = images[index];
  const seriesStack = images.length > 1 && resolveTiffData(pixels, () => allPages);
  if (seriesStack) return seriesStack;
  if (series.some(({ isAuxiliary }, otherIndex) => !isAuxiliary && otherIndex !== index))
    throw file.createCorruptionError(`it lacks pages that its OME-XML assigns to series ${index + 1}`);
  const stack = parseSoleSeries(pixels, allPages);
  return stack && { ...stack, isFromDirectory: description.includes(CHANNEL_DIRECTORY_DESCRIPTION) };
}
