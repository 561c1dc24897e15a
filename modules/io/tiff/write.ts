import type { Pixels, Window } from "../../data/image.ts";
import { type Image, splitIntoBands } from "../../data/image.ts";
import { OutputFile } from "../output-file.ts";
import { createDeflater } from "./deflate.ts";
import {
  encodeImageFileDirectories,
  roundUpToEven,
  TIFF_HEADER_BYTES,
  type TiffTagValues,
} from "./encode-directories.ts";
import { CHANNEL_DIRECTORY_DESCRIPTION } from "./ome.ts";
import { SAMPLE_TYPES, type SampleType } from "./samples.ts";
import { BIG_TIFF, CLASSIC_TIFF, PHOTOMETRIC_INTERPRETATION, TIFF_COMPRESSION, TIFF_PREDICTOR } from "./tags.ts";

const TILE_SIZE = 256;

/**
 * Returns the horizontal predictor for 16-bit samples, which are typically camera data. Other sample types use no
 * predictor, because differencing would shorten the deflate matches in a mask.
 */
function selectPredictor({ bytes }: SampleType): number {
  return bytes === 2 ? TIFF_PREDICTOR.horizontal : TIFF_PREDICTOR.none;
}

class TileEncoder {
  private readonly deflater: ReturnType<typeof createDeflater>;
  private readonly type: SampleType;

  constructor(type: SampleType) {
    this.type = type;
    this.deflater = createDeflater(TILE_SIZE, TILE_SIZE * type.bytes, type.bytes);
  }

  /** Yields the compressed tiles of a band from left to right. Each result is valid until the next one is requested. */
  *encodeTiles(band: Pixels, { width, height }: Window): Generator<Uint8Array> {
    const { tile, compress, applyPredictor } = this.deflater;
    const pixels = new this.type.arrayType(tile.buffer, tile.byteOffset, TILE_SIZE * TILE_SIZE);
    for (let left = 0; left < width; left += TILE_SIZE) {
      const columnCount = Math.min(TILE_SIZE, width - left);
      if (columnCount < TILE_SIZE || height < TILE_SIZE) tile.fill(0);
      for (let row = 0; row < height; row++) {
        const start = row * width + left;
        pixels.set(band.subarray(start, start + columnCount), row * TILE_SIZE);
      }
      if (selectPredictor(this.type) === TIFF_PREDICTOR.horizontal) applyPredictor();
      yield compress();
    }
  }
}

/** This thread's encoders, which are reused because each has a WebAssembly memory. */
const encodersByType = new Map<SampleType, TileEncoder>();

interface TileLocations {
  readonly offsets: number[];
  readonly byteCounts: number[];
}

/**
 * Returns the sample type shared by all channels, as OME-TIFF requires. Channels of different types are stored as
 * doubles.
 */
function findCommonSampleType(image: Image): SampleType {
  const corner = { x: 0, y: 0, width: 1, height: 1 };
  const corners = image.channels.map((_, channel) => image.read(channel, corner));
  const isCompatible = ({ arrayType }: SampleType) =>
    arrayType === Float64Array || corners.every((pixels) => pixels instanceof arrayType);
  return SAMPLE_TYPES.find(isCompatible) as SampleType;
}

function formatOmeXml({ width, height, channels, namedBy, metals, pixelSize }: Image, type: SampleType): string {
  // TIFF strings are ASCII, and XML cannot represent most control characters.
  const escapeAttribute = (text: string) =>
    text.replace(/\p{Cc}/gu, " ").replace(/[^ -~]|[&<>"]/gu, (character) => `&#${character.codePointAt(0)};`);
  const formatNameAttribute = (text: string) => (namedBy === "position" ? "" : ` Name="${escapeAttribute(text)}"`);
  const formatMetalAttribute = (channel: number) =>
    metals?.[channel] ? ` Fluor="${escapeAttribute(metals[channel])}"` : "";
  const sizeAttributes = pixelSize === undefined ? "" : ` PhysicalSizeX="${pixelSize}" PhysicalSizeY="${pixelSize}"`;
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    '<OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"><Image ID="Image:0">',
    namedBy === "files" ? `<Description>${CHANNEL_DIRECTORY_DESCRIPTION}</Description>` : "",
    `<Pixels ID="Pixels:0" DimensionOrder="XYCZT" Type="${type.name}" SizeX="${width}" SizeY="${height}"`,
    ` SizeC="${channels.length}" SizeZ="1" SizeT="1"${sizeAttributes}>`,
    ...channels.map(
      (text, index) =>
        `<Channel ID="Channel:0:${index}"${formatNameAttribute(text)}${formatMetalAttribute(index)} SamplesPerPixel="1"/>`,
    ),
    `<TiffData IFD="0" PlaneCount="${channels.length}"/></Pixels></Image></OME>`,
  ].join("");
}

function buildPageTags(
  { width, height }: Image,
  type: SampleType,
  { offsets, byteCounts }: TileLocations,
): TiffTagValues {
  return {
    ImageWidth: ["long", [width]],
    ImageLength: ["long", [height]],
    BitsPerSample: ["short", [8 * type.bytes]],
    Compression: ["short", [TIFF_COMPRESSION.deflate]],
    PhotometricInterpretation: ["short", [PHOTOMETRIC_INTERPRETATION.minIsBlack]],
    SamplesPerPixel: ["short", [1]],
    Predictor: ["short", [selectPredictor(type)]],
    TileWidth: ["long", [TILE_SIZE]],
    TileLength: ["long", [TILE_SIZE]],
    TileOffsets: ["offset", offsets],
    TileByteCounts: ["long", byteCounts],
    SampleFormat: ["short", [type.format]],
  };
}

/**
 * Writes a tiled, deflate-compressed OME-TIFF, one band at a time. The file is a BigTIFF if it would exceed
 * `maxClassicBytes`.
 */
export function writeTiff(image: Image, path: string, maxClassicBytes = 2 ** 32 - 1): void {
  const type = findCommonSampleType(image);
  const encoder = encodersByType.getOrInsertComputed(type, () => new TileEncoder(type));
  const tiles = image.channels.map((): TileLocations => ({ offsets: [], byteCounts: [] }));
  using file = new OutputFile(path);
  file.reserve(TIFF_HEADER_BYTES);
  for (const band of splitIntoBands(image, TILE_SIZE)) {
    for (const [channel, { offsets, byteCounts }] of tiles.entries()) {
      for (const tile of encoder.encodeTiles(image.read(channel, band), band)) {
        offsets.push(file.append(tile));
        byteCounts.push(tile.length);
      }
    }
  }
  const end = roundUpToEven(file.size);
  const pages = tiles.map((locations) => buildPageTags(image, type, locations));
  pages[0].ImageDescription = formatOmeXml(image, type);
  const bigTiffParts = encodeImageFileDirectories(pages, BIG_TIFF, end);
  const [header, directories] =
    end + bigTiffParts[1].length > maxClassicBytes
      ? bigTiffParts
      : encodeImageFileDirectories(pages, CLASSIC_TIFF, end);
  file.write(directories, end);
  file.write(header, 0);
}
