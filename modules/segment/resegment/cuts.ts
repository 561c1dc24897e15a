import { labelPlaneComponents } from "../../morphology/components.ts";
import { dilate } from "../../morphology/disk.ts";
import { computeDepthLevels, findNearestForeground } from "../../morphology/distance.ts";
import { renumberLabels } from "../../morphology/labels.ts";
import { createBinaryPlane } from "../../morphology/plane.ts";
import { computeWatershed } from "../../morphology/watershed.ts";
import type { CellPatch } from "./cell-patch.ts";
import type { ResegmentationRules } from "./rules.ts";

/**
 * Maps each nucleus with at least `rules.minNucleusArea` pixels in the cell to the label in `regionLabels` that the
 * nucleus overlaps most.
 */
export function assignNucleiToComponents(
  regionLabels: ArrayLike<number>,
  { nuclei }: CellPatch,
  rules: ResegmentationRules,
): Map<number, number> {
  const overlapsByNucleus = new Map<number, number[]>();
  for (let pixel = 0; pixel < nuclei.length; pixel++) {
    if (nuclei[pixel] === 0 || regionLabels[pixel] === 0) continue;
    const areas = overlapsByNucleus.get(nuclei[pixel]) ?? [];
    areas[regionLabels[pixel]] = (areas[regionLabels[pixel]] ?? 0) + 1;
    overlapsByNucleus.set(nuclei[pixel], areas);
  }
  const assignments = new Map<number, number>();
  for (const [nucleus, areas] of overlapsByNucleus) {
    if (areas.reduce((sum, area) => sum + area) < rules.minNucleusArea) continue;
    assignments.set(nucleus, areas.indexOf(areas.reduce((maxArea, area) => Math.max(maxArea, area))));
  }
  return assignments;
}

/**
 * Splits a cell along `lines`, and labels the resulting regions from 1. A connected component with no nucleus is a cell
 * only if it has enough interior pixels, in total and far from the cell's nuclei. The second condition rejects the
 * cytoplasm that a cut along a nuclear envelope separates from its nucleus. The pixels of rejected components and of
 * `lines` are assigned to the other components.
 */
export function cutAlongLines(lines: Uint8Array, patch: CellPatch, rules: ResegmentationRules): Uint32Array {
  const { inside, membrane, nuclei, window } = patch;
  const { labels, areas } = labelPlaneComponents(
    createBinaryPlane(inside.length, (pixel) => inside[pixel] !== 0 && lines[pixel] === 0),
    window.width,
  );
  const assignments = assignNucleiToComponents(labels, patch, rules);
  const ownNuclei = createBinaryPlane(nuclei.length, (pixel) => assignments.has(nuclei[pixel]));
  const perinuclear = dilate(ownNuclei, window.width, rules.perinuclearWidth);
  const [interiorAreas, distalAreas] = [areas.map(() => 0), areas.map(() => 0)];
  for (let pixel = 0; pixel < labels.length; pixel++) {
    if (membrane[pixel] !== 0 || nuclei[pixel] !== 0) continue;
    interiorAreas[labels[pixel]]++;
    if (perinuclear[pixel] === 0) distalAreas[labels[pixel]]++;
  }
  const isCell = interiorAreas.map(
    (area, component) =>
      component > 0 && area >= rules.minInteriorArea && distalAreas[component] >= rules.minDistalArea,
  );
  for (const component of assignments.values()) isCell[component] = true;
  if (isCell.filter(Boolean).length < 2) return Uint32Array.from(inside);
  for (let pixel = 0; pixel < labels.length; pixel++) if (!isCell[labels[pixel]]) labels[pixel] = 0;
  return growSeeds(labels, lines, patch);
}

/**
 * Labels one region per nucleus, by a watershed on the cell's distance transform. Returns undefined if the cell has
 * fewer than two nuclei.
 */
export function splitBetweenNuclei(patch: CellPatch, rules: ResegmentationRules): Uint32Array | undefined {
  const { inside, nuclei, window } = patch;
  const seedLabels = new Map(
    [...assignNucleiToComponents(inside, patch, rules).keys()].map((nucleus, index) => [nucleus, index + 1]),
  );
  if (seedLabels.size < 2) return undefined;
  const seeds = nuclei.map((nucleus, pixel) => (inside[pixel] && seedLabels.get(nucleus)) || 0);
  const depths = computeDepthLevels(inside, window.width, 1);
  // The distance transform is clamped to the smallest of the nuclei's maximum distances, so that the region of a
  // central nucleus cannot enclose a nucleus near the cell boundary.
  const maxDepths = new Uint8Array(seedLabels.size + 1);
  for (const [pixel, seed] of seeds.entries()) maxDepths[seed] = Math.max(maxDepths[seed], depths[pixel]);
  const plateauDepth = maxDepths.subarray(1).reduce((minDepth, depth) => Math.min(minDepth, depth));
  const elevation = depths.map((depth) => plateauDepth - Math.min(depth, plateauDepth));
  return growSeeds(seeds, elevation, patch);
}

/** Grows `seeds` over the cell by a watershed. Pixels that are not connected to a seed get the nearest label. */
function growSeeds(seeds: Uint32Array, elevation: Uint8Array, { inside, window }: CellPatch): Uint32Array {
  const regionLabels = computeWatershed(seeds, elevation, inside, window.width);
  if (inside.some((isInside, pixel) => isInside !== 0 && regionLabels[pixel] === 0)) {
    for (const [pixel, nearest] of findNearestForeground(regionLabels, window.width).entries()) {
      if (inside[pixel] !== 0) regionLabels[pixel] = regionLabels[nearest];
    }
  }
  return renumberLabels(regionLabels);
}
