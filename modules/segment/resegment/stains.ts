import type { Mask } from "../../data/mask.ts";
import type { PixelScale } from "../../data/pixel-scale.ts";
import { fillHoles, labelPlaneComponents } from "../../morphology/components.ts";
import { computeOpening, dilate } from "../../morphology/disk.ts";
import { filterLabelsByOverlap } from "../../morphology/labels.ts";
import {
  applyThreshold,
  computeLevelHistogram,
  computeLocalMean,
  computeOtsuThreshold,
  findQuantileLevel,
} from "../../morphology/levels.ts";
import { createBinaryPlane } from "../../morphology/plane.ts";
import { toLabelPlane } from "../planes.ts";
import { findMembranes } from "../regions/membrane.ts";
import { CORE_EROSION_RADIUS } from "./rules.ts";

const LOCAL_MEAN_RADIUS = 25;
const OPENING_RADIUS = 3;

/**
 * Returns a binary plane of the pixels where the goblet marker `stain` exceeds its local mean by more than Otsu's
 * threshold. Where goblet cells are dense, this test finds only fragments, so each fragment is extended to the bright
 * connected component that contains it.
 */
export function detectMucin(stain: Uint8Array, width: number, scale: PixelScale): Uint8Array {
  const smoothed = computeLocalMean(stain, width, Math.round(scale.length(1)));
  const means = computeLocalMean(stain, width, Math.round(scale.length(LOCAL_MEAN_RADIUS)));
  const excess = smoothed.map((level, pixel) => Math.max(level - means[pixel], 0));
  const seeds = applyThreshold(excess, computeOtsuThreshold(computeLevelHistogram(excess)));
  const brightRegion = applyThreshold(smoothed, computeOtsuThreshold(computeLevelHistogram(smoothed))).map(
    (isBright, pixel) => isBright | seeds[pixel],
  );
  const mucin = filterLabelsByOverlap(labelPlaneComponents(brightRegion, width).labels, seeds, 0);
  return computeOpening(
    fillHoles(mucin, width, scale.area(LOCAL_MEAN_RADIUS * LOCAL_MEAN_RADIUS)),
    width,
    Math.max(scale.length(OPENING_RADIUS), 1),
  );
}

/**
 * Distances from a ridge's center line to its flanks, in pixels of `MIRIAM_PIXEL_SIZE`, for thin and for thick
 * membranes.
 */
const FLANK_DISTANCES = [3, 6];
const NOISE_SIGMAS = 4;

/**
 * Detects membranes in a raw `stain` as intensity ridges. The ridge threshold is estimated from the cell borders of
 * `mask`.
 */
export function detectMembranes(stain: Uint8Array, mask: Mask, scale: PixelScale): Uint8Array {
  const { width } = mask;
  const radius = Math.round(scale.length(1));
  const smoothed = computeLocalMean(stain, width, radius);
  const heights = new Uint8Array(stain.length);
  for (const flankDistance of FLANK_DISTANCES)
    accumulateRidgeHeights(heights, smoothed, width, Math.max(scale.length(flankDistance), 1));
  const { borders, cores } = findBordersAndCores(mask, scale);
  const noise = estimatePixelNoise(stain, cores, width) / (2 * radius + 1);
  const threshold = computeRidgeThreshold(
    computeLevelHistogram(heights, borders),
    computeLevelHistogram(heights, cores),
  );
  return findMembranes(heights, Math.max(threshold, NOISE_SIGMAS * noise), width, scale);
}

/**
 * Raises each entry of `heights` to the pixel's ridge height: its level minus the higher of the two levels at
 * `flankDistance` on opposite sides, maximized over four directions. A step edge has height 0.
 */
function accumulateRidgeHeights(heights: Uint8Array, levels: Uint8Array, width: number, flankDistance: number): void {
  const [axialOffset, diagonalOffset] = [Math.round(flankDistance), Math.round(flankDistance * Math.SQRT1_2)];
  for (const [dx, dy] of [
    [axialOffset, 0],
    [0, axialOffset],
    [diagonalOffset, diagonalOffset],
    [-diagonalOffset, diagonalOffset],
  ]) {
    const [step, margin] = [dy * width + dx, Math.abs(dx)];
    for (let rowStart = dy * width; rowStart < levels.length - dy * width; rowStart += width) {
      for (let pixel = rowStart + margin; pixel < rowStart + width - margin; pixel++) {
        heights[pixel] = Math.max(heights[pixel], levels[pixel] - Math.max(levels[pixel - step], levels[pixel + step]));
      }
    }
  }
}

function findBordersAndCores(mask: Mask, scale: PixelScale): Record<"borders" | "cores", Uint8Array> {
  const [{ width }, cells] = [mask, toLabelPlane(mask)];
  const hasOtherLabel = (pixel: number, step: number) => cells[pixel + step] !== cells[pixel];
  const borders = createBinaryPlane(
    cells.length,
    (pixel) =>
      cells[pixel] !== 0 &&
      (hasOtherLabel(pixel, 1) ||
        hasOtherLabel(pixel, -1) ||
        hasOtherLabel(pixel, width) ||
        hasOtherLabel(pixel, -width)),
  );
  const rims = dilate(borders, width, scale.length(CORE_EROSION_RADIUS - 1));
  return { borders, cores: createBinaryPlane(cells.length, (pixel) => cells[pixel] !== 0 && rims[pixel] === 0) };
}

/** Ratio, for Gaussian noise, of the standard deviation to the mean absolute deviation from the 3 by 3 local mean. */
const SIGMA_PER_DEVIATION = 1.33;

function estimatePixelNoise(stain: Uint8Array, region: Uint8Array, width: number): number {
  const deviations = computeLocalMean(stain, width, 1).map((mean, pixel) => Math.abs(stain[pixel] - mean));
  const counts = computeLevelHistogram(deviations, region);
  const total = counts.reduce((sum, count) => sum + count);
  return (SIGMA_PER_DEVIATION * counts.reduce((sum, count, level) => sum + count * level, 0)) / Math.max(total, 1);
}

const MIN_ENRICHMENT = 6;
const THRESHOLD_FACTOR = 0.75;

/**
 * Returns the ridge height above which ridges are `MIN_ENRICHMENT` times as frequent on cell borders as in cores,
 * assuming that most borders are correct. The result is clamped to `THRESHOLD_FACTOR` times the range from the Otsu
 * threshold to the cores' 0.999 quantile, and the lower bound takes precedence. If the stain does not outline cells,
 * only the highest ridges in the cores exceed the result.
 */
function computeRidgeThreshold(borderCounts: Float64Array, coreCounts: Float64Array): number {
  const [borderFractions, coreFractions] = [computeTailFractions(borderCounts), computeTailFractions(coreCounts)];
  const enrichedLevel = borderFractions.findIndex(
    (fraction, level) => fraction >= MIN_ENRICHMENT * coreFractions[level],
  );
  const upperBound = THRESHOLD_FACTOR * findQuantileLevel(coreCounts, 0.999);
  const lowerBound =
    THRESHOLD_FACTOR * computeOtsuThreshold(borderCounts.map((count, level) => count + coreCounts[level]));
  return Math.max(Math.min(enrichedLevel, upperBound), lowerBound);
}

function computeTailFractions(counts: Float64Array): Float64Array {
  const fractions = new Float64Array(counts.length);
  const total = Math.max(
    counts.reduce((sum, count) => sum + count),
    1,
  );
  for (let level = counts.length - 2; level >= 0; level--)
    fractions[level] = fractions[level + 1] + counts[level + 1] / total;
  return fractions;
}
