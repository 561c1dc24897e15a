import type { Mask } from "../../../data/mask.ts";
import { computeCellGeometry } from "../../../data/mask-geometry.ts";
import { OverlapMatrix } from "../../../masks/overlap.ts";
import { median } from "../../../numerics/statistics.ts";
import { getRegionIndex, REGION_COUNT } from "./regions.ts";
import type { Stain } from "./stain.ts";
import { measureCellStains } from "./stain-measures.ts";

/** A nucleus is missed if less than this fraction of its area is in cells. */
const MIN_COVERED_FRACTION = 0.5;
/** A nucleus is cut if less than this fraction of its area is in one cell. */
const MIN_INTACT_FRACTION = 0.75;
/** A cell has no signal if its stain is below this fraction of the range from the background to the median nucleus. */
const MIN_SIGNAL_FRACTION = 0.1;
/** The same fraction for the membrane stain, relative to the median cell that has a nucleus. */
const MIN_MEMBRANE_FRACTION = 0.5;

/**
 * The first four counts after `nuclei` partition the nuclei. `cells` includes the cells that have no detected nucleus but
 * some nuclear stain, which no other count includes. `no_stain` is the subset of `no_signal` that also lacks membrane stain.
 */
export const NUCLEUS_COUNT_COLUMNS = [
  "nuclei",
  "correct",
  "cut",
  "merged",
  "missed",
  "cells",
  "one_nucleus",
  "several_nuclei",
  "no_signal",
  "no_stain",
] as const;
export type NucleusCounts = Record<(typeof NUCLEUS_COUNT_COLUMNS)[number], number>;

/** Returns, for each nucleus, the cell with most of it, and the fractions of its area in that cell and in all cells. */
function assignNuclei(nuclei: Mask, mask: Mask) {
  const overlaps = new OverlapMatrix(nuclei, mask);
  const owners = new Uint32Array(nuclei.labels.length);
  const [ownedFractions, coveredFractions] = [new Float64Array(owners.length), new Float64Array(owners.length)];
  for (const { reference: nucleus, cell, iou } of overlaps.listPairs(0)) {
    const area = overlaps.referenceAreas[nucleus];
    const fraction = Math.round((iou * (area + overlaps.areas[cell])) / (1 + iou)) / area;
    coveredFractions[nucleus] += fraction;
    if (fraction > ownedFractions[nucleus]) [owners[nucleus], ownedFractions[nucleus]] = [cell, fraction];
  }
  return { owners, ownedFractions, coveredFractions };
}

/** Returns the level at `fraction` of the range from `background` to the median of `means`, or NaN if `means` is empty. */
function computeThreshold(background: number, means: Float64Array, fraction: number): number {
  return background + fraction * (median(means) - background);
}

function countByRegion(
  nuclei: Mask,
  mask: Mask,
  lacksSignal: (cell: number) => boolean,
  membrane: { background: number; means: Float64Array },
): NucleusCounts[] {
  const regions = Array.from(
    { length: REGION_COUNT },
    () => Object.fromEntries(NUCLEUS_COUNT_COLUMNS.map((column) => [column, 0])) as NucleusCounts,
  );
  const listRegions = (objects: Mask) => {
    const { centerX, centerY } = computeCellGeometry(objects);
    return Array.from(centerX, (x, index) => regions[getRegionIndex(mask, x, centerY[index])]);
  };
  const { owners, ownedFractions, coveredFractions } = assignNuclei(nuclei, mask);
  const nucleiPerCell = new Uint32Array(mask.labels.length);
  for (const [nucleus, cell] of owners.entries())
    if (coveredFractions[nucleus] >= MIN_COVERED_FRACTION) nucleiPerCell[cell]++;
  for (const [nucleus, counts] of listRegions(nuclei).entries()) {
    counts.nuclei++;
    if (coveredFractions[nucleus] < MIN_COVERED_FRACTION) counts.missed++;
    else if (ownedFractions[nucleus] < MIN_INTACT_FRACTION) counts.cut++;
    else if (nucleiPerCell[owners[nucleus]] > 1) counts.merged++;
    else counts.correct++;
  }
  const nucleatedMeans = membrane.means.filter((_, cell) => nucleiPerCell[cell] > 0);
  const membraneThreshold = computeThreshold(membrane.background, nucleatedMeans, MIN_MEMBRANE_FRACTION);
  for (const [cell, counts] of listRegions(mask).entries()) {
    counts.cells++;
    if (nucleiPerCell[cell] > 1) counts.several_nuclei++;
    else if (nucleiPerCell[cell] === 1) counts.one_nucleus++;
    else if (lacksSignal(cell)) {
      counts.no_signal++;
      if (membrane.means[cell] <= membraneThreshold) counts.no_stain++;
    }
  }
  return regions;
}

/**
 * Compares each of `masks` with the `nuclei` that were detected in `nuclearStain`, and returns the counts as `[mask][region]`.
 * Without nuclei there is no reference intensity, so no cell is counted as having no signal.
 */
export function countNuclei(
  nuclearStain: Stain,
  membraneStain: Stain,
  nuclei: Mask,
  masks: readonly Mask[],
): NucleusCounts[][] {
  const nuclear = measureCellStains(nuclearStain, nuclei, [...masks, nuclei]);
  const membrane = measureCellStains(membraneStain, nuclei, masks);
  const threshold = computeThreshold(nuclear.background, nuclear.means[masks.length], MIN_SIGNAL_FRACTION);
  return masks.map((mask, index) =>
    countByRegion(nuclei, mask, (cell) => nuclear.means[index][cell] < threshold, {
      ...membrane,
      means: membrane.means[index],
    }),
  );
}
