import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, gzipSync, zstdCompressSync } from "node:zlib";
import * as fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { expect, it } from "vitest";
import { getAddressRange, getDecodeBuffer } from "../../../../modules/io/codecs/decode-buffer.ts";
import { readParquetTable } from "../../../../modules/io/parquet/read.ts";
import { listColumnRoles, toColumnArrays, writeTempFile } from "../../../support/tables.ts";

// pandas wrote both files from one three-row frame: with RangeIndex(5, 11, 2, name="CellID"), and with the index [7, 3,
// 4].
const RANGE_INDEX = join(import.meta.dirname, "range-index.parquet");
const UNNAMED_INDEX = join(import.meta.dirname, "unnamed-index.parquet");

it("reads categories, nulls, 64-bit integers and an index that is only in the file's metadata", async () => {
  expect(toColumnArrays(await readParquetTable(RANGE_INDEX))).toEqual({
    sample: ["001", "001", "b"],
    cell: [5, 7, 9],
    CD3: [0.5, NaN, 2],
    area: [10, 20, 30],
  });
});

it("does not classify an unnamed index as a marker", async () => {
  const roles = listColumnRoles(await readParquetTable(UNNAMED_INDEX));
  expect(roles).toEqual(["sample:key", "cell:key", "CD3:marker", "area:geometry", "__index_level_0__:value"]);
});

// pandas wrote this file uncompressed, with data_page_version="2.0" and row_group_size=2.
const PAGE_V2 = join(import.meta.dirname, "page-v2.parquet");

it("reads version 2 data pages in several row groups", async () => {
  expect(toColumnArrays(await readParquetTable(PAGE_V2))).toEqual({
    cell: [1, 2, 3],
    CD3: [0.5, NaN, 2],
    CD4: [1, 2, 3],
    note: ["a", "", "b"],
  });
});

// Each case overwrites bytes of PAGE_V2. A header field is a tag byte followed by a zigzag varint.
it.each([
  ["a missing compressed size", 8, "11"],
  ["a negative compressed size", 9, "01"],
  ["a negative uncompressed size", 7, "01"],
  ["more dictionary entries than bytes", 12, "7e"],
  ["no level sizes", 233, "82"],
])("rejects a page with %s", async (_, offset, hex) => {
  const path = writeTempFile(readFileSync(PAGE_V2).fill(hex, offset, offset + hex.length / 2, "hex"), "cells.parquet");
  await expect(readParquetTable(path)).rejects.toThrow(/cells\.parquet .*page .*is damaged/);
});

it.each([
  ["a run of 134 million dictionary indices", "fefeff7f", /page of "CD3" is damaged/],
  ["a dictionary index that is out of range", "a00607", /not in its dictionary/],
])("rejects %s", async (_, hex, message) => {
  const data = Array.from({ length: 400 }, (_, row) => (row % 2) + 0.5);
  const columnData = [{ name: "CD3", type: "DOUBLE", encoding: "RLE_DICTIONARY", data }];
  const bytes = Buffer.from(parquetWriteBuffer({ columnData, codec: "UNCOMPRESSED" }));
  // The alternating indices are bit-packed as 0xaa bytes, which follow a one-byte run header.
  bytes.write(hex, bytes.indexOf("aaaaaaaa", 0, "hex") - 1, "hex");
  await expect(readParquetTable(writeTempFile(bytes, "cells.parquet"))).rejects.toThrow(message);
});

it("reports that a file may be truncated", async () => {
  const path = writeTempFile(readFileSync(RANGE_INDEX).subarray(0, 500), "cells.parquet");
  await expect(readParquetTable(path)).rejects.toThrow(/cells\.parquet .*truncated/);
});

/** Encodes `bytes` as an LZ4 block that has only literals. */
function encodeLz4Literals(bytes: Uint8Array): Buffer {
  const extraLength = bytes.length - 15;
  const lengthBytes = extraLength < 0 ? [] : [...new Array(Math.floor(extraLength / 255)).fill(255), extraLength % 255];
  return Buffer.concat([Buffer.of(Math.min(bytes.length, 15) << 4, ...lengthBytes), bytes]);
}

/** Encodes each half of `bytes` as an LZ4 block in Hadoop's framing. */
function encodeHadoopLz4(bytes: Uint8Array): Buffer {
  const frames = [bytes.subarray(0, bytes.length >> 1), bytes.subarray(bytes.length >> 1)].flatMap((half) => {
    const block = encodeLz4Literals(half);
    return [Buffer.from(Uint32Array.of(half.length, block.length).buffer).swap32(), block];
  });
  return Buffer.concat(frames);
}

it.each([
  ["UNCOMPRESSED", undefined],
  ["SNAPPY", undefined],
  ["GZIP", gzipSync],
  ["BROTLI", brotliCompressSync],
  ["ZSTD", zstdCompressSync],
  ["LZ4_RAW", encodeLz4Literals],
  ["LZ4", encodeLz4Literals],
  ["LZ4", encodeHadoopLz4],
])("reads each encoding, with nulls, in any pages and row groups: %s", async (codec, compress) => {
  const path = writeTempFile("", "cells.parquet");
  const runs = fc.array(fc.tuple(fc.option(fc.integer({ min: -9, max: 9 })), fc.integer({ min: 1, max: 20 })));
  const sizes = fc.record({
    rowGroupSize: fc.integer({ min: 20, max: 99 }),
    pageSize: fc.integer({ min: 64, max: 999 }),
  });
  const toText = (value: number) => `µ${value}`;
  const layouts = [
    ["DOUBLE", ["PLAIN", "RLE_DICTIONARY", "BYTE_STREAM_SPLIT"], (value: number) => value / 3],
    ["FLOAT", ["PLAIN", "RLE_DICTIONARY", "BYTE_STREAM_SPLIT"], (value: number) => value / 4],
    ["INT32", ["PLAIN", "DELTA_BINARY_PACKED"], (value: number) => value * 1001],
    ["INT64", ["PLAIN", "RLE_DICTIONARY"], (value: number) => BigInt(value) * 1_234_567_890_123_456n],
    ["STRING", ["PLAIN", "RLE_DICTIONARY", "DELTA_BYTE_ARRAY"], toText],
    ["BOOLEAN", ["PLAIN", "RLE"], (value: number) => value > 0],
  ];
  const property = fc.asyncProperty(runs, sizes, async (pairs, options) => {
    const values = [...pairs.flatMap(([value, length]) => new Array(length).fill(value)), 1];
    const columnData = layouts.flatMap(([type, encodings, convert]) =>
      encodings.map((encoding) => ({
        name: `${type} ${encoding}`,
        type,
        encoding,
        data: values.map((value) => (value === null ? null : convert(value))),
      })),
    );
    const compressors = compress && { [codec]: compress };
    writeFileSync(path, Buffer.from(parquetWriteBuffer({ columnData, codec, compressors, ...options })));
    const actual = toColumnArrays(await readParquetTable(path));
    for (const { name, type, data } of columnData) {
      const isText = type === "STRING" || type === "BOOLEAN";
      expect(actual[name], name).toEqual(data.map((value) => (isText ? String(value ?? "") : Number(value ?? NaN))));
    }
  });
  await fc.assert(property, { seed: codec.length, numRuns: 3 });
});

it.each([
  ["a match with a one-byte distance", "06 046162 0102", "ababab"],
  ["a match with a two-byte distance", "05 046162 0a0200", "ababa"],
  ["a match with a four-byte distance", "03 046162 0302000000", "aba"],
  ["a literal with a three-byte length", "02 f8010000 6162", "ab"],
  ["a match before the start", "06 046162 0103", undefined],
  ["a match of distance 0", "06 046162 0100", undefined],
  ["too much output", "06 046162 0502", undefined],
  ["a truncated literal", "06 146162", undefined],
])("decodes or rejects Snappy data with %s", (_, hex, expected) => {
  const { kernels, input, output } = getDecodeBuffer(0);
  const block = Buffer.from(hex.replaceAll(" ", ""), "hex");
  input.set(block);
  const decoded = output.subarray(0, block[0]);
  const isValid = kernels.decodeSnappy(
    ...getAddressRange(input.subarray(0, block.length)),
    ...getAddressRange(decoded),
  );
  expect(isValid ? Buffer.from(decoded).toString() : undefined).toBe(expected);
});
