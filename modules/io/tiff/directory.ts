import {
  BIG_TIFF,
  CLASSIC_TIFF,
  TIFF_FIELD_TYPE,
  TIFF_FIELD_TYPE_BYTES,
  TIFF_TAG,
  type TiffTagName,
  type TiffVariant,
} from "./tags.ts";
import type { TiffFile } from "./tiff-file.ts";

const MAX_DIRECTORIES = 100_000;
const MAX_ENTRIES = 4096;
const MAX_SUBDIRECTORIES = 32;

export interface TiffHeader {
  readonly littleEndian: boolean;
  readonly variant: TiffVariant;
}

function readUnsigned(bytes: Buffer, offset: number, size: number, littleEndian: boolean): number {
  if (size === 8) return Number(littleEndian ? bytes.readBigUInt64LE(offset) : bytes.readBigUInt64BE(offset));
  return littleEndian ? bytes.readUIntLE(offset, size) : bytes.readUIntBE(offset, size);
}

/**
 * Parses the byte order and variant from the first bytes of a file. Returns undefined if they are not a TIFF signature.
 */
export function parseTiffHeader(signature: Buffer): TiffHeader | undefined {
  const byteOrder = signature.toString("latin1", 0, 2);
  if (signature.length < 4 || (byteOrder !== "II" && byteOrder !== "MM")) return undefined;
  const littleEndian = byteOrder === "II";
  const variant = [CLASSIC_TIFF, BIG_TIFF].find(
    ({ version }) => version === readUnsigned(signature, 2, 2, littleEndian),
  );
  return variant && { littleEndian, variant };
}

/** A TIFF image file directory (IFD): the tags of one page. Values are read on demand, so the file must be open. */
export class ImageFileDirectory {
  readonly nextOffset: number;
  private readonly entries = new Map<number, Buffer>();
  readonly file: TiffFile;
  readonly header: TiffHeader;

  constructor(file: TiffFile, header: TiffHeader, offset: number) {
    this.file = file;
    this.header = header;
    const { entryCountBytes, entryBytes, wordBytes } = header.variant;
    const count = this.readUnsigned(file.read(offset, entryCountBytes), 0, entryCountBytes);
    if (count === 0 || count > MAX_ENTRIES) throw file.createCorruptionError(`a page declares ${count} tags`);
    const table = file.read(offset + entryCountBytes, count * entryBytes + wordBytes);
    for (let entryOffset = 0; entryOffset < count * entryBytes; entryOffset += entryBytes) {
      const tag = this.readUnsigned(table, entryOffset, 2);
      // tifffile may write two ImageDescription tags. The first contains the user's text or the OME-XML.
      if (!this.entries.has(tag)) this.entries.set(tag, table.subarray(entryOffset, entryOffset + entryBytes));
    }
    this.nextOffset = this.readUnsigned(table, count * entryBytes, wordBytes);
  }

  has(tag: TiffTagName): boolean {
    return this.entries.has(TIFF_TAG[tag]);
  }

  readBytes(tag: TiffTagName): Buffer {
    return this.readField(tag).bytes;
  }

  readText(tag: TiffTagName): string {
    return this.readBytes(tag).toString("utf8").split("\0", 1)[0];
  }

  /** Reads a tag's values as unsigned integers or rationals, the only numeric types of the tags that segflow uses. */
  readNumbers(tag: TiffTagName): Float64Array {
    const { type, count, bytes } = this.readField(tag);
    const size = TIFF_FIELD_TYPE_BYTES[type];
    return new Float64Array(count).map((_, index) =>
      type === TIFF_FIELD_TYPE.rational
        ? this.readUnsigned(bytes, index * size, 4) / this.readUnsigned(bytes, index * size + 4, 4)
        : this.readUnsigned(bytes, index * size, size),
    );
  }

  /** Reads the first value of `tag`. If the tag is absent, returns `fallback`, or throws if `fallback` is undefined. */
  readNumber(tag: TiffTagName, fallback?: number): number {
    const value = this.readNumbers(tag).at(0) ?? fallback;
    if (value === undefined) throw this.file.createCorruptionError(`a page has no ${tag} tag`);
    return value;
  }

  /** Reads the page's SubIFDs, which are its pyramid levels. */
  readSubdirectories(): ImageFileDirectory[] {
    const offsets = this.readNumbers("SubIFDs").subarray(0, MAX_SUBDIRECTORIES);
    return Array.from(offsets, (offset) => new ImageFileDirectory(this.file, this.header, offset));
  }

  private readField(tag: TiffTagName): { type: number; count: number; bytes: Buffer } {
    const entry = this.entries.get(TIFF_TAG[tag]);
    if (!entry) return { type: TIFF_FIELD_TYPE.byte, count: 0, bytes: Buffer.alloc(0) };
    const { wordBytes } = this.header.variant;
    const type = this.readUnsigned(entry, 2, 2);
    if (!TIFF_FIELD_TYPE_BYTES[type])
      throw this.file.createCorruptionError(`its ${tag} tag has the unknown type ${type}`);
    const count = this.readUnsigned(entry, 4, wordBytes);
    const length = count * TIFF_FIELD_TYPE_BYTES[type];
    const word = entry.subarray(4 + wordBytes);
    const bytes =
      length <= wordBytes ? word.subarray(0, length) : this.file.read(this.readUnsigned(word, 0, wordBytes), length);
    return { type, count, bytes };
  }

  private readUnsigned(bytes: Buffer, offset: number, size: number): number {
    return readUnsigned(bytes, offset, size, this.header.littleEndian);
  }
}

/** Reads the main chain of IFDs. SubIFDs contain only reduced-resolution copies, so they are skipped. */
export function readImageFileDirectories(file: TiffFile): ImageFileDirectory[] {
  const header = parseTiffHeader(file.read(0, Math.min(file.size, 4)));
  if (!header) throw file.createError("is not a TIFF file.");
  const { wordBytes } = header.variant;
  const directories = new Map<number, ImageFileDirectory>();
  for (let offset = readUnsigned(file.read(wordBytes, wordBytes), 0, wordBytes, header.littleEndian); offset !== 0;) {
    if (directories.has(offset)) throw file.createCorruptionError("its page directories form a loop");
    if (directories.size === MAX_DIRECTORIES)
      throw file.createError(`has over ${MAX_DIRECTORIES} pages, which is the limit.`);
    const directory = new ImageFileDirectory(file, header, offset);
    directories.set(offset, directory);
    offset = directory.nextOffset;
  }
  if (directories.size === 0) throw file.createTruncationError("it has no pages");
  return [...directories.values()];
}
