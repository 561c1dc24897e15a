// This file writes a subset of the HDF5 file format: a version 0 superblock, version 1 object headers, groups with link
// messages, and contiguous datasets. None of these has a checksum or a timestamp, and HDF5 1.8 and later read them.
import { InputError } from "../../../engine/module/index.ts";
import { OutputFile } from "../output-file.ts";
import { toByteString } from "../text-writer.ts";

/** The value of a dataset or attribute. A scalar has an empty shape. */
export interface Hdf5Array {
  readonly type: keyof typeof DATA_TYPES;
  readonly shape: readonly number[];
  /** The elements in row-major order. Each slice is written before the next one is requested. */
  readonly slices: Iterable<NodeJS.TypedArray | readonly string[]>;
}

/** A dataset if it has an `array`, and otherwise a group. */
export interface Hdf5Object {
  readonly attributes: Readonly<Record<string, Hdf5Array>>;
  readonly array?: Hdf5Array;
  readonly children?: readonly (readonly [name: string, child: Hdf5Object])[];
}

/** Each type's element size in bytes, and its datatype message: class, flags, size and properties. */
const DATA_TYPES = {
  int8: { elementBytes: 1, message: "10080000 01000000 00000800" },
  int32: { elementBytes: 4, message: "10080000 04000000 00002000" },
  int64: { elementBytes: 8, message: "10080000 08000000 00004000" },
  float64: { elementBytes: 8, message: "11203f00 08000000 00004000 340b0034 ff030000" },
  // A variable-length UTF-8 string, whose base type is a byte.
  string: { elementBytes: 16, message: "19010100 10000000 10000000 01000000 00000800" },
};
const MESSAGE_TYPE = {
  dataspace: 1,
  linkInfo: 2,
  datatype: 3,
  fillValue: 5,
  link: 6,
  layout: 8,
  groupInfo: 10,
  attribute: 12,
};
/** The signature, format versions, 8-byte offsets and lengths, default B-tree sizes, flags, and base address 0. */
const SUPERBLOCK_PREFIX = "89484446 0d0a1a0a 00000000 00080800 04001000 00000000 0000000000000000";
const SUPERBLOCK_BYTES = 96;
const UNDEFINED_ADDRESS = "ffffffffffffffff";
const MAX_MESSAGE_BYTES = 0xfff8;
/** Size of the header of a global heap collection, and of each object in it. */
const HEAP_HEADER_BYTES = 16;
/** The format's minimum size of a collection, and a maximum at which its objects have 16-bit indices. */
const [MIN_COLLECTION_BYTES, MAX_COLLECTION_BYTES] = [1 << 12, 1 << 19];

const parseHex = (text: string) => Buffer.from(text.replaceAll(" ", ""), "hex");
const alignLength = (length: number) => 8 * Math.ceil(length / 8);
const padBytes = (bytes: Buffer) => Buffer.concat([bytes], alignLength(bytes.length));
const encodeUint16 = (...values: number[]) => Buffer.from(Uint16Array.from(values).buffer);
const encodeUint32 = (...values: number[]) => Buffer.from(Uint32Array.from(values).buffer);
const encodeUint64 = (...values: number[]) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
const encodeDataspace = (shape: readonly number[]) =>
  Buffer.concat([Buffer.of(1, shape.length), Buffer.alloc(6), encodeUint64(...shape)]);

function encodeMessage(type: number, ...fields: Buffer[]): Buffer {
  const body = padBytes(Buffer.concat(fields));
  if (body.length <= MAX_MESSAGE_BYTES) return Buffer.concat([encodeUint16(type, body.length, 0, 0), body]);
  throw new InputError(
    "An AnnData file can have about 4,000 columns that are not markers, with names of under 64 KiB. " +
      "Write this table as Parquet or CSV.",
  );
}

/** The global heap, which stores the text of variable-length strings in a sequence of collections. */
class GlobalHeap {
  private collection = new DataView(new ArrayBuffer(0));
  private address = 0;
  private usedBytes = 0;
  private objectCount = 0;
  private readonly file: OutputFile;

  constructor(file: OutputFile) {
    this.file = file;
  }

  /** Stores `texts`, and returns the reference to each: its length, its collection's address and its index there. */
  addStrings(texts: readonly string[]): Uint32Array {
    const references = new Uint32Array(4 * texts.length);
    for (let index = 0; index < texts.length; index++) {
      // For short strings, a loop over a byte string is faster than `Buffer.write`.
      const bytes = toByteString(texts[index]);
      const { length } = bytes;
      const objectBytes = HEAP_HEADER_BYTES + alignLength(length);
      if (this.usedBytes + objectBytes > this.collection.byteLength) this.startCollection(objectBytes);
      const { collection, usedBytes } = this;
      collection.setUint16(usedBytes, ++this.objectCount, true);
      collection.setUint32(usedBytes + 8, length, true);
      for (let offset = 0; offset < length; offset++)
        collection.setUint8(usedBytes + HEAP_HEADER_BYTES + offset, bytes.charCodeAt(offset));
      this.usedBytes += objectBytes;
      references[4 * index] = length;
      references[4 * index + 1] = this.address;
      references[4 * index + 2] = this.address / 2 ** 32;
      references[4 * index + 3] = this.objectCount;
    }
    return references;
  }

  /** Writes the current collection. Its free space is an object with index 0, if there is room for that header. */
  flush(): void {
    const freeBytes = this.collection.byteLength - this.usedBytes;
    if (freeBytes >= HEAP_HEADER_BYTES) this.collection.setUint32(this.usedBytes + 8, freeBytes, true);
    this.file.write(this.collection, this.address);
  }

  private startCollection(objectBytes: number): void {
    this.flush();
    const doubledBytes = Math.min(Math.max(2 * this.collection.byteLength, MIN_COLLECTION_BYTES), MAX_COLLECTION_BYTES);
    const byteCount = Math.max(doubledBytes, HEAP_HEADER_BYTES + objectBytes);
    const buffer = new ArrayBuffer(byteCount);
    Buffer.concat([Buffer.from("GCOL"), encodeUint32(1), encodeUint64(byteCount)]).copy(new Uint8Array(buffer));
    this.collection = new DataView(buffer);
    this.address = this.file.reserve(byteCount);
    this.usedBytes = HEAP_HEADER_BYTES;
    this.objectCount = 0;
  }
}

function* encodeSlices({ slices }: Hdf5Array, heap: GlobalHeap): Generator<Buffer> {
  for (const slice of slices) {
    const { buffer, byteOffset, byteLength } = ArrayBuffer.isView(slice) ? slice : heap.addStrings(slice);
    yield Buffer.from(buffer, byteOffset, byteLength);
  }
}

function encodeAttribute(name: string, array: Hdf5Array, heap: GlobalHeap): Buffer {
  const fields = [Buffer.from(`${name}\0`), parseHex(DATA_TYPES[array.type].message), encodeDataspace(array.shape)];
  const prefix = encodeUint16(1, ...fields.map(({ length }) => length));
  return encodeMessage(MESSAGE_TYPE.attribute, prefix, ...fields.map(padBytes), ...encodeSlices(array, heap));
}

/** Writes the elements of a dataset, and returns the messages that describe them. */
function writeDataset(file: OutputFile, heap: GlobalHeap, array: Hdf5Array): Buffer[] {
  const { elementBytes, message } = DATA_TYPES[array.type];
  const byteCount = array.shape.reduce((product, length) => product * length, elementBytes);
  const address = file.reserve(alignLength(byteCount));
  let offset = address;
  for (const bytes of encodeSlices(array, heap)) {
    file.write(bytes, offset);
    offset += bytes.length;
  }
  const addressField = byteCount > 0 ? encodeUint64(address) : parseHex(UNDEFINED_ADDRESS);
  return [
    encodeMessage(MESSAGE_TYPE.dataspace, encodeDataspace(array.shape)),
    encodeMessage(MESSAGE_TYPE.datatype, parseHex(message)),
    // Version 2, with late allocation and the default fill value.
    encodeMessage(MESSAGE_TYPE.fillValue, parseHex("02020001 00000000")),
    // Version 3, contiguous.
    encodeMessage(MESSAGE_TYPE.layout, Buffer.of(3, 1), addressField, encodeUint64(byteCount)),
  ];
}

/** Writes the members of a group, and returns the messages that link to them. */
function writeGroup(file: OutputFile, heap: GlobalHeap, children: Hdf5Object["children"] = []): Buffer[] {
  const links = children.map(([name, child]) => {
    const nameBytes = Buffer.from(name);
    const address = encodeUint64(writeObject(file, heap, child));
    // Version 1, with a 2-byte name length and the character set UTF-8.
    return encodeMessage(MESSAGE_TYPE.link, Buffer.of(1, 0x11, 1), encodeUint16(nameBytes.length), nameBytes, address);
  });
  return [
    encodeMessage(MESSAGE_TYPE.linkInfo, parseHex(`0000 ${UNDEFINED_ADDRESS} ${UNDEFINED_ADDRESS}`)),
    encodeMessage(MESSAGE_TYPE.groupInfo, Buffer.alloc(2)),
    ...links,
  ];
}

/** Writes the contents of an object and then its header, and returns the header's address. */
function writeObject(file: OutputFile, heap: GlobalHeap, { attributes, array, children }: Hdf5Object): number {
  const messages = [
    ...(array ? writeDataset(file, heap, array) : writeGroup(file, heap, children)),
    ...Object.entries(attributes).map(([name, value]) => encodeAttribute(name, value, heap)),
  ];
  const body = Buffer.concat(messages);
  // The fields are the version, the message count, the reference count, the size and padding.
  return file.append(Buffer.concat([encodeUint16(1, messages.length), encodeUint32(1, body.length, 0), body]));
}

/** Writes an HDF5 file whose root group is `root`. Memory use does not depend on the size of its datasets. */
export function writeHdf5File(path: string, root: Hdf5Object): void {
  using file = new OutputFile(path);
  file.reserve(SUPERBLOCK_BYTES);
  const heap = new GlobalHeap(file);
  const rootAddress = writeObject(file, heap, root);
  heap.flush();
  // The file has no free-space information or driver information. The root's symbol table entry caches nothing.
  const fields = [
    parseHex(SUPERBLOCK_PREFIX + UNDEFINED_ADDRESS),
    encodeUint64(file.size),
    parseHex(UNDEFINED_ADDRESS),
    encodeUint64(0, rootAddress),
  ];
  file.write(Buffer.concat(fields, SUPERBLOCK_BYTES), 0);
}
