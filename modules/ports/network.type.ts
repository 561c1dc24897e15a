import { defineType } from "../../engine/module/index.ts";
import type { Network } from "../data/network.ts";
import type { TrainingPatch } from "../data/training-patches.ts";
import { readNetwork, writeNetwork } from "../io/network-file.ts";

export const network = defineType<Network>({
  name: "network",
  summary: "The weights of the segmentation network: a .network file that train-network wrote.",
  read: readNetwork,
  write: { ".network": writeNetwork },
});

export const patches = defineType<readonly TrainingPatch[]>({
  name: "patches",
  summary: "Parts of an image with their known cells, on which the segmentation network can be trained.",
});
