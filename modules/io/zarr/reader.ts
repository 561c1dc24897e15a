import type { Pixels, Window } from "../../data/image.ts";
import { convertBytesToPixels } from "../tiff/samples.ts";
import { computeProduct, type ZarrArray } from "./array.ts";
import { ChunkStore } from "./chunk-store.ts";

/** A decoded chunk. A chunk that is not stored has no `bytes`, and its `values` contain only the fill value. */
interface Chunk {
  readonly bytes?: Uint8Array;
  readonly values: Pixels;
}

/**
 * Reads windows of an array's planes. The reader caches only the chunks that would otherwise be decoded again for the
 * next band or plane.
 */
export class ZarrReader {
  private readonly store: ChunkStore;
  /** Stride of each axis in a chunk's values. */
  private readonly strides: number[];
  private readonly planesPerChunk: number;
  private readonly fillChunk: Chunk;
  /** Cached chunks, keyed by their non-spatial grid coordinates and then by their full grid coordinates. */
  private readonly cachedChunksByLayer = new Map<string, Map<string, Chunk>>();
  private readonly bufferPool: Uint8Array[] = [];
  private readonly array: ZarrArray;
  private readonly yAxis: number;
  private readonly xAxis: number;

  constructor(array: ZarrArray, yAxis: number, xAxis: number) {
    this.array = array;
    this.yAxis = yAxis;
    this.xAxis = xAxis;
    const { order, chunkShape, type, fillValue } = array;
    this.store = new ChunkStore(array);
    this.strides = chunkShape.map((_, axis) =>
      computeProduct(order.slice(order.indexOf(axis) + 1).map((innerAxis) => chunkShape[innerAxis])),
    );
    this.planesPerChunk = computeProduct(chunkShape) / (chunkShape[yAxis] * chunkShape[xAxis]);
    this.fillChunk = { values: new type.arrayType(1).fill(fillValue) };
  }

  /**
   * Reads `window` of the plane whose top left pixel has the array coordinates `planeOrigin`. `onAbsentChunk` receives
   * one pixel of each chunk that is read as the fill value.
   */
  read(
    planeOrigin: readonly number[],
    window: Window,
    outputBuffer?: Uint8Array,
    onAbsentChunk?: (pixel: Window) => void,
  ): Pixels {
    const { yAxis, xAxis } = this;
    const { shape, chunkShape, type } = this.array;
    const { x, y, width, height } = window;
    const pixels = outputBuffer
      ? new type.arrayType(outputBuffer.buffer, outputBuffer.byteOffset, width * height)
      : new type.arrayType(width * height);
    const toChunkCoordinates = (position: readonly number[]) =>
      position.map((coordinate, axis) => Math.floor(coordinate / chunkShape[axis]));
    const getChunkEnd = (coordinate: number, axis: number) =>
      Math.min(coordinate - (coordinate % chunkShape[axis]) + chunkShape[axis], shape[axis]);
    const layer = String(toChunkCoordinates(planeOrigin));
    const [previousCache, cache] = [this.cachedChunksByLayer.get(layer), new Map<string, Chunk>()];
    this.cachedChunksByLayer.set(layer, cache);
    for (let top = y; top < y + height; top = getChunkEnd(top, yAxis)) {
      for (let left = x; left < x + width; left = getChunkEnd(left, xAxis)) {
        const [bottom, right] = [getChunkEnd(top, yAxis), getChunkEnd(left, xAxis)];
        const corner = planeOrigin.map((coordinate, axis) =>
          axis === yAxis ? top : axis === xAxis ? left : coordinate,
        );
        const chunkCoordinates = toChunkCoordinates(corner);
        const chunk = previousCache?.get(String(chunkCoordinates)) ?? this.loadChunk(chunkCoordinates);
        if (!chunk.bytes) onAbsentChunk?.({ x: left, y: top, width: 1, height: 1 });
        const [rowCount, columnCount] = [Math.min(bottom, y + height) - top, Math.min(right, x + width) - left];
        this.copyRegion(chunk, corner, rowCount, columnCount, pixels.subarray((top - y) * width + left - x), width);
        if (bottom > y + height || right > x + width || this.planesPerChunk > 1)
          cache.set(String(chunkCoordinates), chunk);
        else if (chunk.bytes) this.bufferPool.push(chunk.bytes);
      }
    }
    if (y + height === shape[yAxis]) this.bufferPool.length = 0;
    return pixels;
  }

  private loadChunk(chunkCoordinates: readonly number[]): Chunk {
    const decoded = this.store.decode(chunkCoordinates);
    if (!decoded) return this.fillChunk;
    const bytes = this.bufferPool.pop() ?? new Uint8Array(decoded.length);
    bytes.set(decoded);
    return { bytes, values: convertBytesToPixels(bytes, this.array.type) };
  }

  private copyRegion(
    { bytes, values }: Chunk,
    corner: number[],
    rowCount: number,
    columnCount: number,
    destination: Pixels,
    width: number,
  ) {
    const { strides } = this;
    const [rowStep, columnStep] = [strides[this.yAxis], strides[this.xAxis]];
    let start = corner.reduce(
      (total, coordinate, axis) => total + (coordinate % this.array.chunkShape[axis]) * strides[axis],
      0,
    );
    for (let target = 0; target < rowCount * width; target += width, start += rowStep) {
      if (!bytes) destination.fill(values[0], target, target + columnCount);
      else if (columnStep === 1) destination.set(values.subarray(start, start + columnCount), target);
      else
        for (let column = 0; column < columnCount; column++)
          destination[target + column] = values[start + column * columnStep];
    }
  }
}
