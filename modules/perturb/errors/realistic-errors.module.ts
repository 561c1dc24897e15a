import { defineModule, optional } from "../../../engine/module/index.ts";
import { DEFAULT_ERROR_MODEL } from "../../data/error-model.ts";
import { matchByHighestIou, relabelByMatching } from "../../masks/matching.ts";
import { OverlapMatrix } from "../../masks/overlap.ts";
import { seedParam } from "../../numerics/random.ts";
import { errorModel } from "../../ports/error-model.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { assertValidMaskSketch, createUnboundedMaskSketch } from "../../ports/mask-sketch.ts";
import { strength } from "../../ports/strength.type.ts";
import { estimateStrengthF1, MIN_MATCH_IOU, scaleErrorModelToF1 } from "./scale-to-f1.ts";
import { SimulatedSegmenter } from "./simulated-segmenter.ts";

export default defineModule({
  name: "realistic-errors",
  summary:
    "Merges, splits, misses, invents, resizes and shifts cells, then labels them by overlap. With a strength, it scales its errors to the F1 that perturb would produce.",
  inputs: { mask, errors: optional(errorModel), strength: optional(strength) },
  params: { seed: seedParam },
  outputs: { mask },
  check({ mask }, attempt) {
    attempt(() => assertValidMaskSketch(mask));
    return { mask: mask && createUnboundedMaskSketch(mask) };
  },
  varying: ["seed"],
  runBatch(batch, task) {
    const [{ mask, errors = DEFAULT_ERROR_MODEL, strength }] = batch;
    const segmenter = new SimulatedSegmenter(mask, task.parallel);
    const model = strength
      ? scaleErrorModelToF1(segmenter, errors, estimateStrengthF1(segmenter, strength), "matched").model
      : errors;
    return batch.map(({ seed }) => {
      const overlap = new OverlapMatrix(mask, segmenter.segment(model, seed));
      return { mask: { ...relabelByMatching(overlap, matchByHighestIou(overlap, MIN_MATCH_IOU)), checked: true } };
    });
  },
});
