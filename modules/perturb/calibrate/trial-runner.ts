import type { Parallel } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import { computeCellGeometry } from "../../data/mask-geometry.ts";
import { expandScalarStrength, MAX_STRENGTH, type Strength } from "../../data/strength.ts";
import { computeAreaRatios, computeF1Percent, computeMatchIous, type F1Rule } from "../../masks/f1.ts";
import { matchAtHalfIou } from "../../masks/matching.ts";
import { OverlapMatrix } from "../../masks/overlap.ts";
import { Random } from "../../numerics/random.ts";
import { mean, quantile } from "../../numerics/statistics.ts";
import { MaskPerturber, type MaskStatistics } from "../warp/perturb.ts";
import type { MaskSample } from "./mask-sample.ts";
import { findRoot } from "./root-finding.ts";
import { drawStratifiedShifts } from "./stratified-shifts.ts";

/**
 * The two factors that can compensate for lost cell area, each with its search range and the approximate slope of the
 * median area ratio with respect to the factor. Above these ranges the median area decreases again, because a few cells
 * cover most of the pixels.
 */
const AREA_CORRECTIONS = {
  size: { getRange: () => [0.8, 1.3], slope: 1.3 },
  halo: { getRange: (s: number) => [1, Math.min(1.1 + 0.55 * s, 1.6)], slope: 0.7 },
} satisfies Record<string, { getRange(s: number): [number, number]; slope: number }>;
export type AreaCorrection = keyof typeof AREA_CORRECTIONS;
const MAX_REPLICATES = 2000;

/** Returns `factor`, limited to the range of `correction` at the scalar strength `s`. */
export function clampFactor(correction: AreaCorrection, s: number, factor: number): number {
  const [minFactor, maxFactor] = AREA_CORRECTIONS[correction].getRange(s);
  return Math.min(Math.max(factor, minFactor), maxFactor);
}

/** A scalar strength `s` and an area correction, with their scores averaged over replicates. */
export interface CalibrationTrial {
  readonly s: number;
  readonly correction: AreaCorrection;
  readonly factor: number;
  readonly f1: number;
  readonly areaRatio: number;
  /** The number of scored cells, summed over replicates. */
  readonly cellCount: number;
}

export function getTrialStrength({
  s,
  correction,
  factor,
}: Pick<CalibrationTrial, "s" | "correction" | "factor">): Strength {
  return expandScalarStrength(s, { [correction]: factor });
}

type RunTrial = (s: number, factor: number) => CalibrationTrial;

interface AreaSearch {
  /** The approximate number of cells to score in each trial. */
  readonly cellCount: number;
  /** The first factor to try. */
  readonly start: number;
  /** The deviation of the area ratio from 1 at which the search ends. */
  readonly tolerance: number;
  /** Whether any area ratio above 1 also ends the search. */
  readonly allowsExcessArea?: boolean;
}

/** Scores strengths on one mask sample. */
export class TrialRunner {
  private readonly perturber: MaskPerturber;
  private readonly sample: MaskSample;
  private readonly areas: Float64Array;
  private readonly rule: F1Rule;
  readonly correction: AreaCorrection;

  constructor(
    sample: MaskSample,
    statistics: MaskStatistics,
    rule: F1Rule,
    correction: AreaCorrection,
    parallel: Parallel,
  ) {
    this.sample = sample;
    this.rule = rule;
    this.correction = correction;
    const maxStrength = getTrialStrength({
      s: MAX_STRENGTH,
      correction,
      factor: AREA_CORRECTIONS[correction].getRange(MAX_STRENGTH)[1],
    });
    const geometry = computeCellGeometry(sample.mask);
    this.areas = geometry.area;
    this.perturber = new MaskPerturber(sample.mask, geometry, statistics, maxStrength, parallel);
  }

  /**
   * Returns a function that averages the scores of enough replicates to include `cellCount` cells. All trials with one
   * `seed` use common random numbers, so that their scores vary smoothly with strength.
   */
  createTrialFunction(cellCount: number, seed = 0): RunTrial {
    const { correction, sample } = this;
    const replicateCount = Math.min(Math.ceil(cellCount / sample.scoredCells.length), MAX_REPLICATES);
    const seeds = Array.from({ length: replicateCount }, (_, replicate) => ["calibrate", seed, replicate]);
    const shifts = drawStratifiedShifts(this.areas, replicateCount, new Random(["calibrate", seed]));
    return (s, factor) => {
      const settings = { s, correction, factor };
      const strength = getTrialStrength(settings);
      const scores = this.perturber.generateMasks(strength, seeds, (perturbed) => this.scoreMask(perturbed), shifts);
      return {
        ...settings,
        f1: mean(scores.map(({ f1 }) => f1)),
        areaRatio: mean(scores.map((score) => score.areaRatio)),
        cellCount: replicateCount * sample.scoredCells.length,
      };
    };
  }

  /** Returns the trial at the scalar strength `s` whose factor best restores the median area. */
  solveAreaFactor(s: number, { cellCount, start, tolerance, allowsExcessArea }: AreaSearch): CalibrationTrial {
    const runTrial = this.createTrialFunction(cellCount);
    const { getRange, slope } = AREA_CORRECTIONS[this.correction];
    return findRoot({
      range: getRange(s),
      slope,
      start,
      tolerance,
      evaluate: (factor) => runTrial(s, factor),
      getResidual: ({ areaRatio }) => (allowsExcessArea ? Math.min(areaRatio - 1, 0) : areaRatio - 1),
    });
  }

  private scoreMask(perturbed: Mask): Pick<CalibrationTrial, "f1" | "areaRatio"> {
    const { mask, scoredCells } = this.sample;
    const overlap = new OverlapMatrix(mask, perturbed);
    const ious = computeMatchIous(overlap, this.rule === "paper" ? overlap.sameLabelCells : matchAtHalfIou(overlap));
    const ratios = computeAreaRatios(overlap, overlap.sameLabelCells);
    const survivingRatios = new Float64Array(scoredCells.length);
    let [truePositives, predictionCount] = [0, 0];
    for (let i = 0; i < scoredCells.length; i++) {
      if (ious[scoredCells[i]] >= 0.5) truePositives++;
      if (ratios[scoredCells[i]] > 0) survivingRatios[predictionCount++] = ratios[scoredCells[i]];
    }
    return {
      f1: computeF1Percent(this.rule, {
        truePositives,
        predictionCount,
        referenceCount: scoredCells.length,
        unmatchedCount: scoredCells.length - predictionCount,
      }),
      areaRatio: predictionCount > 0 ? quantile(survivingRatios.subarray(0, predictionCount), 0.5) : 0,
    };
  }
}
