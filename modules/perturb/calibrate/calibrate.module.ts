import { defineModule, optional, Type } from "../../../engine/module/index.ts";
import { numbersNamed, tableFromRecords } from "../../data/table.ts";
import type { F1Rule } from "../../masks/f1.ts";
import { mask } from "../../ports/mask.type.ts";
import { assertValidMaskSketch } from "../../ports/mask-sketch.ts";
import { strength } from "../../ports/strength.type.ts";
import { table } from "../../ports/table.type.ts";
import { StrengthCalibrator } from "./calibrate.ts";
import { f1LevelInputs, f1LevelParams, resolveF1Level } from "./f1-levels.ts";
import { selectPrecision } from "./precision.ts";
import { getTrialStrength } from "./trial-runner.ts";

export default defineModule({
  name: "calibrate",
  summary:
    "Finds the strength at which perturbing this mask produces the target F1 and preserves the median cell area.",
  inputs: { mask, ...f1LevelInputs, cohort_size: optional(table) },
  params: {
    ...f1LevelParams,
    area_tolerance: Type.Number({
      minimum: 0.01,
      maximum: 1,
      default: 0.02,
      description: "Maximum deviation of the median area ratio from 1, when it cannot be corrected fully.",
    }),
  },
  outputs: { strength, summary: table },
  check: ({ mask }) => assertValidMaskSketch(mask),
  varying: ["f1", "accuracy"],
  runBatch(batch, task) {
    const calibrators = new Map<F1Rule, StrengthCalibrator>();
    return batch.map(({ mask, cohort_size, area_tolerance, ...level }) => {
      const { f1, rule } = resolveF1Level(level);
      const sampleCount = cohort_size ? numbersNamed(cohort_size, "min_samples")[0] : 1;
      const precision = selectPrecision(mask.labels.length, sampleCount);
      const calibrator = calibrators.getOrInsertComputed(
        rule,
        () => new StrengthCalibrator(mask, rule, task.parallel, precision),
      );
      const trial = calibrator.calibrate(f1, area_tolerance);
      const factors = { size: 1, halo: 1, [trial.correction]: trial.factor };
      return {
        strength: getTrialStrength(trial),
        summary: tableFromRecords([{ s: trial.s, ...factors, f1_reached: trial.f1, area_ratio: trial.areaRatio }]),
      };
    });
  },
});
