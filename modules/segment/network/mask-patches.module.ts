import { defineModule } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { assertValidMaskSketch } from "../../ports/mask-sketch.ts";
import { patches } from "../../ports/network.type.ts";
import { AnnotatedRegion } from "../pixels/sources/annotated-region.ts";
import { extractPatches } from "./extract-patches.ts";
import { createSegmenter, SEGMENTER_INPUTS, SEGMENTER_PARAMS, validateSegmenterInputs } from "./segmenter.ts";

export default defineModule({
  name: "mask-patches",
  summary:
    "Extracts training patches from a mask that covers all or part of the image, and finds the annotated region.",
  inputs: { ...SEGMENTER_INPUTS, mask },
  params: SEGMENTER_PARAMS,
  outputs: { patches, known: image },
  check({ mask, ...sketches }, attempt) {
    validateSegmenterInputs(sketches, attempt);
    attempt(() => assertValidMaskSketch(mask));
    assertSameSize({ mask, image: sketches.image });
  },
  run({ mask, ...args }, task) {
    assertSameSize({ mask, image: args.image });
    assertValidMask(mask);
    const region = new AnnotatedRegion(mask, "with gaps");
    return {
      patches: extractPatches(createSegmenter(args, task.parallel), mask, region),
      known: region.toImage(args.pixel_size ?? args.image.pixelSize ?? 1),
    };
  },
});
