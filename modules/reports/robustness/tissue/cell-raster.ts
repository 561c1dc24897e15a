import type { Mask } from "../../../data/mask.ts";

/** A small image of one sample. Each pixel holds the row of its cell in the cell table, or one of the negative codes. */
export interface CellRaster {
  readonly width: number;
  readonly height: number;
  readonly rows: Int32Array;
}

export const NO_CELL = -1;
/** The code of a cell that the mask has, but the table does not. */
export const DROPPED_CELL = -2;

/** Cells are separated by a line if the raster has at least this many pixels for each. */
const MIN_OUTLINED_CELL_AREA = 50;
/** The radius of a centroid's disk, as a fraction of the spacing of evenly spread cells. */
const DISK_RADIUS_FRACTION = 0.42;
const MAX_DISK_RADIUS = 8;

/** Creates an empty raster whose longer side has `size` pixels. */
function createRaster(sourceWidth: number, sourceHeight: number, size: number) {
  const scale = size / Math.max(sourceWidth, sourceHeight);
  const [width, height] = [sourceWidth, sourceHeight].map((length) => Math.max(Math.round(length * scale), 1));
  return { width, height, scale, rows: new Int32Array(width * height).fill(NO_CELL) };
}

/** Clears each pixel whose right or lower neighbor belongs to another cell. */
function separateCells({ width, rows }: CellRaster): void {
  for (let pixel = 0; pixel < rows.length - width; pixel++) {
    const right = (pixel + 1) % width ? rows[pixel + 1] : NO_CELL;
    const below = rows[pixel + width];
    if ((right >= 0 && right !== rows[pixel]) || (below >= 0 && below !== rows[pixel])) rows[pixel] = NO_CELL;
  }
}

/** Resamples `mask` by nearest neighbor, directly from its runs. `rowByLabel` maps its labels to table rows. */
export function rasterizeMask(mask: Mask, rowByLabel: ReadonlyMap<number, number>, size: number): CellRaster {
  const raster = createRaster(mask.width, mask.height, size);
  const { width, height, scale, rows } = raster;
  const toColumn = (x: number) => Math.min(Math.round(x * scale), width);
  for (let y = 0; y < height; y++) {
    const sourceY = Math.min(Math.floor((y + 0.5) / scale), mask.height - 1);
    for (let run = mask.firstRun[sourceY]; run < mask.firstRun[sourceY + 1]; run++) {
      const row = rowByLabel.get(mask.labels[mask.runCell[run]]) ?? DROPPED_CELL;
      rows.fill(row, y * width + toColumn(mask.runStart[run]), y * width + toColumn(mask.runEnd[run]));
    }
  }
  if (rows.length >= MIN_OUTLINED_CELL_AREA * mask.labels.length) separateCells(raster);
  return raster;
}

/** Draws a disk for each of `cellRows` at its coordinates, within the bounding box of those cells. */
export function rasterizeCentroids(
  cellRows: Uint32Array,
  xs: Float64Array,
  ys: Float64Array,
  size: number,
): CellRaster {
  const locatedRows = cellRows.filter((row) => Number.isFinite(xs[row] + ys[row]));
  const [[left, right], [top, bottom]] = [xs, ys].map((values) => [
    locatedRows.reduce((minimum, row) => Math.min(minimum, values[row]), Number.POSITIVE_INFINITY),
    locatedRows.reduce((maximum, row) => Math.max(maximum, values[row]), Number.NEGATIVE_INFINITY),
  ]);
  const raster = createRaster(right > left ? right - left : 1, bottom > top ? bottom - top : 1, size);
  const { width, height, scale, rows } = raster;
  const spacing = Math.sqrt(rows.length / locatedRows.length);
  const radius = Math.min(Math.max(DISK_RADIUS_FRACTION * spacing, Math.SQRT1_2), MAX_DISK_RADIUS);
  for (const row of locatedRows) {
    const centerX = (xs[row] - left) * scale - 0.5;
    const centerY = (ys[row] - top) * scale - 0.5;
    for (let y = Math.max(Math.ceil(centerY - radius), 0); y <= Math.min(centerY + radius, height - 1); y++)
      for (let x = Math.max(Math.ceil(centerX - radius), 0); x <= Math.min(centerX + radius, width - 1); x++)
        if ((x - centerX) ** 2 + (y - centerY) ** 2 <= radius * radius) rows[y * width + x] = row;
  }
  return raster;
}
