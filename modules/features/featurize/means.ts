import type { Image, Pixels, PixelsConstructor, Window } from "../../data/image.ts";
import kernel, { type Exports } from "./sums.wasm.ts";
import {
  CHANNEL_LANE_COUNT,
  type FeaturizeWorkspace,
  listBandsToRead,
  type ScratchBuffers,
  type WorkspaceMask,
} from "./workspace.ts";

/** Pixel array types, indexed by the kernel's type codes. */
const PIXEL_TYPES: readonly PixelsConstructor[] = [
  ...[Uint8Array, Int8Array, Uint16Array, Int16Array, Uint32Array, Int32Array],
  ...[Float32Array, Float64Array],
];
const FIRST_FLOAT_TYPE = PIXEL_TYPES.indexOf(Float32Array);

// Adding a pixel to a prefix sum has a rounding error of at most 2^-53 of the row's L1 norm, and adding zero is exact.
// If every nonzero pixel is at least this fraction of the norm, a run's sum is therefore accurate to 2^-24 of the run's
// L1 norm. Smaller values are moved to a spare row and summed in a separate pass. Integer sums are exact and need only
// one pass.
const MIN_RELATIVE_MAGNITUDE = 2 ** -29;
// Pixels above this magnitude could overflow a sum, so they are treated as infinite.
const MAX_PIXEL_VALUE = 1e290;
const [L1_NORM, MIN_MAGNITUDE] = [0, 1];

/**
 * Returns whether `pixels` are all `Uint8Array` or all `Uint16Array`, and the sum of `width` values is always below
 * 2^31.
 */
function areSmallIntegers(pixels: readonly Pixels[], { width }: Window): boolean {
  const areAllOfType = (arrayType: typeof Uint8Array | typeof Uint16Array) =>
    width * 2 ** (8 * arrayType.BYTES_PER_ELEMENT) <= 2 ** 31 &&
    pixels.every((lanePixels) => lanePixels instanceof arrayType);
  return areAllOfType(Uint8Array) || areAllOfType(Uint16Array);
}

/**
 * Computes cell means for up to `CHANNEL_LANE_COUNT` channels at a time. The result for one channel and mask does not
 * depend on the other channels or masks.
 */
export class MeanCalculator {
  private readonly kernel: Exports;
  private readonly masks: readonly WorkspaceMask[];
  private readonly image: Image;
  private readonly scratch: ScratchBuffers;

  constructor(image: Image, { memory, masks }: FeaturizeWorkspace, scratch: ScratchBuffers) {
    this.image = image;
    this.scratch = scratch;
    this.kernel = kernel(memory);
    this.masks = masks;
  }

  /** Writes the means of `channels` to consecutive intensity columns, starting at `firstColumn`. */
  measureChannels(channels: readonly number[], firstColumn: number): void {
    const { sums } = this.scratch;
    sums.fill(0);
    for (const band of listBandsToRead(this.image, this.masks)) {
      const pixels = channels.map((channel, lane) => this.loadBand(channel, band, lane));
      if (areSmallIntegers(pixels, band)) this.addIntegerBand(pixels, band);
      else this.addBand(pixels, band);
    }
    for (const { firstCell, geometry, intensities } of this.masks) {
      const [area] = geometry;
      for (let lane = 0; lane < channels.length; lane++) {
        const means = intensities[firstColumn + lane];
        for (let cell = 0; cell < area.length; cell++)
          means[cell] = sums[CHANNEL_LANE_COUNT * (firstCell + cell) + lane] / area[cell];
      }
    }
  }

  /** Reads `band` of `channel` into the buffer of `lane` in the kernel's memory. */
  private loadBand(channel: number, band: Window, lane: number): Pixels {
    const bandBuffer = this.scratch.bands[lane];
    const pixels = this.image.read(channel, band, bandBuffer);
    if (pixels.buffer === bandBuffer.buffer) return pixels;
    const copy = new (pixels.constructor as PixelsConstructor)(bandBuffer.buffer, bandBuffer.byteOffset, pixels.length);
    copy.set(pixels);
    return copy;
  }

  private addIntegerBand(pixels: readonly Pixels[], { y, width, height }: Window): void {
    const bytesPerPixel = pixels[0].BYTES_PER_ELEMENT;
    const [a, b = a, c = a, d = a] = pixels.map(({ byteOffset }) => byteOffset);
    for (let row = 0, offset = 0; row < height; row++, offset += width * bytesPerPixel) {
      this.kernel.computeIntegerPrefixSums(
        bytesPerPixel,
        a + offset,
        b + offset,
        c + offset,
        d + offset,
        width,
        this.scratch.prefix.byteOffset,
      );
      this.addRuns(this.kernel.addIntegerRuns, y + row);
    }
  }

  private addBand(pixels: readonly Pixels[], band: Window): void {
    const { rows } = this.scratch;
    const typeCodes = pixels.map((lanePixels) => PIXEL_TYPES.findIndex((arrayType) => lanePixels instanceof arrayType));
    const floatLanes = [...typeCodes.keys()].filter((lane) => typeCodes[lane] >= FIRST_FLOAT_TYPE);
    for (let row = 0; row < band.height; row++) {
      for (const [lane, { byteOffset, BYTES_PER_ELEMENT }] of pixels.entries()) {
        const start = byteOffset + row * band.width * BYTES_PER_ELEMENT;
        this.kernel.widenRow(typeCodes[lane], start, band.width, rows[lane][0].byteOffset);
      }
      this.addRow(band.y + row, floatLanes);
    }
  }

  private addRow(y: number, floatLanes: readonly number[]): void {
    const { rows } = this.scratch;
    for (let lanes = floatLanes; ;) {
      lanes = lanes.filter((lane) => this.splitOffSmallValues(lane, y));
      this.addLayer(y);
      if (lanes.length === 0) return;
      for (const [lane, rowPair] of rows.entries()) {
        if (lanes.includes(lane)) rowPair.reverse();
        else rowPair[0].fill(0);
      }
    }
  }

  /**
   * Moves the values of `lane` that are below `MIN_RELATIVE_MAGNITUDE` times the row's L1 norm to the spare row, and
   * returns whether any were moved. The largest value is never moved, so repeated splitting terminates.
   */
  private splitOffSmallValues(lane: number, y: number): boolean {
    const [row, spareRow] = this.scratch.rows[lane];
    const { rowMagnitudes } = this.scratch;
    this.kernel.measureRowMagnitudes(row.byteOffset, row.length, rowMagnitudes.byteOffset);
    if (!(rowMagnitudes[L1_NORM] <= MAX_PIXEL_VALUE)) {
      this.removeNonFinite(lane, y);
      this.kernel.measureRowMagnitudes(row.byteOffset, row.length, rowMagnitudes.byteOffset);
    }
    const limit = rowMagnitudes[L1_NORM] * MIN_RELATIVE_MAGNITUDE;
    if (rowMagnitudes[MIN_MAGNITUDE] >= limit) return false;
    this.kernel.splitSmallValues(row.byteOffset, row.length, limit, spareRow.byteOffset);
    return true;
  }

  /**
   * Zeroes the non-finite pixels of row `y` in `lane`, and sets their cells' sums to NaN, so that the prefix sums do
   * not propagate non-finite values to other cells.
   */
  private removeNonFinite(lane: number, y: number): void {
    const [row] = this.scratch.rows[lane];
    const nonFinitePrefixCounts = new Uint32Array(row.length + 1);
    for (let x = 0; x < row.length; x++) {
      const isFinitePixel = Math.abs(row[x]) <= MAX_PIXEL_VALUE;
      nonFinitePrefixCounts[x + 1] = nonFinitePrefixCounts[x] + Number(!isFinitePixel);
      if (!isFinitePixel) row[x] = 0;
    }
    for (const { firstRun, runStart, runEnd, runCell, firstCell } of this.masks) {
      for (let run = firstRun[y]; run < firstRun[y + 1]; run++) {
        if (nonFinitePrefixCounts[runEnd[run]] === nonFinitePrefixCounts[runStart[run]]) continue;
        this.scratch.sums[CHANNEL_LANE_COUNT * (firstCell + runCell[run]) + lane] = Number.NaN;
      }
    }
  }

  private addLayer(y: number): void {
    const { rows, prefix } = this.scratch;
    const [a, b, c, d] = rows.map(([row]) => row.byteOffset);
    this.kernel.computePrefixSums(a, b, c, d, this.image.width, prefix.byteOffset);
    this.addRuns(this.kernel.addRuns, y);
  }

  private addRuns(addKernelRuns: Exports["addRuns"], y: number): void {
    const { prefix, sums } = this.scratch;
    for (const { firstRun, runStart, runEnd, runCell, firstCell } of this.masks) {
      addKernelRuns(
        prefix.byteOffset,
        runStart.byteOffset,
        runEnd.byteOffset,
        runCell.byteOffset,
        firstRun[y],
        firstRun[y + 1],
        sums.byteOffset + 8 * CHANNEL_LANE_COUNT * firstCell,
      );
    }
  }
}
