import { basename, dirname, join } from "node:path";
import { isDirectory } from "../../engine/common/paths.ts";
import { findColumn, parseNumber, readDelimited } from "../../engine/module/index.ts";
import { MIRIAM_PIXEL_SIZE } from "../data/pixel-scale.ts";
import { findSheet, listDirectoryEntries, listImageFiles } from "./files.ts";
import { pairMasksWithImages } from "./pairing.ts";
import { stripImageExtension, tokenizeName } from "./path-tokens.ts";
import type { LayoutDetector, Project, Sample } from "./project.ts";

/**
 * Derives the pixel size from steinbock's images.csv, which has each IMC image's width in both micrometers and pixels.
 * The image files do not record the pixel size.
 */
function readSteinbockPixelSize(imagesSheet: string | undefined): Project["pixelSize"] {
  if (!imagesSheet) return undefined;
  const { header, rows, delimiter } = readDelimited(imagesSheet, { expect: ["image", "width_px"] });
  const sizes = rows.map(({ fields }) => {
    const getWidth = (column: string) => parseNumber(fields[findColumn(header, column)] ?? "", delimiter) ?? Number.NaN;
    return getWidth("acquisition_width_um") / getWidth("width_px");
  });
  const isUniform = sizes[0] > 0 && sizes.every((size) => Math.abs(size / sizes[0] - 1) < 0.02);
  return isUniform ? { micrometers: Number(sizes[0].toPrecision(3)), source: "from images.csv" } : undefined;
}

/** Detects a steinbock project, which has a panel and its images in `img`. */
export const detectSteinbockLayout: LayoutDetector = (directory) => {
  const panelFile = findSheet(directory, "panel");
  const images = listImageFiles(join(directory, "img"), 1).map((image) => ({ image }));
  const maskDirectories = listDirectoryEntries(directory).filter((path) => basename(path).includes("masks"));
  const imagesSheet = findSheet(directory, "images");
  if (!panelFile || images.length === 0 || (!imagesSheet && maskDirectories.length === 0)) return undefined;
  const masks = maskDirectories.flatMap((path) => listImageFiles(path));
  return {
    kind: "a steinbock project",
    ...pairMasksWithImages(directory, images, masks),
    panelFile,
    pixelSize: readSteinbockPixelSize(imagesSheet),
  };
};

/** Detects an ark-analysis project, which has one directory of channels per field of view in `image_data`. */
export const detectArkLayout: LayoutDetector = (directory) => {
  // A field of view may store its channels in a subdirectory.
  const images = listDirectoryEntries(join(directory, "image_data"))
    .filter(isDirectory)
    .flatMap((field) => listImageFiles(field, 2).slice(0, 1))
    .map((channel) => ({ image: dirname(channel) }));
  if (images.length === 0 || !isDirectory(join(directory, "segmentation"))) return undefined;
  const masks = listImageFiles(join(directory, "segmentation", "deepcell_output"), 1);
  return { kind: "an ark-analysis project", ...pairMasksWithImages(directory, images, masks) };
};

const MIRIAM_MAP_KINDS = ["mem", "epi", "str", "tum"];

const getStem = (path: string) => stripImageExtension(basename(path));
const getLastNumber = (name: string) => /(\d+)\D*$/.exec(name)?.[1];

/**
 * Maps each of the slide `positions` to its element of `files`. A position that is written as spot_007 in the channel
 * file names may be abbreviated to 007 in other file names.
 */
function matchFilesToPositions(positions: readonly string[], files: readonly string[]): Map<string, string> {
  const joinTokens = (name: string) => ` ${tokenizeName(name).join(" ")} `;
  const entries = positions.flatMap((position): [string, string][] => {
    const number = getLastNumber(position);
    const isNumberUnique =
      number && positions.filter((otherPosition) => getLastNumber(otherPosition) === number).length === 1;
    const matchingFiles = files.filter((file) =>
      isNumberUnique
        ? getLastNumber(getStem(file)) === number
        : joinTokens(getStem(file)).includes(joinTokens(position)),
    );
    return matchingFiles.length === 1 ? [[position, matchingFiles[0]]] : [];
  });
  return new Map(entries);
}

/** Detects a MIRIAM project, which has one file per marker and slide position in `AFRemoved`. */
export const detectMiriamLayout: LayoutDetector = (directory) => {
  const channels = new Map<string, Map<string, string>>();
  for (const file of listImageFiles(join(directory, "AFRemoved"), 1)) {
    const [marker, position] = getStem(file).split("_AFRemoved_");
    if (position) channels.set(position, (channels.get(position) ?? new Map()).set(marker, file));
  }
  if (channels.size === 0) return undefined;
  const positions = [...channels.keys()];
  const listFiles = (pattern: RegExp, ...path: string[]) =>
    listDirectoryEntries(join(directory, ...path)).filter((file) => pattern.test(basename(file)));
  const findPositionFiles = (pattern: RegExp, ...path: string[]) =>
    matchFilesToPositions(positions, listFiles(pattern, ...path));
  const stains = findPositionFiles(/^[^.].*dapi.*\.tiff?$/i, "RegisteredImages", "S001");
  const maps = MIRIAM_MAP_KINDS.map((kind) =>
    findPositionFiles(new RegExp(`^${kind}_.*_Probabilities\\.png$`), "SegQuant", "ML"),
  );
  const maskFiles = listFiles(/^CellSegFinal_.*\.tiff?$/, "SegQuant", "CellSegFinal");
  const masks = matchFilesToPositions(positions, maskFiles);
  const samples = Array.from(channels, ([name, channelFiles]): Sample => {
    if (stains.has(name)) channelFiles.set("DAPI", stains.get(name) as string);
    const files = MIRIAM_MAP_KINDS.flatMap((kind, index) =>
      maps[index].has(name) ? [[kind, maps[index].get(name)]] : [],
    );
    return { name, image: join(directory, "AFRemoved"), channelFiles, files: Object.fromEntries(files) };
  });
  return {
    kind: "a MIRIAM project",
    samples,
    segmentations: masks.size > 0 ? [{ name: "miriam", masks }] : [],
    unmatched: maskFiles.filter((file) => ![...masks.values()].includes(file)),
    pixelSize: { micrometers: MIRIAM_PIXEL_SIZE, source: "a guess: that of MIRIAM's own images" },
  };
};
