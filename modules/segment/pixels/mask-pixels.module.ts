import { defineModule, optional } from "../../../engine/module/index.ts";
import { clipOutlinesToImage } from "../../data/mask-clip.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import { pixelSizeParam } from "../../data/pixel-scale.ts";
import { seedParam } from "../../numerics/random.ts";
import { training } from "../../ports/classifier.type.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { assertValidMaskSketch, clipOutlineSketch } from "../../ports/mask-sketch.ts";
import { panel } from "../../ports/panel.type.ts";
import { assertSegmentableSizes } from "../planes.ts";
import { createImageSample, validateImageSample } from "./image-sample.ts";
import { samplePixelCountParam } from "./params.ts";
import { labelPixelsFromMask } from "./sources/from-mask.ts";

export default defineModule({
  name: "mask-pixels",
  summary: "Samples training pixels from a mask that covers part of the image, and finds the annotated region.",
  inputs: { image, panel: optional(panel), mask },
  params: { pixel_size: pixelSizeParam, pixels: samplePixelCountParam, seed: seedParam },
  outputs: { training, known: image },
  check({ mask, ...sketches }, attempt) {
    validateImageSample(sketches, attempt);
    attempt(() => assertValidMaskSketch(mask));
    const { image, pixel_size } = sketches;
    const clipped = clipOutlineSketch(mask, image && { ...image, pixelSize: pixel_size ?? image.pixelSize });
    if (image && clipped) assertSegmentableSizes({ image, mask: clipped });
  },
  run({ mask: unclipped, pixels, seed, ...args }, task) {
    const sample = createImageSample(args);
    const mask = clipOutlinesToImage(unclipped, { ...sample.image, pixelSize: sample.pixelSize });
    assertSegmentableSizes({ image: sample.image, mask });
    assertValidMask(mask);
    const { labeledPixels, region } = labelPixelsFromMask(sample, mask);
    return {
      training: labeledPixels.toTraining(sample, pixels, seed, task.parallel),
      known: region.toImage(sample.pixelSize),
    };
  },
});
