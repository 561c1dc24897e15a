import { computeDifferenceMargin, computeRatio, leadsInMostSamples, type RatioTerm } from "./ratio-measure.ts";

/** What the images show about one mask. The terms of all masks are in the same order. */
export interface MaskEvidence {
  /** Correct nuclei over nuclei plus cells with no signal, by region. */
  readonly nuclear: readonly RatioTerm[];
  /** The nuclear score without the cells that have membrane stain but no nuclear signal. */
  readonly lenientScore: number;
  /** The excess of membrane stain on the outlines over the stain nearby, by region. */
  readonly contrast: readonly RatioTerm[];
  /** The image fit, by sample. */
  readonly fit: readonly RatioTerm[];
  /** The fraction of the stain that is inside cells, by sample. */
  readonly coverage: readonly RatioTerm[];
  readonly nucleusCount: number;
  readonly cellCount: number;
}

/** Why the images show that one mask is better than another (`nuclei` and `outlines`), or why they do not. */
export type Outcome =
  "nuclei" | "outlines" | "few_nuclei" | "low_score" | "conflict" | "anucleate_cells" | "uncertain" | "no_lead";

export const MIN_NUCLEUS_COUNT = 50;
/** Masks that are unrelated to the image have nuclear scores below this value. */
const MIN_NUCLEAR_SCORE = 0.4;
/** Below this nuclear score, two masks with similar scores differ more in their errors than in their outlines. */
const MIN_SCORE_FOR_OUTLINES = 0.6;
/** A smaller lead in nuclear score is within the error of nucleus detection. */
const MIN_NUCLEAR_LEAD = 0.05;
/**
 * A mask that is grown from detected nuclei can lead the true mask by almost this much in nuclear score. Only a strong
 * deficit in the outline measures can veto a larger lead.
 */
const LARGE_NUCLEAR_LEAD = 0.3;
/**
 * A cell with membrane stain but no nuclear signal may be real, with its nucleus outside the section. A lead that is not
 * large must be at least this without such cells.
 */
const MIN_LENIENT_LEAD = 0.02;
/** The maximum deficit in nuclear score of a mask that wins by its outlines. */
const MAX_NUCLEAR_DEFICIT = 0.02;
/** The minimum difference between two masks at which each outline measure can favor one. */
const MIN_OUTLINE_LEADS = { contrast: 0.015, fit: 0.015, coverage: 0.2 };
/** The ratios between two masks' values at which an outline measure favors one. */
const OUTLINE_RATIOS = { slight: 1.05, moderate: 1.1, strong: 1.3 };

type OutlineMeasure = keyof typeof MIN_OUTLINE_LEADS;
const OUTLINE_MEASURES = Object.keys(MIN_OUTLINE_LEADS) as OutlineMeasure[];

function listFavoringMeasures(mask: MaskEvidence, other: MaskEvidence, minRatio: number): OutlineMeasure[] {
  // Contrast rewards undersized cells, coverage rewards additional cells, and fit can reward both splits and merges.
  // Each measure's minimum ratio grows with the mask's advantage in that respect.
  const cellRatio = mask.cellCount / other.cellCount;
  const factors = {
    contrast: Math.max(computeRatio(other.coverage) / computeRatio(mask.coverage) || 1, 1),
    coverage: Math.max(cellRatio, 1),
    fit: Math.max(cellRatio, 1 / Math.sqrt(cellRatio)),
  };
  return OUTLINE_MEASURES.filter((measure) => {
    const [value, otherValue] = [computeRatio(mask[measure]), computeRatio(other[measure])];
    return (
      value >= Math.max(MIN_OUTLINE_LEADS[measure] + Math.max(otherValue, 0), factors[measure] * minRatio * otherValue)
    );
  });
}

function hasSignificantLead(mask: MaskEvidence, other: MaskEvidence, measure: "nuclear" | OutlineMeasure): boolean {
  const [terms, otherTerms] = [mask[measure], other[measure]];
  // Image fit has no terms by region, so it has no usable interval for few samples.
  const margin = measure === "fit" ? 0 : computeDifferenceMargin(terms, otherTerms);
  return computeRatio(terms) - computeRatio(otherTerms) > margin && leadsInMostSamples(terms, otherTerms);
}

/**
 * Returns whether and why the images show that `mask` is better than `other`. The nuclear score decides first. It is
 * insensitive to the size of cells, so the outline measures decide between masks with similar scores.
 */
export function compareEvidence(mask: MaskEvidence, other: MaskEvidence): Outcome {
  if (mask.nucleusCount < MIN_NUCLEUS_COUNT) return "few_nuclei";
  const score = computeRatio(mask.nuclear);
  if (score < MIN_NUCLEAR_SCORE) return "low_score";
  const lead = score - computeRatio(other.nuclear);
  const lenientLead = mask.lenientScore - other.lenientScore;
  const hasNuclearLead = lead >= MIN_NUCLEAR_LEAD;
  if (hasNuclearLead && hasSignificantLead(mask, other, "nuclear")) {
    const isLargeLead = lead >= LARGE_NUCLEAR_LEAD;
    if (!isLargeLead && lenientLead < MIN_LENIENT_LEAD) return "anucleate_cells";
    const ratio = isLargeLead ? OUTLINE_RATIOS.strong : OUTLINE_RATIOS.moderate;
    const isVetoed = listFavoringMeasures(other, mask, ratio).length > listFavoringMeasures(mask, other, ratio).length;
    return isVetoed ? "conflict" : "nuclei";
  }
  // Coverage cannot decide, because every dilation raises it.
  const deciding = listFavoringMeasures(mask, other, OUTLINE_RATIOS.strong).filter(
    (measure) => measure !== "coverage" && hasSignificantLead(mask, other, measure),
  );
  if (deciding.length === 0) return hasNuclearLead ? "uncertain" : "no_lead";
  if (score < MIN_SCORE_FOR_OUTLINES) return "low_score";
  const opposing = listFavoringMeasures(other, mask, OUTLINE_RATIOS.slight);
  const isOpposed = Math.min(lead, lenientLead) < -MAX_NUCLEAR_DEFICIT || opposing.length >= deciding.length;
  return isOpposed ? "conflict" : "outlines";
}

export const isWinningOutcome = (outcome: unknown) => outcome === "nuclei" || outcome === "outlines";
