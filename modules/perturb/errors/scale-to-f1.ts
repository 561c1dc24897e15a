import { InputError } from "../../../engine/module/index.ts";
import { type ErrorModel, scaleErrorModel } from "../../data/error-model.ts";
import type { Mask } from "../../data/mask.ts";
import type { Strength } from "../../data/strength.ts";
import { computeF1Percent, computeMatchIous, type F1Rule } from "../../masks/f1.ts";
import { matchAtHalfIou, matchByHighestIou } from "../../masks/matching.ts";
import { OverlapMatrix } from "../../masks/overlap.ts";
import type { Seed } from "../../numerics/random.ts";
import { mean } from "../../numerics/statistics.ts";
import { computeF1Loss } from "../calibrate/f1-levels.ts";
import { findRoot } from "../calibrate/root-finding.ts";
import { MaskPerturber } from "../warp/perturb.ts";
import type { SimulatedSegmenter } from "./simulated-segmenter.ts";

/**
 * Minimum IoU at which a simulated cell is matched to an unmatched reference cell. A simulated cell with no such match
 * is counted as a new cell.
 */
export const MIN_MATCH_IOU = 0.2;

const COARSE_CELL_COUNT = 2000;
const FINE_CELL_COUNT = 20_000;
const MAX_REPLICATES = 500;
const MAX_FACTOR = 400;
const MAX_F1_ERROR = 1;

interface ScaledModel {
  readonly model: ErrorModel;
  /** The factor by which the base model was scaled. */
  readonly factor: number;
  readonly f1: number;
}

function computeMaskF1(reference: Mask, mask: Mask, rule: F1Rule): number {
  const overlap = new OverlapMatrix(reference, mask);
  const ious = computeMatchIous(
    overlap,
    rule === "paper" ? matchByHighestIou(overlap, MIN_MATCH_IOU) : matchAtHalfIou(overlap),
  );
  return computeF1Percent(rule, {
    truePositives: ious.filter((iou) => iou >= 0.5).length,
    referenceCount: reference.labels.length,
    predictionCount: mask.labels.length,
    unmatchedCount: ious.filter((iou) => iou === 0).length,
  });
}

function createSeeds({ labels }: Mask, cellCount: number): Seed[] {
  return Array.from({ length: Math.min(Math.ceil(cellCount / labels.length), MAX_REPLICATES) }, (_, replicate) => [
    "level",
    replicate,
  ]);
}

/** Estimates the mean F1, under the `matched` rule, that `perturb` produces at `strength`. */
export function estimateStrengthF1(
  { reference, geometry, statistics, parallel }: SimulatedSegmenter,
  strength: Strength,
): number {
  const perturber = new MaskPerturber(reference, geometry, statistics, strength, parallel);
  return mean(
    perturber.generateMasks(strength, createSeeds(reference, FINE_CELL_COUNT), (perturbed) =>
      computeMaskF1(reference, perturbed, "matched"),
    ),
  );
}

/**
 * Scales all errors of `baseModel` by one factor, so that the mean F1 equals `targetF1`. Throws an InputError if no
 * factor produces an F1 within `MAX_F1_ERROR` of `targetF1`.
 */
export function scaleErrorModelToF1(
  segmenter: SimulatedSegmenter,
  baseModel: ErrorModel,
  targetF1: number,
  rule: F1Rule,
): ScaledModel {
  const { reference } = segmenter;
  const searchFactor = (cellCount: number, start: number, tolerance: number) =>
    // The search variable is the square root of the factor, which is approximately proportional to the F1 loss.
    findRoot<ScaledModel>({
      range: [0, Math.sqrt(MAX_FACTOR)],
      start: Math.sqrt(start),
      slope: Math.sqrt((100 - targetF1) / start) || 1,
      tolerance: tolerance / (2 * Math.max(computeF1Loss(targetF1), 3)),
      evaluate(sqrtFactor) {
        const model = scaleErrorModel(baseModel, sqrtFactor * sqrtFactor);
        const scores = createSeeds(reference, cellCount).map((seed) =>
          computeMaskF1(reference, segmenter.segment(model, seed), rule),
        );
        return { model, factor: sqrtFactor * sqrtFactor, f1: mean(scores) };
      },
      getResidual: (scaled) => computeF1Loss(scaled.f1) - computeF1Loss(targetF1),
    });
  const initialFactor = Math.max((100 - targetF1) / 15, 0.001);
  const start =
    reference.labels.length < FINE_CELL_COUNT
      ? searchFactor(COARSE_CELL_COUNT, initialFactor, 1).factor
      : initialFactor;
  const result = searchFactor(FINE_CELL_COUNT, start || initialFactor, 0.3);
  if (Math.abs(result.f1 - targetF1) <= MAX_F1_ERROR) return result;
  throw new InputError(
    `These errors cannot be scaled to an F1 of ${targetF1.toFixed(1)}% on this mask: the nearest is ${result.f1.toFixed(1)}%. ` +
      'Choose other levels, or add "boundary" noise to the error model.',
  );
}
