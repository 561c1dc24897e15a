import { closeSync, openSync, readSync } from "node:fs";
import Papa from "papaparse";
import { createTextDecoder } from "../common/text-decoder.ts";

/** One row of a delimited text file or a worksheet. */
export interface DelimitedRow {
  /** The 1-based number of the line on which the row starts. */
  line: number;
  /** The text of each field. */
  fields: string[];
}

const BLOCK_BYTES = 1 << 20;
const FIRST_SLICE_LENGTH = 1 << 14;
const MAX_ROW_LENGTH = 1 << 24;
const UNCLOSED_QUOTE_MESSAGE = 'a quote is not closed. Inside a quoted field, write a quote as "".';

/**
 * Yields the text of the file at `path` in blocks, because a large table exceeds the maximum string length. Line
 * endings are normalized to "\n".
 */
export function* readTextBlocks(path: string): Generator<string> {
  const decodeBlock = createTextDecoder(path);
  const bytes = Buffer.allocUnsafe(BLOCK_BYTES);
  const descriptor = openSync(path, "r");
  try {
    let endedInCarriageReturn = false;
    for (let length = -1; length !== 0;) {
      length = readSync(descriptor, bytes);
      const text = decodeBlock(bytes.subarray(0, length), length === 0);
      yield (endedInCarriageReturn && text.startsWith("\n") ? text.slice(1) : text).replace(/\r\n?/g, "\n");
      endedInCarriageReturn = text.endsWith("\r");
    }
  } finally {
    closeSync(descriptor);
  }
}

export const isBlankField = (field: string): boolean => field.trim() === "";

/** Yields the text of `blocks` in slices that double in length, because most callers need only the first rows. */
function* splitLeadingText(blocks: Iterable<string>): Generator<string> {
  let sliceLength = FIRST_SLICE_LENGTH;
  for (const block of blocks) {
    for (let start = 0; start < block.length; sliceLength = Math.min(2 * sliceLength, MAX_ROW_LENGTH)) {
      yield block.slice(start, start + sliceLength);
      start += sliceLength;
    }
  }
}

/**
 * Parses `blocks` into rows, skipping blank rows. Calls `onError` for a row that has an invalid quote or is too long.
 */
export function* parseDelimitedRows(
  blocks: Iterable<string>,
  delimiter: string,
  onError: (line: number, message: string) => void,
): Generator<DelimitedRow> {
  let line = 1;
  let remainder = "";
  function* parseBlock(text: string, hasMoreBlocks: boolean): Generator<DelimitedRow> {
    const parser = new Papa.Parser({ delimiter, newline: "\n" });
    const { data, errors, meta } = parser.parse(text, 0, hasMoreBlocks) as Papa.ParseResult<string[]>;
    const invalidRows = new Set(errors.map(({ row }) => row));
    const hasQuotes = text.includes('"');
    remainder = text.slice(meta.cursor);
    for (const [index, fields] of data.entries()) {
      if (invalidRows.has(index)) onError(line, UNCLOSED_QUOTE_MESSAGE);
      if (!fields.every(isBlankField)) yield { line, fields };
      line += hasQuotes ? fields.join("").split("\n").length : 1;
    }
  }
  for (const block of splitLeadingText(blocks)) {
    yield* parseBlock(remainder + block, true);
    // After an unclosed quote, the remainder would grow to the end of the file and be parsed again for each block.
    if (remainder.length > MAX_ROW_LENGTH)
      onError(line, remainder.includes('"') ? UNCLOSED_QUOTE_MESSAGE : "this row is over 16 million characters long.");
  }
  yield* parseBlock(remainder, false);
}
