import { readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { formatTruncatedList } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { compareInNaturalOrder } from "../channel-directory.ts";
import { readMetadataText } from "../metadata-file.ts";
import type { PathFragment } from "../path-fragment.ts";
import { listSeriesSelectors, type Series, selectSeries } from "../series.ts";
import { parseOmePixels, parseOmeXml } from "../tiff/ome.ts";
import { classifyOmeSeries, listOmeImages, type OmeImage } from "../tiff/ome-series.ts";
import { getJsonField, isZarrDirectory, readZarrNode, type ZarrNode } from "./metadata.ts";
import { parseArrayNode, parseMultiscales, type ZarrImageMetadata } from "./multiscales.ts";

const MAX_NAMES_LISTED = 8;

/** Returns the names of the groups and arrays in the group `directory`, or an empty list if it is not a group. */
function listZarrMembers(directory: string): string[] {
  return (isZarrDirectory(directory) ? readdirSync(directory, { withFileTypes: true }) : [])
    .filter((entry) => !entry.isFile() && !entry.name.startsWith(".") && isZarrDirectory(join(directory, entry.name)))
    .map(({ name }) => name)
    .sort(compareInNaturalOrder);
}

const isImageNode = ({ array, attributes }: ZarrNode) => Boolean(array ?? getJsonField(attributes, "multiscales"));

/**
 * Returns the series of a bioformats2raw store, which has one numbered group per series, and the OME-XML in a sibling
 * directory. Returns an empty list for any other group.
 */
function readSeries({ directory, attributes }: ZarrNode): (Series & Partial<OmeImage>)[] {
  const groups = listZarrMembers(directory).filter((name) => /^\d+$/.test(name));
  if (!getJsonField(attributes, "bioformats2raw.layout") || !groups.includes("0")) return [];
  const path = join(directory, "OME", "METADATA.ome.xml");
  const images = listOmeImages(parseOmeXml(path, readMetadataText(path) ?? ""));
  const series = classifyOmeSeries(images);
  return groups.map((_, index) => ({ ...images[index], ...(series[index] ?? { name: "", isAuxiliary: false }) }));
}

/** Returns the directories of the image elements of the SpatialData store `directory`. */
function listSpatialDataImages(directory: string): string[] {
  return listZarrMembers(join(directory, "images")).map((name) => join(directory, "images", name));
}

/**
 * Returns the address of each image in the Zarr store `directory`, or an empty list if `directory` is its own address.
 */
export function listZarrImages(directory: string): string[] {
  const node = readZarrNode(directory);
  if (isImageNode(node)) return [];
  const selectors = listSeriesSelectors(readSeries(node));
  return selectors.length > 1
    ? selectors.map((selector) => `${directory}#${selector}`)
    : listSpatialDataImages(directory);
}

function createGroupError(directory: string): InputError {
  const elements = [
    ...listSpatialDataImages(directory).map((path) => relative(directory, path)),
    ...listZarrMembers(join(directory, "labels")).map((name) => join("labels", name)),
  ];
  const names = elements.length > 0 ? elements : listZarrMembers(directory);
  return new InputError(
    `${directory} is a Zarr group that is not itself an image. ` +
      (names.length > 0
        ? `Use the directory of one image in it. It contains: ${formatTruncatedList(names, MAX_NAMES_LISTED)}.`
        : "It may be damaged: copy it again."),
  );
}

export function readZarrImageMetadata(directory: string, fragment: PathFragment): ZarrImageMetadata {
  const node = readZarrNode(directory);
  if (isImageNode(node)) return node.array ? parseArrayNode(node) : parseMultiscales(node);
  const series = readSeries(node);
  if (series.length === 0) throw createGroupError(directory);
  const index = selectSeries(series, fragment);
  const metadata = parseMultiscales(readZarrNode(join(directory, String(index))));
  const { names, pixelSize } = parseOmePixels(series[index].pixels ?? {});
  return {
    ...metadata,
    names: names.some(Boolean) ? names : metadata.names,
    pixelSize: metadata.pixelSize ?? pixelSize,
  };
}
