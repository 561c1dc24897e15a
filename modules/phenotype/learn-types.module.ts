import { defineModule, InputError } from "../../engine/module/index.ts";
import { ROOT_NODE } from "../data/gates.ts";
import { table } from "../ports/table.type.ts";
import { buildStainingTable } from "./model/model-tables.ts";
import { buildLabelTable, predictTypes, typeModelInputs, typeModelParams } from "./model/predict-types.ts";

export default defineModule({
  name: "learn-types",
  summary: "Assigns each cell a type from labeled examples, without a gating tree. The examples keep their labels.",
  inputs: { ...typeModelInputs, examples: table },
  params: typeModelParams,
  outputs: { labels: table, staining: table },
  run(inputs) {
    const prediction = predictTypes({ ...inputs, gates: { nodes: [ROOT_NODE], thresholds: [] } });
    if (prediction.exampleNodes.size === 0)
      throw new InputError(`The examples have no label in the column "${inputs.column}".`);
    return {
      labels: buildLabelTable(inputs.cells, prediction),
      staining: buildStainingTable(prediction.model.treeGates.markerLevels),
    };
  },
});
