import { readdirSync } from "node:fs";
import { InputError } from "../../../engine/module/index.ts";
import { MAX_DECODED_BYTES } from "../codecs/decode-buffer.ts";
import { SAMPLE_TYPES, type SampleType } from "../tiff/samples.ts";
import { TIFF_SAMPLE_FORMAT } from "../tiff/tags.ts";
import { CHUNK_CODECS, type ChunkCodec } from "./codecs.ts";
import { getJsonField, toJsonArray } from "./metadata.ts";

const MAX_AXES = 8;
const MAX_CHUNKS_PER_SHARD = 2 ** 22;

/** The parameters for decoding a chunk's bytes to values. */
interface ChunkEncoding {
  readonly littleEndian: boolean;
  /** Axis order in a chunk's memory, slowest-varying first. */
  readonly order: readonly number[];
  /** Codecs in the order in which they are applied when decoding. */
  readonly codecs: readonly ChunkCodec[];
}

/** The layout of a shard, which is a file that contains several chunks and an index of their byte ranges. */
export interface ShardLayout {
  /** Number of chunks along each axis of a shard. */
  readonly chunkCounts: readonly number[];
  readonly isIndexFirst: boolean;
  readonly hasChecksum: boolean;
}

export interface ZarrArray extends ChunkEncoding {
  readonly directory: string;
  readonly shape: readonly number[];
  readonly chunkShape: readonly number[];
  readonly type: SampleType;
  /** Value of every element of a chunk that is not stored. */
  readonly fillValue: number;
  readonly sharding?: ShardLayout;
  /** Returns the relative path of the chunk or shard file at the grid position `coordinates`. */
  getChunkKey(coordinates: readonly number[]): string;
}

export const computeProduct = (values: readonly number[]) => values.reduce((total, value) => total * value, 1);

const SAMPLE_FORMAT_BY_LETTER = new Map([
  ["u", TIFF_SAMPLE_FORMAT.unsigned],
  ["i", TIFF_SAMPLE_FORMAT.signed],
  ["f", TIFF_SAMPLE_FORMAT.float],
]);

/** Parses and validates the JSON metadata of a Zarr array. */
class ArrayParser {
  private readonly shape: number[];
  private readonly directory: string;
  private readonly json: unknown;
  private readonly entries: readonly string[];

  constructor(directory: string, json: unknown, entries: readonly string[]) {
    this.directory = directory;
    this.json = json;
    this.entries = entries;
    this.shape = this.parseShape(getJsonField(json, "shape"), toJsonArray(getJsonField(json, "shape")).length);
  }

  parseV2(): ZarrArray {
    const { directory, shape, json } = this;
    const dtype = getJsonField(json, "dtype");
    const [, order, letter, bytes] = /^([<>|])([uif])(\d)$/.exec(String(dtype)) ?? [];
    const codecSpecs = [...toJsonArray(getJsonField(json, "filters")), getJsonField(json, "compressor")].filter(
      Boolean,
    );
    // Early OME-Zarr writers used nested chunk directories before `dimension_separator` existed.
    const isNested = this.entries.some((name) => /^\d+$/.test(name));
    const separator = this.parseSeparator(getJsonField(json, "dimension_separator") ?? (isNested ? "/" : "."));
    return {
      ...{ directory, shape, littleEndian: order !== ">", fillValue: this.parseFillValue() },
      type: this.parseSampleType(dtype, letter, Number(bytes)),
      chunkShape: this.parseShape(getJsonField(json, "chunks")),
      order: getJsonField(json, "order") === "F" ? [...shape.keys()].reverse() : [...shape.keys()],
      codecs: this.parseCodecs(codecSpecs.map((codecSpec) => getJsonField(codecSpec, "id"))),
      getChunkKey: (coordinates) => coordinates.join(separator),
    };
  }

  parseV3(): ZarrArray {
    const { directory, shape, json } = this;
    const dtype = getJsonField(json, "data_type");
    const [, letter, bits] = /^([uif])(?:int|nt|loat)(\d+)$/.exec(String(dtype)) ?? [];
    if (getJsonField(json, "chunk_grid", "name") !== "regular")
      throw this.createUnsupportedError("chunks of uneven sizes");
    if (toJsonArray(getJsonField(json, "storage_transformers")).length > 0)
      throw this.createUnsupportedError("a storage transformer");
    const prefix = getJsonField(json, "chunk_key_encoding", "name") === "v2" ? [] : ["c"];
    const declaredSeparator = getJsonField(json, "chunk_key_encoding", "configuration", "separator");
    const separator = this.parseSeparator(declaredSeparator ?? (prefix.length > 0 ? "/" : "."));
    return {
      ...{
        directory,
        shape,
        fillValue: this.parseFillValue(),
        type: this.parseSampleType(dtype, letter, Number(bits) / 8),
      },
      ...this.parseChunkLayout(this.parseShape(getJsonField(json, "chunk_grid", "configuration", "chunk_shape"))),
      getChunkKey: (coordinates) => [...prefix, ...coordinates].join(separator),
    };
  }

  private parseChunkLayout(fileShape: number[]): ChunkEncoding & Pick<ZarrArray, "chunkShape" | "sharding"> {
    const codecSpecs = toJsonArray(getJsonField(this.json, "codecs"));
    if (codecSpecs.length !== 1 || getJsonField(codecSpecs[0], "name") !== "sharding_indexed") {
      return { chunkShape: fileShape, ...this.parseEncoding(codecSpecs) };
    }
    const configuration = getJsonField(codecSpecs[0], "configuration");
    const chunkShape = this.parseShape(getJsonField(configuration, "chunk_shape"));
    const chunkCounts = this.parseShape(fileShape.map((length, axis) => length / chunkShape[axis]));
    if (computeProduct(chunkCounts) > MAX_CHUNKS_PER_SHARD)
      throw this.createUnsupportedError(`shards of over ${MAX_CHUNKS_PER_SHARD} chunks`);
    const indexEncoding = this.parseEncoding(toJsonArray(getJsonField(configuration, "index_codecs")));
    const isSupportedIndex =
      indexEncoding.littleEndian && indexEncoding.codecs.every((codec) => codec === CHUNK_CODECS.get("crc32c"));
    if (!isSupportedIndex || indexEncoding.codecs.length > 1)
      throw this.createUnsupportedError("shards with an unusual index");
    const sharding = { chunkCounts, isIndexFirst: getJsonField(configuration, "index_location") === "start" };
    return {
      chunkShape,
      sharding: { ...sharding, hasChecksum: indexEncoding.codecs.length > 0 },
      ...this.parseEncoding(toJsonArray(getJsonField(configuration, "codecs"))),
    };
  }

  /**
   * Parses a Zarr v3 codec list: an optional transpose, the `bytes` codec, and then compression and checksum codecs.
   */
  private parseEncoding(codecSpecs: readonly unknown[]): ChunkEncoding {
    const names = codecSpecs.map((codecSpec) => getJsonField(codecSpec, "name") ?? codecSpec);
    const isTransposed = names[0] === "transpose";
    const order = isTransposed
      ? toJsonArray(getJsonField(codecSpecs[0], "configuration", "order"))
      : [...this.shape.keys()];
    if (String([...order].sort()) !== String([...this.shape.keys()]))
      throw this.createCorruptionError("its axes have no valid order");
    const bytesCodecIndex = Number(isTransposed);
    if (names[bytesCodecIndex] !== "bytes")
      throw this.createUnsupportedError(`the codec ${JSON.stringify(names[bytesCodecIndex])}`);
    return {
      order: order.map(Number),
      littleEndian: getJsonField(codecSpecs[bytesCodecIndex], "configuration", "endian") !== "big",
      codecs: this.parseCodecs(names.slice(bytesCodecIndex + 1)),
    };
  }

  private parseCodecs(names: readonly unknown[]): ChunkCodec[] {
    const codecs = names.map((name) => {
      const codec = CHUNK_CODECS.get(String(name).replace(/^numcodecs\./, ""));
      if (!codec) throw this.createUnsupportedError(`the codec ${JSON.stringify(name)}`);
      return codec;
    });
    if (names.slice(1).some((name) => name !== "crc32c"))
      throw this.createUnsupportedError(`the codecs ${names.join(" then ")}`);
    return codecs.reverse();
  }

  private parseShape(json: unknown, axisCount = this.shape.length): number[] {
    const lengths = toJsonArray(json);
    if (axisCount < 2 || axisCount > MAX_AXES)
      throw this.createError(`has ${axisCount} axes, and an image has from 2 to ${MAX_AXES}.`);
    if (lengths.length === axisCount && lengths.every((length) => Number.isSafeInteger(length) && Number(length) > 0)) {
      return lengths as number[];
    }
    throw this.createCorruptionError(`it declares the sizes ${JSON.stringify(json)}`);
  }

  private parseSampleType(name: unknown, letter: string, bytes: number): SampleType {
    const type = SAMPLE_TYPES.find(
      (candidate) => candidate.format === SAMPLE_FORMAT_BY_LETTER.get(letter) && candidate.bytes === bytes,
    );
    if (type) return type;
    throw this.createError(`contains values of type ${JSON.stringify(name)}. Save it as integers or floats.`);
  }

  private parseFillValue(): number {
    const fill = getJsonField(this.json, "fill_value") ?? 0;
    if (typeof fill === "number" || /^(NaN|-?Infinity|-?\d+)$/.test(String(fill))) return Number(fill);
    throw this.createUnsupportedError(`the fill value ${JSON.stringify(fill)}`);
  }

  private parseSeparator(json: unknown): string {
    if (json === "." || json === "/") return json;
    throw this.createCorruptionError(`it separates the names of chunks with ${JSON.stringify(json)}`);
  }

  private createError(message: string): InputError {
    return new InputError(`${this.directory} ${message}`);
  }

  private createCorruptionError(reason: string): InputError {
    return this.createError(`is damaged: ${reason}. Copy or export it again.`);
  }

  private createUnsupportedError(feature: string): InputError {
    return this.createError(`uses ${feature}, which segflow can't read. Save it with Zarr's default settings.`);
  }
}

/**
 * Parses the metadata `json` of the array in `directory`, and throws if it is invalid or uses an unsupported feature.
 */
export function parseZarrArray(directory: string, format: 2 | 3, json: unknown): ZarrArray {
  const entries = readdirSync(directory);
  const parser = new ArrayParser(directory, json, entries);
  const array = format === 2 ? parser.parseV2() : parser.parseV3();
  if (computeProduct(array.chunkShape) * array.type.bytes > MAX_DECODED_BYTES) {
    throw new InputError(
      `${directory} has chunks of over ${MAX_DECODED_BYTES >> 20} MiB, the limit. Save it in smaller ones.`,
    );
  }
  // At least one directory entry must match the declared chunk key format. Otherwise the whole array would silently be
  // read as the fill value.
  const zeroCoordinates = (name: string) => name.replace(/\d+/g, "0");
  const [expectedEntry] = array.getChunkKey(array.shape.map(() => 0)).split("/");
  if (entries.some((name) => zeroCoordinates(name) === expectedEntry)) return array;
  throw new InputError(
    `${directory} has no chunks under the names that its metadata specifies. It is empty, or was only partly copied.`,
  );
}
