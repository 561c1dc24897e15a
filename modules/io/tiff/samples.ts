import type { Pixels, PixelsConstructor } from "../../data/image.ts";
import { getAddressRange, getDecodeBuffer, isInDecodeBuffer } from "../codecs/decode-buffer.ts";
import { TIFF_PREDICTOR, TIFF_SAMPLE_FORMAT } from "./tags.ts";

export interface SampleType {
  /** The OME-XML name of the type, if OME defines one. */
  readonly name: string;
  readonly format: number;
  readonly bytes: number;
  readonly arrayType: PixelsConstructor;
  /**
   * Reads the sample at byte `offset` of `view` as a number. Defined only for types that have no matching `Pixels`
   * array type.
   */
  readonly readWidened?: (view: DataView, offset: number) => number;
}

function readFloat16(view: DataView, offset: number): number {
  const bits = view.getUint16(offset, true);
  const sign = bits >> 15 ? -1 : 1;
  const exponent = (bits >> 10) & 31;
  const fraction = bits & 1023;
  if (exponent === 31) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return (sign * (exponent ? (1024 + fraction) * (1 << (exponent - 1)) : fraction)) / 2 ** 24;
}

const readUint64 = (view: DataView, offset: number) =>
  view.getUint32(offset + 4, true) * 2 ** 32 + view.getUint32(offset, true);
const readInt64 = (view: DataView, offset: number) =>
  view.getInt32(offset + 4, true) * 2 ** 32 + view.getUint32(offset, true);

const { unsigned, signed, float } = TIFF_SAMPLE_FORMAT;

export const SAMPLE_TYPES: readonly SampleType[] = [
  { name: "uint8", format: unsigned, bytes: 1, arrayType: Uint8Array },
  { name: "uint16", format: unsigned, bytes: 2, arrayType: Uint16Array },
  { name: "uint32", format: unsigned, bytes: 4, arrayType: Uint32Array },
  { name: "int8", format: signed, bytes: 1, arrayType: Int8Array },
  { name: "int16", format: signed, bytes: 2, arrayType: Int16Array },
  { name: "int32", format: signed, bytes: 4, arrayType: Int32Array },
  { name: "float", format: float, bytes: 4, arrayType: Float32Array },
  { name: "double", format: float, bytes: 8, arrayType: Float64Array },
  { name: "half", format: float, bytes: 2, arrayType: Float32Array, readWidened: readFloat16 },
  { name: "uint64", format: unsigned, bytes: 8, arrayType: Float64Array, readWidened: readUint64 },
  { name: "int64", format: signed, bytes: 8, arrayType: Float64Array, readWidened: readInt64 },
];

/** The encoding of the samples in a decompressed row of a strip or tile. */
export interface RowEncoding {
  readonly type: SampleType;
  readonly littleEndian: boolean;
  readonly predictor: number;
  /** Number of interleaved samples per pixel: 1 if each sample has a separate plane. */
  readonly interleavedSamples: number;
  readonly rowBytes: number;
}

/**
 * Computes in place the prefix sums of every `stride`-th element of `values` in [`start`, `end`). Sums wrap around at
 * the array's integer width.
 */
function computePrefixSums(values: Pixels, start: number, end: number, stride: number): void {
  for (let index = start, sum = 0; index < end; index += stride) {
    sum = (sum + values[index]) | 0;
    values[index] = sum;
  }
}

function undoHorizontalDifferencing(
  bytes: Uint8Array,
  sampleBytes: number,
  { interleavedSamples, rowBytes }: RowEncoding,
): void {
  const { buffer, byteOffset } = bytes;
  const count = bytes.length / sampleBytes;
  const rowLength = rowBytes / sampleBytes;
  if (sampleBytes <= 4 && interleavedSamples === 1 && isInDecodeBuffer(bytes)) {
    getDecodeBuffer(0).kernels.undoHorizontalPredictor(sampleBytes, ...getAddressRange(bytes), rowBytes);
    return;
  }
  if (sampleBytes === 8) {
    const values64 = new BigUint64Array(buffer, byteOffset, count);
    for (let index = 0; index < count; index++)
      if (index % rowLength >= interleavedSamples) values64[index] += values64[index - interleavedSamples];
    return;
  }
  const arrayType: PixelsConstructor = sampleBytes === 1 ? Uint8Array : sampleBytes === 2 ? Uint16Array : Int32Array;
  const values = new arrayType(buffer, byteOffset, count);
  for (let row = 0; row < count; row += rowLength) {
    for (let sample = 0; sample < interleavedSamples; sample++)
      computePrefixSums(values, row + sample, row + rowLength, interleavedSamples);
  }
}

/**
 * Reverses the byte shuffle of the floating-point predictor, which stores a row's most significant bytes first,
 * regardless of the file's byte order.
 */
function unshuffleBytePlanes(bytes: Uint8Array, { type, rowBytes }: RowEncoding): void {
  if (type.bytes === 4 && isInDecodeBuffer(bytes)) {
    const { kernels, scratch } = getDecodeBuffer(0);
    kernels.unshuffleFloatRows(...getAddressRange(bytes), rowBytes, scratch.byteOffset);
    return;
  }
  const planes = new Uint8Array(rowBytes);
  for (let row = 0; row < bytes.length; row += rowBytes) {
    planes.set(bytes.subarray(row, row + rowBytes));
    for (let byte = type.bytes - 1, sourceOffset = 0; byte >= 0; byte--) {
      for (let offset = row + byte; offset < row + rowBytes; offset += type.bytes)
        bytes[offset] = planes[sourceOffset++];
    }
  }
}

/** Converts big-endian samples to little-endian in place. */
export function convertToLittleEndian(bytes: Uint8Array, type: SampleType): Uint8Array {
  const swap = type.bytes === 2 ? "swap16" : type.bytes === 4 ? "swap32" : "swap64";
  return type.bytes === 1 ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)[swap]();
}

/** Reverses the predictor of complete decompressed rows and converts them to little-endian samples, in place. */
export function decodeRowSamples(bytes: Uint8Array, encoding: RowEncoding): Uint8Array {
  const { type, predictor, littleEndian } = encoding;
  if (predictor === TIFF_PREDICTOR.floatingPoint) {
    undoHorizontalDifferencing(bytes, 1, encoding);
    unshuffleBytePlanes(bytes, encoding);
    return bytes;
  }
  if (!littleEndian) convertToLittleEndian(bytes, type);
  if (predictor === TIFF_PREDICTOR.horizontal) undoHorizontalDifferencing(bytes, type.bytes, encoding);
  return bytes;
}

/** Returns little-endian samples as a typed array: a view if possible, and otherwise a widened copy. */
export function convertBytesToPixels(
  { buffer, byteOffset, length }: Uint8Array,
  { arrayType, bytes, readWidened }: SampleType,
): Pixels {
  if (!readWidened) return new arrayType(buffer, byteOffset, length / bytes);
  const view = new DataView(buffer, byteOffset, length);
  const pixels = new arrayType(length / bytes);
  for (let index = 0; index < pixels.length; index++) pixels[index] = readWidened(view, index * bytes);
  return pixels;
}
