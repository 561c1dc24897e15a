import { choice, defineModule, InputError, optional, Type } from "../../../engine/module/index.ts";
import { pixelSizeParam } from "../../data/pixel-scale.ts";
import { image } from "../../ports/image.type.ts";
import { MEMBRANE_MAP_CLASSES, mergeIlastikMaps } from "./ilastik.ts";

export default defineModule({
  name: "ilastik-maps",
  summary: "Joins Ilastik's probability maps into one image. Of epi, str and tum it takes the first channel.",
  inputs: { mem: optional(image), epi: optional(image), str: optional(image), tum: optional(image) },
  params: {
    order: Type.Array(
      choice(MEMBRANE_MAP_CLASSES, { description: "A class, or other for a channel that is not needed." }),
      {
        default: ["membrane", "nucleus", "cytoplasm"],
        description: "The class of each channel of mem.",
      },
    ),
    pixel_size: pixelSizeParam,
  },
  outputs: { probabilities: image },
  run({ order, pixel_size, mem, ...otherMaps }) {
    if (!mem) throw new InputError('Ilastik\'s other maps need "mem" too, the map of membrane, nucleus and cytoplasm.');
    return { probabilities: mergeIlastikMaps({ mem, ...otherMaps }, order, pixel_size ?? mem.pixelSize) };
  },
});
