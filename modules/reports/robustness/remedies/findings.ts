import { formatList, formatPercent } from "../../../../engine/common/format.ts";
import { MIN_SIGNAL_RATIO, MIN_TYPE_SIZE_RATIO } from "../../../robustness/remedies/rank-remedies.ts";
import type { ResultRow, ResultTables } from "../../common/result-tables.ts";
import { formatPercentWithDecimal, formatRemedyCliOptions, getRemedyDisplayName } from "./format.ts";

const formatColumnPercent = (row: ResultRow, column: string) => formatPercent(Math.max(Number(row[column]), 0));
const formatRemedyWithPercent = (row: ResultRow, column: string) =>
  `${getRemedyDisplayName(row.remedy).toLowerCase()} (${formatPercentWithDecimal(row[column])})`;

function describeRecommendation(results: ResultTables, labelNoun: string): string[] {
  const [best] = results.getRows("ranking");
  const [baseline] = results.getRows("ranking", { remedy: "none" });
  if (best === baseline)
    return [
      `Keep plain means: no remedy clearly beat them. With them, the errors changed the ${labelNoun} of ${formatColumnPercent(baseline, "changed")} of the cells.`,
    ];
  const lowContrastMarkers = results
    .getRows("markers", { remedy: best.remedy })
    .filter(({ signal }) => Number(signal) < MIN_SIGNAL_RATIO);
  return [
    `${getRemedyDisplayName(best.remedy)} helped most. The errors changed the ${labelNoun} of ${formatColumnPercent(best, "changed")} of the cells, against ${formatColumnPercent(baseline, "changed")} with plain means. On your own masks, the remedy gives ${formatColumnPercent(best, "retyped")} of the cells another ${labelNoun}.`,
    `To use it, take your cells, measured that way, from remedies/best_cells.csv or best_cells.h5ad. To repeat a robustness or error-study run with it, add: ${formatRemedyCliOptions(best.remedy, results)}`,
    ...(lowContrastMarkers.length > 0
      ? [
          `It costs some markers much of their contrast: ${formatList(lowContrastMarkers.map((row) => `${row.marker} keeps ${formatColumnPercent(row, "signal")}`))}.`,
        ]
      : []),
  ];
}

function describeLessStableRemedies(results: ResultTables): string[] {
  const rows = results.getRows("ranking", { verdict: "less stable" });
  if (rows.length === 0) return [];
  return [
    `The errors changed more cells, not fewer, with ${formatList(rows.map((row) => formatRemedyWithPercent(row, "changed")))}.`,
  ];
}

/**
 * Returns a sentence that explains why the remedy in `row` is not recommended. Returns an empty array unless
 * `row.verdict` is "loses cells", "shifts labels" or "destroys signal", the verdicts that override a remedy's
 * stability.
 */
function describeRejection(row: ResultRow, labelNoun: string): string[] {
  const name = getRemedyDisplayName(row.remedy);
  if (row.verdict === "loses cells")
    return [`${name}: steadier, but at the price of ${formatColumnPercent(row, "cells_lost")} of the cells.`];
  if (row.verdict === "shifts labels")
    return [
      `${name}: steadier, but on your own masks ${formatColumnPercent(row, "retyped")} of the cells get another ${labelNoun}, and ${formatColumnPercent(row, "overturned")} are cells that no error had moved. Look at those cells before you trust either answer.`,
    ];
  if (row.verdict !== "destroys signal") return [];
  const signalLoss =
    Number(row.shrunken_to) < MIN_TYPE_SIZE_RATIO
      ? `${labelNoun} ${row.shrunken} shrinks to ${formatColumnPercent(row, "shrunken_to")} of its size`
      : `the typical marker keeps only ${formatColumnPercent(row, "signal")} of its contrast`;
  return [`${name}: not advised, however stable the result looks. On your own masks, ${signalLoss}.`];
}

/**
 * Describes the gates for which no threshold was found. Such a gate relabels a whole cell type, an effect that can
 * exceed all other errors.
 */
function describeFailedGates(results: ResultTables): string[] {
  const hasThreshold = ({ threshold }: ResultRow) => Number.isFinite(threshold);
  const baselineGates = results.getRows("thresholds", { remedy: "none", side: "reference" }).filter(hasThreshold);
  const failures = results.getDistinctValues("ranking", "remedy").flatMap((remedy) => {
    const failed = baselineGates.filter(
      ({ parent, marker }) => !results.getRows("thresholds", { remedy, parent, marker }).every(hasThreshold),
    );
    const markers = [...new Set(failed.map(({ marker }) => marker))];
    return markers.length > 0 ? `${formatList(markers)} with ${getRemedyDisplayName(remedy).toLowerCase()}` : [];
  });
  if (failures.length === 0) return [];
  return [
    `On some masks a gate found no threshold, so that all its cells were negative, which counts against the remedy: ${failures.join("; ")}.`,
  ];
}

function describeGroundTruthRanking(results: ResultTables): string[] {
  const rows = results.getRows("ranking").filter(({ true_cost }) => true_cost !== undefined);
  if (rows.length === 0) return [];
  const order = rows
    .toSorted((a, b) => Number(a.true_cost) - Number(b.true_cost))
    .map((row) => formatRemedyWithPercent(row, "true_cost"));
  return [
    `The true types of simulated tissue are known, though the ranking did not use them. By cells wrong, lost or unmatched after the errors, the order is ${formatList(order)}.`,
  ];
}

/** Returns the findings on the ranking of remedies. `labelNoun` is the term for a cell's label: "type" or "cluster". */
export function listRemedyFindings(results: ResultTables, labelNoun: string): string[] {
  return [
    ...describeRecommendation(results, labelNoun),
    ...describeLessStableRemedies(results),
    ...results.getRows("ranking").flatMap((row) => describeRejection(row, labelNoun)),
    ...describeFailedGates(results),
    ...describeGroundTruthRanking(results),
  ];
}
