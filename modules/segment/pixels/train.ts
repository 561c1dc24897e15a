import { InputError, type Parallel, type Part, suggest } from "../../../engine/module/index.ts";
import {
  FEATURES_PER_CHANNEL,
  PIXEL_CLASSES,
  type PixelClass,
  type PixelClassifier,
  type TrainingPixels,
} from "../../data/classifier.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { median } from "../../numerics/statistics.ts";
import { type ForestSettings, growForest } from "./forest/grow-forest.ts";
import { findChannelIndices } from "./image-sample.ts";
import { allocateQuotas, drawStratifiedSample } from "./sources/labeled-pixels.ts";

/** The outcomes that one random forest distinguishes. */
interface ClassGroup {
  /** Names of the first `maps.length` entries of `outcomes`. Each of those outcomes has a probability map. */
  readonly maps: readonly PixelClass[];
  /** For each outcome, the pixel classes that are its training examples. */
  readonly outcomes: readonly (readonly PixelClass[])[];
}

const REQUIRED_CLASSES = [["membrane"], ["nucleus", "stromal_nucleus"], ["cytoplasm"]] as const;

/**
 * Classes for which a separate forest is trained if they have training pixels, each paired with its negative classes.
 */
const OPTIONAL_CLASSES = [
  ["epithelium", ["stroma", "background", "stromal_nucleus"]],
  ["stromal_nucleus", ["membrane", "cytoplasm", "background", "epithelium"]],
  ["tumour", ["normal", "stroma", "background"]],
] as const;

const formatAlternatives = (names: readonly string[]) => names.map((name) => `"${name}"`).join(" or ");

/**
 * Returns one group per forest to train. If `isComplete`, whole regions were labeled and cytoplasm may be absent,
 * because small cells have none at coarse resolution.
 */
function groupClasses(labeledClasses: readonly PixelClass[], isComplete: boolean): ClassGroup[] {
  const hasAny = (names: readonly PixelClass[]) => names.some((name) => labeledClasses.includes(name));
  const missingClasses = REQUIRED_CLASSES.filter(
    (names) => !hasAny(names) && !(isComplete && names[0] === "cytoplasm"),
  ).map(([name]) => name);
  if (missingClasses.length > 0) {
    throw new InputError(
      `No training pixel has the class ${formatAlternatives(missingClasses)}; there are only ${labeledClasses.join(", ") || "none"}. ` +
        "Mark some membrane, nucleus and cytoplasm, in any of the samples.",
    );
  }
  const cellOutcomes = labeledClasses.includes("background")
    ? [...REQUIRED_CLASSES, ["background"] as const]
    : REQUIRED_CLASSES;
  const optionalGroups = OPTIONAL_CLASSES.filter(([name]) => labeledClasses.includes(name)).map(
    ([name, negativeClasses]) => {
      if (hasAny(negativeClasses)) return { maps: [name], outcomes: [[name], negativeClasses] };
      throw new InputError(
        `Pixels are marked as "${name}", but there are no negative examples. Mark some ${formatAlternatives(negativeClasses)} too.`,
      );
    },
  );
  return [{ maps: cellOutcomes.map(([name]) => name), outcomes: cellOutcomes }, ...optionalGroups];
}

interface TrainSettings extends ForestSettings {
  readonly channels?: readonly string[];
  readonly without: readonly string[];
  readonly pixels: number;
}

interface TrainingExample {
  readonly name: PixelClass;
  readonly features: Uint8Array;
}

function chooseChannels(
  availableNames: readonly string[],
  { channels = availableNames, without }: TrainSettings,
): string[] {
  const unknownName = [...channels, ...without].find((name) => !availableNames.includes(name));
  if (unknownName !== undefined) {
    throw new InputError(
      `The training pixels have no channel "${unknownName}". ${suggest(unknownName, availableNames)}`,
    );
  }
  const selectedNames = availableNames.filter((name) => channels.includes(name) && !without.includes(name));
  if (selectedNames.length === 0)
    throw new InputError('No channel is left to train on. Check "channels" and "without".');
  return selectedNames;
}

/**
 * Subsamples the training pixels to about `budget`, preserving the class proportions and at least one pixel per class.
 */
function sampleExamples(
  training: TrainingPixels,
  channels: readonly number[],
  budget: number,
  random: Random,
): TrainingExample[] {
  const { classes, features } = training;
  const featureCount = training.channels.length * FEATURES_PER_CHANNEL;
  const pixelsByClass = PIXEL_CLASSES.map((): number[] => []);
  for (let pixel = 0; pixel < classes.length; pixel++) pixelsByClass[classes[pixel]].push(pixel);
  const getFeatureRow = (pixel: number) => {
    const row = new Uint8Array(channels.length * FEATURES_PER_CHANNEL);
    for (const [index, channel] of channels.entries()) {
      const start = pixel * featureCount + channel * FEATURES_PER_CHANNEL;
      row.set(features.subarray(start, start + FEATURES_PER_CHANNEL), index * FEATURES_PER_CHANNEL);
    }
    return row;
  };
  return PIXEL_CLASSES.flatMap((name, classIndex) => {
    const classPixels = pixelsByClass[classIndex];
    const count = Math.ceil(classPixels.length * Math.min(1, budget / classes.length));
    return drawStratifiedSample(classPixels.length, count, random).map((index) => ({
      name,
      features: getFeatureRow(classPixels[index]),
    }));
  });
}

/**
 * Pools the training pixels of `parts`. Samples are loaded one at a time, in two passes: the first allocates the pixel
 * budget, and the second draws the pixels.
 */
async function poolSamples(parts: readonly Part<TrainingPixels>[], settings: TrainSettings) {
  const headers = [];
  for (const part of parts) {
    const { channels, pixelSize, coverage, classes } = await part.load();
    headers.push({ channels, pixelSize, coverage, count: classes.length });
  }
  const channels = chooseChannels(headers[0].channels, settings);
  const counts = headers.map(({ count }) => count);
  const budgets = allocateQuotas(counts, counts.map(Math.sqrt), settings.pixels);
  const random = new Random(settings.seed);
  const examples: TrainingExample[][] = [];
  for (const [index, part] of parts.entries()) {
    const subject = part.at.map((coordinate) => coordinate.join(" ")).join(", ") || `sample ${index + 1}`;
    const channelIndices = findChannelIndices(channels, headers[index].channels, subject);
    examples.push(sampleExamples(await part.load(), channelIndices, budgets[index], random));
  }
  const pixelSize = median(headers.map((header) => header.pixelSize));
  return {
    channels,
    pixelSize,
    isComplete: headers.some(({ coverage }) => coverage === "complete"),
    examples: examples.flat(),
  };
}

export async function trainClassifier(
  parts: readonly Part<TrainingPixels>[],
  settings: TrainSettings,
  parallel: Parallel,
): Promise<PixelClassifier> {
  if (parts.length === 0) throw new InputError("No sample has training pixels. Annotate at least one.");
  const { channels, pixelSize, isComplete, examples } = await poolSamples(parts, settings);
  const labeledClasses = PIXEL_CLASSES.filter((name) => examples.some((example) => example.name === name));
  const forests = groupClasses(labeledClasses, isComplete).map(({ maps, outcomes }) => {
    const getOutcome = ({ name }: TrainingExample) => outcomes.findIndex((names) => names.includes(name));
    const groupExamples = examples.filter((example) => getOutcome(example) >= 0);
    const seed: Seed = [settings.seed, maps[0]];
    const rows = groupExamples.map(({ features }) => features);
    return { maps, trees: growForest(rows, groupExamples.map(getOutcome), { ...settings, seed }, parallel) };
  });
  return { channels, pixelSize, forests };
}
