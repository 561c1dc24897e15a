import type { Size, Window } from "../../../modules/data/image.ts";
import { LruCache } from "../../shared/lru-cache.ts";
import {
  decodePixels,
  getTileWindow,
  getTopLevel,
  type QuantizedPixels,
  TILE_SIZE,
  type TileAddress,
} from "../../shared/tiles.ts";
import { callApi } from "../api-client.ts";
import { parseColor } from "../colors.ts";
import { createQuantileEstimator } from "../distribution.ts";
import type { Contrast } from "../state/channels.ts";
import type { ViewTransform } from "../state/viewport.ts";
import { listVisibleTiles, selectLevel, TileLoader } from "./tile-loader.ts";

const MAX_BLENDED_TILES = 48;
/** The zoom factor from which pixels are drawn as squares instead of being interpolated. */
const MIN_PIXELATED_SCALE = 12;

export interface ChannelLayer {
  readonly name: string;
  readonly index: number;
  readonly color: string;
  /** Undefined if the contrast is yet to be estimated. */
  readonly contrast?: Contrast;
}

export interface ImageScene {
  readonly runId: string;
  readonly sample: string;
  readonly size: Size;
  readonly channels: readonly ChannelLayer[];
}

/**
 * Estimates a contrast that saturates the brightest 0.5% of the pixels. In a sparse channel, such as one of ion counts,
 * it saturates at most 5% of the pixels that have any signal.
 */
function estimateContrast(tiles: readonly QuantizedPixels[]): Contrast {
  const values = tiles.flatMap(({ offset, scale, codes }) => {
    const stride = Math.ceil((codes.length * tiles.length) / 60_000) | 1;
    return Array.from(
      { length: Math.ceil(codes.length / stride) },
      (_, index) => offset + scale * codes[index * stride] ** 2,
    );
  });
  const getQuantile = createQuantileEstimator(values);
  const low = getQuantile(0.01);
  const high = Math.max(getQuantile(0.995), createQuantileEstimator(values.filter((value) => value > low))(0.95));
  const span = high > low ? high - low : 1;
  return { low, high: low + span, limit: low + 4 * span };
}

/** Adds one channel to the RGBA bytes `blended`, which saturate. */
function addChannel(
  blended: Uint8ClampedArray,
  { offset, scale, codes }: QuantizedPixels,
  color: string,
  { low, high }: Contrast,
): void {
  const [red, green, blue] = parseColor(color);
  const [gain, bias] = [scale / (high - low), (offset - low) / (high - low)];
  for (let pixel = 0; pixel < codes.length; pixel++) {
    const level = Math.min(1, codes[pixel] * codes[pixel] * gain + bias);
    if (!(level > 0.004)) continue;
    blended[4 * pixel] += (red * level) | 0;
    blended[4 * pixel + 1] += (green * level) | 0;
    blended[4 * pixel + 2] += (blue * level) | 0;
  }
}

/** Draws the channels of an image, blended additively. Each tile is blended once, and only scaled while the view moves. */
export class ImageLayer {
  readonly loader = new TileLoader<QuantizedPixels>(3);
  private readonly blendedTiles = new LruCache<{ signature: string; canvas: OffscreenCanvas }>(
    MAX_BLENDED_TILES,
    () => 1,
  );
  private readonly onContrast: (name: string, contrast: Contrast) => void;

  /** `onContrast` receives the estimated contrast of a channel that has none, once its visible tiles have loaded. */
  constructor(onContrast: (name: string, contrast: Contrast) => void) {
    this.onContrast = onContrast;
  }

  /** Requests the visible tiles, and draws those that have loaded. `context` is scaled to CSS pixels by `pixelRatio`. */
  draw(
    context: CanvasRenderingContext2D,
    scene: ImageScene,
    transform: ViewTransform,
    visible: Window,
    pixelRatio: number,
  ) {
    const { runId, sample, size, channels } = scene;
    const level = selectLevel(size, transform.k);
    const tiles = listVisibleTiles(size, visible, level);
    const status = this.loader.request(
      channels.flatMap((channel) =>
        tiles.map((tile) => ({
          key: this.getKey(scene, tile, channel),
          load: async () =>
            decodePixels(await callApi(runId, "getImageTile", { sample, channel: channel.index, ...tile })),
        })),
      ),
    );
    let hasNewContrast = false;
    for (const channel of channels.filter(({ contrast }) => !contrast)) {
      const pixels = tiles.map((tile) => this.loader.get(this.getKey(scene, tile, channel)));
      if (tiles.length === 0 || !pixels.every((tile) => tile !== undefined)) continue;
      this.onContrast(channel.name, estimateContrast(pixels));
      hasNewContrast = true;
    }

    // While tiles load, the cached tiles of other levels fill the gaps.
    const fallbackLevels = [getTopLevel(size), level + 2, level + 1, level - 1].filter(
      (other) => status.pendingCount > 0 && other >= 0 && other !== level && other <= getTopLevel(size),
    );
    context.imageSmoothingEnabled = transform.k < MIN_PIXELATED_SCALE;
    for (const tile of [
      ...[...new Set(fallbackLevels)].flatMap((other) => listVisibleTiles(size, visible, other)),
      ...tiles,
    ]) {
      const canvas = this.blendTile(scene, tile);
      if (!canvas) continue;
      const factor = transform.k * 2 ** tile.level;
      const toDevicePixel = (position: number, offset: number) => Math.round((position * factor + offset) * pixelRatio);
      const [x, y] = [tile.column * TILE_SIZE, tile.row * TILE_SIZE];
      const [left, top] = [toDevicePixel(x, transform.x), toDevicePixel(y, transform.y)];
      const [right, bottom] = [
        toDevicePixel(x + canvas.width, transform.x),
        toDevicePixel(y + canvas.height, transform.y),
      ];
      context.drawImage(canvas, left, top, right - left, bottom - top);
    }
    return { ...status, pendingCount: status.pendingCount + Number(hasNewContrast) };
  }

  private getKey({ runId, sample }: ImageScene, { level, column, row }: TileAddress, channel?: ChannelLayer): string {
    return `${runId} ${level} ${column} ${row} ${channel?.index} ${sample}`;
  }

  /** Returns the blend of the tile's loaded channels, or undefined if none has loaded. */
  private blendTile(scene: ImageScene, tile: TileAddress): OffscreenCanvas | undefined {
    const layers = scene.channels.flatMap((channel) => {
      const pixels = this.loader.get(this.getKey(scene, tile, channel));
      return pixels && channel.contrast ? [{ channel, pixels, contrast: channel.contrast }] : [];
    });
    if (layers.length === 0) return undefined;
    const [key, signature] = [this.getKey(scene, tile), JSON.stringify(layers.map(({ channel }) => channel))];
    const cached = this.blendedTiles.get(key);
    if (cached?.signature === signature) return cached.canvas;
    const { width, height } = getTileWindow(scene.size, tile);
    const blended = new ImageData(width, height);
    new Uint32Array(blended.data.buffer).fill(0xff000000);
    for (const { channel, pixels, contrast } of layers) addChannel(blended.data, pixels, channel.color, contrast);
    const canvas = cached?.canvas ?? new OffscreenCanvas(width, height);
    canvas.getContext("2d")?.putImageData(blended, 0, 0);
    this.blendedTiles.set(key, { signature, canvas });
    return canvas;
  }
}
