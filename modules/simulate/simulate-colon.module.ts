import { defineModule } from "../../engine/module/index.ts";
import { type Image, splitIntoBands } from "../data/image.ts";
import { labelsInWindow, type Mask } from "../data/mask.ts";
import { MaskBuilder } from "../data/mask-builder.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { EPITHELIAL_CELL_TYPES } from "./cell-types.ts";
import { COLON_MARKERS, Colon } from "./colon.ts";
import { computeSquaredLobeDistance, createNucleus } from "./nucleus.ts";
import { createSimulationParams, simulateOrgan, simulationOutputPorts } from "./simulation.ts";
import type { Tissue } from "./tissue.ts";
import { computeTissueFields } from "./tissue-fields.ts";

/** Returns the mask of the in-plane nuclei, each with its cell's label. */
function createTrueNucleusMask({ anatomy, pixelSize, mask, cells }: Tissue, outOfPlane: number): Mask {
  const nuclei = cells.map((cell) => createNucleus(cell, outOfPlane));
  const builder = new MaskBuilder(mask.width);
  for (const band of splitIntoBands(mask)) {
    const fields = computeTissueFields(anatomy, pixelSize, band);
    const nucleusLabels = labelsInWindow(mask, band).map((label, pixel) => {
      if (label === 0 || !nuclei[label - 1].inPlane) return 0;
      const x = (pixel % band.width) * pixelSize;
      const y = (band.y + Math.floor(pixel / band.width)) * pixelSize;
      return computeSquaredLobeDistance(nuclei[label - 1], fields, pixel, x, y) < 1 ? label : 0;
    });
    builder.addRows(nucleusLabels);
  }
  return builder.finish(mask.origin);
}

/** Returns an image that is 255 in epithelial cells and 0 elsewhere, or the inverse for "not_epithelium". */
function createTrueRegionImage({ pixelSize, mask, cells }: Tissue, region: "epithelium" | "not_epithelium"): Image {
  const getValue = (isEpithelial: boolean) => (isEpithelial === (region === "epithelium") ? 255 : 0);
  const valueByLabel = [getValue(false), ...cells.map(({ type }) => getValue(EPITHELIAL_CELL_TYPES.has(type)))];
  return {
    width: mask.width,
    height: mask.height,
    channels: [region],
    pixelSize,
    read: (_, window) => new Uint8Array(labelsInWindow(mask, window).map((label) => valueByLabel[label])),
  };
}

export default defineModule({
  name: "simulate-colon",
  summary: "Simulates a multiplexed image of colon crypts, with its true cells, nuclei, types and epithelium.",
  inputs: {},
  params: createSimulationParams({ cells: 1500, pixelSize: 0.4, membraneGaps: 0.15, outOfPlane: 0.3, blur: 0.3 }),
  outputs: { ...simulationOutputPorts, nuclei: mask, epithelium: image, not_epithelium: image },
  run(settings) {
    const { tissue, sample } = simulateOrgan(Colon, COLON_MARKERS, settings);
    return {
      ...sample,
      nuclei: createTrueNucleusMask(tissue, settings.out_of_plane),
      epithelium: createTrueRegionImage(tissue, "epithelium"),
      not_epithelium: createTrueRegionImage(tissue, "not_epithelium"),
    };
  },
});
