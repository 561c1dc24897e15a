import { relative } from "node:path";
import { formatTruncatedList } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import type { Window } from "../../data/image.ts";
import type { ZarrArray } from "./array.ts";
import { ChunkFileGrid, expandWindow, type PlaneOrigin } from "./chunk-grid.ts";

const MAX_LISTED_CHUNKS = 20;
/** Maximum number of a plane's chunk files that are examined to list the lost ones in an error. */
const MAX_SCANNED_CHUNKS = 10_000;
/** Minimum length in pixels of a region or a seam that counts as evidence. */
const MIN_EVIDENCE_LENGTH = 8;
/** Distance in coarse pixels over which downsampling filters spread the signal of a neighboring chunk. */
const FILTER_RADIUS = 6;
/**
 * Minimum sum of the square roots of the lengths of the signal runs on a chunk's seams. Seven isolated counts or three
 * cut cells reach it, whereas a cell that merely touches the seam does not.
 */
const MIN_SEAM_SCORE = 7;
const MIN_DENSE_SEAM_FRACTION = 0.9;

/** Returns the one-pixel lines outside the four sides of `extent`, with the depth of `extent` behind each. */
function listSeams({ x, y, width, height }: Window): (Window & { depth: number })[] {
  return [
    ...[y - 1, y + height].map((row) => ({ x, y: row, width, height: 1, depth: height })),
    ...[x - 1, x + width].map((column) => ({ x: column, y, width: 1, height, depth: width })),
  ];
}

/**
 * Distinguishes chunk files that were lost from those that the writer omitted because they contain only the fill value.
 * The format records no difference, so the detector examines the next pyramid level or, if that is inconclusive, the
 * neighboring chunks and the other channels. A verdict depends only on the store, and not on the order of reads.
 */
export class LostChunkDetector {
  /** The plane and position of each file that was examined and is not lost. */
  private readonly verifiedFiles = new Set<string>();
  private readonly grid: ChunkFileGrid;
  private readonly coarseGrid?: ChunkFileGrid;
  private readonly path: string;
  private readonly planes: readonly PlaneOrigin[];

  /** `path` is the image's directory, and `planes` are its channels. */
  constructor(path: string, grid: ChunkFileGrid, planes: readonly PlaneOrigin[], readCoarseArray?: () => ZarrArray) {
    this.path = path;
    this.grid = grid;
    this.planes = planes;
    const { array, yAxis, xAxis } = grid;
    try {
      const coarse = readCoarseArray?.();
      const getPlaneShape = ({ shape }: ZarrArray) =>
        String(shape.filter((_, axis) => axis !== yAxis && axis !== xAxis));
      if (coarse?.shape.length === array.shape.length && getPlaneShape(coarse) === getPlaneShape(array))
        this.coarseGrid = new ChunkFileGrid(coarse, yAxis, xAxis);
    } catch (error) {
      // A store whose reduced levels were deleted still has every full-resolution pixel.
      if (!(error instanceof InputError)) throw error;
    }
  }

  /**
   * Throws if a file that overlaps `window` is lost. `hasCells` states that cells are known to exist there, or that the
   * array is a label image, so that no other channel needs to confirm the loss.
   */
  assertNotLost(plane: PlaneOrigin, window: Window, hasCells: boolean): void {
    for (const extent of this.grid.iterateExtents(window)) {
      const key = String([plane, extent.x, extent.y, hasCells]);
      if (this.verifiedFiles.has(key)) continue;
      if (this.isLost(plane, extent, hasCells)) throw this.createError(plane, extent, hasCells);
      this.verifiedFiles.add(key);
    }
  }

  /** Throws if a lost file contains the pixel at `x`, `y` and its surroundings, where the mask has a cell. */
  assertCellStored(plane: PlaneOrigin, x: number, y: number): void {
    const pixel = { x, y, width: 1, height: 1 };
    // A perturbed cell may cross the edge of the imaged area by a few pixels.
    const extents = [...this.grid.iterateExtents(expandWindow(pixel, MIN_EVIDENCE_LENGTH))];
    if (extents.length === 1) this.assertNotLost(plane, pixel, true);
  }

  private isLost(plane: PlaneOrigin, extent: Window, hasCells: boolean): boolean {
    if (this.grid.isStored(plane, extent)) return false;
    // A mosaic's tiles may end exactly at a seam, but then the other channels have no signal beyond it either.
    const center = expandWindow(extent, -Math.floor(Math.min(extent.width, extent.height) / 4));
    return (
      this.hasCoarseSignal(plane, extent) ??
      (this.isSignalCutAtSeams(plane, extent) &&
        (hasCells || this.planes.some((other) => this.grid.hasSignal(other, center))))
    );
  }

  /** Returns whether the next pyramid level has signal inside `extent`, or undefined if that level cannot tell. */
  private hasCoarseSignal(plane: PlaneOrigin, extent: Window): boolean | undefined {
    const { grid, coarseGrid } = this;
    if (!coarseGrid) return undefined;
    const [xScale, yScale] = [coarseGrid.width / grid.width, coarseGrid.height / grid.height];
    const [x, width] = [extent.x, extent.width].map((length) => Math.floor(length * xScale));
    const [y, height] = [extent.y, extent.height].map((length) => Math.floor(length * yScale));
    const side = Math.min(width, height);
    const footprint = { x, y, width, height };
    // If the coarse files around the footprint are absent too, they may have been lost in the same transfer.
    const isStored = coarseGrid
      .iterateExtents(expandWindow(footprint, 2))
      .some((file) => coarseGrid.isStored(plane, file));
    if (side < MIN_EVIDENCE_LENGTH || !isStored) return undefined;
    return coarseGrid.hasSignal(plane, expandWindow(footprint, -Math.min(FILTER_RADIUS, Math.floor(side / 4))));
  }

  /** Returns whether the stored neighbors of `extent` have too much signal along its sides for it to be blank. */
  private isSignalCutAtSeams(plane: PlaneOrigin, extent: Window): boolean {
    const { grid } = this;
    let score = 0;
    for (const seam of listSeams(extent)) {
      const isInside = seam.x >= 0 && seam.y >= 0 && seam.x < grid.width && seam.y < grid.height;
      if (!isInside || !grid.isStored(plane, seam)) continue;
      const pixels = grid.read(plane, seam);
      let [signalCount, runLength] = [0, 0];
      for (let index = 0; index <= pixels.length; index++) {
        if (index < pixels.length && grid.isSignal(pixels[index])) runLength++;
        else {
          // A thin chunk at the image's edge may be blank by chance beside sparse counts.
          if (seam.depth >= MIN_EVIDENCE_LENGTH) score += Math.sqrt(runLength);
          signalCount += runLength;
          runLength = 0;
        }
      }
      if (signalCount >= Math.max(MIN_EVIDENCE_LENGTH, MIN_DENSE_SEAM_FRACTION * pixels.length)) return true;
    }
    return score >= MIN_SEAM_SCORE;
  }

  private createError(plane: PlaneOrigin, lostExtent: Window, hasCells: boolean): InputError {
    const { grid } = this;
    const extents = grid
      .iterateExtents({ x: 0, y: 0, width: grid.width, height: grid.height })
      .take(MAX_SCANNED_CHUNKS);
    const lostExtents = [...extents.filter((extent) => this.isLost(plane, extent, hasCells)), lostExtent];
    const prefix = relative(this.path, grid.array.directory);
    const keys = new Set(lostExtents.map((extent) => `${prefix && `${prefix}/`}${grid.getKey(plane, extent)}`));
    return new InputError(
      `${this.path} lacks chunk files where the rest of the image shows signal: ` +
        `${formatTruncatedList([...keys], MAX_LISTED_CHUNKS)}. Copy it again. If those chunks are blank on purpose, ` +
        "save it with Zarr's write_empty_chunks option, or as OME-TIFF.",
    );
  }
}
