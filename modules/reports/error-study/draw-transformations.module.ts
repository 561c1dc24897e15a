import { defineModule } from "../../../engine/module/index.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import { mask } from "../../ports/mask.type.ts";
import { picture } from "../../ports/picture.type.ts";
import { drawAffineTransformations } from "./transformations.ts";

export default defineModule({
  name: "draw-transformations",
  summary: "Illustrates scale, shift, rotation and shear, on a square and on one of a mask's cells.",
  inputs: { mask },
  params: {},
  outputs: { picture },
  run({ mask }) {
    assertValidMask(mask);
    return { picture: drawAffineTransformations(mask) };
  },
});
