import { countPlanes, type PlaneAxis } from "../planes.ts";
import { toMicrometers } from "../units.ts";
import { getChildElements, parseXml } from "../xml.ts";
import { getJsonField, toJsonArray } from "../zarr/metadata.ts";
import type { ImageFileDirectory } from "./directory.ts";
import type { TiffStack } from "./stack.ts";

const QPTIFF_ROOT = "PerkinElmer-QPI-ImageDescription";
const CENTIMETER_UNIT = 3;
// Graphics editors record a screen or printer resolution, whose pixel size is larger than that of any microscope.
const MAX_PIXEL_SIZE_MICROMETERS = 20;
// An array is assumed to be channels-last if its page count is at least this value and its page width is less than both
// this value and the page height.
const MIN_CHANNELS_LAST_PAGES = 128;

/**
 * Returns the field `name` from the XML description of an Akoya (PerkinElmer) QPTIFF page, or undefined if the page has
 * no such field.
 */
export function readQptiffField(directory: ImageFileDirectory, name: string): string | undefined {
  const description = directory.readText("ImageDescription");
  if (!description.includes(`<${QPTIFF_ROOT}`)) return undefined;
  const [field] = getChildElements(parseXml(directory.file.path, description, QPTIFF_ROOT, "ScanProfile"), name);
  return field?.["#text"] || getChildElements(field, "Name")[0]?.["#text"];
}

/**
 * Parses the JSON description that tifffile, MIBItiff and CosMx write. Returns an empty object if the description is
 * not JSON.
 */
function parseJsonDescription(directory: ImageFileDirectory): Record<string, unknown> {
  try {
    return { ...JSON.parse(directory.readText("ImageDescription")) };
  } catch {
    return {};
  }
}

function readPageName(directory: ImageFileDirectory): string {
  const target = parseJsonDescription(directory)["channel.target"];
  if (typeof target === "string") return target;
  return (
    readQptiffField(directory, "Biomarker") ?? readQptiffField(directory, "Name") ?? directory.readText("PageName")
  );
}

function readPixelSize(directory: ImageFileDirectory): number | undefined {
  if (directory.readNumber("ResolutionUnit", 0) !== CENTIMETER_UNIT) return undefined;
  const size = toMicrometers(1 / directory.readNumber("XResolution", 0), "cm");
  return size !== undefined && size <= MAX_PIXEL_SIZE_MICROMETERS ? size : undefined;
}

/**
 * Returns the channel names and pixel size from the JSON description of a CosMx morphology image. `ChannelOrder` has
 * one letter per page, and a page without a reagent is named by its letter.
 */
function parseCosmxDescription(directory: ImageFileDirectory): Pick<TiffStack, "names" | "pixelSize"> {
  const { ChannelOrder: order, MorphologyKit: kit, ImPixelSize_nm: nanometers } = parseJsonDescription(directory);
  if (typeof order !== "string") return {};
  const targets = new Map(
    toJsonArray(getJsonField(kit, "MorphologyReagents")).map((reagent) => [
      getJsonField(reagent, "Fluorophore", "ChannelId"),
      getJsonField(reagent, "BiologicalTarget"),
    ]),
  );
  const pixelSize = toMicrometers(Number(nanometers), "nm");
  return {
    ...(targets.size > 0 && { names: Array.from(order, (letter) => String(targets.get(letter) || letter)) }),
    ...(pixelSize && { pixelSize }),
  };
}

/** Returns the axes of length greater than 1, named by tifffile's axis letters if those are distinct. */
function listNonSingletonAxes(shape: readonly unknown[], letters: unknown): PlaneAxis[] {
  const isNamed = typeof letters === "string" && /^[A-Z]+$/.test(letters) && new Set(letters).size === shape.length;
  const getAxisKey = (axis: number) => (isNamed ? letters[axis].toLowerCase() : `axis${axis + 1}`);
  const axes = shape.map((length, axis) => ({
    key: getAxisKey(axis),
    length: typeof length === "number" ? length : 1,
  }));
  return axes.filter(({ length }) => length > 1);
}

/**
 * Derives the page axes from the array shape in tifffile's JSON description. tifffile stores the last two axes of an
 * array within each page.
 */
function parseArrayLayout(
  fullResolutionPages: readonly ImageFileDirectory[],
): Pick<TiffStack, "axes" | "contiguousPlaneCount" | "channelsLast"> {
  const [first] = fullResolutionPages;
  const { shape, axes, truncated } = parseJsonDescription(first);
  if (!Array.isArray(shape)) return {};
  const hasSamples = first.readNumber("SamplesPerPixel", 1) > 1;
  const leadingAxes = listNonSingletonAxes(shape, axes).slice(0, hasSamples ? -3 : -2);
  if (leadingAxes.length === 0) return {};
  const expectedCount = countPlanes(leadingAxes);
  if (truncated === true && fullResolutionPages.length === 1)
    return { axes: leadingAxes, contiguousPlaneCount: expectedCount };
  if (fullResolutionPages.length < expectedCount)
    throw first.file.createTruncationError(
      `it has ${fullResolutionPages.length} of the ${expectedCount} planes that it describes`,
    );
  if (hasSamples || leadingAxes.length > 1) return { axes: leadingAxes };
  const isLikelyChannelsLast =
    expectedCount >= MIN_CHANNELS_LAST_PAGES &&
    first.readNumber("ImageWidth") < Math.min(MIN_CHANNELS_LAST_PAGES, first.readNumber("ImageLength"));
  return {
    axes: leadingAxes,
    channelsLast: typeof axes === "string" && axes.includes("YX") ? axes.startsWith("YX") : isLikelyChannelsLast,
  };
}

/** Returns the stack of a TIFF that has neither OME nor ImageJ metadata, in which each page is a channel. */
export function parseGenericStack(fullResolutionPages: readonly ImageFileDirectory[]): TiffStack {
  return {
    directories: fullResolutionPages,
    names: fullResolutionPages.map(readPageName),
    pixelSize: readPixelSize(fullResolutionPages[0]),
    ...parseCosmxDescription(fullResolutionPages[0]),
    ...parseArrayLayout(fullResolutionPages),
  };
}
