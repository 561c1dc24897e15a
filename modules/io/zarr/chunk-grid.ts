import { join } from "node:path";
import { type Pixels, splitIntoBands, type Window } from "../../data/image.ts";
import { getFileSize } from "../metadata-file.ts";
import type { ZarrArray } from "./array.ts";
import { ZarrReader } from "./reader.ts";

/** The array coordinates of a plane's top left pixel. */
export type PlaneOrigin = readonly number[];

/** Returns `window` with `margin` pixels added to each side, or removed if `margin` is negative. */
export function expandWindow({ x, y, width, height }: Window, margin: number): Window {
  return { x: x - margin, y: y - margin, width: width + 2 * margin, height: height + 2 * margin };
}

/** Maps the pixels of an array's planes to its chunk files. In a sharded array, a chunk file is a shard. */
export class ChunkFileGrid {
  readonly width: number;
  readonly height: number;
  private readonly fileShape: readonly number[];
  private readonly reader: ZarrReader;
  readonly array: ZarrArray;
  readonly yAxis: number;
  readonly xAxis: number;

  constructor(array: ZarrArray, yAxis: number, xAxis: number) {
    this.array = array;
    this.yAxis = yAxis;
    this.xAxis = xAxis;
    [this.width, this.height] = [array.shape[xAxis], array.shape[yAxis]];
    this.fileShape = array.chunkShape.map((length, axis) => length * (array.sharding?.chunkCounts[axis] ?? 1));
    this.reader = new ZarrReader(array, yAxis, xAxis);
  }

  /** Returns the relative path of the file that contains the top left pixel of `window`. */
  getKey(plane: PlaneOrigin, { x, y }: Window): string {
    const position = plane.with(this.yAxis, y).with(this.xAxis, x);
    return this.array.getChunkKey(position.map((coordinate, axis) => Math.floor(coordinate / this.fileShape[axis])));
  }

  /** Returns whether the file that contains the top left pixel of `window` exists. */
  isStored(plane: PlaneOrigin, window: Window): boolean {
    return getFileSize(join(this.array.directory, this.getKey(plane, window))) !== undefined;
  }

  /** Yields the extent of each file that overlaps `window`, which may extend beyond the image. */
  *iterateExtents({ x, y, width, height }: Window): Generator<Window> {
    const [fileWidth, fileHeight] = [this.fileShape[this.xAxis], this.fileShape[this.yAxis]];
    const getStart = (coordinate: number, step: number) => Math.max(Math.floor(coordinate / step), 0) * step;
    for (let top = getStart(y, fileHeight); top < Math.min(y + height, this.height); top += fileHeight) {
      for (let left = getStart(x, fileWidth); left < Math.min(x + width, this.width); left += fileWidth) {
        yield {
          x: left,
          y: top,
          width: Math.min(fileWidth, this.width - left),
          height: Math.min(fileHeight, this.height - top),
        };
      }
    }
  }

  read(plane: PlaneOrigin, window: Window): Pixels {
    return this.reader.read(plane, window);
  }

  isSignal(value: number): boolean {
    return value !== this.array.fillValue && !Number.isNaN(value);
  }

  /** Returns whether any pixel in `window` differs from the fill value. */
  hasSignal(plane: PlaneOrigin, window: Window): boolean {
    if (!this.iterateExtents(window).some((extent) => this.isStored(plane, extent))) return false;
    return splitIntoBands(window).some((band) =>
      this.read(plane, { ...band, x: window.x, y: window.y + band.y }).some((value) => this.isSignal(value)),
    );
  }
}
