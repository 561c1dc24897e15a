import { defineModule, optional, Type } from "../../../engine/module/index.ts";
import { clipOutlinesToImage } from "../../data/mask-clip.ts";
import { MIRIAM_PIXEL_SIZE, pixelSizeParam, requirePixelScale } from "../../data/pixel-scale.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { table } from "../../ports/table.type.ts";
import { sketchCellTable } from "../featurize/cell-tables.ts";
import { DEFAULT_MEMBRANE_WIDTH } from "./compartment-masks.ts";
import { measureCompartments } from "./measure.ts";
import {
  createCompartmentTable,
  createMeanTable,
  createMiriamTable,
  sketchCompartmentTable,
  sketchMeanTable,
} from "./tables.ts";

export default defineModule({
  name: "compartments",
  summary:
    "Measures each channel's median and mean in each whole cell, and its median in the nucleus, membrane and cytoplasm.",
  inputs: { image, panel: optional(panel), mask, nuclei: mask, regions: optional(table) },
  params: {
    membrane_width: Type.Number({
      exclusiveMinimum: 0,
      maximum: 10,
      default: DEFAULT_MEMBRANE_WIDTH,
      description:
        "The width of the membrane, inward from the cell boundary, in micrometers. It is at least one pixel.",
    }),
    pixel_size: pixelSizeParam,
    position: Type.Union([Type.Number(), Type.String()], {
      default: 0,
      description: "The value of MIRIAM's Pos column: the number or the name of the image.",
    }),
  },
  outputs: { cells: table, means: table, miriam: table },
  check({ pixel_size, regions, ...sample }, attempt) {
    const { image } = sample;
    if (image) attempt(() => requirePixelScale(pixel_size, image));
    const [sketch, hasRegions] = [sketchCellTable(sample, attempt), regions !== undefined];
    return { cells: sketchCompartmentTable(sketch, hasRegions), means: sketchMeanTable(sketch, hasRegions) };
  },
  run({ membrane_width, pixel_size, position, ...sample }, task) {
    const width = requirePixelScale(pixel_size, sample.image).length(membrane_width / MIRIAM_PIXEL_SIZE);
    const grid = { ...sample.image, pixelSize: pixel_size ?? sample.image.pixelSize };
    const [mask, nuclei] = [sample.mask, sample.nuclei].map((outlines) => clipOutlinesToImage(outlines, grid));
    const measurements = measureCompartments({ ...sample, mask, nuclei }, width, task.parallel);
    return {
      cells: createCompartmentTable(measurements),
      means: createMeanTable(measurements),
      miriam: createMiriamTable(measurements, position),
    };
  },
});
