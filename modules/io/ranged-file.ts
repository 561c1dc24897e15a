import { closeSync, openSync, readSync, statSync } from "node:fs";
import { InputError } from "../../engine/module/index.ts";
import { DecodeError } from "./codecs/decode-buffer.ts";

const MAX_BYTES_PER_READ = 2 ** 30;

/** A file that is read by byte range. It is open only during `withOpenFile`, so an image needs no close method. */
export class RangedFile {
  readonly size: number;
  private descriptor = -1;
  readonly path: string;

  constructor(path: string) {
    this.path = path;
    this.size = statSync(path).size;
  }

  withOpenFile<T>(callback: () => T): T {
    if (this.descriptor >= 0) return callback();
    this.descriptor = openSync(this.path, "r");
    try {
      return callback();
    } finally {
      closeSync(this.descriptor);
      this.descriptor = -1;
    }
  }

  assertRangeExists(offset: number, length: number): void {
    if (offset + length > this.size)
      throw this.createTruncationError(`it has ${this.size} bytes, and needs ${offset + length}`);
  }

  read(offset: number, length: number): Buffer {
    this.assertRangeExists(offset, length);
    return this.readInto(Buffer.allocUnsafeSlow(length), offset);
  }

  readInto<Bytes extends Uint8Array>(bytes: Bytes, offset: number): Bytes {
    for (let totalRead = 0; totalRead < bytes.length;) {
      const bytesRead = readSync(
        this.descriptor,
        bytes,
        totalRead,
        Math.min(bytes.length - totalRead, MAX_BYTES_PER_READ),
        offset + totalRead,
      );
      if (bytesRead === 0) throw this.createTruncationError("it shrank while it was being read");
      totalRead += bytesRead;
    }
    return bytes;
  }

  /** Returns an `InputError` whose text is the file's path followed by `message`. */
  createError(message: string): InputError {
    return new InputError(`${this.path} ${message}`);
  }

  createTruncationError(reason: string): InputError {
    return this.createError(`is truncated: ${reason}. Copy or export it again.`);
  }

  createCorruptionError(reason: string): InputError {
    return this.createError(`is damaged: ${reason}. Copy or export it again.`);
  }

  /** Calls `callback`, and converts a `DecodeError` to an `InputError` that names the file. */
  withDecodeErrors<T>(callback: () => T): T {
    try {
      return callback();
    } catch (error) {
      throw error instanceof DecodeError ? this.createCorruptionError(error.message) : error;
    }
  }
}
