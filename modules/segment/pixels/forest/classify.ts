import { defineJob, type Parallel } from "../../../../engine/module/index.ts";
import { type Forest, LEAF_SENTINEL, MAX_FOREST_CLASS_COUNT } from "../../../data/classifier.ts";
import type { Window } from "../../../data/image.ts";
import { createSharedArray } from "../../../numerics/memory.ts";
import { allocateThreadBuffers } from "../../../numerics/thread-buffers.ts";
import {
  computeTileFeatures,
  type FeatureBuffers,
  type FeatureSource,
  planTiling,
  splitIntoTiles,
  type Tiling,
} from "../features/tiles.ts";
import kernel, { type Exports } from "./vote.wasm.ts";

const NODE_WORDS = 4;
/** Number of tile rows that each tree processes at a time, so that their features and the tree fit in the CPU cache. */
const BLOCK_ROWS = 4;

interface ForestOutput {
  readonly roots: Uint32Array;
  readonly maps: readonly Uint8Array[];
}

type ClassifierBuffers = FeatureBuffers & { readonly votes: Int32Array };

interface ClassifyJobArguments {
  readonly tiling: Tiling;
  readonly threadBuffers: readonly ClassifierBuffers[];
  readonly forestOutputs: readonly ForestOutput[];
}

/** Writes `tree` to `nodes` in the node layout of vote.as.ts. */
function encodeTree(tree: Uint32Array, nodes: Uint32Array, pitch: number): void {
  for (let node = 0; node < tree.length / 2; node++) {
    const split = tree[2 * node];
    const isLeaf = split === LEAF_SENTINEL;
    const offset = NODE_WORDS * node;
    nodes[offset] = isLeaf ? 0 : (split >>> 8) * pitch;
    nodes[offset + 1] = split & 255;
    nodes[offset + 2] = nodes.byteOffset + 4 * NODE_WORDS * (isLeaf ? node : tree[2 * node + 1]);
    nodes[offset + 3] = tree[2 * node + 1];
  }
}

function classifyTile(
  { sumVotes }: Exports,
  { roots, maps }: ForestOutput,
  { stride, band }: Tiling,
  buffers: ClassifierBuffers,
  tile: Window,
) {
  const { codes, votes } = buffers;
  for (let top = 0; top < tile.height; top += BLOCK_ROWS) {
    const rowCount = Math.min(BLOCK_ROWS, tile.height - top);
    sumVotes(roots.byteOffset, roots.length, codes.byteOffset + top * stride, rowCount * stride, votes.byteOffset);
    for (const [index, map] of maps.entries()) {
      for (let row = 0; row < rowCount; row++) {
        const rowOffset = (tile.y + top + row) * band.width + tile.x;
        for (let x = 0; x < tile.width; x++)
          map[rowOffset + x] = votes[MAX_FOREST_CLASS_COUNT * (row * stride + x) + index] / roots.length + 0.5;
      }
    }
  }
}

const job = defineJob<ClassifyJobArguments>("classify pixels", ({ tiling, threadBuffers, forestOutputs }) => {
  const exports = kernel(threadBuffers[0].memory);
  return (thread) =>
    computeTileFeatures(tiling, threadBuffers[thread], (tile) => {
      for (const forest of forestOutputs)
        classifyTile(exports, forest, tiling, threadBuffers[thread], tiling.tiles[tile]);
    });
});

/** Returns one 8-bit probability plane per map of each forest, in which 255 is probability 1. */
export function computeProbabilityMaps(
  source: FeatureSource,
  forests: readonly Forest[],
  parallel: Parallel,
  tileSize?: number,
): Uint8Array[] {
  const { tiling, layout, runBands } = planTiling(source, splitIntoTiles(source.image, tileSize));
  const trees = forests.flatMap((forest) => forest.trees);
  const countWords = (tree: Uint32Array) => (NODE_WORDS * tree.length) / 2;
  const { nodes, roots, threadBuffers } = allocateThreadBuffers(
    {
      nodes: [Uint32Array, trees.reduce((sum, tree) => sum + countWords(tree), 0)],
      roots: [Uint32Array, trees.length],
    },
    { ...layout, votes: [Int32Array, MAX_FOREST_CLASS_COUNT * BLOCK_ROWS * tiling.stride] },
    parallel.slots,
  );
  let wordOffset = 0;
  for (const [index, tree] of trees.entries()) {
    roots[index] = nodes.byteOffset + 4 * wordOffset;
    encodeTree(tree, nodes.subarray(wordOffset), tiling.pitch);
    wordOffset += countWords(tree);
  }
  const forestOutputs = forests.map((forest, index) => {
    const firstTree = forests.slice(0, index).flatMap((precedingForest) => precedingForest.trees).length;
    const maps = forest.maps.map(() => createSharedArray(Uint8Array, source.image.width * source.image.height));
    return { roots: roots.subarray(firstTree, firstTree + forest.trees.length), maps };
  });
  parallel.team(job, { tiling, threadBuffers, forestOutputs }, (run) => runBands(run, threadBuffers.length));
  return forestOutputs.flatMap(({ maps }) => maps);
}
