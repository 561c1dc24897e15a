import { LEAF_SENTINEL, MAX_FOREST_CLASS_COUNT } from "../../../data/classifier.ts";
import type { Heap } from "../../../numerics/memory.ts";
import type { Random } from "../../../numerics/random.ts";
import grow, { type Exports } from "./grow.wasm.ts";

const SAMPLE_BYTES = 8;
const CODE_COUNT = 256;
/**
 * Maximum number of times that candidate features are drawn per node. The draw is repeated if no candidate splits the
 * node, as is common with blank channels.
 */
const MAX_DRAWS = 8;

export interface TrainingSet {
  /** Row-major matrix of `featureCount` codes per pixel, in the kernel's memory. */
  readonly features: Uint8Array;
  readonly featureCount: number;
  readonly classes: Uint8Array;
  readonly minLeafSize: number;
  /** Multiset of feature indices from which split candidates are drawn. */
  readonly pool: Uint32Array;
}

/** Maximum average number of pool entries per feature. */
export const POOL_ENTRIES_PER_FEATURE = 16;

const getMaxFeatures = (featureCount: number) => Math.round(Math.sqrt(featureCount));

export const createTreeGrowerLayout = (rowCount: number, featureCount: number) =>
  ({
    samples: [Uint32Array, 2 * rowCount],
    scratch: [Uint32Array, 2 * rowCount + 2],
    weights: [Uint32Array, rowCount],
    counts: [Uint32Array, MAX_FOREST_CLASS_COUNT],
    candidates: [Uint32Array, POOL_ENTRIES_PER_FEATURE * featureCount],
    histograms: [Uint32Array, getMaxFeatures(featureCount) * CODE_COUNT * MAX_FOREST_CLASS_COUNT],
    occupancy: [Uint8Array, getMaxFeatures(featureCount) * CODE_COUNT],
  }) as const;

export type TreeGrowerBuffers = Heap<ReturnType<typeof createTreeGrowerLayout>>;

/** Grows trees on bootstrap samples. */
export class TreeGrower {
  private readonly kernel: Exports;
  private readonly trainingSet: TrainingSet;
  private readonly buffers: TreeGrowerBuffers;

  constructor(trainingSet: TrainingSet, buffers: TreeGrowerBuffers) {
    this.trainingSet = trainingSet;
    this.buffers = buffers;
    this.kernel = grow(buffers.memory);
  }

  /**
   * Writes a decision tree to `tree` in the format of `Forest.trees`, adds each feature's impurity decrease to `gains`,
   * and returns the number of elements written to `tree`.
   */
  growTree(random: Random, tree: Uint32Array, gains: Float64Array): number {
    const { samples, scratch, counts, candidates } = this.buffers;
    candidates.set(this.trainingSet.pool);
    const stack = [0, -1, samples.byteOffset, samples.byteOffset + SAMPLE_BYTES * this.drawBootstrapSample(random)];
    let nodeCount = 1;
    while (stack.length > 0) {
      const [node, parentFeature, first, end] = stack.splice(-4);
      this.kernel.countClasses(first, end, counts.byteOffset);
      const weight = counts[0] + counts[1] + counts[2] + counts[3];
      const purity = (counts[0] ** 2 + counts[1] ** 2 + counts[2] ** 2 + counts[3] ** 2) / weight;
      if (parentFeature >= 0) gains[parentFeature] += purity;
      const isLeaf = weight < 2 * this.trainingSet.minLeafSize || counts.includes(weight);
      const split = isLeaf ? -1 : this.findSplit(first, end, random);
      if (split < 0) {
        tree[2 * node] = LEAF_SENTINEL;
        tree[2 * node + 1] = packClassProbabilities(counts, weight);
        continue;
      }
      const middle = this.kernel.partitionSamples(first, end, split, scratch.byteOffset) >>> 0;
      tree[2 * node] = split;
      tree[2 * node + 1] = nodeCount;
      gains[split >> 8] -= purity;
      stack.push(nodeCount + 1, split >> 8, middle, end, nodeCount, split >> 8, first, middle);
      nodeCount += 2;
    }
    return 2 * nodeCount;
  }

  /** Draws a bootstrap sample of the training pixels, and returns the number of distinct pixels. */
  private drawBootstrapSample(random: Random): number {
    const { features, featureCount, classes } = this.trainingSet;
    const { samples, weights } = this.buffers;
    weights.fill(0);
    for (let draw = 0; draw < classes.length; draw++) weights[random.below(classes.length)]++;
    let count = 0;
    for (let row = 0; row < classes.length; row++) {
      if (weights[row] === 0) continue;
      samples[2 * count] = features.byteOffset + row * featureCount;
      samples[2 * count++ + 1] = 4 * classes[row] + CODE_COUNT * weights[row];
    }
    return count;
  }

  private findSplit(first: number, end: number, random: Random): number {
    const { counts, candidates, histograms, occupancy } = this.buffers;
    const maxFeatures = getMaxFeatures(this.trainingSet.featureCount);
    let split = -1;
    for (let draw = 0; draw < MAX_DRAWS && split < 0; draw++) {
      for (let index = 0; index < maxFeatures; index++) {
        const swapIndex = index + random.below(this.trainingSet.pool.length - index);
        const swapped = candidates[index];
        candidates[index] = candidates[swapIndex];
        candidates[swapIndex] = swapped;
      }
      split = this.kernel.findBestSplit(
        first,
        end,
        counts.byteOffset,
        candidates.byteOffset,
        maxFeatures,
        histograms.byteOffset,
        occupancy.byteOffset,
        this.trainingSet.minLeafSize,
      );
    }
    return split;
  }
}

function packClassProbabilities(counts: Uint32Array, weight: number): number {
  let packed = 0;
  for (let classIndex = 0; classIndex < MAX_FOREST_CLASS_COUNT; classIndex++)
    packed |= Math.round((255 * counts[classIndex]) / weight) << (8 * classIndex);
  return packed;
}
