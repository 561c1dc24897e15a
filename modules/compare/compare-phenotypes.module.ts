import { defineModule, optional } from "../../engine/module/index.ts";
import { gates } from "../ports/gates.type.ts";
import { table } from "../ports/table.type.ts";
import {
  buildBalancedAccuracyTable,
  buildConfusionTable,
  buildErrorKindTable,
  buildRecallTable,
  buildTreeDistanceTable,
  computeConfusionMatrix,
} from "./compare-phenotypes.ts";
import { countLostParam } from "./count-lost.ts";

export default defineModule({
  name: "compare-phenotypes",
  summary: "Scores cell types against a reference: balanced accuracy, confusion, error categories and tree distance.",
  inputs: { reference: table, labels: table, gates: optional(gates) },
  params: { count_lost: countLostParam },
  outputs: { scores: table, errors: table, types: table, confusion: table, distances: table },
  run: ({ reference, labels, gates, count_lost }) => {
    const confusion = computeConfusionMatrix(reference, labels, gates, count_lost);
    return {
      scores: buildBalancedAccuracyTable(confusion),
      errors: buildErrorKindTable(confusion),
      types: buildRecallTable(confusion),
      confusion: buildConfusionTable(confusion),
      distances: buildTreeDistanceTable(confusion),
    };
  },
});
