import { defineModule, optional } from "../../engine/module/index.ts";
import { isScimapWorkflow } from "../data/gates.ts";
import { gates } from "../ports/gates.type.ts";
import { table } from "../ports/table.type.ts";
import { getColumnNamesByRole } from "../ports/table-sketch.ts";
import { listRequiredMarkers, mergeManualGates } from "./manual-gates.ts";
import { assertHasMarkers } from "./marker-values.ts";
import { buildStainingTable, ThresholdGates } from "./model/model-tables.ts";
import { buildLabelTable, predictTypes, typeModelInputs, typeModelParams } from "./model/predict-types.ts";
import { listLabelNames } from "./type-labels.ts";

export default defineModule({
  name: "phenotype",
  summary: "Assigns each cell a type from a gating tree, using all markers and correcting for staining and spillover.",
  inputs: { ...typeModelInputs, gates, manual_gates: optional(gates), examples: optional(table) },
  params: typeModelParams,
  outputs: { labels: table, types: table, thresholds: table, histograms: table, staining: table },
  check({ cells, gates, manual_gates: manual, examples }) {
    if (!cells?.columns || !gates) return;
    assertHasMarkers(getColumnNamesByRole(cells.columns, "marker", "nuclear"), listRequiredMarkers(gates, manual));
    return { labels: { mostRows: cells.mostRows, labels: examples ? undefined : listLabelNames(gates.nodes) } };
  },
  run({ gates: tree, manual_gates: manual, ...inputs }) {
    const { cells } = inputs;
    assertHasMarkers(getColumnNamesByRole(cells.columns, "marker", "nuclear"), listRequiredMarkers(tree, manual));
    const prediction = predictTypes({ ...inputs, gates: mergeManualGates(tree, manual) });
    const { model, codes, probabilities, exampleNodes } = prediction;
    const thresholdGates = new ThresholdGates(model.treeGates);
    const workflow = isScimapWorkflow(tree.nodes) ? thresholdGates.chooseWorkflowTypes() : undefined;
    if (workflow && exampleNodes.size === 0) {
      const nodeProbabilities = new Float64Array(tree.nodes.length);
      for (const [row, code] of workflow.codes.entries()) {
        model.predict(row, nodeProbabilities);
        codes[row] = code;
        probabilities[row] = nodeProbabilities[code];
      }
    }
    return {
      labels: buildLabelTable(cells, prediction),
      types: thresholdGates.buildTypeTable(prediction, workflow && [...workflow.matches]),
      ...thresholdGates.buildGateTables(),
      staining: buildStainingTable(model.treeGates.markerLevels),
    };
  },
});
