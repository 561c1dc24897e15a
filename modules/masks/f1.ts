import type { Mask } from "../data/mask.ts";
import { type CellMatching, matchAtHalfIou } from "./matching.ts";
import { OverlapMatrix } from "./overlap.ts";

export const F1_RULES = ["matched", "paper"] as const;
export type F1Rule = (typeof F1_RULES)[number];

interface F1Counts {
  /** The number of pairs whose IoU is at least the threshold. */
  truePositives: number;
  /** The number of reference cells. */
  referenceCount: number;
  /** The number of cells in the evaluated mask. */
  predictionCount: number;
  /** The number of reference cells that are not matched to any cell. */
  unmatchedCount: number;
}

/**
 * Returns the F1 score in percent. The `paper` rule counts a pair below the IoU threshold only as a false positive; the
 * `matched` rule also counts it as a false negative.
 */
export function computeF1Percent(
  rule: F1Rule,
  { truePositives, referenceCount, predictionCount, unmatchedCount }: F1Counts,
): number {
  const falseNegatives = rule === "paper" ? unmatchedCount : referenceCount - truePositives;
  return (200 * truePositives) / (truePositives + predictionCount + falseNegatives);
}

/** Returns the F1 of two masks in percent, under the `matched` rule. It is symmetric, and NaN if both masks are empty. */
export function computeMatchedF1(first: Mask, second: Mask): number {
  const matchCount = matchAtHalfIou(new OverlapMatrix(first, second)).filter((cell) => cell >= 0).length;
  return (200 * matchCount) / (first.labels.length + second.labels.length);
}

/** Returns, for each reference cell, the IoU with its match, or 0 if it is unmatched. */
export function computeMatchIous(overlap: OverlapMatrix, matching: CellMatching): Float64Array {
  const ious = new Float64Array(matching.length);
  for (let reference = 0; reference < ious.length; reference++)
    if (matching[reference] >= 0) ious[reference] = overlap.getIou(reference, matching[reference]);
  return ious;
}

/** Returns, for each reference cell, the area of its match divided by its own area, or 0 if it is unmatched. */
export function computeAreaRatios({ areas, referenceAreas }: OverlapMatrix, matching: CellMatching): Float64Array {
  return referenceAreas.map((area, reference) => (matching[reference] >= 0 ? areas[matching[reference]] / area : 0));
}
