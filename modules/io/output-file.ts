import { closeSync, openSync, writeSync } from "node:fs";

/** A new file that is written by byte range. Declare it with `using`, which closes it. */
export class OutputFile {
  /** The number of bytes that have been appended or reserved. */
  size = 0;
  private readonly descriptor: number;

  constructor(path: string) {
    this.descriptor = openSync(path, "w");
  }

  /** Reserves `byteCount` bytes at the end of the file for later calls of `write`, and returns their offset. */
  reserve(byteCount: number): number {
    this.size += byteCount;
    return this.size - byteCount;
  }

  write(data: NodeJS.ArrayBufferView, offset: number): void {
    for (let writtenBytes = 0; writtenBytes < data.byteLength;)
      writtenBytes += writeSync(
        this.descriptor,
        data,
        writtenBytes,
        data.byteLength - writtenBytes,
        offset + writtenBytes,
      );
  }

  /** Writes `data` at the end of the file, and returns its offset. */
  append(data: NodeJS.TypedArray): number {
    const offset = this.reserve(data.byteLength);
    this.write(data, offset);
    return offset;
  }

  [Symbol.dispose](): void {
    closeSync(this.descriptor);
  }
}
