import { computeEstimateDrift, type EstimateDrift } from "./drift.ts";
import { type PredictedRange, predictRange } from "./predicted-range.ts";
import type { ClaimResult } from "./test-claims.ts";

export type ReplicateResult = ClaimResult & { readonly f1: number };

/** One claim's estimates on the masks that were perturbed to the level `f1`. */
export interface LevelEstimates {
  readonly f1: number;
  readonly estimates: readonly number[];
}

interface VerdictCriteria {
  readonly required: number;
  readonly bias_factor: number;
  readonly most_leak: number;
}

/** Summary of one claim's replicates at one F1 level. `held` is the number of replicates that retain the effect. */
export interface F1LevelSummary extends EstimateDrift {
  readonly f1: number;
  readonly replicates: number;
  readonly held: number;
}

export type ClaimVerdict = "holds" | "fragile" | "not shown" | "contradicted" | "not tested";
/** The answer to "Is the effect there?". It is the only answer that depends on p-values, and so on other claims. */
export type EffectAnswer = "shown" | "unadjusted only" | "not shown" | "opposite" | "confounded" | "not tested";
/** The answer to "Could segmentation have made or hidden it?". It depends only on the sizes of effects and errors. */
export type SegmentationAnswer = "spillover" | "sensitive" | "may hide" | "unclear" | "robust" | "not tested";
export type VerdictCause = keyof typeof ANSWER_BY_CAUSE;

/** The answer that each cause gives. If a claim has several causes, the first of these decides. */
const ANSWER_BY_CAUSE = {
  spillover: "spillover",
  breaks: "sensitive",
  inflated: "sensitive",
  created: "may hide",
  hidden: "may hide",
  unclear: "unclear",
} as const satisfies Record<string, SegmentationAnswer>;

export interface ClaimJudgment {
  readonly reference: ClaimResult;
  /** The replicates at the F1 of the user's masks. Without replicates, its count is 0 and its other fields are NaN. */
  readonly level: F1LevelSummary;
  /** Summaries of the fixed F1 levels, in descending order of F1. */
  readonly levels: readonly F1LevelSummary[];
  /** The highest of `levels` at which too few replicates retain a supporting estimate. */
  readonly firstFailingLevel?: F1LevelSummary;
  readonly range: PredictedRange;
  readonly effect: EffectAnswer;
  readonly segmentation: SegmentationAnswer;
  readonly verdict: ClaimVerdict;
  readonly causes: readonly VerdictCause[];
}

/** A replicate retains an effect if it has at least this fraction of it. For a cutoff, the side is enough. */
const MIN_RETAINED_FRACTION = 1 / 3;

/** Returns the distance of `value` from the boundary, which is positive on the claimed side. */
const computeEffect = ({ direction, boundary }: ClaimResult, value: number) => direction * (value - boundary);

/** Returns the size under which an effect or a change is negligible: one standard error, or 0 if there is no test. */
const getNoiseLevel = ({ kind, standard_error }: ClaimResult) => (kind === "cutoff" ? 0 : standard_error || 0);

/** Returns whether the estimate is on the claimed side by a size that is not negligible. */
export const isSupportingEstimate = (reference: ClaimResult) =>
  computeEffect(reference, reference.estimate) > getNoiseLevel(reference);

export function retainsEffect(reference: ClaimResult, estimate: number): boolean {
  const fraction = reference.kind === "cutoff" ? 0 : MIN_RETAINED_FRACTION;
  return computeEffect(reference, estimate) > fraction * Math.abs(reference.estimate - reference.boundary);
}

const summarizeLevel = (reference: ClaimResult, { f1, estimates }: LevelEstimates): F1LevelSummary => ({
  ...computeEstimateDrift(reference.estimate, estimates),
  f1,
  replicates: estimates.length,
  held: estimates.filter((estimate) => retainsEffect(reference, estimate)).length,
});

function judgeEffect(reference: ClaimResult): EffectAnswer {
  if (!reference.tested) return "not tested";
  if (reference.staining_explains) return "confounded";
  if (reference.holds) return "shown";
  if (reference.significant) return "unadjusted only";
  return reference.kind === "cutoff" || reference.p_adjusted < reference.alpha ? "opposite" : "not shown";
}

function listCauses(reference: ClaimResult, level: F1LevelSummary, range: PredictedRange, criteria: VerdictCriteria) {
  const [effect, noiseLevel] = [computeEffect(reference, reference.estimate), getNoiseLevel(reference)];
  const shift = level.isSystematic ? reference.direction * level.shift : 0;
  const rangeEffects = [range.low, range.high].map((limit) => computeEffect(reference, limit));
  const spillover = reference.leak_needed < criteria.most_leak ? reference.spillover : "absent";
  const isRevealedBy = (otherEffect: number) => otherEffect > 0 && otherEffect - effect > noiseLevel;
  const flags: Partial<Record<VerdictCause, boolean>> = isSupportingEstimate(reference)
    ? {
        spillover: spillover === "present",
        breaks: level.held / level.replicates < criteria.required || Math.min(...rangeEffects) <= 0,
        // A better segmentation enlarges a true marker difference, so the direct check of spillover takes precedence.
        inflated: effect <= criteria.bias_factor * shift && !(reference.measure === "marker" && spillover === "absent"),
        unclear: spillover === "possible",
      }
    : {
        created: isRevealedBy(effect + shift),
        hidden:
          [effect - shift, ...rangeEffects].some(isRevealedBy) ||
          (spillover === "present" &&
            (-effect > noiseLevel || isRevealedBy(computeEffect(reference, reference.without_spillover)))),
      };
  if (flags.created) flags.hidden = false;
  return (Object.keys(flags) as VerdictCause[]).filter((cause) => flags[cause]);
}

function combineAnswers(effect: EffectAnswer, segmentation: SegmentationAnswer): ClaimVerdict {
  if (effect === "not tested") return effect;
  if (effect === "confounded") return "not shown";
  if (segmentation === "spillover") return "fragile";
  if (effect === "opposite") return "contradicted";
  if (effect === "not shown") return effect;
  if (segmentation === "sensitive" || segmentation === "unclear") return "fragile";
  return effect === "shown" ? "holds" : "not shown";
}

/**
 * Answers both questions about a claim, and combines the answers into a verdict.
 * @param own The estimates at the F1 of the user's masks, which are empty if there are no masks.
 * @param fixedLevels The estimates at other F1 levels, which do not affect the answers.
 */
export function judgeClaim(
  reference: ClaimResult,
  own: LevelEstimates,
  fixedLevels: readonly LevelEstimates[],
  criteria: VerdictCriteria,
): ClaimJudgment {
  const level = summarizeLevel(reference, own);
  const levels = fixedLevels.map((estimates) => summarizeLevel(reference, estimates)).sort((a, b) => b.f1 - a.f1);
  const firstFailingLevel = isSupportingEstimate(reference)
    ? levels.find(({ held, replicates }) => held / replicates < criteria.required)
    : undefined;
  const range = predictRange(reference.estimate, own.estimates);
  const hasEstimate = !Number.isNaN(reference.estimate);
  const causes = hasEstimate ? listCauses(reference, level, range, criteria) : [];
  const defaultAnswer = hasEstimate && level.replicates > 0 ? "robust" : "not tested";
  const segmentation = causes.length > 0 ? ANSWER_BY_CAUSE[causes[0]] : defaultAnswer;
  const effect = judgeEffect(reference);
  const verdict = combineAnswers(effect, segmentation);
  return { reference, level, levels, firstFailingLevel, range, effect, segmentation, verdict, causes };
}
