import { defineModule, InputError, many } from "../../../../engine/module/index.ts";
import { ERROR_KINDS } from "../../../data/error-model.ts";
import { tableFromRecords } from "../../../data/table.ts";
import { errorModel } from "../../../ports/error-model.type.ts";
import { mask } from "../../../ports/mask.type.ts";
import { table } from "../../../ports/table.type.ts";
import { coverageParam } from "../annotated-region.ts";
import { ERROR_STATISTICS, getReferenceCellCount } from "../error-counts.ts";
import { fitErrorModel } from "./fit-error-model.ts";
import { MaskPair } from "./mask-pair.ts";

export default defineModule({
  name: "fit-error-model",
  summary: "Fits an error model so that simulated masks differ from the references as the input masks do.",
  inputs: { references: many(mask), masks: many(mask) },
  params: { drawn: coverageParam },
  outputs: { errors: errorModel, rates: table, agreement: table, counts: table },
  async run({ references, masks, drawn }, task) {
    if (references.length !== masks.length)
      throw new InputError(
        `There are ${references.length} references and ${masks.length} masks. Provide one of each for every image.`,
      );
    const pairs: MaskPair[] = [];
    for (const [index, reference] of references.entries())
      pairs.push(new MaskPair(await reference.load(), await masks[index].load(), drawn, task.parallel));
    const { model, low, high, observed, simulated, residuals } = fitErrorModel(pairs);
    return {
      errors: model,
      rates: tableFromRecords(
        ERROR_KINDS.map((error) => ({ error, estimate: model[error], low: low[error], high: high[error] })),
      ),
      agreement: tableFromRecords(
        ERROR_STATISTICS.map(({ name, compute }, index) => ({
          measure: name,
          observed: compute(observed),
          simulated: compute(simulated),
          miss: residuals[index],
        })),
      ),
      counts: tableFromRecords([
        {
          images: pairs.length,
          drawn_in_part: pairs.filter(({ isPartial }) => isPartial).length,
          cells: getReferenceCellCount(observed),
        },
      ]),
    };
  },
});
