import { defineJob, type Parallel } from "../../../../engine/module/index.ts";
import { FEATURES_PER_CHANNEL } from "../../../data/classifier.ts";
import { createSharedArray, toSharedArray } from "../../../numerics/memory.ts";
import { allocateThreadBuffers } from "../../../numerics/thread-buffers.ts";
import {
  computeTileFeatures,
  type FeatureBuffers,
  type FeatureSource,
  planTiling,
  splitIntoTiles,
  type Tiling,
} from "./tiles.ts";

interface PixelPositions {
  readonly x: Uint32Array;
  readonly y: Uint32Array;
}

interface FeatureJobArguments extends PixelPositions {
  readonly tiling: Tiling;
  readonly threadBuffers: readonly FeatureBuffers[];
  /** For each tile, the indices of the requested pixels that it contains. */
  readonly tilePixels: readonly Uint32Array[];
  readonly features: Uint8Array;
}

/** Number of features gathered per pass over a tile's pixels, chosen so that their planes stay in the CPU cache. */
const FEATURE_BLOCK_SIZE = 16;

function gatherFeatures(
  { tiling, tilePixels, x, y, features }: FeatureJobArguments,
  tile: number,
  codes: Uint8Array,
): void {
  const { stride, pitch, tiles } = tiling;
  const featureCount = codes.length / pitch;
  const origin = tiles[tile].y * stride + tiles[tile].x;
  for (let first = 0; first < featureCount; first += FEATURE_BLOCK_SIZE) {
    const end = Math.min(first + FEATURE_BLOCK_SIZE, featureCount);
    for (const pixel of tilePixels[tile]) {
      const offset = y[pixel] * stride + x[pixel] - origin;
      for (let feature = first; feature < end; feature++)
        features[pixel * featureCount + feature] = codes[feature * pitch + offset];
    }
  }
}

const job = defineJob<FeatureJobArguments>("describe pixels", (args) => (thread) => {
  computeTileFeatures(args.tiling, args.threadBuffers[thread], (tile) =>
    gatherFeatures(args, tile, args.threadBuffers[thread].codes),
  );
});

/**
 * Returns a row-major matrix with one row of feature codes per pixel, grouped by channel. Only tiles that contain a
 * requested pixel are computed.
 */
export function computePixelFeatures(
  source: FeatureSource,
  { x, y }: PixelPositions,
  parallel: Parallel,
  tileSize?: number,
): Uint8Array {
  const allTiles = splitIntoTiles(source.image, tileSize);
  const [{ width, height }] = allTiles;
  const tilesPerRow = Math.ceil(source.image.width / width);
  const pixelsByTile = allTiles.map((): number[] => []);
  for (let pixel = 0; pixel < x.length; pixel++) {
    pixelsByTile[Math.floor(y[pixel] / height) * tilesPerRow + Math.floor(x[pixel] / width)].push(pixel);
  }
  const occupiedTiles = allTiles.filter((_, tile) => pixelsByTile[tile].length > 0);
  const tilePixels = pixelsByTile
    .filter(({ length }) => length > 0)
    .map((pixels) => toSharedArray(Uint32Array.from(pixels)));
  const { tiling, layout, runBands } = planTiling(source, occupiedTiles);
  const { threadBuffers } = allocateThreadBuffers({}, layout, parallel.slots);
  const features = createSharedArray(Uint8Array, x.length * source.channels.length * FEATURES_PER_CHANNEL);
  const args = { tiling, threadBuffers, tilePixels, features, x: toSharedArray(x), y: toSharedArray(y) };
  parallel.team(job, args, (run) => runBands(run, threadBuffers.length));
  return features;
}
