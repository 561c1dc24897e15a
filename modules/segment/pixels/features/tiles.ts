import type { RunStage } from "../../../../engine/module/index.ts";
import { FEATURES_PER_CHANNEL } from "../../../data/classifier.ts";
import type { Image, Window } from "../../../data/image.ts";
import { roundUp } from "../../../numerics/distances.ts";
import { createSharedArray, type Heap } from "../../../numerics/memory.ts";
import { processQueueItems } from "../../../numerics/thread-buffers.ts";
import { type BandBuffer, BandReader, copyWithMargin } from "./band.ts";
import { encodeChannelFeatures, PLANE_COUNT, SOURCE_PLANE_INDEX } from "./filter-bank.ts";
import { FilterPlanes, getTapsLength, PADDING_COLUMNS } from "./filter-planes.ts";
import { type IntensityLevels, measureIntensityLevels } from "./levels.ts";
import { computeFeatureMargin, createFeatureScales } from "./scales.ts";

const TILE_SIZE = 256;
const CACHE_LINE_BYTES = 64;

/** The image channels from which features are computed, and the pixel size that sets the filter scales. */
export interface FeatureSource {
  readonly image: Image;
  readonly channels: readonly number[];
  readonly pixelSize: number;
  /** Normalization of each channel. If `image` is a crop, pass the levels of the full image. */
  readonly levels?: readonly IntensityLevels[];
}

/** The state that a thread needs to compute any tile's features. Feature values do not depend on the tiling. */
export interface Tiling {
  readonly band: BandBuffer;
  readonly levels: readonly IntensityLevels[];
  readonly pixelSize: number;
  /** The tiles, in row-major order. */
  readonly tiles: readonly Window[];
  /** Bytes per tile row, a multiple of 8. `pitch` is the number of bytes between features. */
  readonly stride: number;
  readonly pitch: number;
  readonly plane: { readonly stride: number; readonly size: number; readonly margin: number };
  /** Shared work queue of the current band: the index of the next unclaimed tile, and the end index. */
  readonly queue: Int32Array;
}

export function splitIntoTiles({ width, height }: Pick<Image, "width" | "height">, maxTileSize = TILE_SIZE): Window[] {
  const computeTileLength = (length: number) => Math.ceil(length / Math.ceil(length / maxTileSize));
  const [tileWidth, tileHeight] = [computeTileLength(width), computeTileLength(height)];
  const tiles: Window[] = [];
  for (let y = 0; y < height; y += tileHeight) {
    for (let x = 0; x < width; x += tileWidth) {
      tiles.push({ x, y, width: Math.min(tileWidth, width - x), height: Math.min(tileHeight, height - y) });
    }
  }
  return tiles;
}

/**
 * Plans the feature computation for `tiles`. `layout` describes one thread's buffers. `runBands` reads the image band
 * by band, and runs a stage of up to `threadCount` chunks on each band.
 */
export function planTiling({ image, channels, pixelSize, levels }: FeatureSource, tiles: readonly Window[]) {
  const margin = computeFeatureMargin(pixelSize);
  const stride = roundUp(
    tiles.reduce((maximum, tile) => Math.max(maximum, tile.width), 1),
    PADDING_COLUMNS,
  );
  const maxTileHeight = tiles.reduce((maximum, tile) => Math.max(maximum, tile.height), 1);
  // Strides span an odd number of cache lines, so that strided accesses do not map to only a few cache sets.
  const padToOddLineCount = (length: number, lineLength: number) => roundUp(length, 2 * lineLength) + lineLength;
  const planeStride = padToOddLineCount(stride + 2 * margin + PADDING_COLUMNS, CACHE_LINE_BYTES / 4);
  const reader = new BandReader(image, channels, maxTileHeight + 2 * margin);
  const tiling: Tiling = {
    band: reader.band,
    levels: levels ?? channels.map((channel) => measureIntensityLevels(image, channel)),
    pixelSize,
    tiles,
    stride,
    pitch: padToOddLineCount(stride * maxTileHeight, CACHE_LINE_BYTES),
    plane: {
      stride: planeStride,
      size: padToOddLineCount(planeStride * (maxTileHeight + 2 * margin), CACHE_LINE_BYTES / 4),
      margin,
    },
    queue: createSharedArray(Int32Array, 2),
  };
  const layout = {
    planes: [Float32Array, PLANE_COUNT * tiling.plane.size],
    taps: [Float32Array, getTapsLength(margin)],
    codes: [Uint8Array, channels.length * FEATURES_PER_CHANNEL * tiling.pitch],
  } as const;
  const runBands = (run: RunStage, threadCount: number) => {
    for (let first = 0, end = 0; first < tiles.length; first = end) {
      const { y, height } = tiles[first];
      while (tiles[end]?.y === y) end++;
      reader.advanceTo(y - margin, y + height + margin);
      tiling.queue.set([first, end]);
      run(Math.min(threadCount, end - first));
    }
  };
  return { tiling, layout, runBands };
}

export type FeatureBuffers = Heap<ReturnType<typeof planTiling>["layout"]>;

/**
 * Claims tiles of the current band until none remain, and calls `onTile` once a tile's features are in `buffers.codes`.
 */
export function computeTileFeatures(tiling: Tiling, buffers: FeatureBuffers, onTile: (tile: number) => void): void {
  const { band, levels, tiles, stride, pitch, plane, queue } = tiling;
  const planes = new FilterPlanes(buffers, plane.stride, plane.size, plane.margin);
  const scales = createFeatureScales(tiling.pixelSize);
  processQueueItems(queue, queue[1], (tile) => {
    for (const [channel, level] of levels.entries()) {
      copyWithMargin(band, channel, tiles[tile], plane.margin, planes.getPixels(SOURCE_PLANE_INDEX), plane.stride);
      planes.normalizePlane(SOURCE_PLANE_INDEX, level);
      const address = buffers.codes.byteOffset + channel * FEATURES_PER_CHANNEL * pitch;
      encodeChannelFeatures(planes, scales, tiles[tile], { address, stride, pitch });
    }
    onTile(tile);
  });
}
