import { Unzlib } from "fflate";
import { InputError } from "../../../engine/module/index.ts";
import { allocateHeap } from "../../numerics/memory.ts";
import { getAddressRange, getDecodeBuffer, MAX_DECODED_BYTES } from "../codecs/decode-buffer.ts";
import type { FrameShape } from "../codecs/frame-decoder.ts";
import { decodeJpeg } from "../codecs/jpeg.ts";
import { decodeJpeg2000 } from "../codecs/jpeg2000.ts";
import { decompressInto } from "../codecs/zlib.ts";
import type { ImageFileDirectory } from "./directory.ts";
import lzwKernel from "./lzw.wasm.ts";
import type { SampleType } from "./samples.ts";
import { PHOTOMETRIC_INTERPRETATION, TIFF_COMPRESSION } from "./tags.ts";
import type { TiffFile } from "./tiff-file.ts";

/** The location and size of a compressed strip or tile in its file. */
export interface EncodedBlock {
  readonly file: TiffFile;
  readonly offset: number;
  readonly byteCount: number;
  /** Decoded size of a full block in bytes. The last strip of a page may be smaller. */
  readonly decodedBytes: number;
}

export interface TiffCodec {
  /**
   * The format's maximum ratio of decoded to encoded size, used to reject a corrupt header before memory is allocated.
   */
  readonly maxCompressionRatio: number;
  /** Whether `decode` yields a single chunk regardless of the block's size. */
  readonly isSingleChunk?: boolean;
  /**
   * Yields the decoded bytes in chunks, so that a large strip need not fit in memory. If there is only one chunk, it
   * may be a view of the decode buffer.
   */
  decode(encoded: EncodedBlock): Generator<Uint8Array>;
}

/** Maximum size in bytes of a strip or tile that is decoded in one call when its codec also supports streaming. */
export const MAX_SINGLE_CHUNK_BYTES = 2 ** 26;
const CHUNK_BYTES = 2 ** 22;
/** Lower bound on the decoded size limit of a block, in bytes including padding. */
const MIN_PADDED_BYTES = 2 ** 21;
const DEFLATE_INPUT_BYTES = 2 ** 16;
const MAX_PACKET_BYTES = 129;

function* readRawChunks({ file, offset, byteCount }: EncodedBlock, chunkBytes = CHUNK_BYTES): Generator<Uint8Array> {
  for (let start = 0; start < byteCount; start += chunkBytes)
    yield file.read(offset + start, Math.min(chunkBytes, byteCount - start));
}

/** Inflates a block incrementally with fflate. node:zlib is faster, but has no stable synchronous streaming API. */
function* inflateIncrementally(encoded: EncodedBlock): Generator<Uint8Array> {
  const chunks: Uint8Array[] = [];
  const stream = new Unzlib((chunk) => chunks.push(chunk));
  for (const input of readRawChunks(encoded, DEFLATE_INPUT_BYTES)) {
    stream.push(input);
    yield* chunks.splice(0);
  }
  stream.push(new Uint8Array(0), true);
  yield* chunks;
}

/** Decompresses a block in one call. Some writers pad a strip, so it may decode to more than `decodedBytes`. */
function decompressBlock(
  format: "deflate" | "zstd",
  { file, offset, byteCount, decodedBytes }: EncodedBlock,
): Uint8Array {
  const { input, output } = getDecodeBuffer(Math.max(byteCount, decodedBytes));
  const [encoded, decoded] = [file.readInto(input.subarray(0, byteCount), offset), output.subarray(0, decodedBytes)];
  const maxBytes = Math.min(Math.max(4 * decodedBytes, MIN_PADDED_BYTES), MAX_DECODED_BYTES);
  return file.withDecodeErrors(() => decoded.subarray(0, decompressInto(format, encoded, decoded, maxBytes)));
}

function* decodeDeflate(encoded: EncodedBlock): Generator<Uint8Array> {
  const { file, byteCount, decodedBytes } = encoded;
  if (Math.max(decodedBytes, byteCount) <= MAX_SINGLE_CHUNK_BYTES) return yield decompressBlock("deflate", encoded);
  try {
    yield* inflateIncrementally(encoded);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw file.createCorruptionError(`its deflate data is invalid (${(error as Error).message})`);
  }
}

function* decodeZstd(encoded: EncodedBlock): Generator<Uint8Array> {
  yield decompressBlock("zstd", encoded);
}

function* decodePackBits({ file, offset, byteCount }: EncodedBlock): Generator<Uint8Array> {
  for (let start = 0; start < byteCount;) {
    const { kernels, input, output } = getDecodeBuffer(CHUNK_BYTES);
    const [inputStart, end] = getAddressRange(
      file.readInto(input.subarray(0, Math.min(CHUNK_BYTES, byteCount - start)), offset + start),
    );
    const stop = start + end - inputStart === byteCount ? end : end - MAX_PACKET_BYTES;
    const length = kernels.decodePackBits(inputStart, end, stop, ...getAddressRange(output.subarray(0, CHUNK_BYTES)));
    const consumedBytes = kernels.getConsumedByteCount();
    start += consumedBytes;
    yield consumedBytes === byteCount ? output.subarray(0, length) : output.slice(0, length);
  }
}

const ZSTD_CODEC: TiffCodec = { maxCompressionRatio: 2 ** 15, isSingleChunk: true, decode: decodeZstd };
const DEFLATE_CODEC: TiffCodec = { maxCompressionRatio: 1032, decode: decodeDeflate };

export const UNCOMPRESSED_CODEC: TiffCodec = { maxCompressionRatio: 1, decode: readRawChunks };

export const TIFF_CODECS: Readonly<Record<number, TiffCodec | undefined>> = {
  [TIFF_COMPRESSION.none]: UNCOMPRESSED_CODEC,
  [TIFF_COMPRESSION.lzw]: { maxCompressionRatio: 2731, decode: decodeLzw },
  [TIFF_COMPRESSION.deflate]: DEFLATE_CODEC,
  [TIFF_COMPRESSION.oldDeflate]: DEFLATE_CODEC,
  [TIFF_COMPRESSION.zstd]: ZSTD_CODEC,
  [TIFF_COMPRESSION.oldZstd]: ZSTD_CODEC,
  [TIFF_COMPRESSION.packBits]: { maxCompressionRatio: 64, decode: decodePackBits },
};

const OTHER_COMPRESSIONS = {
  CCITT: [2, 3, 4],
  JPEG: [7],
  "old-style JPEG": [6],
  "DNG's lossy JPEG": [34892],
  "JPEG 2000": [33003, 33004, 33005, 34712],
  "JPEG XR": [22610, 34934],
  "JPEG XL": [50002, 52546],
  LERC: [34887],
  LZMA: [34925],
  PNG: [34933],
  WebP: [34927, 50001],
};

/** Returns the display name of a compression code that is not in `TIFF_CODECS`. */
export function getCompressionName(code: number): string {
  return Object.entries(OTHER_COMPRESSIONS).find(([, codes]) => codes.includes(code))?.[0] ?? `type ${code}`;
}

const LZW_CODE_COUNT = 5121;
const LZW_INVALID = -2;
const LZW_INPUT_BYTES = 2 ** 20;
const LZW_CHUNK_BYTES = 2 ** 21;
// An LZW segment is the data between two Clear codes. A code has at most 12 bits, and decodes to at most 4,096 bytes.
const MAX_SEGMENT_BITS = 12 * LZW_CODE_COUNT;
const MAX_SEGMENT_BYTES = 4096 * LZW_CODE_COUNT;

function createLzwDecoder() {
  const heap = allocateHeap({
    table: [Uint32Array, 2 * LZW_CODE_COUNT],
    literals: [Uint8Array, 256 + 16],
    cursor: [Uint32Array, 1],
    input: [Uint8Array, LZW_INPUT_BYTES + 4],
    output: [Uint8Array, LZW_CHUNK_BYTES + MAX_SEGMENT_BYTES],
  });
  const { initializeTable, decodeSegment } = lzwKernel(heap.memory);
  initializeTable(heap.table.byteOffset, heap.literals.byteOffset);
  return { ...heap, decodeSegment };
}

// The decoder keeps no state between chunks, so all LZW streams of a thread share one instance.
let lzwDecoder: ReturnType<typeof createLzwDecoder> | undefined;

function* decodeLzw({ file, offset, byteCount }: EncodedBlock): Generator<Uint8Array> {
  lzwDecoder ??= createLzwDecoder();
  const { table, cursor, input, output, decodeSegment } = lzwDecoder;
  for (let start = 0, bit = 0; bit >= 0;) {
    start += bit >> 3;
    bit &= 7;
    const loadedBytes = file.readInto(
      input.subarray(0, Math.min(LZW_INPUT_BYTES, byteCount - start)),
      offset + start,
    ).length;
    if (start === 0 && input[0] !== 0x80)
      throw file.createCorruptionError("its LZW data doesn't start with a Clear code");
    const lastSafeBit = start + loadedBytes === byteCount ? 8 * loadedBytes : 8 * loadedBytes - MAX_SEGMENT_BITS;
    cursor[0] = output.byteOffset;
    while (bit >= 0 && bit <= lastSafeBit && cursor[0] - output.byteOffset < LZW_CHUNK_BYTES) {
      bit = decodeSegment(table.byteOffset, input.byteOffset, bit, 8 * loadedBytes, cursor.byteOffset);
    }
    yield output.slice(0, cursor[0] - output.byteOffset);
    // The generator resumes only if more pixels are needed, so invalid padding after the last pixel is ignored.
    if (bit === LZW_INVALID) throw file.createCorruptionError("its LZW data is invalid");
  }
}

const APERIO_YCBCR = 33003;

function createSingleChunkCodec(decode: (input: Buffer) => Uint8Array): TiffCodec {
  return {
    // A constant image of any size compresses to a few bytes.
    maxCompressionRatio: 2 ** 32,
    isSingleChunk: true,
    *decode({ file, offset, byteCount }) {
      yield file.withDecodeErrors(() => decode(file.read(offset, byteCount)));
    },
  };
}

/**
 * Returns the codec of a JPEG or JPEG 2000 page, or undefined for any other compression. These codecs depend on the
 * frame's shape and sample type.
 */
export function selectJpegCodec(
  directory: ImageFileDirectory,
  frame: FrameShape,
  { name, bytes }: SampleType,
): TiffCodec | undefined {
  const compression = directory.readNumber("Compression", TIFF_COMPRESSION.none);
  const isYCbCr = directory.readNumber("PhotometricInterpretation", 0) === PHOTOMETRIC_INTERPRETATION.yCbCr;
  const isSupportedUint8 = name === "uint8" && [1, 3].includes(frame.components);
  const createError = (feature: string) =>
    directory.file.createUnsupportedError(`${getCompressionName(compression)} ${feature}`);
  const sampleDescription = `compression of ${frame.components} ${name} samples for each pixel`;
  if (compression === TIFF_COMPRESSION.jpeg) {
    if (!isSupportedUint8) throw createError(sampleDescription);
    if (isYCbCr && frame.components === 1) throw createError("with YCbCr in separate planes");
    const tables = directory.readBytes("JPEGTables");
    return createSingleChunkCodec((input) => decodeJpeg(input, tables, isYCbCr, frame));
  }
  if (getCompressionName(compression) !== "JPEG 2000") return undefined;
  if (isYCbCr || compression === APERIO_YCBCR) throw createError("with YCbCr color");
  if (!isSupportedUint8 && !(name.endsWith("int16") && frame.components === 1)) throw createError(sampleDescription);
  return createSingleChunkCodec((input) => decodeJpeg2000(input, frame, bytes));
}
