import { choice, defineModule, optional, Type } from "../../../../engine/module/index.ts";
import { assertSameSize } from "../../../data/dimension-checks.ts";
import { selectCropWindow } from "../../../plot/pictures/crop.ts";
import { tileLayoutParams } from "../../../plot/pictures/svg-elements.ts";
import { image } from "../../../ports/image.type.ts";
import { mask } from "../../../ports/mask.type.ts";
import { panel } from "../../../ports/panel.type.ts";
import { picture } from "../../../ports/picture.type.ts";
import { createImageSample } from "../../../segment/pixels/image-sample.ts";
import { drawCropTiles, miriamCropParams } from "./crops.ts";
import { STAGE_RENDERERS, type StageName } from "./stages.ts";

const STAGE_NAMES = Object.keys(STAGE_RENDERERS) as StageName[];

export default defineModule({
  name: "draw-stages",
  summary: "Draws the stages of MIRIAM's segmentation on one crop.",
  inputs: {
    image,
    panel: optional(panel),
    probabilities: image,
    nuclei: mask,
    membrane: image,
    limit: image,
    watershed: mask,
    mask,
    leave_out: optional(image),
  },
  params: {
    ...miriamCropParams,
    ...tileLayoutParams,
    stages: Type.Array(choice(STAGE_NAMES, { description: "A segmentation stage." }), {
      minItems: 1,
      default: STAGE_NAMES,
      description: "The stages to draw as tiles, in row-major order.",
    }),
  },
  outputs: { picture },
  async run({ stages, columns, width, cells_across, pixel_size, panel, leave_out, ...layers }) {
    assertSameSize({ ...layers, leave_out });
    const crop = selectCropWindow(layers.mask, cells_across, leave_out);
    const { pixelSize } = createImageSample({ image: layers.image, panel, pixel_size });
    const tiles = stages.map((stage) => ({
      outlines: [],
      ...STAGE_RENDERERS[stage]({ ...layers, panel, crop, pixelSize }),
    }));
    return { picture: await drawCropTiles(tiles, crop, columns, pixelSize, width) };
  },
});
