import { defineModule, optional } from "../../engine/module/index.ts";
import { assertSameSize } from "../data/dimension-checks.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { createUnboundedMaskSketch } from "../ports/mask-sketch.ts";
import { table } from "../ports/table.type.ts";
import { combineMasks, createRegionTable } from "./combine-masks.ts";

export default defineModule({
  name: "combine-masks",
  summary: "Adds the stromal cells to a mask with new labels, and lists each cell's region.",
  inputs: { cells: mask, stroma: mask, probabilities: optional(image) },
  params: {},
  outputs: { mask, regions: table },
  check: ({ cells }) => ({ mask: cells && createUnboundedMaskSketch(cells) }),
  run({ cells, stroma, probabilities }) {
    assertSameSize({ "mask of cells": cells, "mask of the stroma": stroma });
    const combined = combineMasks(cells, stroma);
    const hasEpithelium = probabilities?.channels.includes("epithelium") ?? stroma.labels.length > 0;
    return { mask: combined, regions: createRegionTable(combined, cells, hasEpithelium ? "epithelium" : "tissue") };
  },
});
