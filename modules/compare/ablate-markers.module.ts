import { defaultsOf, defineModule, many, optional, Type } from "../../engine/module/index.ts";
import { assertSameSize } from "../data/dimension-checks.ts";
import type { Window } from "../data/image.ts";
import { labelsInWindow } from "../data/mask.ts";
import { maskFromLabels } from "../data/mask-builder.ts";
import { assertValidMask } from "../data/mask-validation.ts";
import type { Panel } from "../data/panel.ts";
import { pixelSizeParam } from "../data/pixel-scale.ts";
import { tableFromRecords, tableRecords } from "../data/table.ts";
import { cropImage } from "../data/windows.ts";
import { findDensestWindow } from "../masks/densest-window.ts";
import { seedParam } from "../numerics/random.ts";
import { training } from "../ports/classifier.type.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { panel } from "../ports/panel.type.ts";
import { table } from "../ports/table.type.ts";
import { createImageSample, findChannelIndices } from "../segment/pixels/image-sample.ts";
import { createPixelCountParam } from "../segment/pixels/params.ts";
import trainPixels from "../segment/pixels/train-pixels.module.ts";
import { classifyWindow, listAblationCases, segmentProbabilityMaps } from "./ablation.ts";
import compareBorders from "./compare-borders.module.ts";
import { isMask, type OutlineSource, resolveOutlineSource } from "./outlines.ts";

/** Crops `reference` to `window`. A mask is validated before cropping, because cropping may disconnect a cell. */
function cropReference(reference: OutlineSource, window: Window) {
  if (!isMask(reference)) return { reference: undefined, reference_borders: cropImage(reference, window) };
  assertValidMask(reference);
  const cells = maskFromLabels(labelsInWindow(reference, window), window.width);
  return { reference: { ...cells, checked: true }, reference_borders: undefined };
}

/** Sets the role of each channel outside `names` to "ignore", so that later stages cannot use an ablated marker. */
function restrictPanel(panel: Panel, names: readonly string[]): Panel {
  return { ...panel, rows: panel.rows.map((row) => (names.includes(row.name) ? row : { ...row, role: "ignore" })) };
}

export default defineModule({
  name: "ablate-markers",
  summary:
    "Retrains the pixel classifier on subsets of the markers, and scores each segmentation in one square window.",
  inputs: { training: many(training), image, panel: optional(panel), reference: mask, leave_out: optional(image) },
  params: {
    side: Type.Integer({
      minimum: 64,
      maximum: 4096,
      default: 512,
      description: "Side length of the scored window, in pixels.",
    }),
    trees: Type.Integer({ minimum: 1, maximum: 1000, default: 25, description: "Number of trees in each forest." }),
    pixels: createPixelCountParam(
      15_000,
      "Approximate maximum number of training pixels. All cases use the same pixels.",
    ),
    goblet: Type.Optional(
      Type.String({
        description: "Goblet cell marker, as in resegment. A case that excludes this marker runs without one.",
      }),
    ),
    pixel_size: pixelSizeParam,
    seed: seedParam,
  },
  outputs: { scores: table },
  async run({ training, reference, leave_out, side, trees, pixels, goblet, seed, ...inputs }, task) {
    assertSameSize({ image: inputs.image, reference, "leave_out image": leave_out });
    const sample = createImageSample(inputs);
    const cases = listAblationCases(sample.channels);
    if (goblet) findChannelIndices([goblet], [...cases[0].channels, ...inputs.image.channels], "the image");
    const classifiers = [];
    for (const { channels } of cases) {
      const settings = { ...defaultsOf(trainPixels), training, channels: [...channels], trees, pixels, seed };
      classifiers.push((await trainPixels.run(settings, task)).classifier);
    }
    const window = findDensestWindow(reference, side, leave_out);
    const comparisonArgs = {
      ...defaultsOf(compareBorders),
      ...cropReference(resolveOutlineSource(reference), window),
      leave_out: leave_out && cropImage(leave_out, window),
    };
    const image = cropImage(inputs.image, window);
    const records = [];
    for (const [caseIndex, probabilities] of classifyWindow(sample, window, classifiers, task.parallel).entries()) {
      const { name, channels } = cases[caseIndex];
      const lacksGoblet = goblet && cases[0].channels.includes(goblet) && !channels.includes(goblet);
      const mask = await segmentProbabilityMaps(
        probabilities,
        {
          image,
          panel: inputs.panel && restrictPanel(inputs.panel, channels),
          goblet: lacksGoblet ? undefined : goblet,
        },
        task,
      );
      const [{ tile_dice, tile_jaccard, ...scores }] = tableRecords(
        (await compareBorders.run({ ...comparisonArgs, mask }, task)).scores,
      );
      records.push({ case: name, markers: channels.length, cells: mask.labels.length, ...scores, ...window });
    }
    return { scores: tableFromRecords(records) };
  },
});
