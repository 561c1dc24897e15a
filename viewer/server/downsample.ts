import { type Image, type Pixels, type Size, splitIntoBands, type Window } from "../../modules/data/image.ts";

const BAND_PIXEL_COUNT = 2 ** 21;

/** Returns the factor by which `source` is smaller than `fullSize`. A power of 2 within rounding error is made exact. */
function getReductionFactor(source: Size, fullSize: Size): number {
  const factor = fullSize.width / source.width;
  const powerOfTwo = 2 ** Math.round(Math.log2(factor));
  return Math.abs(fullSize.width / powerOfTwo - source.width) <= 1 ? powerOfTwo : factor;
}

/** Returns the smallest of `sources` that has at least the resolution of pyramid level `level`. The first is full size. */
export function selectSource<Source extends Size>(sources: readonly Source[], level: number): Source {
  return sources
    .filter((source) => getReductionFactor(source, sources[0]) <= 2 ** level)
    .reduce((smallest, source) => (source.width < smallest.width ? source : smallest));
}

/** Returns the `count` + 1 source coordinates that bound the target pixels from `start` on. */
function computeBinEdges(start: number, count: number, ratio: number, sourceLength: number): Int32Array {
  return new Int32Array(count + 1).map((_, index) => Math.min(Math.round((start + index) * ratio), sourceLength));
}

/** Adds the pixels from `rowOffset` on to the `sums` from `sumOffset` on, in the bins that `edges` bound. */
function accumulateRow(
  pixels: Pixels,
  rowOffset: number,
  edges: Int32Array,
  sums: Float32Array,
  sumOffset: number,
): void {
  let index = rowOffset + edges[0];
  for (let bin = 1; bin < edges.length; bin++) {
    let sum = 0;
    for (const end = rowOffset + edges[bin]; index < end; index++) sum += pixels[index];
    sums[sumOffset + bin - 1] += sum;
  }
}

/**
 * Reads `window` of pyramid level `level` by area averaging of `source`, which is the image of size `fullSize` or a
 * reduced copy of it. The source is read in bands, so memory use is independent of `level`. A pixel that is not finite
 * becomes 0.
 */
export function readDownsampled(
  source: Image,
  fullSize: Size,
  channel: number,
  level: number,
  window: Window,
): Float32Array<ArrayBuffer> {
  const ratio = 2 ** level / getReductionFactor(source, fullSize);
  const columnEdges = computeBinEdges(window.x, window.width, ratio, source.width);
  const rowEdges = computeBinEdges(window.y, window.height, ratio, source.height);
  const [x, y] = [columnEdges[0], rowEdges[0]];
  const size = { width: columnEdges[window.width] - x, height: rowEdges[window.height] - y };
  const means = new Float32Array(window.width * window.height);
  if (size.width === 0) return means;
  let targetRow = 0;
  for (const band of splitIntoBands(size, Math.ceil(BAND_PIXEL_COUNT / size.width))) {
    const pixels = source.read(channel, { ...band, x, y: y + band.y });
    for (let row = 0; row < band.height; row++) {
      while (y + band.y + row >= rowEdges[targetRow + 1]) targetRow++;
      accumulateRow(pixels, row * size.width - x, columnEdges, means, targetRow * window.width);
    }
  }
  for (let row = 0, index = 0; row < window.height; row++) {
    for (let column = 0; column < window.width; column++, index++) {
      const mean =
        means[index] / ((rowEdges[row + 1] - rowEdges[row]) * (columnEdges[column + 1] - columnEdges[column]));
      means[index] = Number.isFinite(mean) ? mean : 0;
    }
  }
  return means;
}
