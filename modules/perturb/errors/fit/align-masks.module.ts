import { defineModule, InputError, Type } from "../../../../engine/module/index.ts";
import { assertValidMask } from "../../../data/mask-validation.ts";
import { mask } from "../../../ports/mask.type.ts";
import { cropToReference, resolveOutlineSizes } from "./align-masks.ts";

const createOffsetParam = (axisName: string) =>
  Type.Optional(
    Type.Integer({ minimum: 0, description: `The mask's zero-based ${axisName} at the reference's top left pixel.` }),
  );

export default defineModule({
  name: "align-masks",
  summary: "Crops a mask to the extent of a smaller reference, and checks that the two show the same tissue.",
  inputs: { reference: mask, mask },
  params: { x: createOffsetParam("column"), y: createOffsetParam("row") },
  outputs: { reference: mask, mask },
  run({ x, y, ...inputs }) {
    const { reference, mask } = resolveOutlineSizes(inputs.reference, inputs.mask, x, y);
    assertValidMask(reference);
    assertValidMask(mask);
    if ((x === undefined || y === undefined) && (reference.width !== mask.width || reference.height !== mask.height)) {
      throw new InputError(
        `The reference is ${reference.width} by ${reference.height} pixels, and the mask is ${mask.width} by ${mask.height}. ` +
          "If the reference is a crop, set x and y to the position of its top left pixel in the mask.",
      );
    }
    return { reference, mask: cropToReference(reference, mask, x ?? 0, y ?? 0) };
  },
});
