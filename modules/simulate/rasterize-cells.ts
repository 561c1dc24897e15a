import type { Window } from "../data/image.ts";
import type { Mask } from "../data/mask.ts";
import { MaskBuilder } from "../data/mask-builder.ts";
import { type Anatomy, classifyZone } from "./anatomy.ts";
import { type Cell, computeHalfExtents, getAllowedZones } from "./cell.ts";
import { CELL_MORPHOLOGIES } from "./cell-types.ts";
import { computeEllipticDistanceSquared } from "./ellipse.ts";
import { computeTissueFields, type TissueFields } from "./tissue-fields.ts";

const BAND_ROWS = 64;
/** Amplitude of the noise that displaces the boundaries of lumens and sinusoids. */
const ZONE_ROUGHNESS = 0.4;

interface Band {
  readonly window: Window;
  readonly pixelSize: number;
  readonly fields: TissueFields;
  readonly zones: Uint8Array;
  readonly labels: Uint32Array;
  /** Each pixel's squared distance to the center of its current cell, in that cell's radii. */
  readonly minDistances: Float32Array;
}

/**
 * Assigns each pixel to the nearest cell, among the cells that are within their own `maxExtent` radii of the pixel. A
 * cell's label is its index in `cells` plus 1.
 */
export function rasterizeCells(anatomy: Anatomy, cells: readonly Cell[], size: number, pixelSize: number): Mask {
  const builder = new MaskBuilder(size);
  for (const [index, cellIndices] of groupCellsByBand(cells, size, pixelSize).entries()) {
    const y = index * BAND_ROWS;
    const band = createBand(anatomy, pixelSize, { x: 0, y, width: size, height: Math.min(BAND_ROWS, size - y) });
    for (const cellIndex of cellIndices) claimPixels(band, cells[cellIndex], cellIndex + 1);
    builder.addRows(band.labels);
  }
  return builder.finish("");
}

function groupCellsByBand(cells: readonly Cell[], size: number, pixelSize: number): number[][] {
  const bands = Array.from({ length: Math.ceil(size / BAND_ROWS) }, (): number[] => []);
  const getBandIndex = (y: number) => Math.floor(y / pixelSize / BAND_ROWS);
  cells.forEach((cell, index) => {
    const [, extent] = computeHalfExtents(cell);
    const last = Math.min(getBandIndex(cell.y + extent), bands.length - 1);
    for (let band = Math.max(getBandIndex(cell.y - extent), 0); band <= last; band++) bands[band].push(index);
  });
  return bands;
}

function createBand(anatomy: Anatomy, pixelSize: number, window: Window): Band {
  const fields = computeTissueFields(anatomy, pixelSize, window);
  const { lumen, tube, stroma, plate, warpX } = fields;
  const zones = new Uint8Array(lumen.length);
  for (let pixel = 0; pixel < zones.length; pixel++) {
    const displacement = ZONE_ROUGHNESS * warpX[pixel];
    zones[pixel] = classifyZone(
      lumen[pixel] + displacement,
      tube[pixel] + displacement,
      stroma[pixel],
      plate[pixel] + displacement,
    );
  }
  const minDistances = new Float32Array(zones.length).fill(Number.POSITIVE_INFINITY);
  return { window, pixelSize, fields, zones, labels: new Uint32Array(zones.length), minDistances };
}

function claimPixels(
  { window, pixelSize, fields, zones, labels, minDistances }: Band,
  cell: Cell,
  label: number,
): void {
  const { warpX, warpY } = fields;
  const { maxExtent, roughness } = CELL_MORPHOLOGIES[cell.type];
  const allowedZones = getAllowedZones(cell.type);
  const [extentX, extentY] = computeHalfExtents(cell);
  const left = Math.max(Math.ceil((cell.x - extentX) / pixelSize), 0);
  const right = Math.min(Math.floor((cell.x + extentX) / pixelSize), window.width - 1);
  const top = Math.max(Math.ceil((cell.y - extentY) / pixelSize), window.y);
  const bottom = Math.min(Math.floor((cell.y + extentY) / pixelSize), window.y + window.height - 1);
  for (let row = top; row <= bottom; row++) {
    const dy = row * pixelSize - cell.y;
    for (let column = left, pixel = (row - window.y) * window.width + left; column <= right; column++, pixel++) {
      if (!(zones[pixel] & allowedZones)) continue;
      const distance = computeEllipticDistanceSquared(
        cell,
        column * pixelSize - cell.x + roughness * warpX[pixel],
        dy + roughness * warpY[pixel],
      );
      if (distance >= minDistances[pixel] || distance > maxExtent * maxExtent) continue;
      minDistances[pixel] = distance;
      labels[pixel] = label;
    }
  }
}
