import { defineModule, many, optional, Type } from "../../../engine/module/index.ts";
import { seedParam } from "../../numerics/random.ts";
import { network, patches } from "../../ports/network.type.ts";
import { fineTuneNetwork } from "./fine-tune.ts";
import { loadPretrainedNetwork } from "./pretrained.ts";

export default defineModule({
  name: "train-network",
  summary: "Fine-tunes the segmentation network on the samples' training patches.",
  inputs: { patches: many(patches), network: optional(network) },
  params: {
    steps: Type.Integer({
      minimum: 1,
      maximum: 100_000,
      default: 700,
      description: "The number of batches of 8 crops.",
    }),
    seed: seedParam,
  },
  outputs: { network },
  async run({ patches, network = loadPretrainedNetwork(), steps: stepCount, seed }, task) {
    const allPatches = (await Array.fromAsync(patches, (part) => part.load())).flat();
    return { network: fineTuneNetwork(network, allPatches, { stepCount, seed }, task.parallel) };
  },
});
