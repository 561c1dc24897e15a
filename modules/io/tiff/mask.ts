import { labelsInWindow, type Mask } from "../../data/mask.ts";
import { hasReversibleWavelet } from "../codecs/jpeg2000.ts";
import type { FileFormat } from "../file-format.ts";
import { convertImageToMask } from "../masks/validate-labels.ts";
import { getCompressionName } from "./codecs.ts";
import type { ImageFileDirectory } from "./directory.ts";
import { hasTiffSignature, openTiff } from "./open.ts";
import { parseTiffPage } from "./page.ts";
import { PHOTOMETRIC_INTERPRETATION, TIFF_COMPRESSION } from "./tags.ts";
import { writeTiff } from "./write.ts";

function readFirstBlockPrefix(directory: ImageFileDirectory): Buffer {
  const { file, offsets, byteCounts } = parseTiffPage(directory);
  const block = byteCounts.findIndex((count) => count > 0);
  return file.read(offsets[block], Math.min(byteCounts[block], 4096));
}

function assertValidLabelPage(directory: ImageFileDirectory): void {
  const createError = (problem: string) =>
    directory.file.createError(`${problem}. Export the label image, in which each cell's pixels contain its label.`);
  const compression = getCompressionName(directory.readNumber("Compression", TIFF_COMPRESSION.none));
  if (compression.endsWith("JPEG")) throw createError("has JPEG compression, which changes labels");
  if (compression === "JPEG 2000" && !hasReversibleWavelet(readFirstBlockPrefix(directory))) {
    throw createError("has lossy JPEG 2000 compression, which changes labels");
  }
  if (directory.readNumber("PhotometricInterpretation", 0) === PHOTOMETRIC_INTERPRETATION.rgb) {
    throw createError("is an RGB image, probably a color rendering of a mask");
  }
  if (directory.readNumber("BitsPerSample", 1) === 1)
    throw createError("is a binary image, which doesn't distinguish cells");
}

export const TIFF_MASK_FORMAT: FileFormat<Mask> = {
  name: "TIFF",
  matchesSignature: hasTiffSignature,
  open: (path, fragment) =>
    convertImageToMask(openTiff(path, { validatePage: assertValidLabelPage, fragment }), path, fragment),
};

export function writeTiffMask(mask: Mask, path: string): void {
  const { width, height } = mask;
  writeTiff({ width, height, channels: ["labels"], read: (_, window) => labelsInWindow(mask, window) }, path);
}
