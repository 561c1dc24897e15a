import { defineModule, optional } from "../../../engine/module/index.ts";
import { pixelSizeParam } from "../../data/pixel-scale.ts";
import { seedParam } from "../../numerics/random.ts";
import { annotations } from "../../ports/annotations.type.ts";
import { training } from "../../ports/classifier.type.ts";
import { image } from "../../ports/image.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { createImageSample, validateImageSample } from "./image-sample.ts";
import { samplePixelCountParam } from "./params.ts";
import { labelPixelsFromAnnotations } from "./sources/from-annotations.ts";

export default defineModule({
  name: "annotate-pixels",
  summary: "Samples training pixels from scribbles in a label image, or from QuPath's annotations.",
  inputs: { image, panel: optional(panel), annotations },
  params: { pixel_size: pixelSizeParam, pixels: samplePixelCountParam, seed: seedParam },
  outputs: { training },
  check: (sketches, attempt) => void validateImageSample(sketches, attempt),
  run({ annotations, pixels, seed, ...args }, task) {
    const sample = createImageSample(args);
    return {
      training: labelPixelsFromAnnotations(annotations, sample.image).toTraining(sample, pixels, seed, task.parallel),
    };
  },
});
