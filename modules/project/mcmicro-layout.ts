import { basename, dirname, join } from "node:path";
import { formatList } from "../../engine/common/format.ts";
import { readPanel } from "../io/read-panel.ts";
import { tryCountChannels } from "./containers.ts";
import { findSheet, listDirectoryEntries, listImageFiles } from "./files.ts";
import { pairMasksWithImages } from "./pairing.ts";
import { stripImageExtension } from "./path-tokens.ts";
import type { LayoutDetector } from "./project.ts";

/** The directories of each stage's images: MCMICRO's, and then those of nf-core/mcmicro. */
const CORE_DIRECTORIES = ["dearray", "tma_dearray"];
const CORRECTED_DIRECTORIES = ["background", "backsub"];
const REGISTERED_DIRECTORIES = ["registration", "registration/ashlar", "registration/palom"];

const CORRECTED_SUFFIX = /[_.]backsub/i;

const getSlideName = (path: string) => stripImageExtension(basename(path)).replace(CORRECTED_SUFFIX, "");

/** Returns the images of the first of the subdirectories `names` that has any whose file name satisfies `isIncluded`. */
function listStageImages(directory: string, names: readonly string[], isIncluded = (_name: string) => true): string[] {
  const imageLists = names.map((name) =>
    listImageFiles(join(directory, name), 1).filter((path) => isIncluded(basename(path))),
  );
  return imageLists.find((paths) => paths.length > 0) ?? [];
}

/** Returns the marker list of `image`. Background subtraction removes channels, and writes a list of the rest. */
function findMarkerList(directory: string, image: string, correctedImage?: string): string | undefined {
  const originalList = findSheet(directory, "markers", "panel");
  if (!correctedImage) return originalList;
  const correctedList = listDirectoryEntries(dirname(correctedImage)).find((path) =>
    /^(marker|[^.].*backsub).*\.csv$/i.test(basename(path)),
  );
  const lists = [correctedList, originalList].filter((path) => path !== undefined);
  return lists.find((path) => readPanel(path).rows.length === tryCountChannels(image)) ?? lists[0];
}

/**
 * Detects the output of MCMICRO or nf-core/mcmicro. Both register the cycles, optionally subtract the background and
 * split a tissue microarray into cores, and then segment and quantify the images of the last of those stages.
 */
export const detectMcmicroLayout: LayoutDetector = (directory) => {
  const cores = listStageImages(directory, CORE_DIRECTORIES, (name) => !/TMA_MAP|^Coremask/i.test(name));
  const correctedSlides = listStageImages(directory, CORRECTED_DIRECTORIES, (name) => CORRECTED_SUFFIX.test(name));
  const slides = correctedSlides.length > 0 ? correctedSlides : listStageImages(directory, REGISTERED_DIRECTORIES);
  const images = cores.length > 0 ? cores : slides;
  if (images.length === 0) return undefined;
  const isNfCore = /tma_dearray|backsub|ashlar|palom/.test(basename(dirname(images[0])));
  const masks = listImageFiles(join(directory, "segmentation")).filter((path) => !/^cyto/i.test(basename(path)));

  // nf-core/mcmicro names a core by its number, and the core's mask by the slide and that number.
  const slideNames = slides.map(getSlideName);
  const hasNumberedCores = isNfCore && cores.some((core) => /^\d+$/.test(getSlideName(core)));
  const isSlideUnknown = hasNumberedCores && slideNames.length > 1;
  const slidePrefix = hasNumberedCores && slideNames.length === 1 ? `|${RegExp.escape(slideNames[0])}_(?=\\d)` : "";
  const pairing = pairMasksWithImages(
    directory,
    images.map((image) => ({ image })),
    isSlideUnknown ? [] : masks,
    new RegExp(CORRECTED_SUFFIX.source + slidePrefix, "gi"),
  );
  const notes = [
    images === correctedSlides && "Its background-subtracted images are used.",
    isSlideUnknown && `The cores' file names do not say which of ${formatList(slideNames)} they are from.`,
  ];
  return {
    kind: isNfCore ? "an nf-core/mcmicro project" : "an MCMICRO project",
    ...pairing,
    unmatched: isSlideUnknown ? masks : pairing.unmatched,
    panelFile: findMarkerList(directory, images[0], correctedSlides[0]),
    notes: notes.filter((note) => note !== false),
  };
};
