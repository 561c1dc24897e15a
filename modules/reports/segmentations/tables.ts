import { formatInteger, formatPercent, formatScore } from "../../../engine/common/format.ts";
import type { DocumentBlock } from "../../data/document.ts";
import { formatSignificantDigits } from "../../robustness/claims/format.ts";
import type { RowFilter } from "../common/result-tables.ts";
import type { SegmentationResults } from "./results.ts";
import { describePair } from "./verdict.ts";

const formatFraction = (fraction: number) => (Number.isNaN(fraction) ? "not measured" : formatPercent(fraction));

export function createRankingTable(results: SegmentationResults): DocumentBlock {
  const includeIfReference = (text: string) => (results.hasReference ? [text] : []);
  const rows = results.maskNames.map((name) => [
    name,
    String(results.getRankingValue(name, "rank")),
    ...includeIfReference(formatFraction(results.getRankingValue(name, "mean_f1") / 100)),
    ...["nuclear_score", "outline_contrast", "fit", "outside"].map((column) =>
      formatFraction(results.getRankingValue(name, column)),
    ),
    formatFraction(results.computeImpossibleFraction(name)),
    formatInteger(results.countCells(name)),
  ]);
  const header = [
    "Mask",
    "Rank",
    ...includeIfReference("Mean F1"),
    "Nuclear score",
    "Outline contrast",
    "Fit to the image",
    "Stain outside cells",
    "Impossible pairs",
    "Cells",
  ];
  return { kind: "table", header, rows };
}

const NUCLEUS_COUNT_HEADERS = {
  correct: "Correct nuclei",
  cut: "Cut nuclei",
  merged: "Merged nuclei",
  missed: "Missed nuclei",
  one_nucleus: "Cells with one nucleus",
  several_nuclei: "Cells with several",
  no_signal: "Cells with no signal",
  no_stain: "Of those, with no membrane",
  cells: "All cells",
};

export function createNucleiTable(results: SegmentationResults): DocumentBlock {
  const rows = results.maskNames.map((name) => [
    name,
    ...Object.keys(NUCLEUS_COUNT_HEADERS).map((column) => formatInteger(results.getRankingValue(name, column))),
  ]);
  return { kind: "table", header: ["Mask", ...Object.values(NUCLEUS_COUNT_HEADERS)], rows };
}

/** Returns a table with one row for each unordered pair of masks, with the higher-ranked mask first. */
export function createComparisonsTable(results: SegmentationResults): DocumentBlock {
  const formatPoints = (fraction: unknown) => (100 * Number(fraction)).toFixed(1);
  const rows = results.maskNames.flatMap((name, index, names) =>
    names.slice(index + 1).map((otherName) => {
      const { nuclear_lead, margin } = results.getComparison(name, otherName);
      const { winner, reason } = describePair(results, name, otherName);
      const interval = Number.isFinite(margin) ? ` ± ${formatPoints(margin)}` : "";
      return [name, otherName, `${formatPoints(nuclear_lead)}${interval}`, `${winner ?? "Can't tell"}: ${reason}`];
    }),
  );
  return { kind: "table", header: ["Mask", "Against", "Lead in nuclear score (points)", "Better mask"], rows };
}

const DIFFERENCE_HEADERS = ["F1 at IoU 0.5", "Merges", "Splits", "Missed", "Invented", "Area ratio"];

function formatDifferences(results: SegmentationResults, table: "accuracy" | "agreement", filter: RowFilter): string[] {
  return [
    formatFraction(results.mean(`${table}_by_iou`, "f1", { ...filter, iou: 0.5 }) / 100),
    ...["merged", "split", "missed", "invented"].map((column) => formatFraction(results.mean(table, column, filter))),
    formatScore(results.mean(table, "area_ratio", filter)),
  ];
}

export function createAccuracyTable(results: SegmentationResults): DocumentBlock {
  const rows = results.maskNames.map((segmentation) => [
    segmentation,
    ...formatDifferences(results, "accuracy", { segmentation }),
  ]);
  return { kind: "table", header: ["Mask", ...DIFFERENCE_HEADERS], rows };
}

/** Returns a table with one row for each unordered pair of masks, using the higher-ranked mask as the reference. */
export function createAgreementTable(results: SegmentationResults): DocumentBlock {
  const { maskNames } = results;
  const rows = maskNames.flatMap((higherRankedName, index) => {
    const against = results
      .getDistinctValues("agreement", "against")
      .find((value) => String(value) === higherRankedName);
    return maskNames
      .slice(index + 1)
      .map((segmentation) => [
        segmentation,
        higherRankedName,
        ...formatDifferences(results, "agreement", { segmentation, against }),
      ]);
  });
  return { kind: "table", header: ["Mask", "Against", ...DIFFERENCE_HEADERS], rows };
}

export function createClaimsTable(results: SegmentationResults): DocumentBlock {
  const rows = results.getDistinctValues("claims", "claim").map((claim) => [
    String(claim),
    String(results.getRows("claims", { claim })[0].scale),
    ...results.maskNames.map((name) => {
      const [{ tested, holds, estimate }] = results.getMaskRows("claims", name, { claim });
      const outcome = tested ? (holds ? "Shown" : "Not shown") : "Not tested";
      return `${outcome} (${formatSignificantDigits(Number(estimate))})`;
    }),
  ]);
  return { kind: "table", header: ["Claim", "Unit", ...results.maskNames], rows };
}
