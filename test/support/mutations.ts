import type { Random } from "../../modules/numerics/random.ts";

type Mutation = (bytes: Buffer, random: Random) => { bytes: Buffer; description: string };

const BOUNDARY_INTEGERS = [0, 0xffff, 0x1_0000, 0xf_ffff, 0x100_0000, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff];
const BOUNDARY_LITERALS = ["0", "-1", "0.5", "65536", "1000000", "4294967296", "1e300", "null"];
const EDGE_BYTES = 256;

const pickRandom = <T>(values: readonly T[], random: Random) => values[random.below(values.length)];

/**
 * Returns a random byte offset. Two thirds of the offsets are drawn from the first or last `EDGE_BYTES` bytes, where
 * file formats store headers and directories.
 */
function pickOffset({ length }: Buffer, random: Random): number {
  const nearEdge = random.below(Math.min(EDGE_BYTES, length));
  return pickRandom([nearEdge, length - 1 - nearEdge, random.below(length)], random);
}

function overwriteBytes(original: Buffer, offset: number, patch: Uint8Array) {
  const bytes = Buffer.from(original);
  Buffer.from(patch).copy(bytes, offset);
  return { bytes, description: `${Buffer.from(patch).toString("hex")} at ${offset}` };
}

function encodeUint32(value: number, random: Random): Buffer {
  const bytes = Buffer.alloc(4);
  bytes[pickRandom(["writeUInt32LE", "writeUInt32BE"] as const, random)](value);
  return bytes;
}

const truncateBytes: Mutation = (bytes, random) => {
  const length = pickOffset(bytes, random);
  return { bytes: bytes.subarray(0, length), description: `truncated to ${length} bytes` };
};

const replaceByte: Mutation = (bytes, random) =>
  overwriteBytes(bytes, pickOffset(bytes, random), Uint8Array.of(random.below(256)));

const flipBit: Mutation = (bytes, random) => {
  const offset = pickOffset(bytes, random);
  return overwriteBytes(bytes, offset, Uint8Array.of(bytes[offset] ^ (1 << random.below(8))));
};

const writeBoundaryInteger: Mutation = (bytes, random) =>
  overwriteBytes(bytes, pickOffset(bytes, random), encodeUint32(pickRandom(BOUNDARY_INTEGERS, random), random));

/**
 * Copies one random 4-byte word over another. If both words are file offsets, the copy creates a cycle or an overlap.
 */
const copyRandomWord: Mutation = (bytes, random) => {
  const sourceOffset = pickOffset(bytes, random) & ~1;
  return overwriteBytes(bytes, pickOffset(bytes, random) & ~1, bytes.subarray(sourceOffset, sourceOffset + 4));
};

/** Replaces a number in Latin-1 or UTF-16 text, such as a size in JSON or XML, with a boundary value. */
const replaceNumericLiteral: Mutation = (bytes, random) => {
  const text = bytes.toString("latin1");
  const numbers = [...text.matchAll(/(?:\d\0)+|\d+/g)];
  if (numbers.length === 0) return writeBoundaryInteger(bytes, random);
  const { 0: literal, index } = pickRandom(numbers, random);
  const value = pickRandom(BOUNDARY_LITERALS, random);
  const patch = Buffer.from(value, literal.endsWith("\0") ? "utf16le" : "latin1");
  return {
    bytes: Buffer.concat([bytes.subarray(0, index), patch, bytes.subarray(index + literal.length)]),
    description: `the number at ${index} replaced by ${value}`,
  };
};

const MUTATIONS = [truncateBytes, replaceByte, flipBit, writeBoundaryInteger, copyRandomWord, replaceNumericLiteral];

/** Returns `bytes` after one random mutation, or two with probability 1/4. The argument is not modified. */
export const mutateBytes: Mutation = (bytes, random) => {
  const first = pickRandom(MUTATIONS, random)(bytes, random);
  if (first.bytes.length === 0 || random.below(4) > 0) return first;
  const second = pickRandom(MUTATIONS, random)(first.bytes, random);
  return { bytes: second.bytes, description: `${first.description}, then ${second.description}` };
};
