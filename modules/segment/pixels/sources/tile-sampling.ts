import type { Image, Window } from "../../../data/image.ts";
import type { ChannelRole } from "../../../data/panel.ts";
import { selectEvenlySpacedRows } from "../../../numerics/distances.ts";
import { measureIntensityLevels } from "../features/levels.ts";
import { splitIntoTiles } from "../features/tiles.ts";
import type { ImageSample } from "../image-sample.ts";
import type { StainChannel } from "./image-patch.ts";

/**
 * Maximum number of non-empty tiles to sample. This many tiles contain thousands of cells, so more tiles would add
 * little information.
 */
const MAX_TILES = 16;
/** A tile counts as empty if its entry in `content` is below this fraction of the maximum entry. */
const EMPTY_FRACTION = 0.1;

/** Returns the non-constant channels that have `requestedRole`, with their intensity levels. */
export function listStains({ image, channels }: ImageSample, requestedRole: ChannelRole): StainChannel[] {
  const stains = channels
    .filter(({ role }) => role === requestedRole)
    .map(({ index }) => ({ index, levels: measureIntensityLevels(image, index) }));
  return stains.filter(({ levels }) => levels.gain > 0);
}

/**
 * Returns up to `MAX_TILES` of `tiles`, evenly spaced in their ranking by `content`, plus one empty tile. The result
 * keeps the order of `tiles`.
 */
export function selectTrainingTiles(tiles: readonly Window[], content: readonly number[]): Window[] {
  if (tiles.length <= MAX_TILES) return [...tiles];
  const rankedTiles = [...tiles.keys()].sort((a, b) => content[b] - content[a]);
  const filledTiles = rankedTiles.filter((tile) => content[tile] >= EMPTY_FRACTION * content[rankedTiles[0]]);
  const emptyTiles = rankedTiles.slice(filledTiles.length);
  const selectedTiles = Array.from(
    selectEvenlySpacedRows(filledTiles.length, MAX_TILES),
    (index) => filledTiles[index],
  );
  if (emptyTiles.length > 0) selectedTiles.push(emptyTiles[emptyTiles.length >> 1]);
  return selectedTiles.sort((a, b) => a - b).map((tile) => tiles[tile]);
}

/** Returns the tiles that `selectTrainingTiles` selects by their amount of `stain`. */
export function selectStainedTiles(image: Image, stain: StainChannel): Window[] {
  const tiles = splitIntoTiles(image);
  return selectTrainingTiles(tiles, sumStainByTile(image, stain, tiles));
}

/** Returns the sum of a normalized stain over each tile. `tiles` must cover the image in row-major order. */
function sumStainByTile(image: Image, { index, levels }: StainChannel, tiles: readonly Window[]): number[] {
  let band: ArrayLike<number> = [];
  return tiles.map((tile) => {
    if (tile.x === 0) band = image.read(index, { ...tile, width: image.width });
    let sum = 0;
    for (let rowStart = tile.x; rowStart < band.length; rowStart += image.width) {
      for (let pixel = rowStart; pixel < rowStart + tile.width; pixel++)
        sum += Math.min((band[pixel] - levels.low) * levels.gain, 1) || 0;
    }
    return Math.max(sum, 0);
  });
}
