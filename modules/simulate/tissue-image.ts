import type { Image, Window } from "../data/image.ts";
import { Microscope, type OpticsSettings, TILE_SIZE } from "./microscope.ts";
import { createTissueSection, type TissueSection } from "./section.ts";
import { computeStainAmounts, type StainingSettings } from "./staining.ts";
import { createTextures } from "./textures.ts";
import type { Tissue } from "./tissue.ts";

interface ImagingSettings extends OpticsSettings, StainingSettings {
  readonly outOfPlane: number;
}

/**
 * Capacity of the LRU cache of sections, in rows of tiles. The cache is needed because callers read the same band from
 * each channel consecutively.
 */
const CACHED_TILE_ROWS = 3;
const MIN_CACHE_SIZE = 64;

/** Returns an image of `tissue` that is rendered lazily, as its windows are read. */
export function createTissueImage(tissue: Tissue, imaging: ImagingSettings): Image {
  const { anatomy, pixelSize, mask } = tissue;
  const textures = createTextures(anatomy.key, pixelSize);
  const microscope = new Microscope(anatomy.key, textures, pixelSize, imaging, imaging.markers);
  const tilesPerRow = Math.ceil(mask.width / TILE_SIZE);
  const sectionCache = new Map<number, TissueSection>();

  function getSection(column: number, row: number): TissueSection {
    const tile = row * tilesPerRow + column;
    const section =
      sectionCache.get(tile) ??
      createTissueSection(tissue, textures, imaging.outOfPlane, microscope.getFieldOfView(column, row));
    sectionCache.delete(tile);
    sectionCache.set(tile, section);
    const [leastRecent] = sectionCache.keys();
    if (sectionCache.size > Math.max(CACHED_TILE_ROWS * tilesPerRow, MIN_CACHE_SIZE)) sectionCache.delete(leastRecent);
    return section;
  }

  function read(channel: number, window: Window): Uint16Array {
    const pixels = new Uint16Array(window.width * window.height);
    for (let row = Math.floor(window.y / TILE_SIZE); row * TILE_SIZE < window.y + window.height; row++) {
      for (let column = Math.floor(window.x / TILE_SIZE); column * TILE_SIZE < window.x + window.width; column++) {
        const section = getSection(column, row);
        const amounts = computeStainAmounts(anatomy, section.cells, channel, imaging);
        copyTile(
          microscope.renderTile(section, amounts, channel, column, row),
          column * TILE_SIZE,
          row * TILE_SIZE,
          pixels,
          window,
        );
      }
    }
    return pixels;
  }

  const channels = imaging.markers.map((marker) => marker.name);
  return { width: mask.width, height: mask.height, channels, pixelSize, read };
}

function copyTile(tile: Uint16Array, tileX: number, tileY: number, pixels: Uint16Array, window: Window): void {
  const left = Math.max(window.x, tileX);
  const width = Math.min(window.x + window.width, tileX + TILE_SIZE) - left;
  for (let y = Math.max(window.y, tileY); y < Math.min(window.y + window.height, tileY + TILE_SIZE); y++) {
    const start = (y - tileY) * TILE_SIZE + left - tileX;
    pixels.set(tile.subarray(start, start + width), (y - window.y) * window.width + left - window.x);
  }
}
