import { defineModule, InputError } from "../../../engine/module/index.ts";
import { assertHasTables, REPORT_MODULE_INTERFACE } from "../common/module-interface.ts";
import { ResultTables } from "../common/result-tables.ts";
import { buildMiriamReport } from "./report.ts";

export default defineModule({
  name: "miriam-report",
  summary: "Generates a MIRIAM run's report, with its findings, figures, cell counts and methods.",
  ...REPORT_MODULE_INTERFACE,
  run({ tables, figures = new Map(), pipeline }) {
    assertHasTables(tables, ["counts"]);
    const { method = [], tool = [] } = pipeline.axes;
    const conflictingName = tool.find((name) => method.includes(name));
    if (conflictingName)
      throw new InputError(
        `"compare" has "${conflictingName}", which names one of the pipeline's own methods. Rename that column.`,
      );
    return { report: buildMiriamReport(new ResultTables(tables, pipeline), figures) };
  },
});
