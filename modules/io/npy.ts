import { InputError } from "../../engine/module/index.ts";

/** Typed array constructors by NumPy type code. Booleans are read as bytes. */
const ARRAY_TYPES = {
  u1: Uint8Array,
  u2: Uint16Array,
  u4: Uint32Array,
  u8: BigUint64Array,
  i1: Int8Array,
  i2: Int16Array,
  i4: Int32Array,
  i8: BigInt64Array,
  f4: Float32Array,
  f8: Float64Array,
  b1: Uint8Array,
} as const;
type TypeCode = keyof typeof ARRAY_TYPES;

export type NpyValues = (typeof ARRAY_TYPES)[TypeCode]["prototype"];

/**
 * An array in NumPy's .npy format. The first axis varies fastest if `columnMajor` is set, and the last axis otherwise.
 */
export interface NpyArray<Values = NpyValues> {
  readonly shape: readonly number[];
  readonly values: Values;
  readonly columnMajor?: boolean;
}

const MAGIC = Buffer.from("\x93NUMPY", "latin1");
const ALIGNMENT = 64;
const V1_PREFIX_BYTES = 10;
const V2_PREFIX_BYTES = 12;

/**
 * Encodes an array as a .npy header and a view of its values, without copying them. The pair can be passed directly to
 * `writeFile`.
 */
export function encodeNpy({ shape, values, columnMajor }: NpyArray): [header: Uint8Array, values: Uint8Array] {
  const code = Object.entries(ARRAY_TYPES).find(([, arrayType]) => values instanceof arrayType)?.[0];
  const descr = `${values.BYTES_PER_ELEMENT === 1 ? "|" : "<"}${code}`;
  const tuple = `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
  const fields = `{'descr': '${descr}', 'fortran_order': ${columnMajor ? "True" : "False"}, 'shape': ${tuple}, }`;
  const header = Buffer.alloc(Math.ceil((V1_PREFIX_BYTES + fields.length + 1) / ALIGNMENT) * ALIGNMENT, " ");
  header.set([...MAGIC, 1, 0]);
  header.writeUInt16LE(header.length - V1_PREFIX_BYTES, 8);
  header.write(fields, V1_PREFIX_BYTES);
  header.write("\n", header.length - 1);
  return [header, new Uint8Array(values.buffer, values.byteOffset, values.byteLength)];
}

/** The layout of a NumPy array, and its undecoded bytes. */
export interface NpyContents {
  /** The type code without a byte order, such as `u2`, or `O` if `data` is a pickle. */
  readonly code: string;
  readonly shape: readonly number[];
  readonly columnMajor: boolean;
  readonly isBigEndian: boolean;
  readonly data: Buffer;
}

/** Decodes a numeric .npy array. `name` identifies the file in error messages. */
export function decodeNpy(bytes: Uint8Array, name: string): NpyArray {
  return decodeNpyValues(parseNpy(bytes, name), name);
}

/** Decodes the bytes of a numeric array. `name` identifies the file in error messages. */
export function decodeNpyValues(contents: NpyContents, name: string): NpyArray {
  const { code, shape, columnMajor } = contents;
  if (!Object.hasOwn(ARRAY_TYPES, code)) {
    throw new InputError(`${name} contains NumPy type "${code}". Save it as integers, float32 or float64.`);
  }
  const arrayType = ARRAY_TYPES[code as TypeCode];
  const count = shape.reduce((product, length) => product * length, 1);
  return { shape, columnMajor, values: new arrayType(copyData(contents, name, count, arrayType.BYTES_PER_ELEMENT)) };
}

/** Decodes a .npy array that contains one string, such as the `format` of a SciPy sparse matrix. */
export function decodeNpyText(bytes: Uint8Array, name: string): string {
  const contents = parseNpy(bytes, name);
  const { code } = contents;
  if (!/^[SU]\d+$/.test(code)) throw new InputError(`${name} contains NumPy type "${code}", and text is needed.`);
  const arrayType = code.startsWith("S") ? Uint8Array : Uint32Array;
  const characters = new arrayType(copyData(contents, name, Number(code.slice(1)), arrayType.BYTES_PER_ELEMENT));
  return Array.from(characters)
    .map((codePoint) => (codePoint > 0 && codePoint <= 0x10ffff ? String.fromCodePoint(codePoint) : ""))
    .join("");
}

/** Returns an aligned, little-endian copy of the first `count` elements. */
function copyData({ data, isBigEndian }: NpyContents, name: string, count: number, elementBytes: number): ArrayBuffer {
  if (!(count * elementBytes <= data.length))
    throw new InputError(`${name} is truncated: it has ${data.length} of ${count * elementBytes} bytes of data.`);
  const { buffer } = new Uint8Array(data.subarray(0, count * elementBytes));
  if (isBigEndian && elementBytes > 1) Buffer.from(buffer)[`swap${(elementBytes * 8) as 16 | 32 | 64}`]();
  return buffer;
}

/** Parses the header of a .npy file. `name` identifies the file in error messages. */
export function parseNpy(bytes: Uint8Array, name: string): NpyContents {
  const file = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (file.length < V2_PREFIX_BYTES || !file.subarray(0, MAGIC.length).equals(MAGIC)) {
    throw new InputError(`${name} is not a NumPy array. Save it with numpy.save.`);
  }
  const isVersion1 = file[MAGIC.length] === 1;
  const fieldsStart = isVersion1 ? V1_PREFIX_BYTES : V2_PREFIX_BYTES;
  const dataStart = fieldsStart + (isVersion1 ? file.readUInt16LE(8) : file.readUInt32LE(8));
  if (dataStart > file.length)
    throw new InputError(`${name} is truncated: it has ${file.length} of ${dataStart} bytes.`);
  const fields = file.toString("latin1", fieldsStart, dataStart);
  const descr = /'descr':\s*'([<>|=])(\w+)'/.exec(fields);
  const tuple = /'shape':\s*\(([\d\s,L]*)\)/.exec(fields);
  if (!descr || !tuple) throw new InputError(`${name} is not a plain NumPy array. Save an array of one type.`);
  return {
    code: descr[2],
    shape: (tuple[1].match(/\d+/g) ?? []).map(Number),
    columnMajor: /'fortran_order':\s*True/.test(fields),
    isBigEndian: descr[1] === ">",
    data: file.subarray(dataStart),
  };
}
