import { defineModule, optional, Type } from "../../engine/module/index.ts";
import { clipOutlinesToImage } from "../data/mask-clip.ts";
import { repairMask } from "../data/mask-repair.ts";
import { assertValidMask } from "../data/mask-validation.ts";
import { pixelSizeParam } from "../data/pixel-scale.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import {
  assertValidMaskSketch,
  clearValidationError,
  clipOutlineSketch,
  createUnboundedMaskSketch,
} from "../ports/mask-sketch.ts";

export default defineModule({
  name: "check-mask",
  summary:
    "Rejects a mask whose labels are not cells, and repairs a nonzero background or reused labels. `image` sets the dimensions of outlines.",
  inputs: { mask, image: optional(image) },
  params: {
    background: Type.Integer({
      minimum: 0,
      default: 0,
      description: "The background label. Pixels that are 0 are always background.",
    }),
    max_area: Type.Optional(
      Type.Integer({ minimum: 1, description: "Convert each label with more pixels than this to background." }),
    ),
    relabel: Type.Boolean({
      default: false,
      description: "Assign new labels to the distant fragments of a label, and to the components of a binary mask.",
    }),
    allow_borders: Type.Boolean({
      default: false,
      description: "Pass a mask with one label through unvalidated, for a step that also accepts an image of borders.",
    }),
    pixel_size: pixelSizeParam,
  },
  outputs: { mask },
  check({ mask, image, background, max_area, relabel, allow_borders, pixel_size }, attempt) {
    const grid = image && { ...image, pixelSize: pixel_size ?? image.pixelSize };
    const clipped = grid === undefined ? mask : (attempt(() => clipOutlineSketch(mask, grid)) ?? null);
    // A repaired mask can be validated only at run time, after the repair.
    if (background !== 0 || max_area || relabel) return { mask: clipped && createUnboundedMaskSketch(clipped) };
    if (!(allow_borders && clipped?.isBinary)) attempt(() => assertValidMaskSketch(clipped));
    return { mask: clearValidationError(clipped) };
  },
  run({ mask, image, background, max_area, relabel, allow_borders, pixel_size }) {
    const clipped = clipOutlinesToImage(mask, image && { ...image, pixelSize: pixel_size ?? image.pixelSize });
    // An input file's stray fragments were removed when it was read, unless a background label concealed them.
    const repaired =
      background !== 0 || max_area || relabel
        ? repairMask(clipped, { background, maxArea: max_area, relabel })
        : clipped;
    if (allow_borders && repaired.labels.length === 1) return { mask: repaired };
    assertValidMask(repaired);
    return { mask: { ...repaired, checked: true } };
  },
});
