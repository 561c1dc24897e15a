import { type ImageFileDirectory, readImageFileDirectories } from "./directory.ts";
import { readQptiffField } from "./generic-stack.ts";
import { isDownsampled } from "./stack.ts";

const AUXILIARY_SUBFILE_FLAGS = 0b101;

const readDimensions = (directory: ImageFileDirectory) =>
  [directory.readNumber("ImageWidth"), directory.readNumber("ImageLength")] as const;
const computeArea = (directory: ImageFileDirectory) => readDimensions(directory)[0] * readDimensions(directory)[1];
const isColor = (directory: ImageFileDirectory) => [3, 4].includes(directory.readNumber("SamplesPerPixel", 1));

export function isMarkedAuxiliary(directory: ImageFileDirectory): boolean {
  if (directory.readNumber("NewSubfileType", 0) & AUXILIARY_SUBFILE_FLAGS) return true;
  return (readQptiffField(directory, "ImageType") ?? "FullResolution") !== "FullResolution";
}

/**
 * Returns `directories` without pyramid levels, thumbnails and slide photographs. Throws if any remaining page differs
 * in size from the largest, because that page might be a channel.
 */
export function selectFullResolutionPages(directories: readonly ImageFileDirectory[]): ImageFileDirectory[] {
  const unmarked = directories.filter((directory) => !isMarkedAuxiliary(directory));
  const candidates = unmarked.length > 0 ? unmarked : directories;
  const grayscale = candidates.filter((directory) => !isColor(directory));
  const findLargest = (pages: readonly ImageFileDirectory[]) =>
    pages.reduce((a, b) => (computeArea(b) > computeArea(a) ? b : a));
  // A color photograph of the slide can be larger than the grayscale scan that precedes it.
  const mainPage = findLargest(isColor(candidates[0]) ? candidates : grayscale);
  const mainIndex = candidates.indexOf(mainPage);
  return candidates.filter((directory, index) => {
    if (String(readDimensions(directory)) === String(readDimensions(mainPage))) return true;
    // A pyramid level follows its full-resolution page, so a smaller page before that page is another image.
    const isLevel = index > mainIndex && isDownsampled(readDimensions(directory), readDimensions(mainPage));
    if (isLevel || isColor(directory)) return false;
    throw mainPage.file.createError(
      `has pages of different sizes, ${readDimensions(mainPage).join(" by ")} and ${readDimensions(directory).join(" by ")} pixels. ` +
        "Save each image to a file of its own.",
    );
  });
}

/**
 * Returns the pages of each pyramid level of the full-resolution `pages`, in the same order. A level is either one
 * SubIFD of each page, as in OME-TIFF, or as many smaller pages of the main chain, as in QPTIFF.
 */
export function listPyramidLevels(pages: readonly ImageFileDirectory[]): ImageFileDirectory[][] {
  const { file } = pages[0];
  const subdirectories = pages.flatMap((page) => page.file.withOpenFile(() => page.readSubdirectories()));
  return file.withOpenFile(() => {
    const mainChain = subdirectories.length > 0 ? [] : readImageFileDirectories(file);
    const fullSizeCount = mainChain.filter((page) => computeArea(page) >= computeArea(pages[0])).length;
    // If the file has other full-resolution pages, a smaller page of the main chain may belong to another image.
    const candidates = fullSizeCount === pages.length ? mainChain.filter(isMarkedAuxiliary) : subdirectories;
    const levels = Map.groupBy(candidates, (page) => String(page.file.withOpenFile(() => readDimensions(page))));
    return [...levels.values()].filter(
      (level) =>
        level.length === pages.length &&
        isColor(level[0]) === isColor(pages[0]) &&
        isDownsampled(readDimensions(level[0]), readDimensions(pages[0])),
    );
  });
}
