import type { Image, Window } from "../../../data/image.ts";
import { createSharedArray } from "../../../numerics/memory.ts";

/** A ring buffer of consecutive image rows in shared memory, per channel. Row y is stored at y modulo `rowCount`. */
export interface BandBuffer {
  readonly width: number;
  readonly height: number;
  readonly rowCount: number;
  readonly channels: readonly Float32Array[];
}

/**
 * Reads an image from top to bottom into a `BandBuffer`. Each row is read once, because a compressed strip can be
 * decoded only from its start.
 */
export class BandReader {
  readonly band: BandBuffer;
  private endRow = 0;
  private readonly image: Image;
  private readonly channels: readonly number[];

  constructor(image: Image, channels: readonly number[], maxRowCount: number) {
    this.image = image;
    this.channels = channels;
    const { width, height } = image;
    const rowCount = Math.min(maxRowCount, height);
    this.band = {
      width,
      height,
      rowCount,
      channels: channels.map(() => createSharedArray(Float32Array, rowCount * width)),
    };
  }

  /**
   * Loads the rows in [`top`, `bottom`). Neither bound may decrease between calls, but both may lie outside the image.
   */
  advanceTo(top: number, bottom: number): void {
    const { width, height, rowCount } = this.band;
    const y = Math.max(top, this.endRow);
    this.endRow = Math.min(bottom, height);
    if (y >= this.endRow) return;
    const lengthBeforeWrap = (rowCount - (y % rowCount)) * width;
    for (const [index, channel] of this.channels.entries()) {
      const pixels = this.image.read(channel, { x: 0, y, width, height: this.endRow - y });
      this.band.channels[index].set(pixels.subarray(0, lengthBeforeWrap), (y % rowCount) * width);
      this.band.channels[index].set(pixels.subarray(lengthBeforeWrap));
    }
  }
}

/** Reflects `position` into [0, `length`), as SciPy's "reflect" mode does. */
function reflectIndex(position: number, length: number): number {
  const folded = (position < 0 ? -1 - position : position) % (2 * length);
  return folded < length ? folded : 2 * length - 1 - folded;
}

/** Copies `window` of one channel, plus `margin` pixels on each side, to `target`, reflecting at the image border. */
export function copyWithMargin(
  band: BandBuffer,
  channel: number,
  window: Window,
  margin: number,
  target: Float32Array,
  stride: number,
): void {
  const pixels = band.channels[channel];
  const [left, right] = [window.x - margin, window.x + window.width + margin];
  const [start, end] = [Math.max(left, 0), Math.min(right, band.width)];
  for (let row = 0; row < window.height + 2 * margin; row++) {
    const sourceOffset = (reflectIndex(window.y - margin + row, band.height) % band.rowCount) * band.width;
    const targetOffset = row * stride - left;
    target.set(pixels.subarray(sourceOffset + start, sourceOffset + end), targetOffset + start);
    for (let x = left; x < start; x++) target[targetOffset + x] = pixels[sourceOffset + reflectIndex(x, band.width)];
    for (let x = end; x < right; x++) target[targetOffset + x] = pixels[sourceOffset + reflectIndex(x, band.width)];
  }
}
