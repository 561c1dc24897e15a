import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "../../engine/module/index.ts";
import { foldChannelName, isMarkerName } from "../data/channel-names.ts";
import { deduplicateChannelNames, type Image, type ImageHeader } from "../data/image.ts";
import { listTiffFiles, TIFF_EXTENSION_PATTERN } from "./tiff/tiff-file.ts";

export { TIFF_EXTENSION_PATTERN };

/** Matches the name of a directory with the files of one staining cycle, such as `Cycle1` or `6_Cycle1`. */
export const CYCLE_DIRECTORY_PATTERN = /^(\d+_)?(cycle|cyc|round)[ _-]?\d+$/i;
/** Matches a file stem that may be a marker's name and nothing else. */
const PLAIN_STEM_PATTERN = /^[^_]{1,20}$/;
const NUMBER_PAD_WIDTH = 20;

/** Compares names in natural sort order (CD4 before CD11b), ignoring case and independently of the locale. */
export function compareInNaturalOrder(a: string, b: string): number {
  const toSortKey = (name: string) =>
    `${name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(NUMBER_PAD_WIDTH, "0"))}\0${name}`;
  return Number(toSortKey(a) > toSortKey(b)) - Number(toSortKey(a) < toSortKey(b));
}

// macOS stores file names in decomposed Unicode (NFD), whereas panels normally use the composed form.
const getStem = (file: string) => basename(file).replace(TIFF_EXTENSION_PATTERN, "").normalize();

/** Returns the relative paths of the TIFF files in `directory` or, if it has none, in its cycle directories. */
function listChannelFiles(directory: string): string[] {
  const listSorted = (subdirectory: string) =>
    listTiffFiles(join(directory, subdirectory))
      .sort((a, b) => compareInNaturalOrder(getStem(a), getStem(b)) || compareInNaturalOrder(a, b))
      .map((name) => join(subdirectory, name));
  const files = listSorted("");
  if (files.length > 0) return files;
  return readdirSync(directory)
    .filter((name) => CYCLE_DIRECTORY_PATTERN.test(name) && statSync(join(directory, name)).isDirectory())
    .sort(compareInNaturalOrder)
    .flatMap(listSorted);
}

/**
 * Returns the names of the channels whose files have the `stems` and the headers `planes`. Instruments put cycle and
 * region numbers in file names, so the marker names in the files' metadata take precedence, unless the files were named
 * after their markers.
 */
export function nameDirectoryChannels(stems: readonly string[], planes: readonly ImageHeader[]): string[] {
  const markers = planes.map(({ channels: [name] }) => (isMarkerName(name) ? name : ""));
  const [foldedStems, foldedMarkers] = [stems, markers].map((names) => names.map(foldChannelName));
  const isMajority = (matches: readonly string[]) => 2 * matches.length > stems.length;
  // A program that splits a stack may copy the first channel's metadata to every file.
  const isRecorded = isMajority(markers.filter(Boolean)) && new Set(markers.filter(Boolean)).size > 1;
  const isEmbedded = foldedMarkers.every(
    (marker, index) => foldedStems[index] !== marker && foldedStems[index].includes(marker),
  );
  const isPlain =
    !isEmbedded && isMajority(stems.filter((stem) => PLAIN_STEM_PATTERN.test(stem) && isMarkerName(stem)));
  const isRenamed = foldedMarkers.some(
    (marker, index) => !foldedStems[index].includes(marker) && foldedStems.some((stem) => stem.endsWith(marker)),
  );
  const usesMetadata = isRecorded && !isPlain && !isRenamed;
  return deduplicateChannelNames(stems.map((stem, index) => (usesMetadata && markers[index]) || stem));
}

/** Opens a directory that has one TIFF file per channel. */
export function openChannelDirectory(path: string, openFile: (path: string) => Image): Image {
  const files = listChannelFiles(path);
  if (files.length === 0) {
    throw new InputError(
      `${path} contains no TIFF files. Use a TIFF stack, or a directory with one TIFF for each channel.`,
    );
  }
  const planes = files.map((file) => openFile(join(path, file)));
  const [{ width, height, pixelSize }] = planes;
  for (const plane of planes) {
    if (plane.channels.length > 1) {
      throw new InputError(
        `${plane.path} has ${plane.channels.length} channels, and each file in a directory must have one. ` +
          "If it is a whole image, use the path of the file itself.",
      );
    }
    if (plane.width !== width || plane.height !== height) {
      throw new InputError(
        `${plane.path} is ${plane.width} by ${plane.height} pixels, but ${files[0]} beside it is ${width} by ${height}. ` +
          "A directory must contain the channels of one image.",
      );
    }
  }
  return {
    path,
    width,
    height,
    channels: nameDirectoryChannels(files.map(getStem), planes),
    namedBy: "files",
    pixelSize: planes.every((plane) => plane.pixelSize === pixelSize) ? pixelSize : undefined,
    read: (channel, window, outputBuffer) => planes[channel].read(0, window, outputBuffer),
    openPyramidLevels() {
      const levels = Map.groupBy(
        planes.flatMap((plane) => plane.openPyramidLevels?.() ?? []),
        (level) => level.width,
      );
      return [...levels.values()]
        .filter((level) => level.length === planes.length)
        .map((level) => ({
          ...level[0],
          channels: this.channels,
          read: (channel, window) => level[channel].read(0, window),
        }));
    },
  };
}
