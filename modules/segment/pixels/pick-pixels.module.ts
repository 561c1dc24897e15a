import { defineModule, InputError, optional } from "../../../engine/module/index.ts";
import { pixelSizeParam } from "../../data/pixel-scale.ts";
import { seedParam } from "../../numerics/random.ts";
import { training } from "../../ports/classifier.type.ts";
import { image } from "../../ports/image.type.ts";
import { panel } from "../../ports/panel.type.ts";
import type { ImageSample } from "./image-sample.ts";
import { createImageSample, validateImageSample } from "./image-sample.ts";
import { samplePixelCountParam } from "./params.ts";
import { ImagePatch } from "./sources/image-patch.ts";
import { inferPixelClasses } from "./sources/infer-cells.ts";
import { LabeledPixels } from "./sources/labeled-pixels.ts";
import { estimateNuclearRadius, TYPICAL_NUCLEAR_RADIUS } from "./sources/nuclear-radius.ts";
import { listStains, selectStainedTiles } from "./sources/tile-sampling.ts";
import { assertUsableNuclearStain } from "./stain-validation.ts";

const EXAMPLE_STAINS = { nuclear: "DAPI or a DNA stain", membrane: "CD45, E-cadherin or Na/K-ATPase" };

function assertHasRoles({ channels }: Pick<ImageSample, "channels">): void {
  const errors = Object.entries(EXAMPLE_STAINS)
    .filter(([requiredRole]) => !channels.some(({ role }) => role === requiredRole))
    .map(
      ([role, examples]) =>
        `No channel has the role "${role}" in the panel: give it to one or more, such as ${examples}.`,
    );
  if (errors.length === 0) return;
  throw new InputError(
    `Picking training pixels needs a nuclear and a membrane stain. ${errors.join(" ")} ` +
      "Or give annotations, a training mask or Ilastik's maps.",
  );
}

/** Labels training pixels without annotations, from the panel's nuclear and membrane stains. */
function labelPixelsFromStains(sample: ImageSample): LabeledPixels {
  assertHasRoles(sample);
  const { image, channels, pixelSize } = sample;
  assertUsableNuclearStain(image, channels);
  const [nuclearStains, membraneStains] = [listStains(sample, "nuclear"), listStains(sample, "membrane")];
  const tiles = nuclearStains.length > 0 ? selectStainedTiles(image, nuclearStains[0]) : [];
  // Lengths are defined for typical nuclei, so the patches use the pixel size at which this sample's nuclei are typical.
  const nuclearRadius = estimateNuclearRadius(image, tiles, nuclearStains, pixelSize);
  const effectivePixelSize = (pixelSize * TYPICAL_NUCLEAR_RADIUS) / nuclearRadius;
  const labeledPixels = new LabeledPixels("complete");
  for (const tile of tiles) {
    const patch = new ImagePatch(image, tile, effectivePixelSize);
    const classCodes = inferPixelClasses(patch, nuclearStains, membraneStains);
    if (classCodes) labeledPixels.addWindow(classCodes, patch.window, tile);
  }
  if (labeledPixels.getClassCount("nucleus") > 0) return labeledPixels;
  const names = channels.filter(({ role }) => role === "nuclear").map(({ name }) => `"${name}"`);
  throw new InputError(
    `No nuclei were found in ${names.join(" and ")}, at ${pixelSize} µm per pixel. ` +
      "Check the panel's nuclear role and pixel_size, or exclude this sample.",
  );
}

export default defineModule({
  name: "pick-pixels",
  summary: "Selects training pixels without annotations, from the panel's nuclear and membrane stains.",
  // The panel is optional so that omitting it gives an error that names the required roles, instead of skipping the
  // step.
  inputs: { image, panel: optional(panel) },
  params: { pixel_size: pixelSizeParam, pixels: samplePixelCountParam, seed: seedParam },
  outputs: { training },
  check(sketches, attempt) {
    const channels = validateImageSample(sketches, attempt);
    if (channels) assertHasRoles({ channels });
  },
  run({ pixels, seed, ...args }, task) {
    const sample = createImageSample(args);
    return { training: labelPixelsFromStains(sample).toTraining(sample, pixels, seed, task.parallel) };
  },
});
