import type { Mask } from "../data/mask.ts";
import { relabelRuns } from "../data/mask-builder.ts";
import { generateUnusedLabels } from "../data/mask-repair.ts";
import { createMatchedOrigin, hasCompatibleLabels } from "../data/origin.ts";
import { OverlapMatrix, type OverlapPair } from "./overlap.ts";

/**
 * A one-to-one matching: for each reference cell, the index of the matched cell in the other mask, or -1 if it is
 * unmatched.
 */
export type CellMatching = Int32Array;

function matchGreedily({ reference, mask }: OverlapMatrix, pairs: readonly OverlapPair[]): CellMatching {
  const matching = new Int32Array(reference.labels.length).fill(-1);
  const isMatched = new Uint8Array(mask.labels.length);
  for (const { reference, cell } of pairs) {
    if (matching[reference] >= 0 || isMatched[cell]) continue;
    matching[reference] = cell;
    isMatched[cell] = 1;
  }
  return matching;
}

/**
 * Returns the maximum one-to-one matching at an IoU of at least 0.5. Greedy selection is optimal: a cell has two
 * candidates only if each is exactly half of the cell, and neither half then has another candidate.
 */
export function matchAtHalfIou(overlap: OverlapMatrix): CellMatching {
  return matchGreedily(overlap, overlap.listPairs(0.5));
}

/**
 * Matches each reference cell by label if labels identify the same cells in both masks, and otherwise by highest IoU.
 */
export function matchCorrespondingCells(overlap: OverlapMatrix): CellMatching {
  if (hasCompatibleLabels([overlap.reference.origin], [overlap.mask.origin])) return overlap.sameLabelCells;
  const pairs = overlap.listPairs(0);
  return hasCorrespondingLabels(overlap, pairs) ? overlap.sameLabelCells : matchByHighestIou(overlap, 0, pairs);
}

/** Matches cells greedily, regardless of label, in descending order of IoU down to `minIou`. */
export function matchByHighestIou(
  overlap: OverlapMatrix,
  minIou: number,
  pairs = overlap.listPairs(minIou),
): CellMatching {
  return matchGreedily(
    overlap,
    pairs.sort((a, b) => b.iou - a.iou),
  );
}

/**
 * Returns whether the mask appears to be a perturbed mask whose `origin` was lost by exporting and reimporting it: all
 * its labels occur in the reference, and most cells overlap the reference cell with the same label. Two independent
 * segmentations that are labeled in raster order also satisfy both conditions up to the first cell that one of them
 * omits. Subsequent cells then have a high IoU with differently labeled cells, which is rare in a perturbed mask.
 */
function hasCorrespondingLabels({ sameLabelCells, mask }: OverlapMatrix, pairs: readonly OverlapPair[]): boolean {
  const cellCount = mask.labels.length;
  if (sameLabelCells.filter((cell) => cell >= 0).length < cellCount) return false;
  const hasSameLabel = (pair: OverlapPair) => sameLabelCells[pair.reference] === pair.cell;
  const highIouCrossLabelPairs = pairs.filter((pair) => pair.iou >= 0.8 && !hasSameLabel(pair));
  return pairs.filter(hasSameLabel).length >= (2 / 3) * cellCount && highIouCrossLabelPairs.length <= 0.01 * cellCount;
}

/**
 * Relabels `mask` with the labels of `reference`. A cell that has no match with an IoU of at least `minIou` is assigned
 * an unused label.
 */
export function relabelToReference(reference: Mask, mask: Mask, minIou: number): Mask {
  const overlap = new OverlapMatrix(reference, mask);
  const meetsMinIou = (referenceCell: number, cell: number) =>
    cell >= 0 && overlap.getIou(referenceCell, cell) >= minIou;
  return relabelByMatching(
    overlap,
    matchCorrespondingCells(overlap).map((cell, referenceCell) => (meetsMinIou(referenceCell, cell) ? cell : -1)),
  );
}

/**
 * Relabels each matched cell with its reference cell's label, and each other cell with a label that the reference
 * lacks.
 */
export function relabelByMatching({ reference, mask }: OverlapMatrix, matching: CellMatching): Mask {
  const matchedLabels = new Uint32Array(mask.labels.length);
  matching.forEach((cell, referenceCell) => {
    if (cell >= 0) matchedLabels[cell] = reference.labels[referenceCell];
  });
  const newLabels = generateUnusedLabels(reference.labels);
  const labels = matchedLabels.map((label) => label || newLabels.next().value);
  const relabeled = relabelRuns(mask, (run) => labels[mask.runCell[run]]);
  return { ...relabeled, origin: createMatchedOrigin(relabeled.origin, reference.origin) };
}
