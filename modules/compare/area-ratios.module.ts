import { defineModule, many } from "../../engine/module/index.ts";
import { table } from "../ports/table.type.ts";
import { buildAreaRatioTable } from "./area-ratios.ts";

export default defineModule({
  name: "area-ratios",
  summary: "Computes the ratio of each cell's area to its reference area, as the median over several tables.",
  inputs: { reference: table, others: many(table) },
  params: {},
  outputs: { cells: table },
  run: async ({ reference, others }) => ({ cells: await buildAreaRatioTable(reference, others) }),
});
