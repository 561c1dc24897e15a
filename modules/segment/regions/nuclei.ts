import type { Image } from "../../data/image.ts";
import { createPixelScale, MIRIAM_PIXEL_SIZE, type PixelScale } from "../../data/pixel-scale.ts";
import { fillHoles } from "../../morphology/components.ts";
import { computeOpening } from "../../morphology/disk.ts";
import { computeDepthLevels } from "../../morphology/distance.ts";
import { filterLabelsByOverlap, findMaxLabel } from "../../morphology/labels.ts";
import { applyThreshold, computeLocalMean } from "../../morphology/levels.ts";
import { type MergeWeights, mergeFragments, splitAtMaxima } from "../nuclear-fragments.ts";
import { estimateNuclearRadius, TYPICAL_NUCLEAR_RADIUS } from "../pixels/sources/nuclear-radius.ts";
import { selectStainedTiles } from "../pixels/sources/tile-sampling.ts";
import { readProbabilityMap } from "../planes.ts";

interface NucleusOptions {
  /** The name of the probability map of nuclei. */
  readonly mapName: string;
  readonly threshold: number;
  /** Whether touching nuclei are split. */
  readonly shouldSplit: boolean;
}

// Lengths and areas are in pixels of `MIRIAM_PIXEL_SIZE` for typical nuclei, and scale with the estimated nuclear radius.

/**
 * Ratio of the outline threshold to the nucleus threshold. In dense tissue, only the center of a nucleus exceeds the
 * nucleus threshold.
 */
const OUTLINE_THRESHOLD_RATIO = 0.75;
/** Area below which a hole is filled. A larger hole is more likely to be cytoplasm inside a ring of nuclei. */
const MAX_HOLE_AREA = 200;
const OPENING_RADIUS = 2;
/** Minimum area of a nucleus, relative to a disk of the estimated nuclear radius. */
const MIN_RELATIVE_AREA = 0.1;
/** Levels of the height map per pixel of distance from the outline, and per unit of probability. */
const [LEVELS_PER_PIXEL, LEVELS_PER_PROBABILITY] = [6, 150];
const MIN_FRAGMENT_PROMINENCE = 8;
const MERGE_WEIGHTS: MergeWeights = { offset: 2.3, valley: 1.5, borderLevel: 6, shape: 14, minNeckRatio: 0.55 };

/** Returns the typical radius of the nuclei in the map `mapName`, in pixels. */
function measureNuclearRadius(maps: Image, mapName: string, scale: PixelScale): number {
  const pixelSize = MIRIAM_PIXEL_SIZE / scale.length(1);
  const channel = { index: maps.channels.indexOf(mapName), levels: { low: 0, gain: 1 / 255 } };
  return estimateNuclearRadius(maps, selectStainedTiles(maps, channel), [channel], pixelSize) / pixelSize;
}

/**
 * Returns an 8-bit height map that increases with the distance from the boundary of `nuclearRegion`, and decreases with
 * the `membrane` probability. Background pixels are 0.
 */
function computeHeightMap(
  nuclearRegion: Uint8Array,
  membrane: Uint8Array,
  width: number,
  scale: PixelScale,
): Uint8Array {
  const radius = Math.round(scale.length(1));
  const smoothed = computeLocalMean(computeLocalMean(membrane, width, radius), width, radius);
  return computeDepthLevels(nuclearRegion, width, LEVELS_PER_PIXEL / scale.length(1)).map(
    (depth, pixel) =>
      nuclearRegion[pixel] && Math.min(Math.max(depth + LEVELS_PER_PROBABILITY * (1 - smoothed[pixel] / 255), 1), 255),
  );
}

/** Zeroes, in place, each label that has fewer than `minArea` pixels. */
function removeSmallLabels(labels: Uint32Array, minArea: number): void {
  const areas = new Uint32Array(findMaxLabel(labels) + 1);
  for (let pixel = 0; pixel < labels.length; pixel++) areas[labels[pixel]]++;
  for (let pixel = 0; pixel < labels.length; pixel++) if (areas[labels[pixel]] < minArea) labels[pixel] = 0;
}

/** Segments the nuclei, and returns their label plane. Labels start at 1 and need not be consecutive. */
export function findNuclei(
  maps: Image,
  imageScale: PixelScale,
  { mapName, threshold, shouldSplit }: NucleusOptions,
): Uint32Array {
  const { width } = maps;
  const probability = readProbabilityMap(maps, mapName);
  const radius = measureNuclearRadius(maps, mapName, imageScale);
  const scale = createPixelScale(TYPICAL_NUCLEAR_RADIUS / radius);
  const filled = fillHoles(
    applyThreshold(probability, 255 * OUTLINE_THRESHOLD_RATIO * threshold),
    width,
    scale.area(MAX_HOLE_AREA),
  );
  const nuclearRegion = computeOpening(filled, width, scale.length(OPENING_RADIUS));
  const heights = computeHeightMap(nuclearRegion, readProbabilityMap(maps, "membrane"), width, scale);
  const fragments = splitAtMaxima(heights, width, shouldSplit ? MIN_FRAGMENT_PROMINENCE : Infinity);
  const nuclei = mergeFragments(fragments, probability, width, radius, MERGE_WEIGHTS);
  removeSmallLabels(nuclei, MIN_RELATIVE_AREA * Math.PI * radius ** 2);
  return filterLabelsByOverlap(nuclei, applyThreshold(probability, 255 * threshold), 0);
}
