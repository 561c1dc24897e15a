/** The classes that a pixel can be annotated with. In a label image, a class's value is its index plus 1. */
export const PIXEL_CLASSES = [
  "membrane",
  "nucleus",
  "cytoplasm",
  "background",
  "epithelium",
  "stroma",
  "stromal_nucleus",
  "tumour",
  "normal",
] as const;
export type PixelClass = (typeof PIXEL_CLASSES)[number];

/** The valid channel names of a probability image. */
export const PROBABILITY_MAP_NAMES = PIXEL_CLASSES.filter((name) => name !== "stroma" && name !== "normal");

/**
 * The number of one-byte features per channel: the smoothed intensity at seven scales, plus seven derived features at
 * each of six of those scales.
 */
export const FEATURES_PER_CHANNEL = 49;
/** Maximum number of classes in one forest: a leaf stores one byte per class in a 32-bit word. */
export const MAX_FOREST_CLASS_COUNT = 4;
/** The sentinel in a node's first word that identifies a leaf. */
export const LEAF_SENTINEL = 2 ** 32 - 1;

/** The training pixels of one sample, with their classes and features. */
export interface TrainingPixels {
  readonly channels: readonly string[];
  readonly pixelSize: number;
  /** `complete` if whole regions were annotated, so that a class with no pixels is known to be absent. */
  readonly coverage: "complete" | "chosen";
  readonly x: Uint32Array;
  readonly y: Uint32Array;
  /** Each pixel's class, as an index into `PIXEL_CLASSES`. */
  readonly classes: Uint8Array;
  /** The feature values, ordered by pixel and then by channel. */
  readonly features: Uint8Array;
}

export interface Forest {
  /** The names of the forest's leading classes, which are output as probability maps. */
  readonly maps: readonly string[];
  /**
   * Each tree's nodes, as two 32-bit words per node. A split node's first word is its feature index times 256 plus its
   * threshold, which is the maximum feature value that selects the left child. Its second word is the left child's
   * index, which is greater than the node's index and one less than the right child's. A leaf's first word is
   * `LEAF_SENTINEL`, and its second word has one byte per class probability, least significant byte first.
   */
  readonly trees: readonly Uint32Array[];
}

export interface PixelClassifier {
  readonly channels: readonly string[];
  /** The pixel size of the training samples, in micrometers. */
  readonly pixelSize: number;
  readonly forests: readonly Forest[];
}
