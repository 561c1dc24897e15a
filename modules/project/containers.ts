import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isDirectory } from "../../engine/common/paths.ts";
import { InputError } from "../../engine/module/index.ts";
import { readAcquisitions } from "../io/imc/schema.ts";
import { openImage } from "../io/open-image.ts";
import { RangedFile } from "../io/ranged-file.ts";
import { listSeriesSelectors, type Series } from "../io/series.ts";
import { OmeFileSet, readOmeTiffMetadata } from "../io/tiff/ome-file-set.ts";
import { classifyTiffSeries, listLocalImages } from "../io/tiff/ome-stack.ts";
import { TIFF_EXTENSION_PATTERN, TiffFile } from "../io/tiff/tiff-file.ts";
import { listZarrImages } from "../io/zarr/groups.ts";
import { isZarrDirectory } from "../io/zarr/metadata.ts";
import { listDirectoryEntries } from "./files.ts";

/**
 * Returns the result of `read`, or undefined if it throws an InputError. `ProjectValidator` reports that error later.
 */
export function tryRead<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** Returns the number of channels of the image at `path`, or undefined if it cannot be opened. */
export const tryCountChannels = (path: string) => tryRead(() => openImage(path).channels.length);

export const isMcdFile = (path: string) => /\.mcd$/i.test(path);

/**
 * Returns the selector of each acquisition in the .mcd file at `path`. It is the acquisition's description if all
 * descriptions are distinct and valid in a path, and the acquisition's ID otherwise.
 */
function listMcdSelectors(path: string): string[] {
  const file = new RangedFile(path);
  const acquisitions = file.withOpenFile(() => readAcquisitions(file));
  const descriptions = new Set(
    acquisitions.map(({ description }) => description).filter((text) => /^\w[\w .-]*$/.test(text)),
  );
  return acquisitions.map(({ id, description }) =>
    descriptions.size === acquisitions.length ? description : `id=${id}`,
  );
}

/** Returns the series of the TIFF file at `path`, or undefined if it is a member of a multi-file OME-TIFF. */
function readTiffSeries(path: string): Series[] | undefined {
  const file = new TiffFile(path);
  const { pages, ome } = readOmeTiffMetadata(file);
  const images = listLocalImages(ome);
  return images && file.withOpenFile(() => classifyTiffSeries(images, pages));
}

function listSeriesAddresses(path: string, series: readonly Series[] = []): string[] {
  const selectors = listSeriesSelectors(series);
  return selectors.length > 1 ? selectors.map((selector) => `${path}#${selector}`) : [path];
}

function listImageAddresses(path: string): string[] {
  if (isDirectory(path))
    return isZarrDirectory(path) ? listZarrImages(path) : listSeriesAddresses(path, new OmeFileSet(path).series);
  if (isMcdFile(path)) return listMcdSelectors(path).map((selector) => `${path}#${selector}`);
  return TIFF_EXTENSION_PATTERN.test(path) ? listSeriesAddresses(path, readTiffSeries(path)) : [];
}

/**
 * Returns the address of each image at `path`: `PATH#PART` for the acquisitions of an .mcd file and for the series of
 * an OME-TIFF or a bioformats2raw store, and `PATH/images/NAME` for the images of a SpatialData store. Returns `[path]`
 * for a single image, and for a path that is unreadable or already has a selector.
 */
export function listAcquisitions(path: string): string[] {
  const addresses = existsSync(path) ? tryRead(() => listImageAddresses(path)) : [];
  return addresses?.length ? addresses : [path];
}

/** Returns the addresses of the images in `file`. For a member of a multi-file OME-TIFF, they address its directory. */
function expandTiffFile(file: string, fileSets: Map<string, OmeFileSet | undefined>): string[] {
  const series = tryRead(() => readTiffSeries(file) ?? null);
  if (series !== null) return listSeriesAddresses(file, series);
  const directory = dirname(file);
  if (!fileSets.has(directory))
    fileSets.set(
      directory,
      tryRead(() => new OmeFileSet(directory)),
    );
  return listSeriesAddresses(directory, fileSets.get(directory)?.series);
}

/**
 * Expands `files` into the addresses of the images and masks that they contain. A .txt file in the same directory as an
 * .mcd file is skipped, because the instrument writes the same data to both files.
 */
export function expandContainerFiles(files: readonly string[]): string[] {
  const mcdDirectories = new Set(files.filter(isMcdFile).map(dirname));
  const fileSets = new Map<string, OmeFileSet | undefined>();
  const addresses = files.flatMap((file) => {
    if (TIFF_EXTENSION_PATTERN.test(file) && !isDirectory(file)) return expandTiffFile(file, fileSets);
    if (/\.txt$/i.test(file)) return !mcdDirectories.has(dirname(file)) && tryCountChannels(file) ? [file] : [];
    const labels = /\.zarr$/i.test(file) ? listDirectoryEntries(join(file, "labels")).filter(isDirectory) : [];
    return [...listAcquisitions(file), ...labels];
  });
  return [...new Set(addresses)];
}
