import { defineModule } from "../../../../engine/module/index.ts";
import { summarizeOwnF1 } from "../../../perturb/plausible/own-f1.ts";
import { table } from "../../../ports/table.type.ts";
import { assertHasTables, SECTION_MODULE_INTERFACE } from "../../common/module-interface.ts";
import { ResultTables } from "../../common/result-tables.ts";
import { buildRemediesReport } from "./report.ts";

export default defineModule({
  name: "remedies-report",
  summary: "Generates a report section on the ranking of remedies, with the options that apply the best one.",
  ...SECTION_MODULE_INTERFACE,
  // `ranking` is a separate required port, so that the step is skipped when there are no labels to rank remedies by.
  inputs: { ...SECTION_MODULE_INTERFACE.inputs, ranking: table },
  run({ ranking, tables, figures = new Map(), pipeline, accuracy }) {
    assertHasTables(tables, ["scores", "settings"]);
    const results = new ResultTables(new Map(tables).set("ranking", ranking), pipeline);
    return { report: buildRemediesReport(results, figures, Math.round(summarizeOwnF1(accuracy).f1)) };
  },
});
