import { InputError, type Parallel } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import { computeCellGeometry } from "../../data/mask-geometry.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import { MAX_STRENGTH } from "../../data/strength.ts";
import type { F1Rule } from "../../masks/f1.ts";
import { sum } from "../../numerics/statistics.ts";
import { computeMaskStatistics } from "../warp/perturb.ts";
import { computeF1Loss, computeTargetF1 } from "./f1-levels.ts";
import { sampleMaskWindows } from "./mask-sample.ts";
import { type CurveTangent, PilotCurve } from "./pilot-curve.ts";
import { type CalibrationPrecision, FULL_PRECISION } from "./precision.ts";
import { type AreaCorrection, type CalibrationTrial, clampFactor, TrialRunner } from "./trial-runner.ts";

/** The number of cells that are sampled from a large mask. */
const SAMPLE_CELL_COUNT = 40_000;
const MAX_TRIAL_COUNT = 8;
/** The variance of `computeF1Loss`, times the number of scored cells. */
const LOSS_VARIANCE = 15;
/** The relative standard error of the pilot curve's slope. */
const SLOPE_ERROR = 0.15;
const MAX_F1_ERROR = 0.5;
/** The target deviation of the area ratio from 1. */
const TARGET_AREA_ERROR = 0.005;
/** The part of the area tolerance that is reserved for variation between seeds. */
const AREA_NOISE_MARGIN = 0.004;
/**
 * The scalar strength at which the area correction method is selected. It is slightly above the strength of the paper's
 * lowest F1 level.
 */
const PROBE_STRENGTH = 0.62;
/** The typical slope of `halo` with respect to the scalar strength. */
const HALO_PER_STRENGTH = 0.5;

const computeAreaError = ({ areaRatio }: CalibrationTrial) => Math.abs(areaRatio - 1);

/**
 * Finds the strengths at which perturbing one mask produces given F1 levels and preserves the median cell area. The
 * result for a level does not depend on which other levels are calibrated.
 */
export class StrengthCalibrator {
  private readonly runner: TrialRunner;
  private readonly curve: PilotCurve;
  private readonly rule: F1Rule;
  private readonly cellCount: number;
  private readonly precision: CalibrationPrecision;
  /** Decides the levels that a lower `precision` cannot, so that noise never makes a level unreachable. */
  private readonly getFallback?: () => StrengthCalibrator;

  /**
   * Selects the area correction method that suits `mask`, for all levels. In confluent tissue, scaling cells up only
   * transfers area between them and cannot restore the median area, so halos fill the gaps instead.
   */
  constructor(mask: Mask, rule: F1Rule, parallel: Parallel, precision = FULL_PRECISION) {
    const { pilotCellCount } = precision;
    const geometry = computeCellGeometry(mask);
    assertValidMask(mask, geometry);
    const statistics = computeMaskStatistics(mask, geometry);
    const createRunner = (cellCount: number, correction: AreaCorrection) => {
      const sample = sampleMaskWindows(mask, geometry, statistics.radius, cellCount);
      return new TrialRunner(sample, statistics, rule, correction, parallel);
    };
    const sizeRunner = createRunner(pilotCellCount, "size");
    const search = { cellCount: pilotCellCount, start: 1.15, tolerance: TARGET_AREA_ERROR, allowsExcessArea: true };
    const probe = sizeRunner.solveAreaFactor(PROBE_STRENGTH, search);
    const correction = probe.areaRatio >= 1 - TARGET_AREA_ERROR ? "size" : "halo";
    this.curve =
      correction === "size"
        ? new PilotCurve(sizeRunner, (probe.factor / probe.areaRatio - 1) / PROBE_STRENGTH, pilotCellCount)
        : new PilotCurve(createRunner(pilotCellCount, "halo"), HALO_PER_STRENGTH, pilotCellCount);
    this.runner = createRunner(SAMPLE_CELL_COUNT, correction);
    this.rule = rule;
    this.cellCount = mask.labels.length;
    this.precision = precision;
    let fallback: StrengthCalibrator | undefined;
    if (precision !== FULL_PRECISION)
      this.getFallback = () => (fallback ??= new StrengthCalibrator(mask, rule, parallel));
  }

  /**
   * Returns the scalar strength and area correction factor for the level `f1`, in percent, with their estimated scores.
   * If there is no solution, throws an InputError that states the range of reachable F1 levels.
   * @param areaTolerance Maximum deviation of the median area ratio from 1.
   */
  calibrate(f1: number, areaTolerance: number): CalibrationTrial {
    const target = computeTargetF1(f1, this.cellCount, this.rule);
    const tangent = this.curve.findTangent(computeF1Loss(target));
    const search = {
      cellCount: this.precision.areaCellCount,
      start: tangent.factor,
      tolerance: 1.5 * TARGET_AREA_ERROR,
    };
    const firstTrial = this.runner.solveAreaFactor(tangent.s, search);
    const requiredCellCount = f1 < 100 ? this.precision.levelCellCount : this.precision.topLevelCellCount;
    // With the 0.01 margin, an F1 level near the limit of the reachable range is also refined.
    const finalTrial =
      computeAreaError(firstTrial) < areaTolerance + 0.01
        ? this.refineStrength(firstTrial, tangent, target, requiredCellCount)
        : firstTrial;
    const preservesArea = computeAreaError(finalTrial) <= areaTolerance - AREA_NOISE_MARGIN;
    if (preservesArea && Math.abs(finalTrial.f1 - target) <= MAX_F1_ERROR) return finalTrial;
    if (this.getFallback) return this.getFallback().calibrate(f1, areaTolerance);

    const strongestTrial = this.findMaxAreaPreservingTrial(areaTolerance - AREA_NOISE_MARGIN, finalTrial.s);
    if (f1 === 100 && strongestTrial.f1 >= target) return strongestTrial;
    const minLevel = Math.min(Math.ceil(Math.max(strongestTrial.f1, f1) + 1), 100);
    const hint = ` At this level the median area ratio is ${finalTrial.areaRatio.toFixed(3)}: raise "area_tolerance" of calibrate to accept that.`;
    throw new InputError(
      `An F1 of ${f1}% cannot be reached on this mask while its cells keep their median area. ` +
        `Under the ${this.rule} rule, levels from ${minLevel} to 100 can.${preservesArea ? "" : hint}`,
    );
  }

  /**
   * Solves for the strength with the `target` F1 by stochastic approximation. Each trial has new random numbers, and
   * runs at the estimate from all earlier trials, so every scored cell adds to the precision of the result. If the
   * estimate does not reach the precision of `requiredCellCount` cells, returns the last trial.
   */
  private refineStrength(
    firstTrial: CalibrationTrial,
    tangent: CurveTangent,
    target: number,
    requiredCellCount: number,
  ): CalibrationTrial {
    const trials = [firstTrial];
    for (;;) {
      const estimate = combineTrials(trials, tangent, computeF1Loss(target));
      const missingCellCount = requiredCellCount - estimate.cellCount;
      if (missingCellCount <= 0.05 * requiredCellCount) return estimate;
      if (trials.length === MAX_TRIAL_COUNT) return trials[MAX_TRIAL_COUNT - 1];
      trials.push(this.runner.createTrialFunction(missingCellCount, trials.length)(estimate.s, estimate.factor));
    }
  }

  /** Finds, by bisection, the maximum strength below `maxStrength` at which the median area can be preserved. */
  private findMaxAreaPreservingTrial(tolerance: number, maxStrength: number): CalibrationTrial {
    let bestTrial = this.runner.createTrialFunction(1)(0, 1);
    for (let step = maxStrength / 2; step > 0.004; step /= 2) {
      const search = { cellCount: this.precision.areaCellCount, start: bestTrial.factor, tolerance: TARGET_AREA_ERROR };
      const trial = this.runner.solveAreaFactor(bestTrial.s + step, search);
      if (computeAreaError(trial) <= Math.max(tolerance - AREA_NOISE_MARGIN, TARGET_AREA_ERROR)) bestTrial = trial;
    }
    return bestTrial;
  }
}

/**
 * Estimates the strength with `targetLoss` as the inverse-variance weighted mean of one Newton step from each trial. The
 * error of the slope adds to a trial's variance in proportion to its step, and `cellCount` is reduced accordingly.
 */
function combineTrials(
  trials: readonly CalibrationTrial[],
  { lossSlope, factorSlope }: CurveTangent,
  targetLoss: number,
): CalibrationTrial {
  const getResidual = ({ f1 }: CalibrationTrial) => computeF1Loss(f1) - targetLoss;
  const weights = trials.map(
    (trial) => 1 / (1 / trial.cellCount + (SLOPE_ERROR * getResidual(trial)) ** 2 / LOSS_VARIANCE),
  );
  const cellCount = sum(weights);
  const computeMean = (getValue: (trial: CalibrationTrial) => number) =>
    sum(trials.map((trial, index) => weights[index] * getValue(trial))) / cellCount;
  const [meanStrength, meanResidual] = [computeMean(({ s }) => s), computeMean(getResidual)];
  const s = Math.min(Math.max(meanStrength - meanResidual / lossSlope, meanStrength / 2), MAX_STRENGTH);
  const { correction } = trials[0];
  return {
    s,
    correction,
    factor: clampFactor(correction, s, computeMean(({ factor }) => factor) + factorSlope * (s - meanStrength)),
    f1: 100 - (targetLoss + meanResidual + lossSlope * (s - meanStrength)) ** 2,
    areaRatio: computeMean(({ areaRatio }) => areaRatio),
    cellCount,
  };
}
