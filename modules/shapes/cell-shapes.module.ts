import { choice, defineModule } from "../../engine/module/index.ts";
import { mask } from "../ports/mask.type.ts";
import { shapes } from "../ports/shapes.type.ts";
import { extractCellShapes } from "./cell-shapes.ts";

export default defineModule({
  name: "cell-shapes",
  summary: "Rotates each cell so that its major axis is horizontal, and resizes it to 128 by 128.",
  inputs: { mask },
  params: {
    proportions: choice(["keep", "stretch"], {
      default: "keep",
      description: "Keep each cell's aspect ratio, or stretch the cell to fill the square on both axes.",
    }),
  },
  outputs: { shapes },
  run: ({ mask, proportions }) => ({ shapes: extractCellShapes(mask, proportions === "stretch") }),
});
