import { formatRoundedCount } from "../../../engine/common/format.ts";
import type { Document, DocumentBlock } from "../../data/document.ts";
import { createNoteBlocks, createParagraph, createSection } from "../common/blocks.ts";
import { describeConstantMarkers } from "../common/constant-markers.ts";
import { createGateHistogramBlocks } from "../common/gate-histograms.ts";
import { createUnmatchedCellBlocks } from "../common/realistic-errors.ts";
import { formatSampleCount } from "../common/result-tables.ts";
import { createClaimBlocks, createVerdictCardBlocks, createVerdictTableBlocks } from "./claims.ts";
import { createRobustnessMethodsBlocks } from "./methods.ts";
import { createProportionBlocks, createProportionVerdictBlocks, describeUnstableGates } from "./proportions.ts";
import type { RobustnessResults } from "./results.ts";

const TITLE = "Do these conclusions survive segmentation error?";
const QUESTIONS =
  "Each claim has two answers. Effect says whether it is there in your data, by its p-value after adjusting for the number of claims. Segmentation says whether the cell outlines could have made or hidden it, by the size of the errors against the size of the effect, whatever the p-value and the other claims.";
/** With fewer replicates than this, a claim that fails with probability 0.25 would often hold in every replicate. */
const MIN_RECOMMENDED_REPLICATES = 10;

function describeErrors({ replicateCount, accuracy, featuredLevel }: RobustnessResults): string {
  if (replicateCount === 0)
    return "There were no images and masks, so no segmentation errors could be added. Spillover can still be checked, from the centroids, where the table has the markers that a claim rests on.";
  const ownF1 = Math.round(accuracy.f1);
  const origin =
    { estimated: "is estimated from the images as", given: "was given as" }[accuracy.source] ?? "is assumed to be";
  const substitution = featuredLevel === ownF1 ? "" : `, for which the level ${featuredLevel} stands in`;
  return `The F1 of your masks, the percentage of cells that another segmentation would match, ${origin} ${ownF1}${substitution}. Errors of that size were added to your masks, and the whole analysis was repeated on each copy, or replicate.`;
}

/** Returns a note for each condition that affects the interpretation of the verdicts. */
function createCaveatBlocks(results: RobustnessResults): DocumentBlock[] {
  const { claims, replicateCount } = results;
  return createNoteBlocks([
    results.getStepModule("simulate") &&
      "This cohort is simulated, so these results say nothing about real data. Give your own with --param samples=FILE.",
    ...results.getDistinctValues("notes", "note").map(String),
    ...results
      .getDistinctValues("own_f1", "note")
      .map(
        (note) =>
          note !== "" && `In ${formatRoundedCount(results.getRows("own_f1", { note }).length, "sample")}: ${note}`,
      ),
    describeConstantMarkers(results),
    claims.length > 0 &&
      replicateCount > 0 &&
      replicateCount < MIN_RECOMMENDED_REPLICATES &&
      `With only ${formatRoundedCount(replicateCount, "replicate")}, a claim that errors seldom break can be missed.`,
    describeUnstableGates(results),
    claims.some(({ reference }) => reference.kind !== "cutoff") &&
      results.unit === "sample" &&
      results.getRows("samples").length > 1 &&
      'Samples count as independent. If some share a patient, add a "patient" column to the sheet, or p will be too small.',
  ]);
}

function formatSubtitle(results: RobustnessResults): string {
  const { patientCount, replicateCount, featuredLevel } = results;
  const samples = formatSampleCount(results, results.getRows("samples").length);
  const patients = patientCount > 0 ? ` from ${formatRoundedCount(patientCount, "patient")}` : "";
  const errors =
    replicateCount > 0
      ? `with ${formatRoundedCount(replicateCount, "replicate")} at F1 ${featuredLevel}`
      : "from cell tables";
  return `${samples}${patients}, ${errors}`;
}

/**
 * Builds the full `report`, and a `summary` with only the verdicts.
 * @param sections The sections from other steps.
 * @param claimTissue A `details` block for each claim, whose `summary` is the claim's name.
 */
export async function buildRobustnessReport(
  results: RobustnessResults,
  sections: readonly Document[],
  claimTissue?: Document,
) {
  const heading = { title: TITLE, subtitle: formatSubtitle(results) };
  const hasClaims = results.claims.length > 0;
  const context = [createParagraph(describeErrors(results)), ...createCaveatBlocks(results)];
  const tissueBlocks = new Map(
    claimTissue?.blocks.flatMap((block) => (block.kind === "details" ? [[block.summary, block.blocks] as const] : [])),
  );
  const verdicts = hasClaims
    ? [...createVerdictTableBlocks(results), createParagraph(QUESTIONS)]
    : createProportionVerdictBlocks(results);
  const blocks = [
    ...createSection("Verdict", [...verdicts, ...context]),
    ...createSection("Each claim", await createClaimBlocks(results, tissueBlocks)),
    ...createSection("Shares of cells", hasClaims || results.replicateCount > 0 ? createProportionBlocks(results) : []),
    ...sections.flatMap(({ blocks }) => blocks),
    ...createSection("Unmatched cells", createUnmatchedCellBlocks(results)),
    ...createSection("Gates", createGateHistogramBlocks(results)),
    ...createSection("Methods", createRobustnessMethodsBlocks(results)),
  ];
  const summaryBlocks = [
    ...(hasClaims ? createVerdictCardBlocks(results) : verdicts),
    ...context,
    createParagraph("For the evidence, open report.html in the output directory."),
  ];
  return { report: { ...heading, blocks }, summary: { ...heading, blocks: summaryBlocks } };
}
