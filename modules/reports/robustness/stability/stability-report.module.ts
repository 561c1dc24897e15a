import { defineModule } from "../../../../engine/module/index.ts";
import { summarizeOwnF1 } from "../../../perturb/plausible/own-f1.ts";
import { assertHasTables, SECTION_MODULE_INTERFACE } from "../../common/module-interface.ts";
import { ResultTables } from "../../common/result-tables.ts";
import { buildStabilityReport } from "./report.ts";

export default defineModule({
  name: "stability-report",
  summary: "Generates report sections on the stability of cells, types and clusters.",
  ...SECTION_MODULE_INTERFACE,
  run({ tables, figures = new Map(), pipeline, accuracy }) {
    assertHasTables(tables, ["cluster_scores", "clusters", "mixed"]);
    return {
      report: buildStabilityReport(
        new ResultTables(tables, pipeline),
        figures,
        Math.round(summarizeOwnF1(accuracy).f1),
      ),
    };
  },
});
