import { defineModule, named, optional, Type } from "../../../engine/module/index.ts";
import { document } from "../../ports/document.type.ts";
import { assertHasTables, REPORT_MODULE_INTERFACE } from "../common/module-interface.ts";
import { buildRobustnessReport } from "./report.ts";
import { RobustnessResults } from "./results.ts";

export default defineModule({
  name: "robustness-report",
  summary: "Generates a report on the claims' verdicts, and on the bias and spread of each cell type's proportion.",
  inputs: {
    tables: REPORT_MODULE_INTERFACE.inputs.tables,
    sections: optional(named(document)),
    tissue: optional(document),
  },
  params: {
    ...REPORT_MODULE_INTERFACE.params,
    own_f1: Type.Number({
      default: 80,
      description: "The F1 of your masks, if there is no table own_f1. The nearest level stands in for it.",
    }),
  },
  outputs: { report: document, summary: document },
  run({ tables, sections = new Map(), tissue, pipeline, own_f1 }) {
    assertHasTables(tables, ["samples", "shares"]);
    return buildRobustnessReport(new RobustnessResults(tables, pipeline, own_f1), [...sections.values()], tissue);
  },
});
