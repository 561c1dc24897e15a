import {
  formatInteger,
  formatList,
  formatPercent,
  formatRoundedCount,
  formatScore,
} from "../../../engine/common/format.ts";
import type { ResultTables } from "../common/result-tables.ts";

const METHOD_PHRASES = new Map([
  ["Watershed", "the watershed alone"],
  ["Expansion", "nuclear expansion"],
  ["Network", "the pretrained network"],
]);

function describeCellCounts(results: ResultTables): string {
  const [watershedCount, resegmentedCount, stromalCount] = ["watershed", "resegmented", "stromal"].map((column) =>
    results.sum("counts", column),
  );
  const change =
    resegmentedCount === watershedCount
      ? "as many"
      : `${formatInteger(resegmentedCount)}, or ${formatPercent(Math.abs(resegmentedCount / watershedCount - 1))} ${resegmentedCount > watershedCount ? "more" : "fewer"}`;
  const stroma = stromalCount > 0 ? ` The stroma has another ${formatInteger(stromalCount)}.` : "";
  return `The watershed gave ${formatRoundedCount(watershedCount, "cell")}. After resegmentation and cleaning up there are ${change}.${stroma}`;
}

/**
 * Returns a sentence that compares MIRIAM's mean score in `column` with the scores of the other methods. Returns an
 * empty array if the score is missing. For example, there is no F1 score if the reference is a border image.
 */
function describeMethodScores(results: ResultTables, column: string, opening: string): string[] {
  const computeMeanScore = (method: unknown) => results.mean("accuracy", column, { method: String(method) });
  if (!Number.isFinite(computeMeanScore("MIRIAM"))) return [];
  const otherScores = results
    .getDistinctValues("accuracy", "method")
    .filter((method) => method !== "MIRIAM")
    .sort((a, b) => computeMeanScore(b) - computeMeanScore(a))
    .map((method) => `${formatScore(computeMeanScore(method))} for ${METHOD_PHRASES.get(String(method)) ?? method}`);
  return [
    `${opening} ${formatScore(computeMeanScore("MIRIAM"))}${otherScores.length > 0 ? `, against ${formatList(otherScores)}` : ""}.`,
  ];
}

function describeAblation(results: ResultTables): string[] {
  const [allMarkersRow, ...subsetRows] = results.getRows("ablation");
  const leaveOneOutRows = subsetRows.filter(({ markers }) => markers === Number(allMarkersRow.markers) - 1);
  if (leaveOneOutRows.length === 0) return [];
  const [column, measure] = Number.isFinite(allMarkersRow.f1_matched)
    ? ["f1_matched", "matched F1"]
    : ["border_dice", "border Dice"];
  const [worst] = leaveOneOutRows.toSorted((a, b) => Number(a[column]) - Number(b[column]));
  const [fullScore, worstScore] = [allMarkersRow, worst].map((row) => formatScore(Number(row[column])));
  const marker = String(worst.case).replace(/^No /, "");
  return Number(worstScore) < Number(fullScore)
    ? [
        `Of the single markers, ${marker} is missed most: without it, ${measure} in one square falls from ${fullScore} to ${worstScore}.`,
      ]
    : [`Leaving out any one marker does not lower ${measure} in one square, which is ${fullScore} with them all.`];
}

function describeShapeReconstruction(results: ResultTables): string[] {
  const [[autoencoder], [pca]] = ["autoencoder", "PCA"].map((method) => results.getRows("shape_scores", { method }));
  if (!autoencoder || !pca || !Number.isFinite(autoencoder.explained)) return [];
  const [autoencoderError, pcaError] = [autoencoder, pca].map((row) => Number(row.mean_squared_error).toPrecision(2));
  return [
    `On ${formatRoundedCount(Number(autoencoder.unseen_cells), "cell")} that it was not trained on, the shape autoencoder redraws a cell with a mean squared error of ${autoencoderError} for each pixel, against ${pcaError} for PCA with ${formatRoundedCount(Number(pca.components), "component")}.`,
  ];
}

export function listMiriamFindings(results: ResultTables): string[] {
  const reference = results.getStepModule("simulate")
    ? "the true borders in the simulated epithelium"
    : "the reference's borders";
  const sampleCount = results.getDistinctValues("accuracy", "sample").length;
  const meanPrefix = sampleCount > 1 ? `As a mean over ${sampleCount} samples, ` : "";
  return [
    describeCellCounts(results),
    ...describeMethodScores(
      results,
      "border_dice",
      `${meanPrefix}MIRIAM's borders overlap ${reference} with a Dice score of`,
    ),
    ...describeMethodScores(results, "f1_matched", "Counting whole cells, MIRIAM's matched F1 is"),
    ...describeAblation(results),
    ...describeShapeReconstruction(results),
  ];
}
