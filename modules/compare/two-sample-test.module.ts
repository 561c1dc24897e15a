import { defineModule, Type } from "../../engine/module/index.ts";
import { tableFromRecords } from "../data/table.ts";
import { seedParam } from "../numerics/random.ts";
import { table } from "../ports/table.type.ts";
import { computeTwoSampleAccuracy } from "./two-sample-test.ts";

export default defineModule({
  name: "two-sample-test",
  summary: "Scores how well boosted trees distinguish two tables' cells by their markers. Chance is 0.5.",
  inputs: { reference: table, cells: table },
  params: {
    folds: Type.Integer({ minimum: 2, maximum: 100, default: 5, description: "Number of cross-validation folds." }),
    rounds: Type.Integer({ minimum: 1, default: 100, description: "Number of trees in each fold's model." }),
    seed: seedParam,
  },
  outputs: { scores: table },
  run: ({ reference, cells, ...settings }, task) => ({
    scores: tableFromRecords([{ accuracy: computeTwoSampleAccuracy(reference, cells, settings, task.parallel) }]),
  }),
});
