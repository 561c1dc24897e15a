import { type Image, resolveChannelNames } from "../../data/image.ts";
import type { FileFormat } from "../file-format.ts";
import { PathFragment } from "../path-fragment.ts";
import { countPlanes, MAX_PLANES, type PlaneAxis, selectPlanes } from "../planes.ts";
import { UNCOMPRESSED_CODEC } from "./codecs.ts";
import { type ImageFileDirectory, parseTiffHeader, readImageFileDirectories } from "./directory.ts";
import { listPyramidLevels, selectFullResolutionPages } from "./full-resolution.ts";
import { parseGenericStack } from "./generic-stack.ts";
import { parseImageJStack } from "./imagej.ts";
import { parseOmeTiffStack } from "./ome-stack.ts";
import { parseTiffPage, type TiffPage } from "./page.ts";
import { TiffPageReader } from "./page-reader.ts";
import type { TiffStack } from "./stack.ts";
import { TiffFile } from "./tiff-file.ts";

type PlaneSource = Pick<Image, "width" | "height" | "read"> & { readonly axes: readonly PlaneAxis[] };

export interface TiffOptions {
  /** Callback that may reject the first full-resolution page with an error specific to the caller. */
  readonly validatePage?: (directory: ImageFileDirectory) => void;
  /** Whether to read the pages without their OME-XML, as for a file whose companion file is absent. */
  readonly ignoreOmeXml?: boolean;
  readonly fragment?: PathFragment;
}

function expandContiguousPages(first: TiffPage, contiguousPlaneCount: number): TiffPage[] {
  const { file, offsets, height, rowBytes } = first;
  if (first.codec !== UNCOMPRESSED_CODEC || first.isTiled || offsets.length > 1) {
    throw file.createTruncationError(`it has 1 of the ${contiguousPlaneCount} planes that it describes`);
  }
  file.assertRangeExists(offsets[0], contiguousPlaneCount * height * rowBytes);
  if (!Number.isInteger(contiguousPlaneCount) || contiguousPlaneCount > MAX_PLANES)
    throw file.createCorruptionError(`it declares ${contiguousPlaneCount} planes`);
  return Array.from({ length: contiguousPlaneCount }, (_, plane) => ({
    ...first,
    offsets: Float64Array.of(offsets[0] + plane * height * rowBytes),
  }));
}

function parseStackPages({ directories, contiguousPlaneCount }: TiffStack): TiffPage[] {
  const pages = directories.map((directory) => directory.file.withOpenFile(() => parseTiffPage(directory)));
  const [{ file, width, height, samplesPerPixel }] = pages;
  if (
    pages.some((page) => page.width !== width || page.height !== height || page.samplesPerPixel !== samplesPerPixel)
  ) {
    throw file.createCorruptionError("its pages differ in size or in samples for each pixel");
  }
  return contiguousPlaneCount ? expandContiguousPages(pages[0], contiguousPlaneCount) : pages;
}

/** Exposes each sample of each page as one plane. */
function mapPagesToPlanes(pages: readonly TiffPage[], { axes = [] }: TiffStack): PlaneSource {
  const [{ width, height, samplesPerPixel }] = pages;
  const isDescribed =
    axes.every(({ length }) => Number.isInteger(length) && length > 0) && countPlanes(axes) === pages.length;
  const readers = pages.map((page) => new TiffPageReader(page));
  return {
    width,
    height,
    axes: [
      ...(isDescribed ? axes : [{ key: "page", length: pages.length }]),
      { key: "sample", length: samplesPerPixel },
    ],
    read(channel, window, outputBuffer) {
      const index = Math.floor(channel / samplesPerPixel);
      return pages[index].file.withOpenFile(() => readers[index].read(channel % samplesPerPixel, window, outputBuffer));
    },
  };
}

/** Exposes a channels-last array, in which each page is one image row and has one column per channel. */
function mapPagesToRows(pages: readonly TiffPage[]): PlaneSource {
  return {
    width: pages[0].height,
    height: pages.length,
    axes: [{ key: "c", length: pages[0].width }],
    read(channel, { x, y, width, height }) {
      const pixels = new pages[0].type.arrayType(width * height);
      const column = { x: channel, y: x, width: 1, height: width };
      pages[0].file.withOpenFile(() => {
        for (let row = 0; row < height; row++)
          pixels.set(new TiffPageReader(pages[y + row]).read(0, column), row * width);
      });
      return pixels;
    },
  };
}

/** Returns the image whose channels are the planes of `stack` that `fragment` selects. */
export function openTiffStack(stack: TiffStack, fragment: PathFragment): Image {
  const { width, height, axes, read } = (stack.channelsLast ? mapPagesToRows : mapPagesToPlanes)(
    parseStackPages(stack),
    stack,
  );
  const planes = selectPlanes(axes, fragment);
  const selectPerPlane = (texts?: readonly string[]) =>
    texts?.length === countPlanes(axes) ? planes.map((plane) => texts[plane]) : undefined;
  const image: Image = {
    path: fragment.fullPath,
    width,
    height,
    ...resolveChannelNames(selectPerPlane(stack.names) ?? planes.map(() => "")),
    ...(stack.isFromDirectory && { namedBy: "files" }),
    metals: selectPerPlane(stack.metals),
    pixelSize: stack.pixelSize,
    read: (channel, window, outputBuffer) => read(planes[channel], window, outputBuffer),
  };
  const openLevel = (directories: readonly ImageFileDirectory[]): Image => {
    const level = mapPagesToPlanes(parseStackPages({ directories }), stack);
    const { width, height } = level;
    return { width, height, channels: image.channels, read: (channel, window) => level.read(planes[channel], window) };
  };
  const hasPagePerPlane = !stack.channelsLast && !stack.contiguousPlaneCount;
  return {
    ...image,
    openPyramidLevels: () => (hasPagePerPlane ? listPyramidLevels(stack.directories).map(openLevel) : []),
  };
}

function parseNonOmeStack(allPages: readonly ImageFileDirectory[]): TiffStack {
  const pages = selectFullResolutionPages(allPages);
  return parseImageJStack(pages) ?? parseGenericStack(pages);
}

/** Opens a TIFF file by reading only its IFDs. Pixels are read on demand, one window at a time. */
export function openTiff(
  path: string,
  { validatePage, ignoreOmeXml, fragment = new PathFragment(path) }: TiffOptions = {},
): Image {
  const file = new TiffFile(path);
  return file.withOpenFile(() => {
    const allPages = readImageFileDirectories(file);
    const stack = (ignoreOmeXml ? undefined : parseOmeTiffStack(allPages, fragment)) ?? parseNonOmeStack(allPages);
    validatePage?.(stack.directories[0]);
    return openTiffStack(stack, fragment);
  });
}

export function hasTiffSignature(signature: Buffer): boolean {
  return parseTiffHeader(signature) !== undefined;
}

export function createTiffFormat(options?: TiffOptions): FileFormat<Image> {
  return {
    name: "TIFF",
    matchesSignature: hasTiffSignature,
    open: (path, fragment) => openTiff(path, { ...options, fragment }),
  };
}
