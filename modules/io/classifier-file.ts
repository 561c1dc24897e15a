import {
  FEATURES_PER_CHANNEL,
  LEAF_SENTINEL,
  MAX_FOREST_CLASS_COUNT,
  type PixelClassifier,
  PROBABILITY_MAP_NAMES,
} from "../data/classifier.ts";
import { toByteView } from "../data/image.ts";
import { readModelFile, splitFirstLine, writeModelFile } from "./model-file.ts";

/** Increment `version` when the layout or the definition of any feature changes. */
const FORMAT = { signature: "segflow forests ", version: 1, noun: "classifier", writer: "train-pixels" };

interface ClassifierHeader extends Omit<PixelClassifier, "forests"> {
  /** The forests, with each tree represented by its node count. */
  readonly forests: readonly { readonly maps: readonly string[]; readonly trees: readonly number[] }[];
}

/** Writes a classifier file, whose body is a line with the JSON header and then the tree nodes. */
export function writeClassifier({ channels, pixelSize, forests }: PixelClassifier, path: string): void {
  const sizes = forests.map(({ maps, trees }) => ({ maps, trees: trees.map(({ length }) => length / 2) }));
  const header: ClassifierHeader = { channels, pixelSize, forests: sizes };
  const nodes = forests.flatMap(({ trees }) => trees.map(toByteView));
  writeModelFile(FORMAT, path, Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), ...nodes]));
}

/**
 * Returns whether all feature and child indices in `tree` are in range. A child's index must be greater than its
 * parent's, so that every traversal terminates.
 */
function isValidTree(tree: Uint32Array, featureCount: number): boolean {
  const nodeCount = tree.length / 2;
  for (let node = 0; node < nodeCount; node++) {
    const [split, left] = [tree[2 * node], tree[2 * node + 1]];
    if (split !== LEAF_SENTINEL && !(split >>> 8 < featureCount && left > node && left + 1 < nodeCount)) return false;
  }
  return Number.isInteger(nodeCount) && nodeCount > 0;
}

function isValidClassifier({ channels, pixelSize, forests }: PixelClassifier): boolean {
  const names = forests.flatMap(({ maps }) => maps);
  const featureCount = channels.length * FEATURES_PER_CHANNEL;
  return (
    pixelSize > 0 &&
    channels.length * names.length > 0 &&
    channels.every((name) => typeof name === "string") &&
    PROBABILITY_MAP_NAMES.filter((name) => names.includes(name)).length === names.length &&
    forests.every(({ maps, trees }) => maps.length <= MAX_FOREST_CLASS_COUNT && trees.length > 0) &&
    forests.every(({ trees }) => trees.every((tree) => isValidTree(tree, featureCount)))
  );
}

/** Parses the JSON header and tree nodes in `body`. Returns undefined if they are invalid or inconsistent. */
function decodeClassifier(body: Buffer): PixelClassifier | undefined {
  const [json, nodes] = splitFirstLine(body);
  try {
    const { channels, pixelSize, forests } = JSON.parse(json) as ClassifierHeader;
    const words = new Uint32Array(new Uint8Array(nodes).buffer);
    let end = 0;
    const readNextTree = (count: number) => {
      end += 2 * count;
      return words.subarray(end - 2 * count, end);
    };
    const classifier = {
      channels,
      pixelSize,
      forests: forests.map(({ maps, trees }) => ({ maps, trees: trees.map(readNextTree) })),
    };
    return end === words.length && isValidClassifier(classifier) ? classifier : undefined;
  } catch {
    return undefined;
  }
}

export function readClassifier(path: string): PixelClassifier {
  return readModelFile(FORMAT, path, decodeClassifier);
}
