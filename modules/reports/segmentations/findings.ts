import { formatList, formatPercent, formatRange, formatRoundedCount } from "../../../engine/common/format.ts";
import type { DocumentBlock } from "../../data/document.ts";
import { createNoteBlocks } from "../common/blocks.ts";
import type { SegmentationResults } from "./results.ts";
import { describeVerdict } from "./verdict.ts";

function describeImageRanking(results: SegmentationResults): string | false {
  const { hasReference, maskNames, imageWinner } = results;
  if (!hasReference || maskNames.length < 2) return false;
  if (imageWinner === undefined) return "Judged by the images alone, no mask is clearly best.";
  return imageWinner === maskNames[0]
    ? `Judged by the images alone, ${imageWinner} also comes first.`
    : `Judged by the images alone, ${imageWinner} would come first, so look at the outlines.`;
}

function describeAgreement(results: SegmentationResults): string | false {
  const { maskNames } = results;
  if (maskNames.length < 2 || !results.hasRows("agreement_by_iou")) return false;
  const f1Scores = maskNames.flatMap((segmentation, index) =>
    results
      .getDistinctValues("agreement_by_iou", "against")
      .filter((against) => maskNames.indexOf(String(against)) > index)
      .map((against) => results.mean("agreement_by_iou", "f1", { segmentation, against, iou: 0.5 }) / 100),
  );
  return `${maskNames.length > 2 ? "Any two" : "The two"} masks agree on ${formatRange(f1Scores, formatPercent)} of their cells (F1 at IoU 0.5). Agreement earns no credit, since masks can share a fault.`;
}

function describeRange(
  results: SegmentationResults,
  subject: string,
  getFraction: (name: string) => number,
): string | false {
  const names = results.maskNames.filter((name) => Number.isFinite(getFraction(name)));
  names.sort((a, b) => getFraction(a) - getFraction(b));
  const [minName, maxName] = [names[0], names[names.length - 1]];
  return (
    names.length > 1 &&
    `${subject} from ${formatPercent(getFraction(minName))} with ${minName} to ${formatPercent(getFraction(maxName))} with ${maxName}.`
  );
}

function describeClaims(results: SegmentationResults): string[] {
  const outcomes = results
    .getDistinctValues("claims", "claim")
    .map((claim) => ({ claim, ...results.partitionByOutcome(claim) }));
  if (outcomes.length === 0) return [];
  const countClaims = (holds: boolean, fails: boolean) =>
    outcomes.filter(({ holding, failing }) => holding.length > 0 === holds && failing.length > 0 === fails).length;
  const untestedCount = countClaims(false, false);
  const testedSummary = `Of ${formatRoundedCount(outcomes.length - untestedCount, "tested claim")}, the choice of mask decides ${countClaims(true, true) || "none"}. Shown by every mask: ${countClaims(true, false)}. By none: ${countClaims(false, true)}.`;
  const reasons = results
    .getDistinctValues("claims", "shortage")
    .filter(Boolean)
    .map((reason) => `There is too little data: ${reason}.`);
  return [
    ...(untestedCount < outcomes.length ? [testedSummary] : []),
    ...(untestedCount > 0
      ? [[`${formatRoundedCount(untestedCount, "claim")} could not be tested.`, ...reasons].join(" ")]
      : []),
    ...outcomes
      .filter(({ holding, failing }) => holding.length > 0 && failing.length > 0)
      .map(
        ({ claim, holding, failing }) =>
          `"${claim}" is shown by ${formatList(holding)}, but not by ${formatList(failing)}.`,
      ),
  ];
}

export function listSegmentationFindings(results: SegmentationResults): string[] {
  return [
    describeVerdict(results),
    describeImageRanking(results),
    describeAgreement(results),
    describeRange(results, "The stain left outside cells ranges", (name) => results.getRankingValue(name, "outside")),
    describeRange(results, "The share of cells with an impossible pair of markers ranges", (name) =>
      results.computeImpossibleFraction(name),
    ),
    ...describeClaims(results),
  ].filter((text) => text !== false);
}

export function createCaveatBlocks(results: SegmentationResults): DocumentBlock[] {
  const isSimulated = results.getStepModule("simulate") !== undefined;
  const ungated = results.getRows("coexpression").filter(({ share: fraction }) => Number.isNaN(fraction));
  return createNoteBlocks([
    isSimulated &&
      "This cohort and its masks are simulated, so these results say nothing about real segmenters. Give your own with --param samples=FILE --param masks=COLUMN,COLUMN.",
    !isSimulated &&
      !results.pipeline.params.panel &&
      "With no panel, nuclear and membrane stains were recognized by their channel names. Give their roles with --param panel=FILE.",
    !results.hasReference &&
      "There is no reference, so the ranking says which mask agrees best with the stains, and not how accurate any is. A patch of a few hundred corrected cells, in a column named reference, would say that.",
    results.sum("accuracy", "drawn_in_part") > 0 &&
      "A reference seems to cover only some patches, so accuracy was measured in those. If it has every cell, add --param drawn=all.",
    !results.hasRows("coexpression") &&
      'No impossible pair of markers was counted. Name some with --param "impossible=CD3+ CD20+".',
    ungated.length > 0 &&
      `No threshold was found for a marker of ${formatList([...new Set(ungated.map(({ pair }) => pair))])} under at least one mask, so that is left out of the totals.`,
  ]);
}
