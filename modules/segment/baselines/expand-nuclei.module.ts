import { defineModule, optional, Type } from "../../../engine/module/index.ts";
import { MIRIAM_PIXEL_SIZE, pixelSizeParam, requirePixelScale } from "../../data/pixel-scale.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { growNuclei } from "./grow-nuclei.ts";

export default defineModule({
  name: "expand-nuclei",
  summary: "Grows each nucleus by a distance, or until it meets another or the limit.",
  inputs: { nuclei: mask, limit: optional(image) },
  params: {
    distance: Type.Number({ minimum: 0, default: 3, description: "The expansion distance, in micrometers." }),
    pixel_size: pixelSizeParam,
  },
  outputs: { mask },
  run: ({ nuclei, limit, distance, pixel_size }) => ({
    mask: growNuclei(nuclei, requirePixelScale(pixel_size, limit).length(distance / MIRIAM_PIXEL_SIZE), limit),
  }),
});
