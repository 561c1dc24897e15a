import { formatPercent } from "../../../engine/common/format.ts";
import { formatSignificantDigits, formatWithUnit } from "./format.ts";
import { type ClaimJudgment, isSupportingEstimate, type VerdictCause } from "./judge.ts";
import type { ClaimResult } from "./test-claims.ts";

/** Minimum bias that is reported, as a fraction of the effect. */
const MIN_REPORTED_RELATIVE_SHIFT = 0.1;

const joinSentences = (sentences: readonly (string | false | undefined)[]) => sentences.filter(Boolean).join(" ");

export const formatPValue = (p: number) => (p < 0.001 ? "< 0.001" : formatSignificantDigits(p, 2));

/** Formats the raw p-value, and the adjusted one if there is a correction, each with its label. */
function formatClaimPValues({ p, p_adjusted, correction }: ClaimResult): string {
  const formatLabeled = (label: string, value: number) =>
    `${label} p ${value < 0.001 ? "" : "= "}${formatPValue(value)}`;
  const raw = formatLabeled("raw", p);
  return correction === "none" ? raw : `${raw}, ${formatLabeled("Holm-adjusted", p_adjusted)}`;
}

/** Returns a caveat for a cutoff claim whose result may not generalize beyond the imaged tissue. */
function describeSamplingCaveat({ low, high, boundary }: ClaimResult): string | false {
  if (Number.isNaN(low)) return "This is about the tissue imaged: there are too few samples to speak for the rest.";
  return (
    low <= boundary && boundary <= high && "The patient's samples differ enough that others could fall on either side."
  );
}

function describeTestOutcome({ reference, effect }: ClaimJudgment): string {
  if (effect === "not tested") return `No test was possible: ${reference.shortage}.`;
  if (effect === "confounded") return "It cannot be told from a difference in staining.";
  if (reference.kind === "cutoff") {
    const side = effect === "shown" ? "claimed" : "other";
    return joinSentences([`The value is on the ${side} side of the cutoff.`, describeSamplingCaveat(reference)]);
  }
  const outcome = {
    shown: "It is significant",
    "unadjusted only": "It is significant alone, but not after adjusting for the number of claims",
    "not shown": "Chance could give this result",
    opposite: "The opposite is significant",
  }[effect];
  return `${outcome} (${formatClaimPValues(reference)}).`;
}

/** Explains the answer to "Is the effect there?". */
export function explainEffect(judgment: ClaimJudgment): string {
  const { staining_note, note } = judgment.reference;
  return joinSentences([describeTestOutcome(judgment), !note.includes(staining_note) && staining_note, note]);
}

function describeRange({ reference, level, range }: ClaimJudgment): string | false {
  const [estimate, low] = [reference.estimate, range.low].map((value) => formatSignificantDigits(value));
  const high = formatWithUnit(range.high, reference.scale);
  return (
    !Number.isNaN(range.low) &&
    `With errors at F1 ${Math.round(level.f1)}, another segmentation may give ${low} to ${high}, against your ${estimate}.`
  );
}

function describeBias({ reference, level }: ClaimJudgment): string | false {
  if (!level.isSystematic || !isSupportingEstimate(reference)) return false;
  const relativeShift = level.shift / (reference.estimate - reference.boundary);
  if (!(Math.abs(relativeShift) >= MIN_REPORTED_RELATIVE_SHIFT)) return false;
  return reference.kind === "cutoff"
    ? `On average, errors move it to ${formatWithUnit(level.mean, reference.scale)}.`
    : `On average, errors ${relativeShift > 0 ? "enlarge" : "shrink"} the effect by ${formatPercent(Math.abs(relativeShift))}.`;
}

const formatHeldCount = ({ level }: ClaimJudgment) => `${level.held} of ${level.replicates} replicates`;

const CAUSE_FORMATTERS: Record<VerdictCause, (judgment: ClaimJudgment) => string> = {
  spillover: () => "Signal from neighboring cells explains most of it.",
  breaks: (judgment) =>
    judgment.level.held < judgment.level.replicates
      ? `Errors are large enough to remove it: it remained in ${formatHeldCount(judgment)}.`
      : `It remained in ${formatHeldCount(judgment)}, but they differ so much that another segmentation may remove it.`,
  inflated: () => "Errors push it toward the claim, so those already in your masks may have made it.",
  created: () => "Errors move the estimate to the claimed side, so another segmentation may show such an effect.",
  hidden: () => "Segmentation errors are large enough to hide such an effect.",
  unclear: () => "The data cannot tell it from spillover.",
};

function describeAbsentCauses(judgment: ClaimJudgment): string | false {
  const { reference, segmentation, firstFailingLevel } = judgment;
  if (segmentation !== "robust") return false;
  if (!isSupportingEstimate(reference)) return "Errors are too small to hide such an effect.";
  return `It remained in ${formatHeldCount(judgment)}${firstFailingLevel ? `, and breaks at F1 ${firstFailingLevel.f1}` : ""}.`;
}

/** Explains the answer to "Could segmentation have made or hidden it?". The text depends on no other claim. */
export function explainSegmentation(judgment: ClaimJudgment): string {
  const { reference, level, causes } = judgment;
  if (Number.isNaN(reference.estimate)) return "There is no estimate to follow.";
  const isSpilloverRelevant =
    causes.length > 0 || (["absent", "unchecked"].includes(reference.spillover) && isSupportingEstimate(reference));
  return joinSentences([
    ...causes.map((cause) => CAUSE_FORMATTERS[cause](judgment)),
    describeAbsentCauses(judgment),
    isSpilloverRelevant && reference.spillover_note,
    describeRange(judgment),
    describeBias(judgment),
    level.replicates === 0 &&
      "Without images and masks, the effect of merged, split, missed or misdrawn cells could not be tested.",
  ]);
}
