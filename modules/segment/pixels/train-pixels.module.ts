import { defineModule, many, Type } from "../../../engine/module/index.ts";
import { seedParam } from "../../numerics/random.ts";
import { classifier, training } from "../../ports/classifier.type.ts";
import { createPixelCountParam } from "./params.ts";
import { trainClassifier } from "./train.ts";

export default defineModule({
  name: "train-pixels",
  summary: "Trains random forests on the samples' training pixels.",
  inputs: { training: many(training) },
  params: {
    channels: Type.Optional(Type.Array(Type.String(), { description: "The channels to use. By default, all." })),
    without: Type.Array(Type.String(), { default: [], description: "The channels to exclude." }),
    trees: Type.Integer({
      minimum: 1,
      maximum: 1000,
      default: 100,
      description: "The number of trees in each forest.",
    }),
    leaf: Type.Optional(
      Type.Integer({
        minimum: 1,
        description: "The minimum number of training pixels in a leaf. By default, 0.1% of them.",
      }),
    ),
    favour_useful: Type.Boolean({
      default: true,
      description:
        "Sample split candidates more often from channels that were informative in a small pilot forest. Ilastik samples uniformly.",
    }),
    pixels: createPixelCountParam(60_000, "The approximate maximum number of training pixels, over all samples."),
    seed: seedParam,
  },
  outputs: { classifier },
  run: async ({ training, leaf, favour_useful, ...settings }, task) => ({
    classifier: await trainClassifier(
      training,
      { ...settings, minLeafSize: leaf, favorUseful: favour_useful },
      task.parallel,
    ),
  }),
});
