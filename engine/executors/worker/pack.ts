/**
 * The binary format of stored values: the byte length of a JSON header, the header, and the bytes of each typed array,
 * aligned to 8 bytes for zero-copy views. In the header, arrays and values that JSON cannot represent are encoded as
 * arrays that start with a type tag. A long integer array is bit-packed, and its entry then ends with its element
 * count.
 */

import { type PackableArray, packIntegers, unpackIntegers } from "./bit-packing.ts";

const TYPED_ARRAY_CONSTRUCTORS = {
  Uint8Array,
  Uint8ClampedArray,
  Int8Array,
  Uint16Array,
  Int16Array,
  Uint32Array,
  Int32Array,
  Float32Array,
  Float64Array,
  BigInt64Array,
  BigUint64Array,
};
type TypedArrayName = keyof typeof TYPED_ARRAY_CONSTRUCTORS;
const ALIGNMENT = 8;
const LENGTH_BYTES = 4;

const createPadding = (length: number) => new Uint8Array(-length & (ALIGNMENT - 1));

/** Memoizes `packIntegers` for arrays that are not mutated, since the results of a batch often share key columns. */
export type PackedArrayCache = WeakMap<object, Uint8Array | undefined>;

/** Serializes plain data into chunks to be concatenated. Throws a `TypeError` for a value that cannot be stored. */
export function packValue(root: unknown, packedArrays: PackedArrayCache = new WeakMap()): Uint8Array[] {
  const body: Uint8Array[] = [];
  let offset = 0;

  function encodeArray(array: ArrayBufferView & { [Symbol.toStringTag]?: string }): unknown {
    const typeName = array[Symbol.toStringTag] ?? "";
    if (!(typeName in TYPED_ARRAY_CONSTRUCTORS)) throw new TypeError(`A ${typeName} can't be stored.`);
    if ((typeName === "Float64Array" || typeName === "Uint32Array") && !packedArrays.has(array))
      packedArrays.set(array, packIntegers(array as PackableArray));
    const packedBytes = packedArrays.get(array);
    const bytes = packedBytes ?? new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    const encoded = [typeName, offset, bytes.length, ...(packedBytes ? [(array as PackableArray).length] : [])];
    const padding = createPadding(bytes.length);
    body.push(bytes, padding);
    offset += bytes.length + padding.length;
    return encoded;
  }

  function encodeValue(value: unknown): unknown {
    if (typeof value === "number")
      return Object.is(value, -0) ? ["number", "-0"] : Number.isFinite(value) ? value : ["number", String(value)];
    if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
    if (value === undefined) return ["undefined"];
    if (ArrayBuffer.isView(value)) return encodeArray(value);
    if (Array.isArray(value)) return ["array", Array.from(value, encodeValue)];
    if (value instanceof Map) return ["map", Array.from(value, (entry) => entry.map(encodeValue))];
    if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) {
      throw new TypeError(`Only plain data can be stored, not a ${(value as object).constructor.name}.`);
    }
    const definedEntries = Object.entries(value).filter(([, member]) => member !== undefined);
    return Object.fromEntries(definedEntries.map(([key, member]) => [key, encodeValue(member)]));
  }

  const header = Buffer.from(JSON.stringify(encodeValue(root)));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32LE(header.length);
  return [
    Buffer.concat([length, header, createPadding(LENGTH_BYTES + header.length)]),
    ...body.filter((chunk) => chunk.length > 0),
  ];
}

/** Deserializes the output of `packValue`. Typed arrays are views of `buffer`, unless they were bit-packed. */
export function unpackValue(buffer: ArrayBuffer): unknown {
  const headerEnd = LENGTH_BYTES + new DataView(buffer).getUint32(0, true);
  const bodyStart = headerEnd + createPadding(headerEnd).length;

  function decodeValue(value: unknown): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (!Array.isArray(value))
      return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, decodeValue(member)]));
    const [tag, content, byteLength, length] = value;
    if (tag === "undefined") return undefined;
    if (tag === "number") return Number(content);
    if (tag === "array") return content.map(decodeValue);
    if (tag === "map") return new Map(content.map((entry: unknown[]) => entry.map(decodeValue)));
    const ArrayType = TYPED_ARRAY_CONSTRUCTORS[tag as TypedArrayName];
    if (length)
      return unpackIntegers(
        new DataView(buffer, bodyStart + content, byteLength),
        new ArrayType(length) as PackableArray,
      );
    return new ArrayType(buffer, bodyStart + content, byteLength / ArrayType.BYTES_PER_ELEMENT);
  }
  return decodeValue(JSON.parse(Buffer.from(buffer, LENGTH_BYTES, headerEnd - LENGTH_BYTES).toString()));
}
