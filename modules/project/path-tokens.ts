import { sep } from "node:path";

const IMAGE_EXTENSION_SOURCE = String.raw`(?:\.ome)?\.(?:tiff?|btf|tf8|qptiff|png|np[yz]|geojson|zarr|mcd|txt)`;
const IMAGE_EXTENSION = new RegExp(`${IMAGE_EXTENSION_SOURCE}$`, "i");
const PART_SEPARATOR = new RegExp(`(?<=${IMAGE_EXTENSION_SOURCE})#`, "i");
/** Matches an archive of ImageJ ROIs, as ImageJ (`RoiSet.zip`) and Cellpose (`NAME_rois.zip`) name it. */
const ROI_ARCHIVE_EXTENSION = /(?<=rois|roiset[^/\\]*|_roi)\.zip$/i;

const IMAGE_TOKEN = /^(images?|imgs?|stacks?|full|raw|tiff?s?)$/;
const MASK_TOKEN = /^(masks?|segs?|segmentations?|segmented|labels?|lbl)$/;
const SEGMENTER_TOKEN = /^(cellpose|cellsam|deepcell|instanseg|mesmer|stardist|.+masks?)$/;
const GENERIC_TOKEN = /^(ome|data|cp|cells?|whole|output|rois|roiset|predictions?|morphology|focus)$/;
const NUCLEAR_TOKEN = /^(nuc|nuclei|nucleus|nuclear|nucleiring|nucmasks?|nucleimasks?)$/;
/** Matches the names of auxiliary outputs that segmentation tools write in addition to masks. */
const AUXILIARY_TOKEN = /^(probabilit.*|probab|outlines?|overlays?|flows|thumbnails?|previews?|figures?|qc|[df]fp)$/;
/** Matches the position between a number and a file type, as in `img01` and `roi1mask`. */
const TYPE_NUMBER_BOUNDARY = /(?<=^(?:image|img|mask|seg|label)s?)(?=\d)|(?<=\d)(?=(?:image|img|mask|seg|label)s?$)/;

export const stripImageExtension = (name: string) =>
  name.replace(IMAGE_EXTENSION, "").replace(ROI_ARCHIVE_EXTENSION, "");

/** Splits a relative path into segments without their extensions. The `#` part of a file is a separate segment. */
export const splitPathSegments = (path: string) =>
  path.split(sep).flatMap((segment) => segment.split(PART_SEPARATOR).map(stripImageExtension));

/** Splits text into lowercase tokens at whitespace and punctuation. */
export function tokenizeName(text: string): string[] {
  const words = text
    .normalize()
    .toLowerCase()
    .match(/[^\s_.,()[\]-]+/g);
  return (words ?? []).flatMap((word) => word.split(TYPE_NUMBER_BOUNDARY));
}

/** Returns whether a token can identify a sample, as opposed to a file type such as `mask` or `img`. */
export const isSampleToken = (token: string) =>
  ![IMAGE_TOKEN, MASK_TOKEN, GENERIC_TOKEN].some((pattern) => pattern.test(token));

/** Returns whether a token describes a kind of mask, such as `mask`, `mesmer` or `nuclei`. */
export const isMethodToken = (token: string) =>
  !isSampleToken(token) || SEGMENTER_TOKEN.test(token) || NUCLEAR_TOKEN.test(token);

/** Returns whether `name` refers to a nuclear mask. DeepCell saves cells as `feature_0` and nuclei as `feature_1`. */
export const isNuclearName = (name: string) =>
  name.endsWith("feature_1") || tokenizeName(name).some((token) => NUCLEAR_TOKEN.test(token));

/**
 * Returns whether `name` is that of a probability map, a preview or a similar output. A mask may be named after the map
 * that it was derived from, as in `ROI1_Probabilities_mask.tiff`.
 */
export function isAuxiliaryName(name: string): boolean {
  const tokens = tokenizeName(name);
  const isDerivedMask = (index: number) =>
    tokens[index].startsWith("probab") && tokens.slice(index + 1).some((token) => /masks?$/.test(token));
  return tokens.some((token, index) => AUXILIARY_TOKEN.test(token) && !isDerivedMask(index));
}

/**
 * Infers from the tokens of `path` whether it refers to an image or a mask. The last path segment that has an image,
 * mask or segmenter token takes precedence.
 */
export function inferKindFromPath(path: string): "image" | "mask" | undefined {
  if (/\.(np[yz]|geojson)$/i.test(path) || ROI_ARCHIVE_EXTENSION.test(path)) return "mask";
  for (const tokens of splitPathSegments(path).map(tokenizeName).reverse()) {
    if (tokens.some((token) => MASK_TOKEN.test(token) || SEGMENTER_TOKEN.test(token))) return "mask";
    if (tokens.some((token) => IMAGE_TOKEN.test(token))) return "image";
  }
  return undefined;
}

/** Removes a trailing token that means "image", so that `ROI1_full` becomes `ROI1`. */
export function stripImageSuffix(name: string): string {
  const [, stem, suffix] = /^(.+)[_.-]([a-z]+)$/i.exec(name) ?? [];
  return suffix && IMAGE_TOKEN.test(suffix.toLowerCase()) ? stem : name;
}
