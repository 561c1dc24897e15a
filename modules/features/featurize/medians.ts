import type { Image, Pixels, Window } from "../../data/image.ts";
import { allocateHeap } from "../../numerics/memory.ts";
import { median, selectByRank } from "../../numerics/statistics.ts";
import kernel from "./integer-median.wasm.ts";
import { listBandsToRead, type WorkspaceMask } from "./workspace.ts";

type CellBuffer = Uint16Array | Float64Array;

/** One band of a channel, in the form that suits its pixel type. All masks share it. */
interface BandPixels<Values extends CellBuffer> {
  readonly bufferType: new (length: number) => Values;
  load(pixels: Pixels): void;
  /** Appends the band's pixels from `start` to `end` to the `count` values in `buffer`, and returns the new count. */
  appendRun(buffer: Values, count: number, start: number, end: number): number;
  /** Returns the median of a cell of `area` pixels, from the `count` values that were appended to `buffer`. */
  computeMedian(buffer: Values, count: number, area: number): number;
}

/** Maximum area for the kernel's `computeMedian`. */
const MAX_KERNEL_AREA = 2 ** 17;

function allocateKernelWorkspace() {
  const { memory, values } = allocateHeap({ values: [Uint16Array, MAX_KERNEL_AREA + 8] });
  return { values, computeMedian: kernel(memory).computeMedian };
}

let kernelWorkspace: ReturnType<typeof allocateKernelWorkspace> | undefined;

/** A band of unsigned integers of at most 16 bits. */
class SmallIntegerPixels implements BandPixels<Uint16Array> {
  readonly bufferType = Uint16Array;
  private readonly values: Uint16Array;

  constructor(capacity: number) {
    this.values = new Uint16Array(capacity);
  }

  load(pixels: Pixels): void {
    this.values.set(pixels);
  }

  appendRun(buffer: Uint16Array, count: number, start: number, end: number): number {
    const { values } = this;
    for (let index = start; index < end; index++) buffer[count++] = values[index];
    return count;
  }

  computeMedian(buffer: Uint16Array, area: number): number {
    if (area > MAX_KERNEL_AREA) return median(buffer.subarray(0, area));
    kernelWorkspace ??= allocateKernelWorkspace();
    kernelWorkspace.values.set(buffer);
    return kernelWorkspace.computeMedian(kernelWorkspace.values.byteOffset, area);
  }
}

/** A band of any pixel type, without its zeros. Most pixels of a channel of counts are 0. */
class NonzeroPixels implements BandPixels<Float64Array> {
  readonly bufferType = Float64Array;
  private readonly values: Float64Array;
  /** For each pixel, and for the end of the band, the number of nonzero pixels that precede it. */
  private readonly offsets: Uint32Array;

  constructor(capacity: number) {
    this.values = new Float64Array(capacity);
    this.offsets = new Uint32Array(capacity + 1);
  }

  load(pixels: Pixels): void {
    const { values, offsets } = this;
    values.set(pixels);
    for (let index = 0, count = 0, { length } = pixels; index < length; index++) {
      const value = values[index];
      values[count] = value;
      count += Number(value !== 0);
      offsets[index + 1] = count;
    }
  }

  appendRun(buffer: Float64Array, count: number, start: number, end: number): number {
    const { values, offsets } = this;
    for (let index = offsets[start], endIndex = offsets[end]; index < endIndex; index++)
      buffer[count++] = values[index];
    return count;
  }

  computeMedian(values: Float64Array, count: number, area: number): number {
    let [sum, hasNegative] = [0, false];
    for (let index = 0; index < count; index++) {
      sum += values[index];
      if (values[index] < 0) hasNegative = true;
    }
    if (!Number.isFinite(sum)) return Number.NaN;
    const position = (area - 1) / 2 - (area - count);
    if (position <= -1) return 0;
    if (position >= 0 && !hasNegative) return selectByRank(values.subarray(0, count), position);
    return median(values.fill(0, count, area).subarray(0, area));
  }
}

/** Computes cell medians band by band. Each cell holds a pooled buffer only from its first row to its last. */
class MedianCollector<Values extends CellBuffer> {
  private readonly cellBuffers: (Values | undefined)[];
  private readonly pixelCounts: Uint32Array;
  private readonly valueCounts: Uint32Array;
  /** Unused buffers, indexed by the base-2 logarithm of their length. */
  private readonly freeBuffers: Values[][] = Array.from({ length: 33 }, () => []);
  private readonly pixels: BandPixels<Values>;
  private readonly mask: WorkspaceMask;
  private readonly medians: Float64Array;

  constructor(pixels: BandPixels<Values>, mask: WorkspaceMask, medians: Float64Array) {
    this.pixels = pixels;
    this.mask = mask;
    this.medians = medians;
    this.cellBuffers = new Array(medians.length).fill(undefined);
    this.pixelCounts = new Uint32Array(medians.length);
    this.valueCounts = new Uint32Array(medians.length);
  }

  addBand({ y, width, height }: Window): void {
    const { firstRun, runStart, runEnd, runCell, geometry } = this.mask;
    const [area] = geometry;
    for (let row = 0; row < height; row++) {
      for (let run = firstRun[y + row]; run < firstRun[y + row + 1]; run++) {
        const cell = runCell[run];
        const values = this.cellBuffers[cell] ?? this.acquireBuffer(cell, area[cell]);
        const start = row * width + runStart[run];
        const end = row * width + runEnd[run];
        this.valueCounts[cell] = this.pixels.appendRun(values, this.valueCounts[cell], start, end);
        this.pixelCounts[cell] += end - start;
        if (this.pixelCounts[cell] === area[cell]) this.finishCell(cell, values, this.pixelCounts[cell]);
      }
    }
  }

  private acquireBuffer(cell: number, area: number): Values {
    const sizeClass = 32 - Math.clz32(area - 1);
    const values = this.freeBuffers[sizeClass].pop() ?? new this.pixels.bufferType(2 ** sizeClass);
    this.cellBuffers[cell] = values;
    return values;
  }

  private finishCell(cell: number, values: Values, area: number): void {
    this.medians[cell] = this.pixels.computeMedian(values, this.valueCounts[cell], area);
    this.cellBuffers[cell] = undefined;
    this.freeBuffers[32 - Math.clz32(area - 1)].push(values);
  }
}

/**
 * Writes the cell medians of `channel` to intensity column `column` of each mask. A cell with a non-finite pixel gets
 * NaN.
 */
export function measureMedians(image: Image, channel: number, masks: readonly WorkspaceMask[], column: number): void {
  const bands = listBandsToRead(image, masks);
  const firstPixels = image.read(channel, bands[0]);
  const collectMedians = <Values extends CellBuffer>(pixels: BandPixels<Values>) => {
    const collectors = masks.map((mask) => new MedianCollector(pixels, mask, mask.intensities[column]));
    for (const band of bands) {
      pixels.load(band === bands[0] ? firstPixels : image.read(channel, band));
      for (const collector of collectors) collector.addBand(band);
    }
  };
  const capacity = image.width * bands[0].height;
  if (firstPixels instanceof Uint8Array || firstPixels instanceof Uint16Array)
    collectMedians(new SmallIntegerPixels(capacity));
  else collectMedians(new NonzeroPixels(capacity));
}
