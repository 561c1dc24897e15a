import { defineModule, optional, Type } from "../../engine/module/index.ts";
import { maskFromLabels } from "../data/mask-builder.ts";
import { matchPanel } from "../data/panel-match.ts";
import { pixelSizeParam, requirePixelScale } from "../data/pixel-scale.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { panel } from "../ports/panel.type.ts";
import { assertSegmentableSizes, createRegionImage, readQuantizedChannel } from "./planes.ts";
import { DEFAULT_MEMBRANE_THRESHOLD } from "./regions/membrane.ts";
import { findRegions } from "./regions/regions.ts";

const createThresholdParam = (className: string, defaultValue: number) =>
  Type.Number({
    minimum: 0,
    maximum: 1,
    default: defaultValue,
    description: `A pixel is ${className} above this probability.`,
  });

export default defineModule({
  name: "find-regions",
  summary: "Turns probability maps into nuclei, membranes, and the limit of the epithelium or the tissue.",
  inputs: { probabilities: image, image: optional(image), panel: optional(panel) },
  params: {
    pixel_size: pixelSizeParam,
    membrane_threshold: createThresholdParam("membrane", DEFAULT_MEMBRANE_THRESHOLD),
    nucleus_threshold: createThresholdParam("nucleus", 0.6),
    epithelium_threshold: createThresholdParam("epithelium", 0.45),
    tumour_threshold: createThresholdParam("tumour", 0.5),
    split_nuclei: Type.Boolean({
      default: true,
      description: "Split touching nuclei at a constriction or a membrane between them.",
    }),
    check_stain: Type.Boolean({
      default: true,
      description:
        "Drop nuclei where the nuclear stain is missing or out of focus, if `image` and `panel` provide that stain.",
    }),
  },
  outputs: { nuclei: mask, membrane: image, limit: image, tumour: image },
  run({ probabilities, image, panel, pixel_size, check_stain, ...settings }) {
    assertSegmentableSizes({ probabilities, image });
    const scale = requirePixelScale(pixel_size, probabilities, image);
    const nuclearChannel = image && check_stain && matchPanel(image, panel).find(({ role }) => role === "nuclear");
    const regions = findRegions(
      probabilities,
      scale,
      settings,
      nuclearChannel ? readQuantizedChannel(image, nuclearChannel.index) : undefined,
    );
    const header = { ...probabilities, pixelSize: pixel_size ?? probabilities.pixelSize ?? image?.pixelSize };
    return {
      nuclei: maskFromLabels(regions.nuclei, probabilities.width),
      membrane: createRegionImage("membrane", regions.membrane, header),
      limit: createRegionImage("limit", regions.limit, header),
      tumour: createRegionImage("tumour", regions.tumour, header),
    };
  },
});
