import { join } from "node:path";
import { deflateSync } from "node:zlib";
import type { Image } from "../../../../modules/data/image.ts";
import { createTempDirectory } from "../../../support/directories.ts";

// This is a simple, unoptimized TIFF writer that shares no code with the implementation under test.

export type SampleTypeName = `${"Uint" | "Int"}${8 | 16 | 32}` | `Float${32 | 64}` | `Big${"Uint" | "Int"}64`;
/** A tag's value: a string, a list of integers, raw bytes or a rational. */
export type TagValue = string | number[] | Uint8Array | { over: [number, number] };

export interface TiffPageSpec {
  width: number;
  height: number;
  value?: (x: number, y: number, sample: number) => number;
  type?: SampleTypeName;
  samples?: number;
  planar?: boolean;
  compression?: 1 | 5 | 8 | 32773;
  predictor?: 1 | 2 | 3;
  tile?: [width: number, height: number];
  rowsPerStrip?: number;
  /** Encoded bytes to store as the only strip, instead of the generated pixels. */
  strip?: Uint8Array;
  /** Tag values by tag code, which override the defaults. */
  tags?: Record<number, TagValue>;
}

export function encodeLzw(bytes: Uint8Array): Uint8Array {
  const output: number[] = [];
  let [pending, pendingBitCount, width] = [0, 0, 9];
  const table = new Map<number, number>();
  const writeCode = (code: number) => {
    pending = (pending << width) | code;
    for (pendingBitCount += width; pendingBitCount >= 8; pendingBitCount -= 8)
      output.push((pending >> (pendingBitCount - 8)) & 255);
  };
  writeCode(256);
  let prefix = bytes[0];
  for (const byte of bytes.subarray(1)) {
    const existingCode = table.get(prefix * 256 + byte);
    if (existingCode === undefined) {
      writeCode(prefix);
      table.set(prefix * 256 + byte, 258 + table.size);
      if (258 + table.size === 1 << width) width++;
      if (258 + table.size === 4094) {
        writeCode(256);
        table.clear();
        width = 9;
      }
    }
    prefix = existingCode ?? byte;
  }
  writeCode(prefix);
  if (259 + table.size === 1 << width) width++;
  writeCode(257);
  return Uint8Array.from([...output, pending << (8 - pendingBitCount)]);
}

function encodePackBits(bytes: Uint8Array): Uint8Array {
  const output: number[] = [128];
  for (let index = 0, run = 1; index < bytes.length; index += run) {
    for (run = 1; run < 128 && bytes[index + run] === bytes[index];) run++;
    if (run > 1) output.push(257 - run, bytes[index]);
    else {
      run = Math.min(3, bytes.length - index);
      output.push(run - 1, ...bytes.subarray(index, index + run));
    }
  }
  return Uint8Array.from(output);
}

const COMPRESSORS = { 1: (bytes: Uint8Array) => bytes, 5: encodeLzw, 8: deflateSync, 32773: encodePackBits };
const getBitDepth = (type: SampleTypeName) => Number(/\d+/.exec(type));

function encodeValues(values: readonly number[], type: SampleTypeName, littleEndian: boolean): Buffer {
  const bytes = Buffer.alloc((values.length * getBitDepth(type)) / 8);
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  for (const [index, value] of values.entries()) {
    const stored = type.startsWith("Big") ? BigInt(value) : value;
    view[`set${type}`]((index * getBitDepth(type)) / 8, stored as never, littleEndian);
  }
  return bytes;
}

function encodeRow(
  values: number[],
  { type = "Uint16", predictor }: TiffPageSpec,
  step: number,
  littleEndian: boolean,
) {
  const computeDifferences = (row: number[]) => row.map((value, index) => value - (row[index - step] ?? 0));
  if (predictor !== 3) return encodeValues(predictor === 2 ? computeDifferences(values) : values, type, littleEndian);
  const bytes = encodeValues(values, type, false);
  const size = getBitDepth(type) / 8;
  const planes = Array.from(
    bytes,
    (_, index) => bytes[(index % values.length) * size + Math.floor(index / values.length)],
  );
  return Buffer.from(computeDifferences(planes));
}

function* encodeBlocks(page: TiffPageSpec, littleEndian: boolean): Generator<Uint8Array> {
  const { width, height, samples = 1, tile, value = () => 1 } = page;
  const [blockWidth, blockHeight] = tile ?? [width, page.rowsPerStrip ?? height];
  const step = page.planar ? 1 : samples;
  for (let plane = 0; plane < samples / step; plane++) {
    for (let top = 0; top < height; top += blockHeight) {
      for (let left = 0; left < width; left += blockWidth) {
        const rows = Array.from({ length: tile ? blockHeight : Math.min(blockHeight, height - top) }, (_, row) => {
          const getSample = (_: unknown, index: number) =>
            value(left + Math.floor(index / step), top + row, plane + (index % step));
          return encodeRow(Array.from({ length: blockWidth * step }, getSample), page, step, littleEndian);
        });
        yield COMPRESSORS[page.compression ?? 1](Buffer.concat(rows));
      }
    }
  }
}

function buildTags(page: TiffPageSpec, offsets: number[], counts: number[]): Record<number, TagValue> {
  const { type = "Uint16", samples = 1, tile } = page;
  return {
    ...{ 256: [page.width], 257: [page.height], 258: new Array(samples).fill(getBitDepth(type)), 277: [samples] },
    ...{ 259: [page.compression ?? 1], 262: [1], 284: [page.planar ? 2 : 1], 317: [page.predictor ?? 1] },
    339: [type.includes("Float") ? 3 : type.includes("Uint") ? 1 : 2],
    ...(tile
      ? { 322: [tile[0]], 323: [tile[1]], 324: offsets, 325: counts }
      : { 273: offsets, 278: [page.rowsPerStrip ?? 2 ** 32 - 1], 279: counts }),
    ...page.tags,
  };
}

/**
 * Builds a TIFF file. Each page's IFD follows its pixels, so the file ends with the last IFD's next-IFD offset. All
 * offsets are shifted by `start` bytes.
 */
export function buildTiff(
  pages: readonly TiffPageSpec[],
  { littleEndian = true, big = false, start = 0 } = {},
): Buffer {
  const encodeNumbers = (type: SampleTypeName, ...values: number[]) => encodeValues(values, type, littleEndian);
  const encodeWord = (value: number) => encodeNumbers(big ? "BigUint64" : "Uint32", value);
  const parts: Uint8Array[] = [];
  const appendBytes = (bytes: Uint8Array) =>
    parts.slice(0, parts.push(bytes) - 1).reduce((sum, { length }) => sum + length, start);
  const encodeEntry = ([tag, value]: [string, TagValue]) => {
    const [type, size, bytes] =
      typeof value === "string"
        ? [2, 1, Buffer.from(`${value}\0`)]
        : value instanceof Uint8Array
          ? [1, 1, value]
          : "over" in value
            ? [5, 8, encodeNumbers("Uint32", ...value.over)]
            : big
              ? [16, 8, encodeNumbers("BigUint64", ...value)]
              : [4, 4, encodeNumbers("Uint32", ...value)];
    const inline =
      bytes.length <= encodeWord(0).length
        ? Buffer.concat([bytes], encodeWord(0).length)
        : encodeWord(appendBytes(bytes));
    return Buffer.concat([encodeNumbers("Uint16", Number(tag), type), encodeWord(bytes.length / size), inline]);
  };
  appendBytes(
    Buffer.concat([Buffer.from(littleEndian ? "II" : "MM"), encodeNumbers("Uint16", ...(big ? [43, 8, 0] : [42]))]),
  );
  appendBytes(encodeWord(0));
  for (const page of pages) {
    const link = parts.length - 1;
    const blocks = page.strip ? [page.strip] : [...encodeBlocks(page, littleEndian)];
    const counts = blocks.map(({ length }) => length);
    const entries = Object.entries(buildTags(page, blocks.map(appendBytes), counts)).map(encodeEntry);
    parts[link] = encodeWord(
      appendBytes(Buffer.concat([encodeNumbers(big ? "BigUint64" : "Uint16", entries.length), ...entries])),
    );
    appendBytes(encodeWord(0));
  }
  return Buffer.concat(parts);
}

export function saveTempFile(bytes: Uint8Array | string, name = "image.tif"): string {
  return join(createTempDirectory({ [name]: bytes }), name);
}

export function readPlane(image: Image, channel: number): number[] {
  return Array.from(image.read(channel, { x: 0, y: 0, width: image.width, height: image.height }));
}
