import { fillHoles, removeSmallComponents } from "../../morphology/components.ts";
import { dilate, erode } from "../../morphology/disk.ts";
import { countForeground, createBinaryPlane } from "../../morphology/plane.ts";
import { skeletonizePlane } from "../../morphology/skeletonize.ts";
import { type CellPatch, splitPatch } from "./cell-patch.ts";
import { assignNucleiToComponents, cutAlongLines, splitBetweenNuclei } from "./cuts.ts";
import { extendEndpoints } from "./extend-endpoints.ts";
import { findLongestPaths } from "./paths.ts";
import type { ResegmentationRules } from "./rules.ts";

/** The intermediate results of one round of resegmentation, as planes of the patch's window. */
export interface ResegmentationStages {
  /** The membrane inside the cell's core, without small components. */
  readonly internal: Uint8Array;
  readonly thinned: Uint8Array;
  readonly paths: Uint8Array;
  readonly extensions: Uint8Array;
  /** Each pixel's region label, from 1. The regions partition the cell. */
  readonly pieces: Uint32Array;
}

/**
 * Cuts a cell along its internal membranes. Returns undefined if the core is too small or contains too little membrane.
 */
export function cutAtMembranes(patch: CellPatch, rules: ResegmentationRules): ResegmentationStages | undefined {
  const { inside, membrane } = patch;
  const { width } = patch.window;
  const intersectPlanes = (plane: Uint8Array, region: Uint8Array) =>
    createBinaryPlane(plane.length, (pixel) => plane[pixel] !== 0 && region[pixel] !== 0);
  const core = erode(inside, width, rules.rimWidth);
  const coreArea = countForeground(core);
  if (coreArea <= rules.minCoreArea) return undefined;
  const internal = removeSmallComponents(intersectPlanes(membrane, core), width, rules.minComponentArea, 8);
  if (countForeground(internal) <= rules.minMembraneFraction * coreArea) return undefined;

  // The membrane is thinned before it is clipped to the core, so that a thick cell outline leaves no line in the core.
  const filledMembrane = fillHoles(membrane, width, rules.minComponentArea);
  const skeleton = skeletonizePlane(filledMembrane, width);
  const thinned = createBinaryPlane(
    core.length,
    (pixel) => (skeleton[pixel] & core[pixel]) !== 0 && internal[pixel] === membrane[pixel],
  );
  const paths = findLongestPaths(thinned, core, width, rules.tailLength);
  const extensions = extendEndpoints(paths, inside, width, rules);
  const lines = paths.lines.map((isLine, pixel) => isLine | extensions[pixel]);
  return { internal, thinned, paths: paths.lines, extensions, pieces: cutAlongLines(lines, patch, rules) };
}

/** Maximum recursion depth. Each round ignores a membrane's side branches, so the resulting regions are split again. */
const MAX_ROUNDS = 6;
const MIN_MUCIN_FRACTION = 0.1;

/**
 * Splits the cell of `patch` along membranes, along mucin boundaries and between nuclei, and returns one patch per
 * resulting region.
 */
export function splitCell(patch: CellPatch, rules: ResegmentationRules): CellPatch[] {
  const parts = cutRecursively(patch, rules, MAX_ROUNDS).flatMap((part) => cutAtMucin(part, rules));
  return parts.flatMap((part) => splitPatch(part, splitBetweenNuclei(part, rules), rules));
}

export function countNuclei(patch: CellPatch, rules: ResegmentationRules): number {
  return assignNucleiToComponents(patch.inside, patch, rules).size;
}

function cutRecursively(patch: CellPatch, rules: ResegmentationRules, remainingRounds: number): CellPatch[] {
  // Two nuclei imply two cells, so the minimum core area and membrane fraction do not apply.
  const effectiveRules = countNuclei(patch, rules) > 1 ? { ...rules, minMembraneFraction: 0, minCoreArea: 0 } : rules;
  const parts = splitPatch(patch, cutAtMembranes(patch, effectiveRules)?.pieces, rules);
  return parts.length > 1 && remainingRounds > 1
    ? parts.flatMap((part) => cutRecursively(part, rules, remainingRounds - 1))
    : parts;
}

function cutAtMucin(patch: CellPatch, rules: ResegmentationRules): CellPatch[] {
  const { inside, mucin, window } = patch;
  if (!mucin) return [patch];
  const mucinArea = countForeground(
    createBinaryPlane(inside.length, (pixel) => inside[pixel] !== 0 && mucin[pixel] !== 0),
  );
  if (mucinArea <= MIN_MUCIN_FRACTION * countForeground(inside)) return [patch];
  const erodedMucin = erode(mucin, window.width, 1);
  const membrane = dilate(mucin, window.width, 1).map((isNear, pixel) => isNear - erodedMucin[pixel]);
  const parts = splitPatch(
    patch,
    cutAtMembranes({ ...patch, membrane }, { ...rules, minMembraneFraction: 0 })?.pieces,
    rules,
  );
  return parts.every((part) => hasEnoughCytoplasm(part, rules)) ? parts : [patch];
}

/**
 * Returns whether a region has enough cytoplasm to be a cell. Mucin displaces a goblet cell's nucleus, so a region that
 * is mostly nucleus belongs to the goblet cell.
 */
function hasEnoughCytoplasm({ inside, membrane, nuclei }: CellPatch, rules: ResegmentationRules): boolean {
  const isCytoplasm = (pixel: number) => inside[pixel] !== 0 && membrane[pixel] === 0 && nuclei[pixel] === 0;
  return countForeground(createBinaryPlane(inside.length, isCytoplasm)) >= rules.minCytoplasmArea;
}
