import { defineModule } from "../../engine/module/index.ts";
import { assertSameSize } from "../data/dimension-checks.ts";
import { assertValidMask } from "../data/mask-validation.ts";
import { mask } from "../ports/mask.type.ts";
import { assertValidMaskSketch } from "../ports/mask-sketch.ts";
import { table } from "../ports/table.type.ts";
import { compareMasks } from "./compare-masks.ts";

export default defineModule({
  name: "compare-masks",
  summary: "Scores a mask against a reference: F1 in percent under both rules, and each cell's IoU and area ratio.",
  inputs: { reference: mask, mask },
  params: {},
  outputs: { scores: table, counts: table, curve: table, histogram: table, cells: table },
  check({ reference, mask }, attempt) {
    attempt(() => assertValidMaskSketch(reference));
    assertSameSize({ reference, mask });
  },
  run({ reference, mask }) {
    assertValidMask(reference);
    // An empty mask is accepted, and has a score of 0.
    if (mask.labels.length > 0) assertValidMask(mask);
    return compareMasks(reference, mask);
  },
});
