import { defineModule, optional, Type } from "../../../../engine/module/index.ts";
import { assertSameSize } from "../../../data/dimension-checks.ts";
import { pixelSizeParam } from "../../../data/pixel-scale.ts";
import { image } from "../../../ports/image.type.ts";
import { mask } from "../../../ports/mask.type.ts";
import { picture } from "../../../ports/picture.type.ts";
import { prepareResegmentation } from "../../../segment/resegment/prepare.ts";
import { drawCellCuts, selectExampleCellSplits } from "./cuts.ts";

export default defineModule({
  name: "draw-resegmentation",
  summary: "Draws each step by which resegment cuts a cell, for the clearest examples in a mask.",
  inputs: { mask, membrane: image, nuclei: optional(mask), probabilities: image },
  params: {
    cells: Type.Integer({ minimum: 1, maximum: 12, default: 1, description: "Maximum number of cells to draw." }),
    pixel_size: pixelSizeParam,
  },
  outputs: { picture },
  async run({ cells, probabilities, ...inputs }) {
    assertSameSize({ mask: inputs.mask, "probability map": probabilities });
    const pixelSize = inputs.pixel_size ?? inputs.membrane.pixelSize;
    return {
      picture: await drawCellCuts(
        selectExampleCellSplits(prepareResegmentation(inputs), cells),
        probabilities,
        pixelSize,
      ),
    };
  },
});
