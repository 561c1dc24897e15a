import { countPlanes, getPlaneNames, MAX_PLANES, type PlaneAxis } from "../planes.ts";
import { toMicrometers } from "../units.ts";
import { getChildElements, parseXml, type XmlElement } from "../xml.ts";
import type { ImageFileDirectory } from "./directory.ts";
import type { TiffStack } from "./stack.ts";

/**
 * OME-XML description that identifies an exported image whose channel order is arbitrary, so that no panel is matched
 * to its channels by position. `parseOmeTiffStack` searches for this exact text, so the text must not change.
 */
export const CHANNEL_DIRECTORY_DESCRIPTION =
  "The channels were files in a folder, and are in the order of their names.";

const METAL_PATTERN = /^[A-Z][a-z]\d{2,3}$/;

export const getAxisSize = (pixels: XmlElement, axis: string) => Number(pixels[`@Size${axis}`] ?? 1);

/** Returns the channel names and the pixel size in micrometers from an OME-XML Pixels element. */
export function parseOmePixels(pixels: XmlElement): { names: string[]; pixelSize?: number } {
  return {
    names: getChildElements(pixels, "Channel").map((channel) => channel["@Name"] ?? ""),
    pixelSize: toMicrometers(Number(pixels["@PhysicalSizeX"]), pixels["@PhysicalSizeXUnit"] ?? "µm"),
  };
}

/** Returns the root element of the OME-XML in `text`, or undefined if `text` is not OME-XML. */
export function parseOmeXml(path: string, text: string): XmlElement | undefined {
  return /<(\w+:)?OME[\s>]/.test(text) ? parseXml(path, text, "OME", "StructuredAnnotations") : undefined;
}

/**
 * Returns the axes along which pages are ordered, slowest-varying first. The samples within a page are not an axis
 * here.
 */
export function getPageAxes(pixels: XmlElement, samplesPerPixel: number): PlaneAxis[] {
  const order = /^XY(ZCT|ZTC|CZT|CTZ|TZC|TCZ)$/.exec(pixels["@DimensionOrder"] ?? "")?.[1] ?? "CZT";
  return [...order].reverse().map((axis) => ({
    key: axis.toLowerCase(),
    length: Math.ceil(getAxisSize(pixels, axis) / (axis === "C" ? samplesPerPixel : 1)),
  }));
}

/**
 * Returns the IFD of each plane, as assigned by the TiffData elements. `getPages` returns the IFDs of an element's
 * file.
 */
export function orderDirectoriesByPlane(
  pixels: XmlElement,
  axes: readonly PlaneAxis[],
  getPages: (tiffData: XmlElement) => readonly ImageFileDirectory[],
): ImageFileDirectory[] {
  const expectedCount = countPlanes(axes);
  const ordered: ImageFileDirectory[] = [];
  for (const data of getChildElements(pixels, "TiffData")) {
    const firstPlane = axes.reduce(
      (sum, { key, length }) => sum * length + Number(data[`@First${key.toUpperCase()}`] ?? 0),
      0,
    );
    const firstPage = Number(data["@IFD"] ?? 0);
    const count = Number(data["@PlaneCount"] ?? data["@NumPlanes"] ?? (data["@IFD"] ? 1 : expectedCount));
    const pages = getPages(data).slice(firstPage, firstPage + count);
    for (const [index, directory] of pages.entries()) {
      if (firstPlane + index < Math.min(expectedCount, MAX_PLANES)) ordered[firstPlane + index] = directory;
    }
  }
  return ordered.filter(() => true);
}

/** Returns whether `page` has the width and height that `pixels` declares. The page's file must be open. */
export function hasDeclaredSize(page: ImageFileDirectory, pixels: XmlElement): boolean {
  return (
    getAxisSize(pixels, "X") === page.readNumber("ImageWidth") &&
    getAxisSize(pixels, "Y") === page.readNumber("ImageLength")
  );
}

/** Returns the stack of `directories`, which are the planes of `pixels` in order. The first one's file must be open. */
export function createOmeStack(pixels: XmlElement, directories: readonly ImageFileDirectory[]): TiffStack {
  const samplesPerPixel = directories[0].readNumber("SamplesPerPixel", 1);
  const axes = getPageAxes(pixels, samplesPerPixel);
  const { names, pixelSize } = parseOmePixels(pixels);
  // imctools and `writeTiff` store each channel's metal in the Fluor attribute.
  const fluors = getChildElements(pixels, "Channel").map((channel) => channel["@Fluor"] ?? "");
  return {
    directories,
    axes,
    names: samplesPerPixel > 1 ? names : getPlaneNames(names, axes),
    metals: fluors.some((fluor) => METAL_PATTERN.test(fluor)) ? getPlaneNames(fluors, axes) : undefined,
    pixelSize: hasDeclaredSize(directories[0], pixels) ? pixelSize : undefined,
  };
}

/**
 * Returns the stack that the TiffData elements of `pixels` define, or undefined if a plane is missing or the pages do
 * not have the declared size.
 */
export function resolveTiffData(
  pixels: XmlElement,
  getPages: (tiffData: XmlElement) => readonly ImageFileDirectory[],
): TiffStack | undefined {
  const samplesPerPixel = Number(getChildElements(pixels, "Channel")[0]?.["@SamplesPerPixel"] ?? 1);
  const axes = getPageAxes(pixels, samplesPerPixel);
  const directories = orderDirectoriesByPlane(pixels, axes, getPages);
  const [first] = directories;
  if (!first || directories.length !== countPlanes(axes)) return undefined;
  return first.file.withOpenFile(() =>
    hasDeclaredSize(first, pixels) ? createOmeStack(pixels, directories) : undefined,
  );
}
