import { defineModule } from "../../../engine/module/index.ts";
import { assertHasTables, REPORT_MODULE_INTERFACE } from "../common/module-interface.ts";
import { buildErrorStudyReport } from "./report.ts";
import { ErrorStudyResults } from "./results.ts";

export default defineModule({
  name: "error-study-report",
  summary: "Generates the error study's report, with its findings, figures, cell counts, gates and methods.",
  ...REPORT_MODULE_INTERFACE,
  run({ tables, figures = new Map(), pipeline }) {
    assertHasTables(tables, ["masks", "cells_kept"]);
    return { report: buildErrorStudyReport(new ErrorStudyResults(tables, pipeline), figures) };
  },
});
