import { defineModule } from "../../../engine/module/index.ts";
import { seedParam } from "../../numerics/random.ts";
import { mask } from "../../ports/mask.type.ts";
import { assertValidMaskSketch, clearValidationError } from "../../ports/mask-sketch.ts";
import { strength } from "../../ports/strength.type.ts";
import { perturbMask } from "./perturb.ts";

export default defineModule({
  name: "perturb",
  summary:
    "Simulates segmentation errors: scales, shifts, rotates and shears each cell at random, and keeps its label.",
  inputs: { mask, strength },
  params: { seed: seedParam },
  outputs: { mask },
  check({ mask }, attempt) {
    attempt(() => assertValidMaskSketch(mask));
    return { mask: clearValidationError(mask) };
  },
  run: ({ mask, strength, seed }, task) => ({ mask: perturbMask(mask, strength, seed, task.parallel) }),
});
