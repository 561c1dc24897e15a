import { choice, defineModule, optional, Type } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import type { Mask } from "../../data/mask.ts";
import { clipOutlinesToImage } from "../../data/mask-clip.ts";
import { pixelSizeParam } from "../../data/pixel-scale.ts";
import { tableFromRecords } from "../../data/table.ts";
import { sketchCellTable } from "../../features/featurize/cell-tables.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { clipOutlineSketch } from "../../ports/mask-sketch.ts";
import { panel } from "../../ports/panel.type.ts";
import { table } from "../../ports/table.type.ts";
import { canApplyRemedy, measureWithRemedies, REMEDIES } from "./remedies.ts";

export default defineModule({
  name: "remeasure",
  summary: "Measures cells as featurize does, with a remedy for segmentation errors. It can replace featurize.",
  inputs: { image, mask, panel: optional(panel), nuclei: optional(mask) },
  params: {
    remedy: choice(REMEDIES, {
      description: "Plain means, means of eroded cells, medians, or means of nuclei.",
    }),
    depth: Type.Optional(
      Type.Integer({
        minimum: 1,
        maximum: 50,
        description: "Depth of the erosion, in pixels. By default 1 µm, or 1 pixel if the pixel size is unknown.",
      }),
    ),
    pixel_size: pixelSizeParam,
    required: Type.Boolean({
      default: true,
      description:
        "If false, a remedy that lacks nuclei returns plain means, and `settings` records that it was not applied.",
    }),
  },
  outputs: { cells: table, settings: table },
  check({ remedy, nuclei, ...sketches }, attempt) {
    const { image, pixel_size } = sketches;
    const grid = image && { ...image, pixelSize: pixel_size ?? image.pixelSize };
    if (remedy === "nucleus" && nuclei)
      attempt(() => assertSameSize({ image, "nuclear mask": clipOutlineSketch(nuclei, grid) }));
    return { cells: sketchCellTable(sketches, attempt) };
  },
  varying: ["mask", "remedy"],
  runBatch(batch, task) {
    const [{ image, nuclei: unclippedNuclei, pixel_size, depth: requestedDepth, required }] = batch;
    const grid = { ...image, pixelSize: pixel_size ?? image.pixelSize };
    const nuclei = unclippedNuclei && clipOutlinesToImage(unclippedNuclei, grid);
    const depth = requestedDepth ?? Math.max(Math.round(1 / (grid.pixelSize ?? 1)), 1);
    const settings = { ...batch[0], nuclei, depth };
    const clippedMasks = new Map<Mask, Mask>();
    const requests = batch.map(({ mask, remedy }) => {
      const isApplied = required || canApplyRemedy(remedy, settings);
      const clippedMask = clippedMasks.getOrInsertComputed(mask, () => clipOutlinesToImage(mask, grid));
      return { mask: clippedMask, remedy: isApplied ? remedy : "none", isApplied };
    });
    return measureWithRemedies(settings, requests, task.parallel).map((cells, index) => ({
      cells,
      settings: tableFromRecords([
        { applied: Number(requests[index].isApplied), depth, nuclei: nuclei ? "mask" : "stains" },
      ]),
    }));
  },
});
