import type { Mask } from "../../data/mask.ts";
import type { CellGeometry } from "../../data/mask-geometry.ts";
import { PairIndex } from "../../numerics/pair-index.ts";

/** The word indices of the patch record fields that TypeScript uses. patch.as.ts describes all fields. */
export const PATCH_FIELDS = {
  x: 0,
  y: 1,
  width: 2,
  height: 3,
  sourceRow: 4,
  warpedRow: 5,
  warpedY: 6,
  warpedHeight: 7,
  fieldCount: 11,
} as const;

/** Maximum width or height of a patch, in pixels. A patch row is one 64-bit word, with an empty column at each end. */
const MAX_PATCH_SIDE = 62;
/**
 * The overlap of adjacent tiles in pixels, which covers the 9 by 9 octagon at the minimum scale plus the bilinear
 * footprint. Every placement of the octagon is then inside one tile, so the union of the warped and opened tiles equals
 * the warped and opened cell.
 */
const TILE_OVERLAP = 22;
const TILE_STRIDE = MAX_PATCH_SIDE - TILE_OVERLAP;

type TileVisitor = (cell: number, tile: number, run: number, y: number) => void;

const countTiles = (length: number) => Math.max(1, Math.ceil((length - TILE_OVERLAP) / TILE_STRIDE));

/**
 * Divides cells into bitmap patches. Most cells fit in one patch. A larger cell is divided into a sparse grid of tiles,
 * so the cost of an elongated, hollow or fragmented cell is proportional to its pixel count instead of the area of its
 * bounding box.
 */
export class PatchLayout {
  /** A cell has the patches from `firstPatch[cell]` up to, but excluding, `firstPatch[cell + 1]`. */
  readonly firstPatch: Int32Array;
  readonly records: Int32Array;
  /** The sum of the patches' heights. */
  rowCount = 0;
  readonly isTiled: Uint8Array;
  /** For each row, the maximum `bottom` of the tiled cells whose top is that row. */
  private readonly tiledBottomByRow: Int32Array;
  /** The nonempty tiles, as pairs of a cell index and an index into that cell's grid. */
  private readonly tiles = new PairIndex();
  private readonly patchByTile: Int32Array;
  private readonly mask: Mask;
  private readonly geometry: CellGeometry;

  constructor(mask: Mask, geometry: CellGeometry) {
    this.mask = mask;
    this.geometry = geometry;
    const cellCount = mask.labels.length;
    this.isTiled = new Uint8Array(cellCount);
    this.tiledBottomByRow = new Int32Array(mask.height);
    this.markTiledCells();
    this.scanTiles((cell, tile) => this.tiles.add(cell, tile));
    this.firstPatch = this.countPatches();
    this.records = new Int32Array(PATCH_FIELDS.fieldCount * this.firstPatch[cellCount]);
    this.writeUntiledRecords();
    const nextPatch = this.firstPatch.slice();
    this.patchByTile = new Int32Array(this.tiles.size).map((_, tile) => nextPatch[this.tiles.getFirst(tile)]++);
    this.patchByTile.forEach((patch, tile) => {
      const [cell, gridIndex] = [this.tiles.getFirst(tile), this.tiles.getSecond(tile)];
      const columnCount = countTiles(geometry.right[cell] - geometry.left[cell]);
      this.writeRecord(
        patch,
        cell,
        TILE_STRIDE * (gridIndex % columnCount),
        TILE_STRIDE * Math.floor(gridIndex / columnCount),
      );
    });
  }

  /** Calls `visit` for each run of a tiled cell, once per patch that the run intersects. */
  forEachTiledRun(visit: (patch: number, run: number, y: number) => void): void {
    this.scanTiles((cell, tile, run, y) => visit(this.patchByTile[this.tiles.find(cell, tile)], run, y));
  }

  private markTiledCells(): void {
    const { left, right, top, bottom } = this.geometry;
    for (let cell = 0; cell < left.length; cell++) {
      if (right[cell] - left[cell] <= MAX_PATCH_SIDE && bottom[cell] - top[cell] <= MAX_PATCH_SIDE) continue;
      this.isTiled[cell] = 1;
      this.tiledBottomByRow[top[cell]] = Math.max(this.tiledBottomByRow[top[cell]], bottom[cell]);
    }
  }

  private scanTiles(visit: TileVisitor): void {
    const { firstRun, runCell, height } = this.mask;
    const { isTiled, tiledBottomByRow } = this;
    for (let y = 0, endRow = 0; y < height; y++) {
      endRow = Math.max(endRow, tiledBottomByRow[y]);
      for (let run = firstRun[y]; y < endRow && run < firstRun[y + 1]; run++) {
        if (isTiled[runCell[run]]) this.forEachTile(run, y, visit);
      }
    }
  }

  private forEachTile(run: number, y: number, visit: TileVisitor): void {
    const { left, right, top, bottom } = this.geometry;
    const cell = this.mask.runCell[run];
    const columnCount = countTiles(right[cell] - left[cell]);
    const getFirstTile = (pixel: number) => Math.max(Math.floor((pixel - TILE_OVERLAP) / TILE_STRIDE), 0);
    const lastColumn = Math.min(Math.floor((this.mask.runEnd[run] - 1 - left[cell]) / TILE_STRIDE), columnCount - 1);
    const lastRow = Math.min(Math.floor((y - top[cell]) / TILE_STRIDE), countTiles(bottom[cell] - top[cell]) - 1);
    for (let row = getFirstTile(y - top[cell]); row <= lastRow; row++) {
      for (let column = getFirstTile(this.mask.runStart[run] - left[cell]); column <= lastColumn; column++) {
        visit(cell, row * columnCount + column, run, y);
      }
    }
  }

  private countPatches(): Int32Array {
    const { isTiled, tiles } = this;
    const firstPatch = new Int32Array(isTiled.length + 1);
    for (let tile = 0; tile < tiles.size; tile++) firstPatch[tiles.getFirst(tile) + 1]++;
    for (let cell = 0; cell < isTiled.length; cell++) firstPatch[cell + 1] += firstPatch[cell] + 1 - isTiled[cell];
    return firstPatch;
  }

  private writeUntiledRecords(): void {
    const { isTiled, firstPatch } = this;
    for (let cell = 0; cell < isTiled.length; cell++)
      if (!isTiled[cell]) this.writeRecord(firstPatch[cell], cell, 0, 0);
  }

  private writeRecord(patch: number, cell: number, offsetX: number, offsetY: number): void {
    const { left, right, top, bottom } = this.geometry;
    const x = left[cell] + offsetX;
    const y = top[cell] + offsetY;
    const record = PATCH_FIELDS.fieldCount * patch;
    this.records[record + PATCH_FIELDS.x] = x;
    this.records[record + PATCH_FIELDS.y] = y;
    this.records[record + PATCH_FIELDS.width] = Math.min(right[cell] - x, MAX_PATCH_SIDE);
    this.records[record + PATCH_FIELDS.height] = Math.min(bottom[cell] - y, MAX_PATCH_SIDE);
    this.records[record + PATCH_FIELDS.sourceRow] = this.rowCount;
    this.rowCount += this.records[record + PATCH_FIELDS.height];
  }
}
