import { existsSync } from "node:fs";
import { join } from "node:path";
import { InputError } from "../../../engine/module/index.ts";
import { DecodeError, getDecodeBuffer, MAX_DECODED_BYTES } from "../codecs/decode-buffer.ts";
import { decompressBytes } from "../codecs/zlib.ts";
import { RangedFile } from "../ranged-file.ts";
import { convertBytesToPixels, convertToLittleEndian, SAMPLE_TYPES } from "../tiff/samples.ts";
import { TIFF_SAMPLE_FORMAT } from "../tiff/tags.ts";
import { CHUNK_CODECS, verifyAndStripChecksum } from "./codecs.ts";
import { getJsonField, toJsonArray, type ZarrNode } from "./metadata.ts";

type Values = ArrayLike<number | string>;

const SHARD_ENTRY_BYTES = 16;
const MISSING_CHUNK_OFFSET = 2n ** 64n - 1n;
const SAMPLE_FORMATS = { u: TIFF_SAMPLE_FORMAT.unsigned, i: TIFF_SAMPLE_FORMAT.signed, f: TIFF_SAMPLE_FORMAT.float };

/** The metadata of a Zarr v2 or v3 array, in one form. */
interface ArrayMetadata {
  readonly shape: number[];
  readonly chunkShape: number[];
  /** The shape of the block that one file holds, which is larger than a chunk if the array is sharded. */
  readonly fileShape: number[];
  /** The type in NumPy's notation, such as `<f4`, `|b1` or `<U10`. `|O` is variable-length UTF-8. */
  readonly dtype: string;
  readonly isColumnMajor: boolean;
  readonly codecs: string[];
  readonly shardIndex?: { readonly isFirst: boolean; readonly hasChecksum: boolean };
  getChunkKey(coordinates: readonly number[]): string;
}

const parseShape = (json: unknown) => toJsonArray(json).map(Number);
const listNames = (json: unknown, key: string) => toJsonArray(json).map((item) => String(getJsonField(item, key)));

function parseV2Metadata(json: unknown): ArrayMetadata {
  const chunkShape = parseShape(getJsonField(json, "chunks"));
  const codecs = [...toJsonArray(getJsonField(json, "filters")), getJsonField(json, "compressor")].filter(Boolean);
  return {
    shape: parseShape(getJsonField(json, "shape")),
    chunkShape,
    fileShape: chunkShape,
    dtype: String(getJsonField(json, "dtype")),
    isColumnMajor: getJsonField(json, "order") === "F",
    codecs: listNames(codecs, "id"),
    getChunkKey: (coordinates) =>
      coordinates.join(getJsonField(json, "dimension_separator") === "/" ? "/" : ".") || "0",
  };
}

function parseV3DataType(json: unknown, byteOrder: string): string {
  if (json === "string") return "|O";
  if (json === "bool") return "|b1";
  if (getJsonField(json, "name") === "fixed_length_utf32")
    return `${byteOrder}U${Number(getJsonField(json, "configuration", "length_bytes")) / 4}`;
  const [, letter, bits] = /^([uif])(?:int|nt|loat)(\d+)$/.exec(String(json)) ?? [];
  return letter ? `${byteOrder}${letter}${Number(bits) / 8}` : JSON.stringify(json);
}

function parseV3Metadata(json: unknown): ArrayMetadata {
  const isSharded = listNames(getJsonField(json, "codecs"), "name").join() === "sharding_indexed";
  const shard = isSharded ? getJsonField(json, "codecs", 0, "configuration") : undefined;
  const codecs = toJsonArray(getJsonField(shard ?? json, "codecs"));
  const isBigEndian = codecs.some((codec) => getJsonField(codec, "configuration", "endian") === "big");
  const fileShape = parseShape(getJsonField(json, "chunk_grid", "configuration", "chunk_shape"));
  const prefix = getJsonField(json, "chunk_key_encoding", "name") === "v2" ? [] : ["c"];
  const separator = getJsonField(json, "chunk_key_encoding", "configuration", "separator") ?? (prefix[0] ? "/" : ".");
  return {
    shape: parseShape(getJsonField(json, "shape")),
    chunkShape: shard ? parseShape(getJsonField(shard, "chunk_shape")) : fileShape,
    fileShape,
    dtype: parseV3DataType(getJsonField(json, "data_type"), isBigEndian ? ">" : "<"),
    isColumnMajor: false,
    codecs: listNames(codecs, "name").filter((name) => name !== "bytes"),
    shardIndex: isSharded
      ? {
          isFirst: getJsonField(shard, "index_location") === "start",
          hasChecksum: listNames(getJsonField(shard, "index_codecs"), "name").includes("crc32c"),
        }
      : undefined,
    getChunkKey: (coordinates) => [...prefix, ...coordinates].join(separator === "/" ? "/" : ".") || "0",
  };
}

/** Decodes `input` with a codec whose decoded size is known only from the data, as it is for variable-length text. */
function decodeBytes(input: Uint8Array, codec: string): Uint8Array {
  if (codec === "crc32c") return verifyAndStripChecksum(input);
  if (codec !== "blosc" && codec !== "lz4") {
    const format = codec === "zlib" ? "deflate" : (codec as "gzip" | "zstd");
    return decompressBytes(format, input, 4 * input.length, MAX_DECODED_BYTES);
  }
  const decodedLength = Buffer.from(input.subarray(0, 8)).readUint32LE(codec === "blosc" ? 4 : 0);
  if (decodedLength > MAX_DECODED_BYTES) throw new DecodeError("a chunk declares over 256 MiB");
  const buffer = getDecodeBuffer(Math.max(decodedLength, input.length));
  buffer.input.set(input);
  const [encoded, output] = [buffer.input.subarray(0, input.length), buffer.output.subarray(0, decodedLength)];
  return CHUNK_CODECS.get(codec)?.(buffer, encoded, output) ?? output;
}

/** Parses numcodecs' `vlen-utf8` format: the number of strings, and then each string's byte length and bytes. */
function parseVariableLengthText(bytes: Buffer): string[] {
  const texts: string[] = [];
  for (let offset = 4; texts.length < bytes.readUint32LE(0);) {
    const end = offset + 4 + bytes.readUint32LE(offset);
    if (end > bytes.length) throw new DecodeError("a chunk of text is truncated");
    texts.push(bytes.toString("utf8", offset + 4, end));
    offset = end;
  }
  return texts;
}

/** Returns the function that converts a decoded chunk to values, or undefined if `dtype` is unsupported. */
function createValueParser({ dtype, codecs }: ArrayMetadata): ((bytes: Buffer) => Values) | undefined {
  if (dtype === "|O") return codecs[0] === "vlen-utf8" ? parseVariableLengthText : undefined;
  const [, byteOrder, letter, size] = /^([<>|])([uifbU])([1-9]\d{0,3})$/.exec(dtype.replace("|b1", "|u1")) ?? [];
  if (letter === "U" && byteOrder === "<") {
    return (bytes) => {
      const codePoints = new Uint32Array(bytes.buffer, bytes.byteOffset, bytes.length / 4);
      return Array.from({ length: codePoints.length / Number(size) }, (_, index) =>
        String.fromCodePoint(...codePoints.subarray(index * Number(size), (index + 1) * Number(size)).filter(Boolean)),
      );
    };
  }
  const format = SAMPLE_FORMATS[letter as keyof typeof SAMPLE_FORMATS];
  const type = SAMPLE_TYPES.find((candidate) => candidate.format === format && candidate.bytes === Number(size));
  return (
    type && ((bytes) => convertBytesToPixels(byteOrder === ">" ? convertToLittleEndian(bytes, type) : bytes, type))
  );
}

/** Returns the encoded bytes of the chunk at `coordinates`, or undefined if it is not stored. */
function readEncodedChunk(directory: string, metadata: ArrayMetadata, coordinates: number[]): Uint8Array | undefined {
  const { chunkShape, fileShape, shardIndex, getChunkKey } = metadata;
  const counts = fileShape.map((length, axis) => length / chunkShape[axis]);
  const path = join(directory, getChunkKey(coordinates.map((index, axis) => Math.floor(index / counts[axis]))));
  if (!existsSync(path)) return undefined;
  const file = new RangedFile(path);
  return file.withOpenFile(() => {
    if (!shardIndex) return file.read(0, file.size);
    const indexBytes = counts.reduce((a, b) => a * b, SHARD_ENTRY_BYTES) + (shardIndex.hasChecksum ? 4 : 0);
    const index = file.read(shardIndex.isFirst ? 0 : Math.max(file.size - indexBytes, 0), indexBytes);
    if (shardIndex.hasChecksum) verifyAndStripChecksum(index);
    const entry = counts.reduce((total, count, axis) => total * count + (coordinates[axis] % count), 0);
    const [offset, length] = [0, 8].map((field) => index.readBigUInt64LE(entry * SHARD_ENTRY_BYTES + field));
    return offset === MISSING_CHUNK_OFFSET ? undefined : file.read(Number(offset), Number(length));
  });
}

/**
 * Opens a Zarr array of numbers, booleans or text that has at most two axes, such as a column of a table.
 *
 * @param node The array.
 * @param allowsMissingChunks Whether an absent chunk holds the fill value. Otherwise it is an error.
 * @returns The shape, and a function that yields the values in row-major slices of complete rows.
 */
export function openZarrDataArray({ directory, array }: ZarrNode, allowsMissingChunks: boolean) {
  const metadata = (array?.format === 2 ? parseV2Metadata : parseV3Metadata)(array?.json);
  const { shape, chunkShape, fileShape, dtype, isColumnMajor } = metadata;
  const codecs = metadata.codecs.filter((name) => name !== "vlen-utf8").map((name) => name.replace("numcodecs.", ""));
  const parseValues = createValueParser(metadata);
  const unsupportedCodec = codecs.find((name) => !CHUNK_CODECS.has(name));
  if (!parseValues || unsupportedCodec) {
    const feature = unsupportedCodec ? `the codec ${unsupportedCodec}` : `the type ${dtype}`;
    throw new InputError(`${directory}  uses ${feature}, which cannot be read. Save the table with write_h5ad.`);
  }
  const isValidAxis = (length: number, axis: number) =>
    [length, chunkShape[axis], fileShape[axis] / chunkShape[axis]].every((n) => Number.isSafeInteger(n) && n >= 0);
  if (!shape.every(isValidAxis) || chunkShape.length !== shape.length)
    throw new Error(`${directory} has no valid shape`);
  const isText = /[OU]/.test(dtype);
  const [[rowCount = 1, width = 1], [chunkRows = 1, chunkWidth = 1]] = [shape, chunkShape];
  const [rowStride, columnStride] = isColumnMajor ? [1, chunkRows] : [chunkWidth, 1];
  const declaredFill = getJsonField(array?.json, "fill_value");
  const fillValue = isText ? "" : Number(declaredFill ?? 0);

  const readChunk = (coordinates: number[]): Values | undefined => {
    const encoded = readEncodedChunk(directory, metadata, coordinates.slice(0, shape.length));
    if (!encoded) {
      // A chunk of one column may be a channel without signal.
      if (allowsMissingChunks || (shape.length === 2 && chunkWidth === 1)) return undefined;
      throw new InputError(
        `${directory}  lacks the chunk for row ${coordinates[0] * chunkRows + 1}. Copy the whole store again or, ` +
          "if that chunk is empty, save the table with write_h5ad.",
      );
    }
    // The copy aligns the bytes, and outlives the decode buffer.
    const values = parseValues(Buffer.from(new Uint8Array(codecs.reduceRight(decodeBytes, encoded)).buffer));
    if (values.length === chunkRows * chunkWidth) return values;
    throw new Error(`${directory} has a chunk of the wrong size`);
  };

  function* readSlices(): Generator<[firstRow: number, slice: Values]> {
    for (let top = 0; top < rowCount; top += chunkRows) {
      const height = Math.min(chunkRows, rowCount - top);
      const slice: { [index: number]: number | string; length: number } = isText
        ? new Array<string>(height * width)
        : new Float64Array(height * width);
      for (let left = 0; left < width; left += chunkWidth) {
        const chunk = readChunk([top / chunkRows, left / chunkWidth]);
        const columnCount = Math.min(chunkWidth, width - left);
        for (let row = 0; row < height; row++) {
          for (let column = 0; column < columnCount; column++)
            slice[row * width + left + column] = chunk ? chunk[row * rowStride + column * columnStride] : fillValue;
        }
      }
      yield [top, slice];
    }
  }
  return { shape, isText, readSlices };
}
