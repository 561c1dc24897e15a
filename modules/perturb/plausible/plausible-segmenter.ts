import type { Parallel } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import { computeCellGeometry } from "../../data/mask-geometry.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import type { F1Rule } from "../../masks/f1.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { warpOutlines } from "../errors/simulated-segmenter.ts";
import { computeMaskFingerprint, computeMaskStatistics, type MaskStatistics } from "../warp/perturb.ts";
import { CellEventEditor, type EventRates, sampleCellEvents } from "./cell-events.ts";
import type { ErrorRisks } from "./error-risks.ts";
import { MaskBlender } from "./mask-blender.ts";

/** The range of the fraction of the F1 loss that is planned for outline errors. Events cause the rest. */
const [MIN_OUTLINE_SHARE, MAX_OUTLINE_SHARE] = [0.5, 0.9];
/** The largest change in the log of all cells' widths at an F1 of 0. It scales with the square root of the F1 loss. */
const MAX_LOG_SIZE = 0.35;
/** The largest fraction of the merge rate that a replicate moves to misses. */
const MAX_MISS_SHARE = 0.6;
/** The strength of the random shifts in every replicate, and its increase per square root of the F1 points that they must cost. */
const [BASE_STRENGTH, STRENGTH_PER_LOSS] = [0.1, 0.09];
/** The growth of cells per unit of strength, which compensates for the area that shifted cells lose where they overlap. */
const GROWTH_PER_STRENGTH = 0.3;
/** The points by which the outline errors alone may exceed the target loss of F1, before they are reduced and redrawn. */
const F1_TOLERANCE = 0.5;

/** The systematic errors of one simulated segmenter. */
interface SegmenterBias {
  readonly outlineShare: number;
  /** From -1 for the smallest cells to 1 for the largest. */
  readonly size: number;
  readonly eventRates: EventRates;
}

/**
 * Returns the biases of a replicate. They follow an additive recurrence with irrational steps, so that the first few
 * replicates already cover each bias evenly, and adding replicates does not change the earlier ones.
 */
function selectBias(replicate: number): SegmenterBias {
  const [size, count, share, miss] = [(Math.sqrt(5) - 1) / 2, Math.SQRT2, Math.sqrt(3), Math.sqrt(13)].map(
    (step) => (0.5 + replicate * step) % 1,
  );
  const [rate, inverse] = [count * count, (1 - count) * (1 - count)];
  return {
    outlineShare: MIN_OUTLINE_SHARE + (MAX_OUTLINE_SHARE - MIN_OUTLINE_SHARE) * share,
    size: -Math.cos(Math.PI * size),
    // A split or a miss costs about half as much F1 as a merge, so their rates are doubled.
    eventRates: {
      split: 2 * rate,
      miss: inverse * miss * MAX_MISS_SHARE * 2,
      merge: inverse * (1 - miss * MAX_MISS_SHARE),
    },
  };
}

/** Generates segmentations that differ from one reference mask as those of other segmenters plausibly would. */
export class PlausibleSegmenter {
  private readonly blenders: MaskBlender[] = [];
  private readonly statistics: MaskStatistics;
  private readonly fingerprint: string;
  private readonly reference: Mask;
  private readonly alternatives: readonly Mask[];
  private readonly risks: ErrorRisks;
  private readonly parallel: Parallel;

  constructor(reference: Mask, alternatives: readonly Mask[], risks: ErrorRisks, parallel: Parallel) {
    const geometry = computeCellGeometry(reference);
    assertValidMask(reference, geometry);
    this.statistics = computeMaskStatistics(reference, geometry);
    this.fingerprint = computeMaskFingerprint(reference, geometry);
    this.reference = reference;
    this.alternatives = alternatives;
    this.risks = risks;
    this.parallel = parallel;
  }

  /**
   * Returns a segmentation whose F1 against the reference is `targetF1`, and whose labels are matched to the
   * reference's. `replicate` selects the biases, which are the same for all masks, and `seed` the cells that have errors.
   */
  segment(targetF1: number, rule: F1Rule, replicate: number, seed: Seed): Mask {
    const bias = selectBias(replicate);
    const index = replicate % this.alternatives.length;
    this.blenders[index] ??= new MaskBlender(this.reference, this.alternatives[index]);
    const random = new Random([seed, replicate, this.fingerprint]);
    // The loop ends because `severity` reaches 0, which leaves the reference's outlines unchanged.
    for (let severity = 1; ; severity -= 0.25) {
      const { mask, sources } = this.redrawOutlines(this.blenders[index], 100 - targetF1, severity, bias, random);
      const events = sampleCellEvents(sources, this.risks, bias.eventRates, random);
      const editor = new CellEventEditor(this.reference, mask, events);
      if (editor.computeF1(rule) < targetF1 - F1_TOLERANCE) continue;
      editor.applyEvents(targetF1, rule);
      return editor.createMask();
    }
  }

  /**
   * Adopts outlines from an alternative mask and resizes all cells. If the alternative is too similar to the reference
   * for the planned loss of F1, random shifts make up the difference. `sources` has, for each cell of the result, the
   * index of the reference cell that it derives from, or -1.
   */
  private redrawOutlines(blender: MaskBlender, loss: number, severity: number, bias: SegmenterBias, random: Random) {
    const { reference, statistics, parallel } = this;
    const referenceCount = reference.labels.length;
    if (severity === 0) return { mask: reference, sources: Int32Array.from(reference.labels.keys()) };
    const plannedF1 = 100 - severity * bias.outlineShare * loss;
    const blend = blender.blend(plannedF1, random);
    const boundary = severity * BASE_STRENGTH + STRENGTH_PER_LOSS * Math.sqrt(Math.max(blend.f1 - plannedF1, 0));
    const logSize = severity * MAX_LOG_SIZE * bias.size * Math.sqrt(loss / 100);
    const errors = { boundary, size: Math.exp(logSize) * (1 + GROWTH_PER_STRENGTH * boundary), size_spread: 0 };
    const mask = warpOutlines(blend.mask, errors, statistics, random.uint32(), parallel);
    const getSource = (label: number) => (label <= referenceCount ? label - 1 : blender.partners[label - 1]);
    return { mask, sources: Int32Array.from(mask.labels, getSource) };
  }
}
