import type { ColumnMetaData, CompressionCodec, Encoding } from "hyparquet";
import { decodeLz4 } from "../codecs/blosc.ts";
import {
  type BlockDecoder,
  createBlockDecoder,
  DecodeError,
  getAddressRange,
  getDecodeBuffer,
} from "../codecs/decode-buffer.ts";
import { createZlibDecoder } from "../codecs/zlib.ts";
import type { RangedFile } from "../ranged-file.ts";
import type { ParquetLibrary } from "./library.ts";

/** Upper bound on the size of a page header in bytes. Writers truncate a header's statistics to a few kilobytes. */
const MAX_HEADER_BYTES = 1 << 15;
/** Maximum size in bytes of a page, and of its decoded levels and values. */
const MAX_PAGE_BYTES = 2 ** 30;
/** Size of the length prefix of run-length encoded definition levels in a version 1 page, and of booleans. */
export const LENGTH_PREFIX_BYTES = 4;
/** Size of the header of an LZ4 block in Hadoop's framing: its decoded and encoded sizes, big-endian. */
const HADOOP_HEADER_BYTES = 8;
const VALUE_OUT_OF_RANGE = -2;

/** A decompressed page of a flat column. Its arrays are views of the decode buffer, valid until the next page. */
export interface Page {
  readonly isDictionary: boolean;
  readonly encoding: Encoding;
  /** Number of values, including nulls. */
  readonly rowCount: number;
  /** Number of values that are not null. Only these are in `data`. */
  readonly valueCount: number;
  /** The definition level of each row, which is 0 for null. Undefined if the page has no nulls. */
  readonly levels?: Uint32Array;
  readonly data: Uint8Array;
  /** Space for 8 bytes per value, aligned to 8 bytes. */
  readonly workspace: Uint8Array;
}

const toDataView = ({ buffer, byteOffset, length }: Uint8Array) => new DataView(buffer, byteOffset, length);

/** Decodes the deprecated LZ4 codec, which is Hadoop's framing of LZ4 blocks or, from some writers, one raw block. */
const decodeHadoopLz4: BlockDecoder = (decodeBuffer, input, output) => {
  const view = toDataView(input);
  let [inputStart, outputStart] = [0, 0];
  while (inputStart + HADOOP_HEADER_BYTES <= input.length) {
    const outputEnd = outputStart + view.getUint32(inputStart);
    const inputEnd = inputStart + HADOOP_HEADER_BYTES + view.getUint32(inputStart + 4);
    const block = input.subarray(inputStart + HADOOP_HEADER_BYTES, inputEnd);
    if (!decodeLz4(decodeBuffer, block, output.subarray(outputStart, outputEnd))) break;
    [inputStart, outputStart] = [inputEnd, outputEnd];
  }
  return (inputStart === input.length && outputStart === output.length) || decodeLz4(decodeBuffer, input, output);
};

const PAGE_DECODERS: Partial<Record<CompressionCodec, BlockDecoder>> = {
  SNAPPY: /* @__PURE__ */ createBlockDecoder("decodeSnappy"),
  GZIP: /* @__PURE__ */ createZlibDecoder("gzip"),
  BROTLI: /* @__PURE__ */ createZlibDecoder("brotli"),
  ZSTD: /* @__PURE__ */ createZlibDecoder("zstd"),
  LZ4: decodeHadoopLz4,
  LZ4_RAW: decodeLz4,
};

/** Decodes `count` run-length encoded or bit-packed integers, each less than `limit`, into `workspace`. */
export function decodeHybridRuns(
  input: Uint8Array,
  bitWidth: number,
  limit: number,
  count: number,
  { buffer, byteOffset }: Uint8Array,
): { values: Uint32Array; nonzeroCount: number } {
  const { kernels } = getDecodeBuffer(0);
  const nonzeroCount = kernels.decodeHybridRuns(...getAddressRange(input), bitWidth, limit, byteOffset, count);
  if (nonzeroCount === VALUE_OUT_OF_RANGE) throw new DecodeError("a value is not in its dictionary");
  if (nonzeroCount < 0) throw new DecodeError("a run of values is invalid");
  return { values: new Uint32Array(buffer, byteOffset, count), nonzeroCount };
}

const isInRange = (value: number, max: bigint | number) => Number.isInteger(value) && value >= 0 && value <= max;

/** Reads and validates the header of the page at `offset`, in a column chunk that ends at `end`. */
function readPageHeader(library: ParquetLibrary, file: RangedFile, chunk: ColumnMetaData, offset: number, end: number) {
  const bytes = getDecodeBuffer(0).input.subarray(0, Math.min(end - offset, MAX_HEADER_BYTES));
  const reader = { view: toDataView(file.readInto(bytes, offset)), offset: 0 };
  const header = library.parquetHeader(reader);
  const { compressed_page_size: encodedBytes, uncompressed_page_size: decodedBytes, data_page_header_v2: v2 } = header;
  const isDictionary = header.type === "DICTIONARY_PAGE";
  const fields = isDictionary ? header.dictionary_page_header : (v2 ?? header.data_page_header);
  const levelBytes = v2 ? v2.definition_levels_byte_length : 0;
  const start = offset + reader.offset;
  const isValid =
    fields?.encoding !== undefined &&
    isInRange(encodedBytes, end - start) &&
    isInRange(decodedBytes, chunk.total_uncompressed_size) &&
    // A dictionary may have more entries than there are rows, since it can list unused categories.
    isInRange(fields.num_values, isDictionary ? decodedBytes : chunk.num_values) &&
    isInRange(levelBytes, Math.min(encodedBytes, decodedBytes)) &&
    (!v2 || v2.repetition_levels_byte_length === 0);
  if (!isValid) throw new DecodeError("its header is invalid");
  const isCompressed = chunk.codec !== "UNCOMPRESSED" && v2?.is_compressed !== false && decodedBytes > levelBytes;
  const { num_values: rowCount, encoding } = fields;
  return {
    isDictionary,
    isVersion2: !!v2,
    isCompressed,
    encoding,
    rowCount,
    start,
    encodedBytes,
    decodedBytes,
    levelBytes,
  };
}

function readPage(
  file: RangedFile,
  header: ReturnType<typeof readPageHeader>,
  codec: CompressionCodec,
  isNullable: boolean,
): Page {
  const { isDictionary, encoding, rowCount, encodedBytes, decodedBytes, levelBytes } = header;
  const workspaceOffset = 16 * Math.ceil(rowCount / 4);
  const capacity = Math.max(encodedBytes, decodedBytes, workspaceOffset + 8 * rowCount);
  if (capacity > MAX_PAGE_BYTES) throw new DecodeError("it decodes to more than 1 GiB");
  const decodeBuffer = getDecodeBuffer(capacity);
  const input = file.readInto(decodeBuffer.input.subarray(0, encodedBytes), header.start);
  let data: Uint8Array = input.subarray(levelBytes);
  if (header.isCompressed) {
    const output = decodeBuffer.output.subarray(0, decodedBytes - levelBytes);
    if (!PAGE_DECODERS[codec]?.(decodeBuffer, data, output))
      throw new DecodeError(`its ${codec} data is invalid or unsupported`);
    data = output;
  }
  const page = { isDictionary, encoding, rowCount, workspace: decodeBuffer.scratch.subarray(workspaceOffset) };
  if (isDictionary || !isNullable || rowCount === 0) return { ...page, valueCount: rowCount, data };
  // Definition levels precede the values: uncompressed in version 2, and compressed with a length prefix in version 1.
  let encodedLevels: Uint8Array = input.subarray(0, levelBytes);
  if (!header.isVersion2) {
    const levelsEnd = LENGTH_PREFIX_BYTES + toDataView(data).getUint32(0, true);
    [encodedLevels, data] = [data.subarray(LENGTH_PREFIX_BYTES, levelsEnd), data.subarray(levelsEnd)];
  }
  const { values, nonzeroCount } = decodeHybridRuns(encodedLevels, 1, 2, rowCount, decodeBuffer.scratch);
  return { ...page, valueCount: nonzeroCount, levels: nonzeroCount < rowCount ? values : undefined, data };
}

/** Yields the pages of a flat column chunk, and throws unless they have `chunk.num_values` rows. `file` must be open. */
export function* readPages(
  library: ParquetLibrary,
  file: RangedFile,
  chunk: ColumnMetaData,
  isNullable: boolean,
): Generator<Page> {
  let offset = Number(chunk.dictionary_page_offset || chunk.data_page_offset);
  const end = offset + Number(chunk.total_compressed_size);
  for (let remainingRows = Number(chunk.num_values); remainingRows > 0;) {
    if (!isInRange(offset, end) || !isInRange(end, file.size)) throw new DecodeError("its offset is invalid");
    const header = readPageHeader(library, file, chunk, offset, end);
    if (!header.isDictionary) remainingRows -= header.rowCount;
    if (remainingRows < 0) throw new DecodeError("it has too many rows");
    yield readPage(file, header, chunk.codec, isNullable);
    offset = header.start + header.encodedBytes;
  }
}
