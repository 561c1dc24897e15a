import { defineModule, optional, Type } from "../../../engine/module/index.ts";
import { createNetwork } from "../../data/network.ts";
import { seedParam } from "../../numerics/random.ts";
import { network } from "../../ports/network.type.ts";
import { defineTrainer, initializeParameters } from "../../segment/network/trainer.ts";
import { simulateExample } from "./simulate-example.ts";

const trainOnSimulations = defineTrainer<null>("network-pretraining", (_, seed, side) => simulateExample(seed, side));

export default defineModule({
  name: "pretrain-network",
  summary:
    "Trains the segmentation network on randomized simulated tissue, from random weights or from a given network.",
  inputs: { network: optional(network) },
  params: {
    steps: Type.Integer({ minimum: 1, description: "The number of batches." }),
    batch_size: Type.Integer({
      minimum: 1,
      maximum: 128,
      default: 16,
      description: "The number of fields in a batch.",
    }),
    side: Type.Integer({
      minimum: 32,
      maximum: 256,
      multipleOf: 32,
      default: 96,
      description: "The side of a field, in pixels.",
    }),
    learning_rate: Type.Number({
      exclusiveMinimum: 0,
      maximum: 0.1,
      default: 0.02,
      description: "The peak learning rate.",
    }),
    seed: seedParam,
  },
  outputs: { network },
  run({ network, steps: stepCount, batch_size: batchSize, side, learning_rate: learningRate, seed }, task) {
    const settings = { stepCount, batchSize, side, learningRate, repeatCount: 4, seed };
    const initial = network?.parameters ?? initializeParameters(seed);
    return { network: createNetwork(trainOnSimulations(initial, null, settings, task.parallel)) };
  },
});
