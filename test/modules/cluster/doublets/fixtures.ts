import type { Mask } from "../../../../modules/data/mask.ts";
import { relabelRuns } from "../../../../modules/data/mask-builder.ts";
import { Random } from "../../../../modules/numerics/random.ts";

/** Merges `fraction` × cell count random pairs of adjacent cells. `merged` contains the labels of the merged cells. */
export function mergeRandomCells(mask: Mask, fraction: number): { mask: Mask; merged: Set<number> } {
  const { labels, runCell, runStart, runEnd } = mask;
  const mergedLabels = new Map<number, number>();
  const merged = new Set<number>();
  for (const run of new Random("merges").permutation(runCell.length - 1)) {
    const [left, right] = [labels[runCell[run]], labels[runCell[run + 1]]];
    if (runEnd[run] !== runStart[run + 1] || left === right || mergedLabels.has(left) || mergedLabels.has(right))
      continue;
    mergedLabels.set(left, left).set(right, left);
    if (merged.add(left).size >= fraction * labels.length) break;
  }
  return { mask: relabelRuns(mask, (run) => mergedLabels.get(labels[runCell[run]]) ?? labels[runCell[run]]), merged };
}

/** Returns the area under the ROC curve: the probability that a positive scores above a negative, with ties as 0.5. */
export function computeAuc(scores: Float64Array, isPositive: readonly boolean[]): number {
  const positives = scores.filter((_, row) => isPositive[row]);
  const negatives = scores.filter((_, row) => !isPositive[row]);
  let concordantCount = 0;
  for (const positive of positives)
    for (const negative of negatives) concordantCount += (1 + Math.sign(positive - negative)) / 2;
  return concordantCount / (positives.length * negatives.length);
}
