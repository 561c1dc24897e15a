import { formatInteger, formatList, formatPercent, formatRange } from "../../../engine/common/format.ts";
import { MIN_NUCLEUS_COUNT, type Outcome } from "../../compare/segmentations/compare-evidence.ts";
import type { SegmentationResults } from "./results.ts";

/** The maximum relative difference in mean F1 at which a mask ties with the best mask. */
const TIE_TOLERANCE = 0.05;

/** Returns two binomial standard errors of `f1`, since a reference with few cells cannot distinguish similar masks. */
function computeSamplingMargin(results: SegmentationResults, f1: number): number {
  const cellCount = results.sum("accuracy", "reference_cells", { segmentation: results.maskNames[0] });
  return cellCount > 0 ? 2 * Math.sqrt((f1 * (1 - f1)) / cellCount) : 0;
}

function describeReferenceVerdict(results: SegmentationResults): string {
  const [best, ...otherNames] = results.maskNames;
  const getF1 = (name: string) => results.getRankingValue(name, "mean_f1") / 100;
  const criterion = "closest to the reference, with a mean F1 of";
  const margin = Math.max(TIE_TOLERANCE * getF1(best), computeSamplingMargin(results, getF1(best)));
  const tiedNames = results.maskNames.filter((name) => getF1(name) >= getF1(best) - margin);
  if (tiedNames.length > 1)
    return `We can't tell which mask is best: ${formatList(tiedNames)} are ${criterion} ${formatRange(tiedNames.map(getF1), formatPercent)}, which is too close to call.`;
  const [winCount, sampleCount] = ["samples_won", "samples"].map((column) => results.getRankingValue(best, column));
  const opening =
    2 * winCount > sampleCount ? `Use ${best}. It is` : `No mask is best in most samples. On average, ${best} is`;
  const winSentence = sampleCount > 1 ? ` It comes first in ${winCount} of ${sampleCount} samples.` : "";
  return `${opening} ${criterion} ${formatPercent(getF1(best))}, against ${formatPercent(getF1(otherNames[0]))} for ${otherNames[0]}.${winSentence}`;
}

const OUTCOME_DESCRIPTIONS: Record<Outcome, string> = {
  nuclei: "it has the higher nuclear score",
  outlines: "the nuclear scores are similar, and its outlines follow the stains better",
  few_nuclei: "there are too few distinct nuclei",
  low_score: "both agree poorly with the nuclei",
  conflict: "the measures conflict",
  anucleate_cells: "the difference is in cells with membrane stain but no nucleus, which may be real",
  uncertain: "the difference varies too much between samples or regions",
  no_lead: "the difference is too small",
};

/** Returns the mask that the images favor, if any, and the reason for that or for the lack of a decision. */
export function describePair(results: SegmentationResults, name: string, otherName: string) {
  const rows = [results.getComparison(name, otherName), results.getComparison(otherName, name)];
  const winningRow = rows.find(({ better }) => better);
  const outcomes = rows.map(({ reason }) => reason as Outcome);
  // The direction with the nuclear lead has the informative outcome, unless the other found a conflict.
  const tieOutcome = outcomes.includes("conflict") ? "conflict" : outcomes[Number(Number(rows[0].nuclear_lead) < 0)];
  return {
    winner: winningRow && String(winningRow.segmentation),
    reason: OUTCOME_DESCRIPTIONS[(winningRow?.reason as Outcome) ?? tieOutcome],
  };
}

function describeImageVerdict(results: SegmentationResults): string {
  const { maskNames, imageWinner } = results;
  const nucleusCount = results.getRankingValue(maskNames[0], "nuclei");
  if (nucleusCount === 0)
    return 'We can\'t tell which mask is best, because no nuclei were found. Give a stained channel the role "nuclear" in the panel, or draw a reference.';
  if (nucleusCount < MIN_NUCLEUS_COUNT)
    return `We can't tell which mask is best, because a comparison needs ${MIN_NUCLEUS_COUNT} distinct nuclei, and the images have ${nucleusCount}. Add images, or draw a reference.`;
  const [best, ...otherNames] = maskNames;
  if (imageWinner !== undefined) {
    const formatCount = (column: string) => formatInteger(results.getRankingValue(best, column));
    const reasons = Array.from(
      Map.groupBy(otherNames, (name) => describePair(results, best, name).reason),
      ([reason, names]) => `Against ${formatList(names)}, ${reason}.`,
    );
    return `Use ${best}. It has ${formatCount("correct")} of ${formatCount("nuclei")} distinct nuclei whole and alone in a cell, and ${formatCount("no_signal")} of its ${formatCount("cells")} cells have no nuclear signal. ${reasons.join(" ")}`;
  }
  const undecided = Map.groupBy(
    otherNames.filter((name) => describePair(results, best, name).winner !== best),
    (name) => describePair(results, best, name).reason,
  );
  const reasons = Array.from(undecided, ([reason, names]) => `Between ${best} and ${names.join(" or ")}, ${reason}.`);
  const worseNames = otherNames.filter((name) => describePair(results, best, name).winner === best);
  const worseSentence =
    worseNames.length > 0 ? ` The images do show that ${best} is better than ${formatList(worseNames)}.` : "";
  return `We can't tell which mask is best. ${reasons.join(" ")}${worseSentence}`;
}

/** Returns the recommendation of one mask, or the reason why there is none. */
export function describeVerdict(results: SegmentationResults): string {
  if (results.maskNames.length < 2)
    return `Only ${results.maskNames[0]} was given, so there is nothing to choose between.`;
  return results.hasReference ? describeReferenceVerdict(results) : describeImageVerdict(results);
}
