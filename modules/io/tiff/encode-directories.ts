import {
  BIG_TIFF,
  TIFF_FIELD_TYPE,
  TIFF_FIELD_TYPE_BYTES,
  TIFF_TAG,
  type TiffTagName,
  type TiffVariant,
} from "./tags.ts";

/**
 * A tag's value: a string, or a field type with a list of integers. The type `offset` has the word size of the TIFF
 * variant.
 */
export type TiffTagValue = string | readonly [type: "short" | "long" | "offset", values: readonly number[]];
export type TiffTagValues = Partial<Record<TiffTagName, TiffTagValue>>;

/** Number of bytes reserved before the pixel data, which is enough for the header of either TIFF variant. */
export const TIFF_HEADER_BYTES = 16;

function encodeUnsigned(values: readonly number[], size: number): Buffer {
  const bytes = Buffer.alloc(values.length * size);
  for (const [index, value] of values.entries()) bytes.writeUIntLE(value, index * size, Math.min(size, 6));
  return bytes;
}

function encodeField(field: TiffTagValue, variant: TiffVariant): { type: number; bytes: Buffer } {
  if (typeof field === "string") return { type: TIFF_FIELD_TYPE.ascii, bytes: Buffer.from(`${field}\0`) };
  const type = TIFF_FIELD_TYPE[field[0] !== "offset" ? field[0] : variant === BIG_TIFF ? "long8" : "long"];
  return { type, bytes: encodeUnsigned(field[1], TIFF_FIELD_TYPE_BYTES[type]) };
}

/**
 * Encodes an IFD followed by the values that do not fit inline. Unless `isLast` is set, the next-IFD offset points to
 * the first byte after those values.
 */
function encodeDirectory(fields: TiffTagValues, variant: TiffVariant, offset: number, isLast: boolean): Buffer {
  const { entryCountBytes, entryBytes, wordBytes } = variant;
  const tags = (Object.keys(fields) as TiffTagName[]).sort((a, b) => TIFF_TAG[a] - TIFF_TAG[b]);
  const externalValues: Buffer[] = [];
  let end = offset + entryCountBytes + tags.length * entryBytes + wordBytes;
  const entries = tags.map((tag) => {
    const { type, bytes } = encodeField(fields[tag] as TiffTagValue, variant);
    const entryPrefix = [
      encodeUnsigned([TIFF_TAG[tag], type], 2),
      encodeUnsigned([bytes.length / TIFF_FIELD_TYPE_BYTES[type]], wordBytes),
    ];
    if (bytes.length <= wordBytes) return Buffer.concat([...entryPrefix, bytes], entryBytes);
    const entry = Buffer.concat([...entryPrefix, encodeUnsigned([end], wordBytes)]);
    const padded = Buffer.concat([bytes], roundUpToEven(bytes.length));
    externalValues.push(padded);
    end += padded.length;
    return entry;
  });
  const nextOffset = encodeUnsigned([isLast ? 0 : end], wordBytes);
  return Buffer.concat([encodeUnsigned([tags.length], entryCountBytes), ...entries, nextOffset, ...externalValues]);
}

/** Rounds `offset` up to an even number, since IFDs and their values must be word-aligned. */
export function roundUpToEven(offset: number): number {
  return offset + (offset % 2);
}

/** Returns the little-endian file header, and the chain of IFDs to be written at `offset`. */
export function encodeImageFileDirectories(
  pages: readonly TiffTagValues[],
  variant: TiffVariant,
  offset: number,
): [Buffer, Buffer] {
  const version = variant === BIG_TIFF ? [variant.version, variant.wordBytes, 0] : [variant.version];
  const header = Buffer.concat([
    Buffer.from("II"),
    encodeUnsigned(version, 2),
    encodeUnsigned([offset], variant.wordBytes),
  ]);
  let end = offset;
  const directories = pages.map((fields, page) => {
    const directory = encodeDirectory(fields, variant, end, page === pages.length - 1);
    end += directory.length;
    return directory;
  });
  return [header, Buffer.concat(directories)];
}
