import { getMethodKey, MaskMatcher } from "./match-masks.ts";
import { stripImageExtension, tokenizeName } from "./path-tokens.ts";
import type { SamplePairing, Segmentation } from "./project.ts";
import { getSampleTokens, type ImageSource, isNumericToken, SampleIndex } from "./sample-index.ts";

/** The formats in which Cellpose and InstanSeg save copies of one mask, in order of preference. */
const MASK_FORMAT_PATTERNS = [/\.tiff?$/i, /\.png$/i, /\.npy$/i, /\.geojson$/i, /\.zip$/i];
const CELLPOSE_SUFFIX = /_(cp_masks|seg|rois)$/;

/** Returns `masks` without those that have a copy in a preferred format. */
function dropMaskCopies(masks: readonly string[]): string[] {
  const getRank = (mask: string) => MASK_FORMAT_PATTERNS.findIndex((pattern) => pattern.test(mask));
  const getStem = (mask: string) => stripImageExtension(mask).replace(CELLPOSE_SUFFIX, "");
  const masksByStem = Map.groupBy(masks, getStem);
  return masks.filter((mask) => masksByStem.get(getStem(mask))?.every((copy) => getRank(copy) >= getRank(mask)));
}

/**
 * Returns a sample sheet column name for each segmentation method in `methods`. The names are distinct from each other
 * and from the names of the sheet's standard columns.
 */
function createColumnNames(methods: readonly string[]): string[] {
  const usedNames = new Set(["sample", "image", "mask", "patient", "group"]);
  return methods.map((method) => {
    const tokens = getSampleTokens(method);
    const stem =
      (tokens.length > 0 && tokens.every(isNumericToken) ? tokenizeName(method) : tokens).join("_") || "masks";
    let name = stem;
    for (let number = 2; usedNames.has(name); number++) name = `${stem}_${number}`;
    usedNames.add(name);
    return name;
  });
}

/**
 * Pairs masks with images by their paths, never by order, and groups the masks by segmentation method. Text that
 * matches `ignoredText` is removed from every path segment first.
 */
export function pairMasksWithImages(
  directory: string,
  images: readonly ImageSource[],
  masks: readonly string[],
  ignoredText?: RegExp,
): SamplePairing {
  const sampleIndex = new SampleIndex(directory, images, ignoredText);
  const distinctMasks = dropMaskCopies(masks);
  const matchesByMethod = Map.groupBy(new MaskMatcher(sampleIndex).matchMasks(distinctMasks), getMethodKey);
  const names = createColumnNames([...matchesByMethod.keys()]);
  const segmentations = Array.from(matchesByMethod.values(), (matches, index): Segmentation => {
    const matchesBySample = [...Map.groupBy(matches, ({ sample }) => sample.name)];
    const uniqueMatches = matchesBySample.filter(([, sampleMatches]) => sampleMatches.length === 1);
    return { name: names[index], masks: new Map(uniqueMatches.map(([name, [{ mask }]]) => [name, mask])) };
  });
  const pairedMasks = new Set(segmentations.flatMap((segmentation) => [...segmentation.masks.values()]));
  return {
    samples: [...sampleIndex.samples.values()],
    segmentations: segmentations.filter(({ masks }) => masks.size > 0).sort((a, b) => b.masks.size - a.masks.size),
    unmatched: distinctMasks.filter((mask) => !pairedMasks.has(mask)),
  };
}
