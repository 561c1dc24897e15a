import { defineModule } from "../../../engine/module/index.ts";
import { assertHasTables, REPORT_MODULE_INTERFACE } from "../common/module-interface.ts";
import { buildSegmentationsReport } from "./report.ts";
import { SegmentationResults } from "./results.ts";

export default defineModule({
  name: "segmentations-report",
  summary: "Reports which of several masks is best, how they differ, and which claims depend on the choice.",
  ...REPORT_MODULE_INTERFACE,
  run({ tables, figures = new Map(), pipeline }) {
    assertHasTables(tables, ["ranking", "comparisons", "cells"]);
    return { report: buildSegmentationsReport(new SegmentationResults(tables, pipeline), figures) };
  },
});
