import { MAX_IMAGE_SIDE } from "../../data/image.ts";
import { MAX_DECODED_BYTES } from "../codecs/decode-buffer.ts";
import { getCompressionName, selectJpegCodec, TIFF_CODECS, type TiffCodec, UNCOMPRESSED_CODEC } from "./codecs.ts";
import type { ImageFileDirectory } from "./directory.ts";
import { type RowEncoding, SAMPLE_TYPES, type SampleType } from "./samples.ts";
import { PHOTOMETRIC_INTERPRETATION, TIFF_COMPRESSION, TIFF_PREDICTOR, TIFF_SAMPLE_FORMAT } from "./tags.ts";
import type { TiffFile } from "./tiff-file.ts";

const MAX_SAMPLES_PER_PIXEL = 4096;
const SEPARATE_PLANES = 2;

/**
 * The storage layout of a page. A block is a strip or a tile, and blocks are ordered by plane, then row, then column.
 */
export interface TiffPage extends RowEncoding {
  readonly file: TiffFile;
  readonly width: number;
  readonly height: number;
  readonly samplesPerPixel: number;
  readonly codec: TiffCodec;
  readonly isTiled: boolean;
  readonly blockWidth: number;
  readonly blockHeight: number;
  readonly offsets: Float64Array;
  readonly byteCounts: Float64Array;
}

function readSampleType(directory: ImageFileDirectory): SampleType {
  const bits = directory.readNumber("BitsPerSample", 1);
  const format = directory.readNumber("SampleFormat", TIFF_SAMPLE_FORMAT.unsigned);
  const isMixed = (tag: "BitsPerSample" | "SampleFormat") => new Set(directory.readNumbers(tag)).size > 1;
  if (isMixed("BitsPerSample") || isMixed("SampleFormat"))
    throw directory.file.createUnsupportedError("samples of mixed types");
  const type = SAMPLE_TYPES.find((candidate) => candidate.format === format && 8 * candidate.bytes === bits);
  if (type) return type;
  throw directory.file.createUnsupportedError(
    format > TIFF_SAMPLE_FORMAT.float ? "complex or untyped samples" : `${bits}-bit samples`,
  );
}

function selectByteCodec(directory: ImageFileDirectory): TiffCodec {
  const compression = directory.readNumber("Compression", TIFF_COMPRESSION.none);
  const codec = TIFF_CODECS[compression];
  if (!codec) throw directory.file.createUnsupportedError(`${getCompressionName(compression)} compression`);
  if (directory.readNumber("PhotometricInterpretation", 0) !== PHOTOMETRIC_INTERPRETATION.yCbCr) return codec;
  throw directory.file.createUnsupportedError("YCbCr color without JPEG compression");
}

function assertSupported(directory: ImageFileDirectory, predictor: number): void {
  const { file } = directory;
  if (predictor < TIFF_PREDICTOR.none || predictor > TIFF_PREDICTOR.floatingPoint)
    throw file.createUnsupportedError(`predictor ${predictor}`);
  if (directory.readNumber("FillOrder", 1) !== 1) throw file.createUnsupportedError("reversed bit order");
  if (directory.readNumber("ImageDepth", 1) !== 1) throw file.createUnsupportedError("three-dimensional pages");
}

function assertValidDimensions(page: TiffPage): void {
  const { file, codec, width, height, blockWidth, blockHeight, rowBytes, samplesPerPixel, byteCounts } = page;
  const isValidDimension = (length: number) => Number.isInteger(length) && length >= 1 && length <= MAX_IMAGE_SIDE;
  if (!isValidDimension(width) || !isValidDimension(height)) {
    throw file.createCorruptionError(
      `it declares ${width} by ${height} pixels, and a side must be from 1 to ${MAX_IMAGE_SIDE}`,
    );
  }
  if (!isValidDimension(blockWidth) || !isValidDimension(blockHeight)) {
    throw file.createCorruptionError(`it declares strips or tiles of ${blockWidth} by ${blockHeight} pixels`);
  }
  if (codec.isSingleChunk && byteCounts.some((count) => Math.max(count, blockHeight * rowBytes) > MAX_DECODED_BYTES)) {
    throw file.createError(
      `has strips or tiles of over ${MAX_DECODED_BYTES >> 20} MiB, the limit for its compression. Save it in tiles.`,
    );
  }
  if (!Number.isInteger(samplesPerPixel) || samplesPerPixel < 1 || samplesPerPixel > MAX_SAMPLES_PER_PIXEL)
    throw file.createCorruptionError(`it declares ${samplesPerPixel} samples for each pixel`);
}

/**
 * Returns the number of rows stored in `block`. Tiles are padded to `blockHeight` rows, but the last strip may have
 * fewer.
 */
export function countStoredRows({ isTiled, height, blockHeight }: TiffPage, block: number): number {
  return isTiled
    ? blockHeight
    : Math.min(blockHeight, height - (block % Math.ceil(height / blockHeight)) * blockHeight);
}

/** Returns whether a block is omitted from the file, as all-zero blocks are in a sparse TIFF. */
export function isSparseBlock({ offsets, byteCounts }: TiffPage, block: number): boolean {
  return offsets[block] === 0 && byteCounts[block] === 0;
}

function assertValidBlocks(page: TiffPage): void {
  const { file, width, height, offsets, byteCounts } = page;
  const planeCount = page.samplesPerPixel / page.interleavedSamples;
  const blockCount = planeCount * Math.ceil(width / page.blockWidth) * Math.ceil(height / page.blockHeight);
  if (offsets.length !== blockCount || byteCounts.length !== blockCount) {
    const listedCount = offsets.length === blockCount ? byteCounts.length : offsets.length;
    throw file.createCorruptionError(
      `its ${width} by ${height} pixels need ${blockCount} strips or tiles, and it lists ${listedCount}`,
    );
  }
  if (byteCounts.every((count) => count === 0)) throw file.createTruncationError("a page has no pixel data");
  for (let block = 0; block < blockCount; block++) {
    if (isSparseBlock(page, block)) continue;
    if (!Number.isInteger(offsets[block]) || !Number.isInteger(byteCounts[block]))
      throw file.createCorruptionError("an offset is not an integer");
    file.assertRangeExists(offsets[block], byteCounts[block]);
    if (countStoredRows(page, block) * page.rowBytes > byteCounts[block] * page.codec.maxCompressionRatio) {
      throw file.createCorruptionError(
        `it declares ${width} by ${height} pixels, which is more than its data can contain`,
      );
    }
  }
}

/** Merges contiguous uncompressed strips into one strip, which needs fewer read calls. */
function mergeContiguousStrips(page: TiffPage): TiffPage {
  const { offsets, height, rowBytes, blockHeight } = page;
  const isMergeable =
    page.codec === UNCOMPRESSED_CODEC &&
    !page.isTiled &&
    page.samplesPerPixel === page.interleavedSamples &&
    offsets.every((offset, strip) => offset > 0 && offset === offsets[0] + strip * blockHeight * rowBytes);
  if (!isMergeable) return page;
  return { ...page, blockHeight: height, offsets: offsets.slice(0, 1), byteCounts: Float64Array.of(height * rowBytes) };
}

/** Parses a page's layout, and throws for every error that can be detected without decoding its pixels. */
export function parseTiffPage(directory: ImageFileDirectory): TiffPage {
  const predictor = directory.readNumber("Predictor", TIFF_PREDICTOR.none);
  assertSupported(directory, predictor);
  const type = readSampleType(directory);
  const width = directory.readNumber("ImageWidth");
  const height = directory.readNumber("ImageLength");
  const samplesPerPixel = directory.readNumber("SamplesPerPixel", 1);
  const interleavedSamples = directory.readNumber("PlanarConfiguration", 1) === SEPARATE_PLANES ? 1 : samplesPerPixel;
  const isTiled = directory.has("TileWidth");
  const blockWidth = isTiled ? directory.readNumber("TileWidth") : width;
  const blockHeight = isTiled
    ? directory.readNumber("TileLength")
    : Math.min(directory.readNumber("RowsPerStrip", height), height);
  const jpegCodec = selectJpegCodec(
    directory,
    { width: blockWidth, height: blockHeight, components: interleavedSamples },
    type,
  );
  const page: TiffPage = {
    file: directory.file,
    ...(jpegCodec
      ? { codec: jpegCodec, littleEndian: true, predictor: TIFF_PREDICTOR.none }
      : { codec: selectByteCodec(directory), littleEndian: directory.header.littleEndian, predictor }),
    ...{ type, width, height, samplesPerPixel, interleavedSamples, isTiled, blockWidth, blockHeight },
    rowBytes: blockWidth * interleavedSamples * type.bytes,
    offsets: directory.readNumbers(isTiled ? "TileOffsets" : "StripOffsets"),
    byteCounts: directory.readNumbers(isTiled ? "TileByteCounts" : "StripByteCounts"),
  };
  assertValidDimensions(page);
  assertValidBlocks(page);
  return mergeContiguousStrips(page);
}
