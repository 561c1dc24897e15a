import { InputError } from "../../../engine/module/index.ts";
import { type Image, MAX_IMAGE_SIDE, resolveChannelNames } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import type { DirectoryFormat } from "../file-format.ts";
import { convertImageToMask } from "../masks/validate-labels.ts";
import type { PathFragment } from "../path-fragment.ts";
import { getPlaneNames, selectPlanes, unravelIndex } from "../planes.ts";
import type { ZarrArray } from "./array.ts";
import { ChunkFileGrid } from "./chunk-grid.ts";
import { readZarrImageMetadata } from "./groups.ts";
import { LostChunkDetector } from "./lost-chunks.ts";
import { isZarrDirectory } from "./metadata.ts";
import type { ZarrImageMetadata } from "./multiscales.ts";
import { ZarrReader } from "./reader.ts";

/** Returns a key for each axis. Unless the axes have distinct names that include x and y, the last two are y and x. */
function resolveAxisKeys({ array: { shape }, axes }: ZarrImageMetadata): readonly string[] {
  const isNamed = new Set(axes).size === shape.length && axes.length === shape.length;
  if (isNamed && axes.includes("x") && axes.includes("y")) return axes;
  return [...shape.slice(2).map((_, axis) => (isNamed && axes[axis] === "c" ? "c" : `axis${axis + 1}`)), "y", "x"];
}

function openZarr(path: string, fragment: PathFragment, isLabelImage = false): Image {
  const metadata = readZarrImageMetadata(path, fragment);
  const { array, pixelSize, levelReaders = [] } = metadata;
  const keys = resolveAxisKeys(metadata);
  const [yAxis, xAxis] = [keys.indexOf("y"), keys.indexOf("x")];
  const [width, height] = [array.shape[xAxis], array.shape[yAxis]];
  if (Math.max(width, height) > MAX_IMAGE_SIDE) {
    throw new InputError(
      `${path} declares ${width} by ${height} pixels, and a side must be at most ${MAX_IMAGE_SIDE}.`,
    );
  }
  const nonSpatialKeys = keys.filter((key) => key !== "x" && key !== "y");
  const axes = nonSpatialKeys.map((key) => ({ key, length: array.shape[keys.indexOf(key)] }));
  const planes = selectPlanes(axes, fragment);
  const names = getPlaneNames(metadata.names, axes);
  const reader = new ZarrReader(array, yAxis, xAxis);
  const origins = planes.map((plane) => {
    const coordinates = unravelIndex(plane, axes);
    return keys.map((key) => coordinates[nonSpatialKeys.indexOf(key)] ?? 0);
  });
  let detector: LostChunkDetector | undefined;
  const getDetector = () => {
    detector ??= new LostChunkDetector(path, new ChunkFileGrid(array, yAxis, xAxis), origins, levelReaders[0]);
    return detector;
  };
  const channelNames = resolveChannelNames(planes.map((plane) => names?.[plane] ?? ""));
  const openLevel = (level: ZarrArray): Image => {
    const levelReader = new ZarrReader(level, yAxis, xAxis);
    return {
      ...{ width: level.shape[xAxis], height: level.shape[yAxis], channels: channelNames.channels },
      read: (channel, window) => levelReader.read(origins[channel], window, undefined, () => {}),
    };
  };
  // A level of a volume may also be downsampled along Z, and then lacks the selected plane.
  const hasSamePlanes = ({ shape }: ZarrArray) =>
    shape.length === keys.length && axes.every(({ key, length }) => shape[keys.indexOf(key)] === length);
  return {
    ...{ path: fragment.fullPath, width, height, pixelSize },
    ...channelNames,
    openPyramidLevels: () =>
      levelReaders
        .map((readLevel) => readLevel())
        .filter(hasSamePlanes)
        .map(openLevel),
    read: (channel, window, outputBuffer) =>
      reader.read(origins[channel], window, outputBuffer, (pixel) =>
        getDetector().assertNotLost(origins[channel], pixel, isLabelImage),
      ),
    assertCellStored: (channel, x, y) => getDetector().assertCellStored(origins[channel], x, y),
  };
}

export const ZARR_IMAGE_FORMAT: DirectoryFormat<Image> = {
  name: "OME-Zarr",
  matchesDirectory: isZarrDirectory,
  open: openZarr,
};

export const ZARR_MASK_FORMAT: DirectoryFormat<Mask> = {
  name: "OME-Zarr",
  matchesDirectory: isZarrDirectory,
  open: (path, fragment) => convertImageToMask(openZarr(path, fragment, true), path, fragment),
};
