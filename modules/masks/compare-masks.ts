import type { Mask } from "../data/mask.ts";
import { numberColumn, type Table, tableFromRecords } from "../data/table.ts";
import { median } from "../numerics/statistics.ts";
import { computeAreaRatios, computeF1Percent, computeMatchIous, type F1Rule } from "./f1.ts";
import { matchAtHalfIou, matchCorrespondingCells } from "./matching.ts";
import { OverlapMatrix } from "./overlap.ts";

export const IOU_THRESHOLDS = [0.5, 0.6, 0.7, 0.8, 0.9];
const BIN_COUNT = 50;

/** Scores `mask` against `reference`, and returns the output tables of the `compare-masks` module. */
export function compareMasks(
  reference: Mask,
  mask: Mask,
): Record<"scores" | "counts" | "curve" | "histogram" | "cells", Table> {
  const overlap = new OverlapMatrix(reference, mask);
  const matching = matchCorrespondingCells(overlap);
  const ious = {
    matched: computeMatchIous(overlap, matchAtHalfIou(overlap)),
    paper: computeMatchIous(overlap, matching),
  };
  const ratios = computeAreaRatios(overlap, matching);
  const pairedRatios = ratios.filter((ratio) => ratio > 0);
  const referenceCount = reference.labels.length;
  const totals = {
    referenceCount,
    predictionCount: mask.labels.length,
    unmatchedCount: referenceCount - pairedRatios.length,
  };
  const computeRuleF1 = (rule: F1Rule, minIou: number) =>
    computeF1Percent(rule, {
      ...totals,
      truePositives: ious[rule].reduce((count, iou) => count + Number(iou >= minIou), 0),
    });
  const computeF1Scores = (minIou: number) => ({
    f1_matched: computeRuleF1("matched", minIou),
    f1_paper: computeRuleF1("paper", minIou),
  });
  const columns = [
    numberColumn("cell", reference.labels, "key"),
    numberColumn("iou", ious.paper),
    numberColumn("area_ratio", ratios),
  ];
  return {
    scores: tableFromRecords([
      { ...computeF1Scores(0.5), area_ratio: pairedRatios.length > 0 ? median(pairedRatios) : 0 },
    ]),
    counts: tableFromRecords([
      { cells: referenceCount, lost: totals.unmatchedCount, added: totals.predictionCount - pairedRatios.length },
    ]),
    curve: tableFromRecords(IOU_THRESHOLDS.map((iou) => ({ iou, ...computeF1Scores(iou) }))),
    histogram: computeIouHistogram(ious.paper),
    cells: { rows: referenceCount, columns, origins: [reference.origin] },
  };
}

function computeIouHistogram(ious: Float64Array): Table {
  const counts = new Array<number>(BIN_COUNT).fill(0);
  // The epsilon prevents a value on a bin edge, such as 0.58, from rounding into the previous bin.
  for (const iou of ious) counts[Math.min(Math.floor(iou * BIN_COUNT + 1e-12), BIN_COUNT - 1)]++;
  return tableFromRecords(counts.map((cells, bin) => ({ iou: (bin + 0.5) / BIN_COUNT, cells })));
}
