import { CloneType } from "../../../../engine/module/index.ts";
import type { Mask } from "../../../data/mask.ts";
import type { Picture } from "../../../data/picture.ts";
import { tableFromRecords } from "../../../data/table.ts";
import { cropParams, drawTiles } from "../../../plot/pictures/tiles.ts";

export const miriamCropParams = { ...cropParams, cells_across: CloneType(cropParams.cells_across, { default: 14 }) };

/** Calls `drawTiles`, and attaches a data table with each tile's title and crop window. */
export async function drawCropTiles(...args: Parameters<typeof drawTiles>): Promise<Picture> {
  const [tiles, crop] = args;
  return {
    ...(await drawTiles(...args)),
    data: tableFromRecords(tiles.map(({ title }) => ({ tile: title, ...crop }))),
  };
}

/** Returns the column count, from 3 to `maxCount`, that distributes `tileCount` tiles evenly over the fewest rows. */
export const selectTileColumnCount = (tileCount: number, maxCount = 5) =>
  Math.max(3, Math.ceil(tileCount / Math.ceil(tileCount / maxCount)));

/** Returns whether a method found any cell. The network's mask is empty if the image has no nuclear channel. */
export const hasCells = ({ mask }: { mask: Mask }) => mask.labels.length > 0;
