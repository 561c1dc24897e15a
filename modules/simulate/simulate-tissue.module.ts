import { defineModule, Type } from "../../engine/module/index.ts";
import { Liver } from "./liver.ts";
import { CORE_LIVER_MARKERS, LIVER_MARKERS } from "./markers.ts";
import { createSimulationParams, simulateOrgan, simulationOutputPorts } from "./simulation.ts";

export default defineModule({
  name: "simulate-tissue",
  summary: "Simulates a multiplexed image of liver, with its true mask and true cell types.",
  inputs: {},
  params: {
    ...createSimulationParams({ cells: 3000, pixelSize: 0.5, membraneGaps: 0.15, outOfPlane: 0.12, blur: 0.4 }),
    channels: Type.Integer({
      minimum: 1,
      maximum: LIVER_MARKERS.length,
      default: CORE_LIVER_MARKERS.length + 4,
      description: `The first ${CORE_LIVER_MARKERS.length} are a nuclear stain, a membrane stain and the liver gates' markers. The rest are graded.`,
    }),
  },
  outputs: simulationOutputPorts,
  run: ({ channels, ...settings }) => simulateOrgan(Liver, LIVER_MARKERS.slice(0, channels), settings).sample,
});
