import { choice, defineModule, optional } from "../../engine/module/index.ts";
import { clipOutlinesToImage } from "../data/mask-clip.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { panel } from "../ports/panel.type.ts";
import { table } from "../ports/table.type.ts";
import { measureCellTables, sketchCellTable } from "./featurize/cell-tables.ts";

export default defineModule({
  name: "featurize",
  summary: "Measures each cell's intensity in each channel, and its position and shape.",
  inputs: { image, mask, panel: optional(panel) },
  params: {
    statistic: choice(["mean", "median"], {
      default: "mean",
      description: "The statistic computed over each cell's pixels.",
    }),
  },
  outputs: { cells: table },
  check: (sketches, attempt) => ({ cells: sketchCellTable(sketches, attempt) }),
  varying: ["mask"],
  runBatch(batch, task) {
    const masks = batch.map((args) => clipOutlinesToImage(args.mask, args.image));
    return measureCellTables(batch[0], masks, task.parallel).map((cells) => ({ cells }));
  },
});
