import { isUtf8 } from "node:buffer";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { allocateHeap } from "../../numerics/memory.ts";
import { type ColumnBuilder, NumberColumnBuilder, TextColumnBuilder } from "./column-builders.ts";
import { parseNumberField, parseTextField } from "./parse-fields.ts";
import scanKernel from "./scan-rows.wasm.ts";
import { assertTableSize } from "./table-size.ts";

const BLOCK_BYTES = 1 << 18;
const MAX_EXPONENT = 64;
const NEWLINE = 10;
/** Field kind of an unparsed field, for which the kernel stores the start and end addresses of the text. */
const FIELD_KIND_SPAN = 1;

/** Stores the 64 most significant bits and the binary exponent of each power of ten in `powers`. */
function fillPowersOfTen(powers: BigInt64Array): void {
  const scale = 512n;
  for (let power = -MAX_EXPONENT; power <= MAX_EXPONENT; power++) {
    const powerOfTen = 10n ** BigInt(Math.abs(power));
    const scaled = power < 0 ? (1n << scale) / powerOfTen : powerOfTen << scale;
    const discardedBits = BigInt(scaled.toString(2).length - 64);
    powers.set([scaled >> discardedBits, discardedBits - scale], 2 * (power + MAX_EXPONENT));
  }
}

/**
 * Reads the file into `text` block by block, and yields the byte length of the complete lines in each block. Yields 0
 * if a line is longer than a block.
 */
function* readLineBlocks(descriptor: number, text: Buffer): Generator<number> {
  for (let carriedBytes = 0; ;) {
    let filledBytes = carriedBytes + readSync(descriptor, text, carriedBytes, BLOCK_BYTES - carriedBytes, null);
    if (filledBytes === 0) return;
    if (filledBytes === carriedBytes) text[filledBytes++] = NEWLINE;
    const end = text.lastIndexOf(NEWLINE, filledBytes - 1) + 1;
    yield end;
    text.copyWithin(0, end, filledBytes);
    carriedBytes = filledBytes - end;
  }
}

/**
 * Returns the byte offset in `text` of the 1-based `line`, or -1 if that line is past the end of `text` or any earlier
 * line contains a bare carriage return.
 */
function findLineStart(text: Buffer, line: number): number {
  let start = 0;
  for (let lineNumber = 1; lineNumber < line; lineNumber++) {
    start = text.indexOf(NEWLINE, start) + 1;
    if (start === 0) return -1;
  }
  return /\r(?!\n)/.test(text.toString("latin1", 0, start)) ? -1 : start;
}

export interface DelimitedLayout {
  readonly delimiter: string;
  readonly firstLine: number;
  readonly isText: readonly boolean[];
}

/**
 * Parses a regular, machine-written file many times faster than the general parser, with the same result. Returns
 * undefined for any irregularity, such as text in a numeric column or a wrong field count, so that the caller falls
 * back to the general parser.
 */
export function scanSimpleRows(
  path: string,
  { delimiter, firstLine, isText }: DelimitedLayout,
): ColumnBuilder[] | undefined {
  const columnCount = isText.length;
  const capacity = Math.floor(BLOCK_BYTES / columnCount) + 2;
  const heap = allocateHeap({
    text: [Uint8Array, BLOCK_BYTES + 8],
    isText: [Uint8Array, columnCount],
    powers: [BigInt64Array, 2 * (2 * MAX_EXPONENT + 1)],
    slots: [Float64Array, columnCount * capacity],
    kinds: [Uint8Array, columnCount * capacity],
  });
  const { slots, kinds } = heap;
  const text = Buffer.from(heap.text.buffer, heap.text.byteOffset, heap.text.length);
  const spans = new Uint32Array(slots.buffer, slots.byteOffset, 2 * slots.length);
  const [decimalMark, otherDecimalMark] = delimiter === ";" ? ",." : ".,";
  const { scanRows } = scanKernel(heap.memory);
  heap.isText.set(isText.map(Number));
  fillPowersOfTen(heap.powers);

  const scanBlock = (start: number, end: number) =>
    scanRows(
      text.byteOffset + start,
      text.byteOffset + end,
      delimiter.charCodeAt(0),
      decimalMark.charCodeAt(0),
      columnCount,
      heap.isText.byteOffset,
      heap.powers.byteOffset,
      MAX_EXPONENT,
      slots.byteOffset,
      kinds.byteOffset,
      capacity,
    );
  const readField = (slotIndex: number) =>
    text.toString("utf8", spans[2 * slotIndex] - text.byteOffset, spans[2 * slotIndex + 1] - text.byteOffset);

  function appendColumn(builder: ColumnBuilder, firstSlot: number, rowCount: number): boolean {
    if (builder instanceof TextColumnBuilder) {
      for (let slotIndex = firstSlot; slotIndex < firstSlot + rowCount; slotIndex++) {
        if (kinds[slotIndex] === FIELD_KIND_SPAN) builder.push(parseTextField(readField(slotIndex)));
        else builder.repeatLast();
      }
      return true;
    }
    const columnKinds = Buffer.from(kinds.buffer, kinds.byteOffset + firstSlot, rowCount);
    for (
      let row = columnKinds.indexOf(FIELD_KIND_SPAN);
      row >= 0;
      row = columnKinds.indexOf(FIELD_KIND_SPAN, row + 1)
    ) {
      const field = readField(firstSlot + row);
      const value = field.includes(otherDecimalMark) ? undefined : parseNumberField(field, delimiter);
      if (value === undefined) return false;
      slots[firstSlot + row] = value;
    }
    builder.append(slots.subarray(firstSlot, firstSlot + rowCount));
    return true;
  }

  const descriptor = openSync(path, "r");
  try {
    let builders: ColumnBuilder[] | undefined;
    for (const end of readLineBlocks(descriptor, text)) {
      const lines = text.subarray(0, end);
      const start = builders ? 0 : findLineStart(lines, firstLine);
      const rowCount = start >= 0 && end > start && isUtf8(lines) && !lines.includes(0) ? scanBlock(start, end) : -1;
      if (rowCount < 0) return undefined;
      // The builders' initial capacity is overestimated, because unwritten memory pages use no physical memory, whereas
      // reallocation would copy every value.
      const estimatedRowCount = Math.ceil((1.1 * rowCount * fstatSync(descriptor).size) / end);
      builders ??= isText.map((isTextColumn) =>
        isTextColumn ? new TextColumnBuilder(path) : new NumberColumnBuilder(estimatedRowCount),
      );
      assertTableSize(path, builders[0].length + rowCount, columnCount);
      if (!builders.every((builder, column) => appendColumn(builder, column * capacity, rowCount))) return undefined;
    }
    return builders;
  } finally {
    closeSync(descriptor);
  }
}
