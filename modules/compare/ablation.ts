import type { Parallel } from "../../engine/module/index.ts";
import { defaultsOf, InputError, type TaskContext } from "../../engine/module/index.ts";
import { FEATURES_PER_CHANNEL, type Forest, LEAF_SENTINEL, type PixelClassifier } from "../data/classifier.ts";
import { type Image, imageFromPlanes, type Window } from "../data/image.ts";
import type { Mask } from "../data/mask.ts";
import { maskFromLabels } from "../data/mask-builder.ts";
import type { Panel } from "../data/panel.ts";
import type { PanelChannel } from "../data/panel-match.ts";
import { cropImage } from "../data/windows.ts";
import { combineMasks } from "../segment/combine-masks.ts";
import findRegions from "../segment/find-regions.module.ts";
import { measureIntensityLevels } from "../segment/pixels/features/levels.ts";
import { computeProbabilityMaps } from "../segment/pixels/forest/classify.ts";
import type { ImageSample } from "../segment/pixels/image-sample.ts";
import resegment from "../segment/resegment.module.ts";
import stromalCells from "../segment/stromal-cells.module.ts";
import watershed from "../segment/watershed.module.ts";

interface StainInputs {
  readonly image: Image;
  readonly panel: Panel | undefined;
  readonly goblet?: string;
}

/**
 * Runs the segmentation stages that follow pixel classification, with their default parameters. Returns an empty mask
 * if a stage throws an `InputError`, as when `probabilities` contains no cell.
 */
export async function segmentProbabilityMaps(
  probabilities: Image,
  { goblet, ...stains }: StainInputs,
  task: TaskContext,
): Promise<Mask> {
  try {
    const { nuclei, membrane, limit } = await findRegions.run(
      { ...defaultsOf(findRegions), ...stains, probabilities },
      task,
    );
    const { mask } = await watershed.run({ ...defaultsOf(watershed), nuclei, probabilities, limit }, task);
    const cells = await resegment.run({ ...defaultsOf(resegment), ...stains, goblet, mask, membrane, nuclei }, task);
    const stroma = await stromalCells.run({ ...defaultsOf(stromalCells), probabilities, limit }, task);
    return combineMasks(cells.mask, stroma.mask);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return maskFromLabels(new Uint32Array(probabilities.width * probabilities.height), probabilities.width);
  }
}

/**
 * Returns the classifier's forests, with feature indices remapped from the classifier's `channels` to `allChannels`.
 */
export function remapFeatureIndices({ channels, forests }: PixelClassifier, allChannels: readonly string[]): Forest[] {
  const featureOffsets = channels.map(
    (name, classifierIndex) => (allChannels.indexOf(name) - classifierIndex) * FEATURES_PER_CHANNEL * 256,
  );
  const remapWord = (word: number, wordIndex: number) =>
    wordIndex % 2 === 1 || word === LEAF_SENTINEL
      ? word
      : word + featureOffsets[Math.floor((word >>> 8) / FEATURES_PER_CHANNEL)];
  return forests.map(({ maps, trees }) => ({ maps, trees: trees.map((tree) => tree.map(remapWord)) }));
}

/** Returns each classifier's probability maps in `window`. The pixel features are computed once for all classifiers. */
export function classifyWindow(
  sample: ImageSample,
  window: Window,
  classifiers: readonly PixelClassifier[],
  parallel: Parallel,
): Image[] {
  const { image, pixelSize } = sample;
  const names = sample.channels.map(({ name }) => name);
  const channels = sample.channels.map(({ index }) => index);
  // Training normalized intensities over the whole image, so classification must use the same levels.
  const levels = channels.map((channel) => measureIntensityLevels(image, channel));
  const forests = classifiers.flatMap((classifier) => remapFeatureIndices(classifier, names));
  const planes = computeProbabilityMaps(
    { image: cropImage(image, window), channels, pixelSize, levels },
    forests,
    parallel,
  );
  return classifiers.map((classifier) => {
    const maps = classifier.forests.flatMap((forest) => forest.maps);
    const { width, height } = window;
    return imageFromPlanes({ width, height, pixelSize, channels: maps }, planes.splice(0, maps.length));
  });
}

interface AblationCase {
  readonly name: string;
  readonly channels: readonly string[];
}

/** Returns the channel subsets to train on, excluding empty and duplicate subsets. */
export function listAblationCases(panel: readonly Pick<PanelChannel, "name" | "role">[]): AblationCase[] {
  const allChannels = panel.map(({ name }) => name);
  const [membrane, nuclear] = ["membrane", "nuclear"].map((requestedRole) =>
    panel.filter(({ role }) => role === requestedRole).map(({ name }) => name),
  );
  const includeChannels = (name: string, included: readonly string[]) => ({
    name,
    channels: allChannels.filter((channel) => included.includes(channel)),
  });
  const excludeChannels = (name: string, excluded: readonly string[]) => ({
    name,
    channels: allChannels.filter((channel) => !excluded.includes(channel)),
  });
  const listRoleCases = () => [
    includeChannels("Membrane and nuclear", [...membrane, ...nuclear]),
    excludeChannels("No membrane or nuclear", [...membrane, ...nuclear]),
    includeChannels(`${membrane[0]} and ${nuclear[0]}`, [membrane[0], nuclear[0]]),
  ];
  const cases = [
    includeChannels("All", allChannels),
    ...allChannels.map((name) => excludeChannels(`No ${name}`, [name])),
    ...(membrane.length > 0 && nuclear.length > 0 ? listRoleCases() : []),
  ];
  const keys = cases.map(({ channels }) => JSON.stringify(channels));
  return cases.filter(({ channels }, index) => channels.length > 0 && keys.indexOf(keys[index]) === index);
}
