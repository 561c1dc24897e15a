import { defineModule, Type } from "../../engine/module/index.ts";
import { assertSameSize } from "../data/dimension-checks.ts";
import { assertValidMask } from "../data/mask-validation.ts";
import { mask } from "../ports/mask.type.ts";
import { assertValidMaskSketch, clearValidationError } from "../ports/mask-sketch.ts";
import { relabelToReference } from "./matching.ts";

export default defineModule({
  name: "match-masks",
  summary:
    "Relabels a mask's cells with the labels of the reference cells that they overlap, so that their tables can be joined.",
  inputs: { reference: mask, mask },
  params: {
    min_iou: Type.Number({
      minimum: 0,
      maximum: 1,
      default: 0,
      description: "Minimum IoU of a matched pair. At 0, any overlap is sufficient.",
    }),
  },
  outputs: { mask },
  check({ reference, mask }, attempt) {
    for (const sketch of [reference, mask]) attempt(() => assertValidMaskSketch(sketch));
    attempt(() => assertSameSize({ reference, mask }));
    return { mask: clearValidationError(mask) };
  },
  run({ reference, mask, min_iou }) {
    assertValidMask(reference);
    assertValidMask(mask);
    return { mask: { ...relabelToReference(reference, mask, min_iou), checked: true } };
  },
});
