import { defineModule, InputError, Type } from "../../../engine/module/index.ts";
import { numbersNamed } from "../../data/table.ts";
import { seedParam } from "../../numerics/random.ts";
import { mask } from "../../ports/mask.type.ts";
import { assertValidMaskSketch, createUnboundedMaskSketch } from "../../ports/mask-sketch.ts";
import { table } from "../../ports/table.type.ts";
import { computeTargetF1, f1LevelInputs, f1LevelParams, resolveF1Level } from "../calibrate/f1-levels.ts";
import { type ErrorRisks, RISK_COLUMNS } from "./error-risks.ts";
import { PlausibleSegmenter } from "./plausible-segmenter.ts";

export default defineModule({
  name: "plausible-errors",
  summary:
    "Simulates another segmenter at an F1 level: adopts outlines from the alternative masks of assess-mask, and resizes, merges, splits and misses cells where the image allows.",
  inputs: { mask, coarse: mask, fine: mask, risks: table, ...f1LevelInputs },
  params: {
    ...f1LevelParams,
    replicate: Type.Integer({
      minimum: 1,
      default: 1,
      description:
        "Selects the segmenter's biases in cell size and count. Use 1, 2, 3 and so on, alike in all samples.",
    }),
    seed: seedParam,
  },
  outputs: { mask },
  check({ mask }, attempt) {
    attempt(() => assertValidMaskSketch(mask));
    return { mask: mask && createUnboundedMaskSketch(mask) };
  },
  varying: ["f1", "replicate", "seed"],
  runBatch(batch, task) {
    const [{ mask, coarse, fine, risks }] = batch;
    if (risks.rows !== mask.labels.length) {
      throw new InputError(
        `"risks" has ${risks.rows} rows, but "mask" has ${mask.labels.length} cells. Give assess-mask the same mask, without "accuracy_only".`,
      );
    }
    const columns = Object.fromEntries(RISK_COLUMNS.map((name) => [name, numbersNamed(risks, name)]));
    const segmenter = new PlausibleSegmenter(mask, [coarse, fine], columns as unknown as ErrorRisks, task.parallel);
    return batch.map((args) => {
      const { f1, rule } = resolveF1Level(args);
      const targetF1 = computeTargetF1(f1, mask.labels.length, rule);
      return { mask: segmenter.segment(targetF1, rule, args.replicate, args.seed) };
    });
  },
});
