import { allocateHeap } from "../numerics/memory.ts";
import formatKernel from "./format-number.wasm.ts";
import { OutputFile } from "./output-file.ts";

const BUFFER_BYTES = 1 << 18;
/** Number of bytes that `formatNumber` may overwrite. */
const PADDING_BYTES = 128;
const NON_ASCII_PATTERN = /\P{ASCII}/u;

/** Returns a string that has one character for each byte of `text` in UTF-8. */
export const toByteString = (text: string) =>
  NON_ASCII_PATTERN.test(text) ? Buffer.from(text).toString("latin1") : text;

function createBuffer() {
  const { memory, bytes } = allocateHeap({ bytes: [Uint8Array, BUFFER_BYTES + PADDING_BYTES] });
  const { initializePowers, formatNumber } = formatKernel(memory);
  initializePowers();
  return { bytes, formatNumber };
}

let threadBuffer: ReturnType<typeof createBuffer> | undefined;

/**
 * Buffers UTF-8 text without allocating a string for each number. All writers of a thread share one buffer, so each
 * must be flushed before another is used.
 */
export class TextWriter {
  private length = 0;
  private readonly bytes: Uint8Array;
  private readonly address: number;
  private readonly formatNumber: (value: number, address: number) => number;
  private readonly consumeBytes: (bytes: Uint8Array) => void;

  /** `consumeBytes` receives each block of output, which is valid only during the call. */
  constructor(consumeBytes: (bytes: Uint8Array) => void) {
    threadBuffer ??= createBuffer();
    this.bytes = threadBuffer.bytes;
    this.address = threadBuffer.bytes.byteOffset;
    this.formatNumber = threadBuffer.formatNumber;
    this.consumeBytes = consumeBytes;
  }

  /** Writes ASCII text, or the result of `toByteString`. */
  write(byteString: string): void {
    for (let index = 0; index < byteString.length; index++) {
      if (this.length >= BUFFER_BYTES) this.flush();
      this.bytes[this.length++] = byteString.charCodeAt(index);
    }
  }

  /** Writes the same characters as `String(value)`. */
  writeNumber(value: number): void {
    if (this.length >= BUFFER_BYTES) this.flush();
    const end = this.formatNumber(value, this.address + this.length);
    if (end === 0) this.write(String(value));
    else this.length = end - this.address;
  }

  flush(): void {
    this.consumeBytes(this.bytes.subarray(0, this.length));
    this.length = 0;
  }
}

/** Creates the file `path` from the text that `writeContent` writes, which may exceed the maximum string length. */
export function writeTextFile(path: string, writeContent: (writer: TextWriter) => void): void {
  using file = new OutputFile(path);
  const writer = new TextWriter((bytes) => file.append(bytes));
  writeContent(writer);
  writer.flush();
}
