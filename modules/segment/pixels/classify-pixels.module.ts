import { defineModule, InputError, optional } from "../../../engine/module/index.ts";
import { imageFromPlanes } from "../../data/image.ts";
import { pixelSizeParam } from "../../data/pixel-scale.ts";
import { classifier } from "../../ports/classifier.type.ts";
import { image } from "../../ports/image.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { computeProbabilityMaps } from "./forest/classify.ts";
import { createImageSample, findChannelIndices, validateImageSample } from "./image-sample.ts";
import { assertUsableNuclearStain } from "./stain-validation.ts";

/**
 * Maximum ratio between the image's and the classifier's pixel sizes. Feature scales are in micrometers, but beyond
 * this ratio the fine-scale features differ from those that the classifier was trained on.
 */
const MAX_PIXEL_SIZE_RATIO = 2;

export default defineModule({
  name: "classify-pixels",
  summary: "Computes each pixel's probability of being membrane, nucleus, cytoplasm and the other trained classes.",
  inputs: { image, panel: optional(panel), classifier },
  params: { pixel_size: pixelSizeParam },
  outputs: { probabilities: image },
  check({ classifier, ...sketches }, attempt) {
    const names = validateImageSample(sketches, attempt)?.map(({ name }) => name);
    if (classifier && names) findChannelIndices(classifier.channels, names, "the image");
  },
  run({ classifier, ...args }, task) {
    const { image, channels, pixelSize } = createImageSample(args);
    if (Math.max(pixelSize / classifier.pixelSize, classifier.pixelSize / pixelSize) > MAX_PIXEL_SIZE_RATIO) {
      throw new InputError(
        `The classifier was trained at ${classifier.pixelSize} µm per pixel, and the image has ${pixelSize}. ` +
          "Check pixel_size, or train a classifier on images like this one.",
      );
    }
    const names = channels.map(({ name }) => name);
    const usedChannels = findChannelIndices(classifier.channels, names, "the image").map((index) => channels[index]);
    assertUsableNuclearStain(image, usedChannels);
    const planes = computeProbabilityMaps(
      { image, channels: usedChannels.map(({ index }) => index), pixelSize },
      classifier.forests,
      task.parallel,
    );
    const { width, height } = image;
    const maps = classifier.forests.flatMap(({ maps }) => maps);
    return { probabilities: imageFromPlanes({ width, height, pixelSize, channels: maps }, planes) };
  },
});
