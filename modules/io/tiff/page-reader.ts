import { type Pixels, toByteView, type Window } from "../../data/image.ts";
import { TiffBlockDecoder } from "./block-decoder.ts";
import { UNCOMPRESSED_CODEC } from "./codecs.ts";
import { isSparseBlock, type TiffPage } from "./page.ts";
import { trimRowBuffers } from "./row-buffers.ts";
import { convertBytesToPixels, decodeRowSamples } from "./samples.ts";

/** The intersection of a window with one block, as half-open ranges of the block's rows and columns. */
interface BlockOverlap {
  readonly block: number;
  readonly startRow: number;
  readonly endRow: number;
  readonly left: number;
  readonly right: number;
  /** Index in the window of the intersection's first pixel. */
  readonly targetIndex: number;
  /** Whether the window includes the block's last pixel. */
  readonly includesLastPixel: boolean;
}

function* iterateOverlaps(page: TiffPage, plane: number, { x, y, width, height }: Window): Generator<BlockOverlap> {
  const { blockWidth, blockHeight } = page;
  const blocksPerRow = Math.ceil(page.width / blockWidth);
  const blocksPerColumn = Math.ceil(page.height / blockHeight);
  for (let top = y - (y % blockHeight); top < y + height; top += blockHeight) {
    for (let blockLeft = x - (x % blockWidth); blockLeft < x + width; blockLeft += blockWidth) {
      const startRow = Math.max(y - top, 0);
      const left = Math.max(x - blockLeft, 0);
      yield {
        block: (plane * blocksPerColumn + top / blockHeight) * blocksPerRow + blockLeft / blockWidth,
        startRow,
        endRow: Math.min(y + height - top, blockHeight),
        left,
        right: Math.min(x + width - blockLeft, blockWidth),
        targetIndex: (top + startRow - y) * width + blockLeft + left - x,
        includesLastPixel:
          y + height >= Math.min(top + blockHeight, page.height) &&
          x + width >= Math.min(blockLeft + blockWidth, page.width),
      };
    }
  }
}

/** Copies every `stride`-th element of `source` from `sourceIndex` to the range [`start`, `end`) of `target`. */
function copyStrided(
  source: Pixels,
  sourceIndex: number,
  stride: number,
  target: Pixels,
  start: number,
  end: number,
): void {
  for (let index = start; index < end; index++, sourceIndex += stride) target[index] = source[sourceIndex];
}

/**
 * Reads windows of one page. The reader caches only the blocks that would otherwise be decoded again for the next band
 * or the next sample.
 */
export class TiffPageReader {
  private readonly cachedBlocksByPlane: Map<number, TiffBlockDecoder>[] = [];
  private readonly page: TiffPage;

  constructor(page: TiffPage) {
    this.page = page;
  }

  /** Reads one sample of each pixel in `window`. The file must be open. */
  read(sample: number, window: Window, outputBuffer?: Uint8Array): Pixels {
    const { page } = this;
    const { arrayType, readWidened } = page.type;
    const length = window.width * window.height;
    const pixels = outputBuffer
      ? new arrayType(outputBuffer.buffer, outputBuffer.byteOffset, length)
      : new arrayType(length);
    const plane = Math.floor(sample / page.interleavedSamples);
    const previousCache = this.cachedBlocksByPlane[plane];
    const cache = new Map<number, TiffBlockDecoder>();
    this.cachedBlocksByPlane[plane] = cache;
    for (const overlap of iterateOverlaps(page, plane, window)) {
      const { block: index, startRow, endRow, targetIndex } = overlap;
      if (isSparseBlock(page, index)) {
        this.copyOverlap(new Uint8Array(page.rowBytes), 0, 0, overlap, pixels, window.width);
      } else if (page.codec !== UNCOMPRESSED_CODEC || page.isTiled) {
        const cachedBlock = previousCache?.get(index);
        const block =
          cachedBlock && !cachedBlock.isRowDiscarded(startRow) ? cachedBlock : new TiffBlockDecoder(page, index);
        this.copyOverlap(block.getRows(startRow, endRow), sample, 1, overlap, pixels, window.width);
        if (!overlap.includesLastPixel || page.interleavedSamples > 1) cache.set(index, block);
        else block.release();
      } else if (window.width === page.width && page.interleavedSamples === 1 && !readWidened) {
        this.readUncompressedRows(
          overlap,
          toByteView(pixels.subarray(targetIndex, targetIndex + (endRow - startRow) * page.width)),
        );
      } else {
        const rows = this.readUncompressedRows(overlap, new Uint8Array((endRow - startRow) * page.rowBytes));
        this.copyOverlap(rows, sample, 1, overlap, pixels, window.width);
      }
    }
    if (window.y + window.height === page.height) trimRowBuffers(page.blockHeight * page.rowBytes);
    return pixels;
  }

  /** Reads rows directly into `bytes`, since an uncompressed strip allows random access. */
  private readUncompressedRows({ block, startRow }: BlockOverlap, bytes: Uint8Array): Uint8Array {
    const { file, offsets, rowBytes } = this.page;
    return decodeRowSamples(file.readInto(bytes, offsets[block] + startRow * rowBytes), this.page);
  }

  /**
   * Copies the sample with index `sample` of each pixel in `overlap` from `rows` to `pixels`, which has `width`
   * columns. A `rowStep` of 0 repeats the first row.
   */
  private copyOverlap(
    rows: Uint8Array,
    sample: number,
    rowStep: number,
    overlap: BlockOverlap,
    pixels: Pixels,
    width: number,
  ): void {
    const { type, interleavedSamples, blockWidth } = this.page;
    const source = convertBytesToPixels(rows, type);
    const columnCount = overlap.right - overlap.left;
    const [sourceBytes, targetBytes] = [source, pixels].map(({ buffer, byteOffset, byteLength }) =>
      Buffer.from(buffer, byteOffset, byteLength),
    );
    const sampleBytes = pixels.BYTES_PER_ELEMENT;
    for (let row = 0; row < overlap.endRow - overlap.startRow; row++) {
      const start = (row * rowStep * blockWidth + overlap.left) * interleavedSamples + (sample % interleavedSamples);
      const target = overlap.targetIndex + row * width;
      if (interleavedSamples > 1) copyStrided(source, start, interleavedSamples, pixels, target, target + columnCount);
      // `Buffer.copy` takes a range, whereas `set` would need a new view for each row.
      else
        sourceBytes.copy(targetBytes, target * sampleBytes, start * sampleBytes, (start + columnCount) * sampleBytes);
    }
  }
}
