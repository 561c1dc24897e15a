import { existsSync, lstatSync } from "node:fs";
import { dirname, join } from "node:path";
import { InputError } from "../../../engine/module/index.ts";
import { getDecodeBuffer } from "../codecs/decode-buffer.ts";
import { getFileSize } from "../metadata-file.ts";
import { RangedFile } from "../ranged-file.ts";
import { convertToLittleEndian } from "../tiff/samples.ts";
import { computeProduct, type ShardLayout, type ZarrArray } from "./array.ts";
import { verifyAndStripChecksum } from "./codecs.ts";

const INDEX_ENTRY_BYTES = 16;
const MISSING_CHUNK_MARKER = 2n ** 64n - 1n;
/** No codec expands a chunk to more than twice its decoded size plus this number of bytes. */
const MAX_OVERHEAD_BYTES = 1024;
const MAX_CACHED_INDEX_BYTES = 2 ** 26;

type ByteRange = readonly [offset: number, length: number];

/**
 * Throws if `path` is missing because of a broken symlink. git-annex and DataLad create a broken symlink for each file
 * that has not been fetched, and such a chunk must not be read as the fill value.
 */
function assertNoBrokenSymlink(path: string): void {
  for (let ancestor = path; !existsSync(ancestor); ancestor = dirname(ancestor)) {
    if (lstatSync(ancestor, { throwIfNoEntry: false }))
      throw new InputError(`${ancestor} is a broken symbolic link. Fetch or copy the whole image.`);
  }
}

/** Locates and decodes the chunks of a Zarr array. */
export class ChunkStore {
  readonly chunkBytes: number;
  private readonly shardIndexCache = new Map<string, Buffer>();
  private readonly array: ZarrArray;

  constructor(array: ZarrArray) {
    this.array = array;
    this.chunkBytes = computeProduct(array.chunkShape) * array.type.bytes;
  }

  /**
   * Returns a chunk's little-endian values, which are valid until the next decode on this thread, or undefined if the
   * chunk is not stored.
   */
  decode(coordinates: readonly number[]): Uint8Array | undefined {
    const { directory, sharding, getChunkKey } = this.array;
    const path = join(
      directory,
      getChunkKey(coordinates.map((coordinate, axis) => Math.floor(coordinate / (sharding?.chunkCounts[axis] ?? 1)))),
    );
    if (getFileSize(path) === undefined) {
      assertNoBrokenSymlink(path);
      return undefined;
    }
    const file = new RangedFile(path);
    const readChunk = () => {
      const range = sharding ? this.findRangeInShard(file, sharding, coordinates) : ([0, file.size] as const);
      return range && this.decodeRange(file, range);
    };
    return file.withOpenFile(() => file.withDecodeErrors(readChunk));
  }

  private findRangeInShard(
    file: RangedFile,
    sharding: ShardLayout,
    coordinates: readonly number[],
  ): ByteRange | undefined {
    const index = this.readShardIndex(file, sharding);
    const entry = sharding.chunkCounts.reduce((total, count, axis) => total * count + (coordinates[axis] % count), 0);
    const [offset, length] = [0, 8].map((fieldOffset) =>
      index.readBigUInt64LE(entry * INDEX_ENTRY_BYTES + fieldOffset),
    );
    return offset === MISSING_CHUNK_MARKER && length === MISSING_CHUNK_MARKER
      ? undefined
      : [Number(offset), Number(length)];
  }

  private readShardIndex(file: RangedFile, { chunkCounts, isIndexFirst, hasChecksum }: ShardLayout): Buffer {
    const cachedIndex = this.shardIndexCache.get(file.path);
    if (cachedIndex) return cachedIndex;
    const length = computeProduct(chunkCounts) * INDEX_ENTRY_BYTES + (hasChecksum ? 4 : 0);
    const index = file.read(isIndexFirst ? 0 : Math.max(file.size - length, 0), length);
    if (hasChecksum) verifyAndStripChecksum(index);
    if (this.shardIndexCache.size * length > MAX_CACHED_INDEX_BYTES) this.shardIndexCache.clear();
    this.shardIndexCache.set(file.path, index);
    return index;
  }

  private decodeRange(file: RangedFile, [offset, length]: ByteRange): Uint8Array {
    const { chunkBytes } = this;
    const { codecs, type, littleEndian } = this.array;
    file.assertRangeExists(offset, length);
    if (length > 2 * chunkBytes + MAX_OVERHEAD_BYTES)
      throw file.createCorruptionError("a chunk is far longer than its shape allows");
    const decodeBuffer = getDecodeBuffer(Math.max(chunkBytes, length));
    const output = decodeBuffer.output.subarray(0, chunkBytes);
    const encoded: Uint8Array = file.readInto(decodeBuffer.input.subarray(0, length), offset);
    const bytes = codecs.reduce((input, codec) => codec(decodeBuffer, input, output), encoded);
    if (bytes.length !== chunkBytes)
      throw file.createCorruptionError("a chunk is truncated, or doesn't have the shape declared for it");
    return littleEndian ? bytes : convertToLittleEndian(bytes, type);
  }
}
