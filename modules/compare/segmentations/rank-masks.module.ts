import { defineModule, optional } from "../../../engine/module/index.ts";
import { table } from "../../ports/table.type.ts";
import { rankMasks } from "./rank-masks.ts";

export default defineModule({
  name: "rank-masks",
  summary: "Ranks segmentations by their accuracy from count-differences, or else by count-nuclei and fit-to-image.",
  inputs: { nuclei: table, markers: table, accuracy: optional(table) },
  params: {},
  outputs: { ranking: table, comparisons: table },
  run: ({ nuclei, markers, accuracy }) => rankMasks(nuclei, markers, accuracy),
});
