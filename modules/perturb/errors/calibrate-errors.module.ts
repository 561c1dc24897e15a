import { defineModule, optional } from "../../../engine/module/index.ts";
import { DEFAULT_ERROR_MODEL } from "../../data/error-model.ts";
import { tableFromRecords } from "../../data/table.ts";
import { errorModel } from "../../ports/error-model.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { assertValidMaskSketch } from "../../ports/mask-sketch.ts";
import { table } from "../../ports/table.type.ts";
import { computeTargetF1, f1LevelInputs, f1LevelParams, resolveF1Level } from "../calibrate/f1-levels.ts";
import { scaleErrorModelToF1 } from "./scale-to-f1.ts";
import { SimulatedSegmenter } from "./simulated-segmenter.ts";

export default defineModule({
  name: "calibrate-errors",
  summary: "Scales all of an error model's rates together until it produces the target F1 on this mask.",
  inputs: { mask, errors: optional(errorModel), ...f1LevelInputs },
  params: f1LevelParams,
  outputs: { errors: errorModel, summary: table },
  check: ({ mask }) => assertValidMaskSketch(mask),
  run({ mask, errors = DEFAULT_ERROR_MODEL, ...level }, task) {
    const { f1, rule } = resolveF1Level(level);
    const segmenter = new SimulatedSegmenter(mask, task.parallel);
    const scaled = scaleErrorModelToF1(segmenter, errors, computeTargetF1(f1, mask.labels.length, rule), rule);
    return {
      errors: scaled.model,
      summary: tableFromRecords([{ times: scaled.factor, ...scaled.model, f1_reached: scaled.f1 }]),
    };
  },
});
