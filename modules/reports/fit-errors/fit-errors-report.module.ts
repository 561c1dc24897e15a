import { defineModule } from "../../../engine/module/index.ts";
import { assertHasTables, REPORT_MODULE_INTERFACE } from "../common/module-interface.ts";
import { ResultTables } from "../common/result-tables.ts";
import { buildFitErrorsReport } from "./report.ts";

export default defineModule({
  name: "fit-errors-report",
  summary: "Generates a report on a fitted error model, and on how well it reproduces the observed errors.",
  ...REPORT_MODULE_INTERFACE,
  run({ tables, pipeline }) {
    assertHasTables(tables, ["rates", "agreement", "counts"]);
    return { report: buildFitErrorsReport(new ResultTables(tables, pipeline)) };
  },
});
