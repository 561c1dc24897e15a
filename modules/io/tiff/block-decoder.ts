import { copyBytes, getDecodeBuffer, isInDecodeBuffer } from "../codecs/decode-buffer.ts";
import { MAX_SINGLE_CHUNK_BYTES } from "./codecs.ts";
import { countStoredRows, type TiffPage } from "./page.ts";
import { acquireRowBuffer, releaseRowBuffer } from "./row-buffers.ts";
import { decodeRowSamples } from "./samples.ts";
import { TIFF_PREDICTOR } from "./tags.ts";

const EMPTY_BYTES: Uint8Array = new Uint8Array(0);

/**
 * Decodes one strip or tile in row order. A block is decoded in one call if it has at most `MAX_SINGLE_CHUNK_BYTES` or
 * its codec cannot stream, and otherwise incrementally as rows are requested.
 */
export class TiffBlockDecoder {
  private readonly decodedChunks: Generator<Uint8Array>;
  private readonly isSmall: boolean;
  private pendingBytes = EMPTY_BYTES;
  /** The decoded rows from `top` (inclusive) to `bottom` (exclusive). */
  private decodedRows = EMPTY_BYTES;
  private top = 0;
  private bottom = 0;
  private readonly page: TiffPage;
  private readonly index: number;

  constructor(page: TiffPage, index: number) {
    this.page = page;
    this.index = index;
    const { file, codec, offsets, byteCounts } = page;
    const decodedBytes = page.blockHeight * page.rowBytes;
    this.isSmall = codec.isSingleChunk || decodedBytes <= MAX_SINGLE_CHUNK_BYTES;
    this.decodedChunks = codec.decode({ file, offset: offsets[index], byteCount: byteCounts[index], decodedBytes });
  }

  isRowDiscarded(row: number): boolean {
    return row < this.top;
  }

  /** Returns the rows in [`startRow`, `endRow`) as little-endian samples. `startRow` must not have been discarded. */
  getRows(startRow: number, endRow: number): Uint8Array {
    if (endRow > this.bottom) {
      if (this.isSmall) this.decodeAllRows();
      else this.decodeRows(startRow, endRow);
    }
    return this.decodedRows.subarray(
      (startRow - this.top) * this.page.rowBytes,
      (endRow - this.top) * this.page.rowBytes,
    );
  }

  /** Returns the row buffer to the pool. The decoder must not be used afterwards. */
  release(): void {
    if (this.isSmall && this.decodedRows.length > 0) releaseRowBuffer(this.decodedRows);
  }

  private decodeAllRows(): void {
    const rowCount = countStoredRows(this.page, this.index);
    const length = rowCount * this.page.rowBytes;
    const bytes = this.readBytes(length);
    // The kernels that reverse a predictor work only in the decode buffer.
    const needsCopy = this.page.predictor !== TIFF_PREDICTOR.none && !isInDecodeBuffer(bytes);
    const buffered = needsCopy ? getDecodeBuffer(length).output.subarray(0, length) : bytes;
    if (needsCopy) copyBytes(bytes, buffered);
    this.decodedRows = acquireRowBuffer(length);
    copyBytes(decodeRowSamples(buffered, this.page), this.decodedRows);
    this.pendingBytes = EMPTY_BYTES;
    this.bottom = rowCount;
  }

  private decodeRows(top: number, bottom: number): void {
    const { rowBytes } = this.page;
    const retainedRows = this.decodedRows.subarray((top - this.top) * rowBytes);
    for (; this.bottom < top; this.bottom++) this.readBytes(rowBytes);
    const newRows = decodeRowSamples(this.readBytes((bottom - this.bottom) * rowBytes), this.page);
    this.decodedRows = retainedRows.length === 0 ? newRows : Buffer.concat([retainedRows, newRows]);
    this.top = top;
    this.bottom = bottom;
  }

  /** Returns the next `length` decoded bytes, aligned for the sample type. */
  private readBytes(length: number): Uint8Array {
    const firstChunk = this.readUpTo(length);
    if (firstChunk.length === length && firstChunk.byteOffset % this.page.type.bytes === 0) return firstChunk;
    const bytes = new Uint8Array(length);
    bytes.set(firstChunk);
    for (let offset = firstChunk.length; offset < length;) {
      const chunk = this.readUpTo(length - offset);
      bytes.set(chunk, offset);
      offset += chunk.length;
    }
    return bytes;
  }

  private readUpTo(length: number): Uint8Array {
    while (this.pendingBytes.length === 0) {
      const { done, value } = this.decodedChunks.next();
      if (done) throw this.page.file.createCorruptionError("a strip or tile has fewer pixels than expected");
      this.pendingBytes = value;
    }
    const bytes = this.pendingBytes.subarray(0, length);
    this.pendingBytes = this.pendingBytes.subarray(length);
    return bytes;
  }
}
