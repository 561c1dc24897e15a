import { fillHoles, labelPlaneComponents } from "../../../morphology/components.ts";
import { computeOpening } from "../../../morphology/disk.ts";
import { computeDepthLevels } from "../../../morphology/distance.ts";
import { findLabelBorders } from "../../../morphology/labels.ts";
import { findLocalMaxima } from "../../../morphology/local-maxima.ts";
import { createBinaryPlane } from "../../../morphology/plane.ts";
import { computeWatershed } from "../../../morphology/watershed.ts";
import { quantile } from "../../../numerics/statistics.ts";
import { type MergeWeights, mergeFragments, splitAtMaxima } from "../../nuclear-fragments.ts";
import { type ImagePatch, MAX_FILTER_SCALE } from "./image-patch.ts";
import { TYPICAL_NUCLEAR_RADIUS } from "./nuclear-radius.ts";

// Lengths are in micrometers. Stain levels are square roots of intensity, and about 1 in a typical nucleus.
const NUCLEAR_SCALE = 0.8;
const EDGE_SCALE = 0.5;
/** Sigma, in pixels per unit of pixel noise, that is added in quadrature to both scales above. */
const SIGMA_PER_NOISE = 13;
/**
 * Weight of the surround term in the center-surround filter. Subtracting this term makes a dim nucleus detectable next
 * to a bright one.
 */
const SURROUND_WEIGHT = 0.8;
/**
 * Weight of the membrane stain that is subtracted from the nuclear stain. The subtraction lowers the saddles between
 * touching nuclei.
 */
const MEMBRANE_WEIGHT = 0.8;
/** Minimum prominence of a peak. Less prominent peaks are texture within one nucleus. */
const MIN_PROMINENCE = 0.02;
/** Additional prominence required, in standard deviations of the smoothed noise. */
const PROMINENCE_NOISE_SIGMAS = 0.5;
const MIN_PEAK = 0.42;
const BACKGROUND_QUANTILE = 0.05;
/**
 * A nucleus ends where the level has dropped by this fraction of the difference between its peak and the background.
 */
const EDGE_DROP_FRACTION = 0.35;
/** A nucleus also ends where the center-surround response is this far below its peak. */
const MAX_HEIGHT_DROP = 0.5;
/** Area below which a hole is filled, in square micrometers. Vesicular nuclei are stained mainly at their edges. */
const MAX_HOLE_AREA = 15;
const MIN_RADIUS = 1;
const MIN_AREA = 5;
/**
 * A region whose peak level is below `MIN_BRIGHT_PEAK` is autofluorescence, unless its center-surround response rises
 * by `MIN_CONTRAST` from its outline to its peak.
 */
const MIN_BRIGHT_PEAK = 0.7;
const MIN_CONTRAST = 0.1;
/** Weights of the distance from the outline and of the 8-bit center-surround response, in splitting the nuclei. */
const LEVELS_PER_DEPTH = 10;
const HEIGHT_WEIGHT = 0.6;
const MIN_FRAGMENT_PROMINENCE = 2;
const MERGE_WEIGHTS: MergeWeights = { offset: 2, valley: 21, borderLevel: 6.8, shape: 7, minNeckRatio: 0 };
const LEVELS_PER_UNIT = 140;
const ZERO_LEVEL = 100;

/** Estimates the standard deviation of pixel noise from the second differences of adjacent pixels. */
function estimateNoiseSigma(plane: Float32Array): number {
  let sum = 0;
  for (let pixel = 2; pixel < plane.length; pixel++)
    sum += Math.abs(plane[pixel] - 2 * plane[pixel - 1] + plane[pixel - 2]);
  return sum / plane.length / Math.sqrt(12 / Math.PI);
}

function estimateBackground(plane: Float32Array): number {
  const samples = new Float64Array(Math.ceil(plane.length / 7)).map((_, index) => plane[7 * index]);
  return quantile(samples, BACKGROUND_QUANTILE);
}

/** Returns an 8-bit center-surround response, in which each nucleus is a local maximum. */
function computeHeightMap(
  patch: ImagePatch,
  stain: Float32Array,
  membrane: Float32Array,
  centerScale: number,
): Uint8Array {
  const combined = stain.map((value, pixel) => value - MEMBRANE_WEIGHT * membrane[pixel]);
  const [center, surround] = patch.smoothAtScales(combined, [centerScale, MAX_FILTER_SCALE]);
  return new Uint8Array(patch.pixelCount).map((_, pixel) =>
    Math.max(1, Math.min(255, ZERO_LEVEL + LEVELS_PER_UNIT * (center[pixel] - SURROUND_WEIGHT * surround[pixel]))),
  );
}

interface FilteredStain {
  readonly smoothed: Float32Array;
  readonly lightlySmoothed: Float32Array;
  /** The standard deviation of the noise in `smoothed`. */
  readonly noise: number;
  readonly heights: Uint8Array;
}

function filterStain(patch: ImagePatch, stain: Float32Array, membrane: Float32Array): FilteredStain {
  const pixelNoise = estimateNoiseSigma(stain);
  const noiseScale = SIGMA_PER_NOISE * pixelNoise * patch.pixelSize;
  const [nuclearScale, edgeScale] = [NUCLEAR_SCALE, EDGE_SCALE].map((scale) =>
    Math.min(Math.sqrt(scale ** 2 + noiseScale ** 2), MAX_FILTER_SCALE),
  );
  return {
    smoothed: patch.smoothPlane(stain, nuclearScale),
    lightlySmoothed: patch.smoothPlane(stain, edgeScale),
    noise: pixelNoise / (2 * Math.sqrt(Math.PI) * patch.getGaussian(nuclearScale).sigma),
    heights: computeHeightMap(patch, stain, membrane, nuclearScale),
  };
}

/** Returns a binary plane of the nuclei. Each pixel's threshold is relative to the peak of its watershed basin. */
function findNuclearRegion(
  { pixelCount, width, pixelSize }: ImagePatch,
  { smoothed, lightlySmoothed, noise, heights }: FilteredStain,
): Uint8Array {
  const minProminence = LEVELS_PER_UNIT * (MIN_PROMINENCE + PROMINENCE_NOISE_SIGMAS * noise);
  const seeds = findLocalMaxima(heights, width, (peak, saddle) => peak - saddle >= minProminence);
  const peakPixels = [0];
  for (let pixel = 0; pixel < pixelCount; pixel++) if (seeds[pixel]) peakPixels.push(pixel);
  const elevation = heights.map((height) => 255 - height);
  const basins = computeWatershed(seeds, elevation, heights, width);
  const background = estimateBackground(smoothed);
  const minPeak = Math.max(MIN_PEAK, background + 0.1 + 5 * noise);
  const candidates = createBinaryPlane(pixelCount, (pixel) => {
    const peakPixel = peakPixels[basins[pixel]];
    const peak = smoothed[peakPixel];
    return (
      peak >= minPeak &&
      lightlySmoothed[pixel] >= peak - EDGE_DROP_FRACTION * (peak - background) &&
      heights[pixel] >= heights[peakPixel] - LEVELS_PER_UNIT * MAX_HEIGHT_DROP
    );
  });
  return computeOpening(fillHoles(candidates, width, MAX_HOLE_AREA / pixelSize ** 2), width, MIN_RADIUS / pixelSize);
}

/** Returns the connected components of `nuclei`, without those that are too small or are autofluorescence. */
function removeFalseNuclei(
  nuclei: Uint32Array,
  { width, pixelSize }: ImagePatch,
  { smoothed, heights }: FilteredStain,
): Uint32Array {
  const { labels, areas } = labelPlaneComponents(nuclei, width);
  const outlines = findLabelBorders(labels, width);
  const statistics = Array.from(areas, () => ({ peakLevel: 0, peakHeight: 0, outlineHeightSum: 0, outlineLength: 0 }));
  for (let pixel = 0; pixel < labels.length; pixel++) {
    const entry = statistics[labels[pixel]];
    entry.peakLevel = Math.max(entry.peakLevel, smoothed[pixel]);
    entry.peakHeight = Math.max(entry.peakHeight, heights[pixel]);
    entry.outlineHeightSum += outlines[pixel] * heights[pixel];
    entry.outlineLength += outlines[pixel];
  }
  const isNucleus = statistics.map(
    ({ peakLevel, peakHeight, outlineHeightSum, outlineLength }, label) =>
      areas[label] * pixelSize ** 2 >= MIN_AREA &&
      (peakLevel >= MIN_BRIGHT_PEAK || peakHeight - outlineHeightSum / outlineLength >= LEVELS_PER_UNIT * MIN_CONTRAST),
  );
  return labels.map((label) => (isNucleus[label] ? label : 0));
}

/** Returns the label plane of the nuclei in `stain`. The stain `membrane` is used to separate touching nuclei. */
export function inferNuclei(patch: ImagePatch, stain: Float32Array, membrane: Float32Array): Uint32Array {
  const { width, pixelSize } = patch;
  const filteredStain = filterStain(patch, stain, membrane);
  const { heights } = filteredStain;
  const region = findNuclearRegion(patch, filteredStain);
  const combinedHeights = computeDepthLevels(region, width, LEVELS_PER_DEPTH * pixelSize).map(
    (depth, pixel) => region[pixel] && Math.min(255, 1 + depth + HEIGHT_WEIGHT * heights[pixel]),
  );
  const fragments = splitAtMaxima(combinedHeights, width, MIN_FRAGMENT_PROMINENCE);
  const nuclei = mergeFragments(fragments, heights, width, TYPICAL_NUCLEAR_RADIUS / pixelSize, MERGE_WEIGHTS);
  return removeFalseNuclei(nuclei, patch, filteredStain);
}
