import { defineModule, many } from "../../../engine/module/index.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import { loadNamedMasks } from "../../masks/named-masks.ts";
import { coverageParam } from "../../perturb/errors/annotated-region.ts";
import { mask } from "../../ports/mask.type.ts";
import { table } from "../../ports/table.type.ts";
import { countDifferences } from "./count-differences.ts";

export default defineModule({
  name: "count-differences",
  summary: "Computes each mask's F1 against a reference at each IoU, and its merged, split, missed and spurious cells.",
  inputs: { reference: mask, masks: many(mask) },
  params: { drawn: coverageParam },
  outputs: { curve: table, counts: table },
  async run({ reference, masks, drawn }) {
    const namedMasks = await loadNamedMasks(masks, { reference });
    for (const inputMask of [reference, ...namedMasks.map(({ mask }) => mask)]) assertValidMask(inputMask);
    return countDifferences(reference, namedMasks, drawn);
  },
});
