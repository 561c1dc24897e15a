import { defineJob, forEachChunk, type Parallel } from "../../../../engine/module/index.ts";
import { FEATURES_PER_CHANNEL } from "../../../data/classifier.ts";
import { fillIndices } from "../../../numerics/gather.ts";
import { createSharedArray, toSharedArray } from "../../../numerics/memory.ts";
import { Random, type Seed } from "../../../numerics/random.ts";
import { allocateThreadBuffers, processQueueItems } from "../../../numerics/thread-buffers.ts";
import {
  createTreeGrowerLayout,
  POOL_ENTRIES_PER_FEATURE,
  type TrainingSet,
  TreeGrower,
  type TreeGrowerBuffers,
} from "./grow-tree.ts";

const PILOT_TREES = 12;
/**
 * Maximum number of leaves of a pilot tree. It is low enough that the tree cannot overfit to the locations of the
 * training pixels.
 */
const PILOT_MAX_LEAVES = 100;
/** Default limit on the number of leaves. The resulting large leaves average out annotation errors. */
const DEFAULT_MAX_LEAVES = 1000;

export interface ForestSettings {
  readonly trees: number;
  /** Minimum number of bootstrap samples in a leaf. */
  readonly minLeafSize?: number;
  /** Whether channels with a high Gini gain in a small pilot forest are sampled more often as split candidates. */
  readonly favorUseful: boolean;
  readonly seed: Seed;
}

interface GrowJobArguments {
  readonly trainingSet: TrainingSet;
  readonly threadBuffers: readonly TreeGrowerBuffers[];
  readonly seed: Seed;
  readonly nextTree: Int32Array;
  /** Per-tree outputs: the node buffer, its used length in `lengths`, and each feature's Gini gain in `gains`. */
  readonly trees: readonly Uint32Array[];
  readonly lengths: Uint32Array;
  readonly gains: readonly Float64Array[];
}

const job = defineJob<GrowJobArguments>(
  "grow forest",
  ({ trainingSet, threadBuffers, seed, nextTree, trees, lengths, gains }) =>
    (thread) => {
      const grower = new TreeGrower(trainingSet, threadBuffers[thread]);
      processQueueItems(nextTree, trees.length, (tree) => {
        lengths[tree] = grower.growTree(new Random([seed, tree]), trees[tree], gains[tree]);
      });
    },
);

function growTrees(
  trainingSet: TrainingSet,
  threadBuffers: readonly TreeGrowerBuffers[],
  treeCount: number,
  seed: Seed,
  parallel: Parallel,
) {
  const maxNodeCount = 2 * Math.ceil(trainingSet.classes.length / trainingSet.minLeafSize);
  const trees = Array.from({ length: treeCount }, () => createSharedArray(Uint32Array, 2 * maxNodeCount));
  const gains = trees.map(() => createSharedArray(Float64Array, trainingSet.featureCount));
  const lengths = createSharedArray(Uint32Array, treeCount);
  forEachChunk(
    parallel,
    job,
    { trainingSet, threadBuffers, seed, nextTree: createSharedArray(Int32Array, 1), trees, lengths, gains },
    threadBuffers.length,
  );
  return { trees: trees.map((tree, index) => tree.slice(0, lengths[index])), gains };
}

/**
 * Returns a multiset of feature indices that contains each feature once, plus copies in proportion to the squared gain
 * of the feature's channel. Uninformative markers still correlate with location, so a forest that relies on them
 * generalizes poorly to other tissue.
 */
function createWeightedFeaturePool(gains: readonly Float64Array[]): Uint32Array {
  const getChannel = (feature: number) => Math.floor(feature / FEATURES_PER_CHANNEL);
  const channelGains = new Float64Array(Math.ceil(gains[0].length / FEATURES_PER_CHANNEL));
  for (const tree of gains) for (const [feature, gain] of tree.entries()) channelGains[getChannel(feature)] += gain;
  const weights = Array.from(gains[0], (_, feature) => channelGains[getChannel(feature)] ** 2);
  const total = weights.reduce((sum, weight) => sum + weight, Number.MIN_VALUE);
  const countPoolEntries = (weight: number) =>
    1 + Math.floor((POOL_ENTRIES_PER_FEATURE - 1) * weights.length * (weight / total));
  return toSharedArray(
    Uint32Array.from(weights.flatMap((weight, feature) => Array(countPoolEntries(weight)).fill(feature))),
  );
}

/** Trains Breiman's random forest on one row of feature codes per pixel. `classes` are numbered from 0. */
export function growForest(
  rows: readonly Uint8Array[],
  classes: ArrayLike<number>,
  { trees, minLeafSize = Math.ceil(rows.length / DEFAULT_MAX_LEAVES), favorUseful, seed }: ForestSettings,
  parallel: Parallel,
): Uint32Array[] {
  const featureCount = rows[0].length;
  const { threadBuffers, ...heap } = allocateThreadBuffers(
    { features: [Uint8Array, rows.length * featureCount], classes: [Uint8Array, rows.length] },
    createTreeGrowerLayout(rows.length, featureCount),
    parallel.slots,
  );
  for (const [index, row] of rows.entries()) heap.features.set(row, index * featureCount);
  heap.classes.set(classes);
  const trainingSet: TrainingSet = {
    ...heap,
    featureCount,
    minLeafSize,
    pool: toSharedArray(fillIndices(new Uint32Array(rows[0].length))),
  };
  if (!favorUseful) return growTrees(trainingSet, threadBuffers, trees, seed, parallel).trees;
  const pilotSet = { ...trainingSet, minLeafSize: Math.ceil(rows.length / PILOT_MAX_LEAVES) };
  const pool = createWeightedFeaturePool(
    growTrees(pilotSet, threadBuffers, PILOT_TREES, [seed, "pilot"], parallel).gains,
  );
  return growTrees({ ...trainingSet, pool }, threadBuffers, trees, seed, parallel).trees;
}
