import { defineModule, Type } from "../../engine/module/index.ts";
import { keyedLike, numberColumn, tableFromRecords } from "../data/table.ts";
import { seedParam } from "../numerics/random.ts";
import { shapes } from "../ports/shapes.type.ts";
import { table } from "../ports/table.type.ts";
import { learnShapeCodes } from "./autoencoder/autoencoder.ts";

export default defineModule({
  name: "shape-autoencoder",
  summary: "Learns a code for each cell's shape with a sparse autoencoder, and compares its error with that of PCA.",
  inputs: { shapes },
  params: {
    units: Type.Integer({
      minimum: 8,
      maximum: 512,
      multipleOf: 8,
      default: 256,
      description: "The number of hidden units, a multiple of 8. Each produces one code column.",
    }),
    share: Type.Number({
      exclusiveMinimum: 0,
      exclusiveMaximum: 1,
      default: 0.2,
      description: "The fraction of the cells used for training.",
    }),
    most_trained: Type.Integer({ minimum: 2, default: 50_000, description: "The maximum number of training cells." }),
    epochs: Type.Integer({
      minimum: 1,
      default: 400,
      description: "The maximum number of training epochs. Training stops early when the objective stops decreasing.",
    }),
    l2: Type.Number({
      minimum: 0,
      default: 0.004,
      description: "The coefficient of the L2 penalty, which is half the sum of squared weights.",
    }),
    sparsity_weight: Type.Number({ minimum: 0, default: 4, description: "The coefficient of the sparsity penalty." }),
    sparsity_target: Type.Number({
      exclusiveMinimum: 0,
      exclusiveMaximum: 1,
      default: 0.15,
      description: "The target mean activation of each hidden unit in the sparsity penalty.",
    }),
    seed: seedParam,
  },
  outputs: { codes: table, scores: table },
  run({ shapes, share, most_trained, sparsity_weight, sparsity_target, ...rest }, task) {
    const camelCaseSettings = {
      trainingFraction: share,
      maxTrainingCells: most_trained,
      sparsityWeight: sparsity_weight,
      sparsityTarget: sparsity_target,
    };
    const { codes, trained, scores } = learnShapeCodes(shapes, { ...rest, ...camelCaseSettings }, task.parallel);
    const columns = codes.map((values, unit) => numberColumn(`shape_${unit + 1}`, values, "marker"));
    return {
      codes: keyedLike(shapes.cells, [...columns, numberColumn("trained", trained)]),
      scores: tableFromRecords(scores),
    };
  },
});
