import { CloneType, choice, defineModule, InputError, optional, Type } from "../../engine/module/index.ts";
import { pixelSizeParam } from "../data/pixel-scale.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { assertValidMaskSketch, createUnboundedMaskSketch } from "../ports/mask-sketch.ts";
import { panel } from "../ports/panel.type.ts";
import { assertSegmentableSizes } from "./planes.ts";
import { DEFAULT_MEMBRANE_FRACTION, findChannelIndex, prepareResegmentation } from "./resegment/prepare.ts";
import { resegmentMask } from "./resegment/resegment.ts";

export default defineModule({
  name: "resegment",
  summary: "Cuts cells along the membranes inside them, and between their nuclei. It repairs any tool's mask.",
  inputs: { mask, membrane: image, nuclei: optional(mask), image: optional(image), panel: optional(panel) },
  params: {
    channel: Type.Optional(
      Type.String({
        description:
          'The channel of `membrane` to use. By default its only one, the one named "membrane", or the panel\'s membrane stains.',
      }),
    ),
    threshold: Type.Optional(
      Type.Number({
        description:
          "Pixels above this value, in the image's own units, are membrane. By default 89 (0.35) in a probability map, and estimated from the data in a stain.",
      }),
    ),
    goblet: Type.Optional(
      Type.String({ description: "A goblet cell marker, such as Mucin 2, in `image` or else in `membrane`." }),
    ),
    pixel_size: CloneType(pixelSizeParam, {
      description:
        "Micrometers per pixel. By default, the image's pixel size, or else an estimate from the median cell area.",
    }),
    share: Type.Number({
      minimum: 0,
      maximum: 1,
      default: DEFAULT_MEMBRANE_FRACTION,
      description: "A cell is cut if more than this fraction of its core is membrane.",
    }),
    without_nucleus: choice(["keep", "drop"], {
      default: "keep",
      description: "Whether to keep a piece with no nucleus. The MIRIAM paper keeps it, and MIRIAM's code drops it.",
    }),
    clean: Type.Boolean({ default: true, description: "Remove tiny cells, and large cells with low circularity." }),
  },
  outputs: { mask },
  check({ mask, membrane, image, panel, channel, goblet }, attempt) {
    attempt(() => assertValidMaskSketch(mask));
    if (mask)
      attempt(() => assertSegmentableSizes({ mask, membrane: membrane ?? undefined, image: image ?? undefined }));
    const markerImage = image === undefined ? membrane : image;
    if (goblet && markerImage && panel !== null) attempt(() => findChannelIndex(goblet, "goblet", markerImage, panel));
    if (channel && membrane && panel !== null) attempt(() => findChannelIndex(channel, "channel", membrane, panel));
    const sizeSource = mask ?? image;
    return { mask: sizeSource ? createUnboundedMaskSketch(sizeSource) : null };
  },
  run({ without_nucleus, clean, ...inputs }) {
    if (without_nucleus === "drop" && !inputs.nuclei) {
      throw new InputError(
        '"without_nucleus" is "drop", so the "nuclei" input is needed to tell which pieces to keep.',
      );
    }
    const cells = resegmentMask(prepareResegmentation(inputs), {
      keepWithoutNucleus: without_nucleus === "keep",
      keepDebris: !clean,
    });
    if (cells.labels.length > 0) return { mask: cells };
    throw new InputError('No cell is left after cleaning up. Check "pixel_size", or set "clean" to false.');
  },
});
