import { type BlockDecoder, copyBytes, createBlockDecoder, type DecodeBuffer, DecodeError } from "./decode-buffer.ts";
import { createZlibDecoder } from "./zlib.ts";

// A Blosc 1 chunk consists of a header, the offset of each block, and the blocks. A block may be split into one stream
// per byte of the value type.
const HEADER_BYTES = 16;
const [BYTE_SHUFFLE_FLAG, UNCOMPRESSED_FLAG, BIT_SHUFFLE_FLAG, UNSPLIT_FLAG] = [1, 2, 4, 16];
const [MAX_SPLITS, MIN_SPLIT_BYTES] = [16, 128];

export const decodeLz4 = /* @__PURE__ */ createBlockDecoder("decodeLz4");

/** Decoders indexed by the compressor code in the header. Code 2 is Snappy, which Zarr writers do not include. */
const DECODERS: (BlockDecoder | undefined)[] = [
  createBlockDecoder("decodeBloscLz"),
  decodeLz4,
  undefined,
  createZlibDecoder("deflate"),
  createZlibDecoder("zstd"),
];

const createBloscError = () => new DecodeError("its Blosc data is invalid or truncated");

function readUint32(input: Uint8Array, offset: number): number {
  if (offset + 4 > input.length) throw createBloscError();
  return new DataView(input.buffer).getUint32(input.byteOffset + offset, true);
}

function decodeBlock(
  decodeBuffer: DecodeBuffer,
  decode: BlockDecoder,
  input: Uint8Array,
  block: Uint8Array,
  streamCount: number,
): void {
  const length = block.length / streamCount;
  for (let stream = 0, offset = 0; stream < streamCount; stream++) {
    const end = offset + 4 + readUint32(input, offset);
    if (end > input.length || !Number.isInteger(length)) throw createBloscError();
    const [encoded, decoded] = [
      input.subarray(offset + 4, end),
      block.subarray(stream * length, (stream + 1) * length),
    ];
    if (encoded.length === length) copyBytes(encoded, decoded);
    else if (!decode(decodeBuffer, encoded, decoded)) throw createBloscError();
    offset = end;
  }
}

/** Returns the kernel that reverses a block's shuffle filter, or undefined if the block is not shuffled. */
function selectUnshuffleKernel({ kernels }: DecodeBuffer, flags: number, valueBytes: number, valueCount: number) {
  if (flags & BYTE_SHUFFLE_FLAG && valueBytes > 1) return kernels.unshuffleBytes;
  return flags & BIT_SHUFFLE_FLAG && valueCount % 8 === 0 ? kernels.unshuffleBits : undefined;
}

/** Decodes the Blosc chunk `input` into `output`. Both must be views of the memory of `decodeBuffer`. */
export function decodeBlosc(decodeBuffer: DecodeBuffer, input: Uint8Array, output: Uint8Array): void {
  const [, , flags, valueBytes] = input;
  const [decodedBytes, blockBytes, encodedBytes] = [4, 8, 12].map((offset) => readUint32(input, offset));
  if (decodedBytes !== output.length || encodedBytes !== input.length || !blockBytes || !valueBytes)
    throw createBloscError();
  if (flags & UNCOMPRESSED_FLAG) {
    if (input.length !== HEADER_BYTES + output.length) throw createBloscError();
    output.set(input.subarray(HEADER_BYTES));
    return;
  }
  const decode = DECODERS[flags >> 5];
  if (!decode) throw new DecodeError("its Blosc data uses Snappy or an unknown compressor");
  const isSplit = !(flags & UNSPLIT_FLAG) && valueBytes <= MAX_SPLITS && blockBytes >= MIN_SPLIT_BYTES * valueBytes;
  for (let block = 0; block * blockBytes < output.length; block++) {
    const target = output.subarray(block * blockBytes, (block + 1) * blockBytes);
    const valueCount = Math.floor(target.length / valueBytes);
    const unshuffle = selectUnshuffleKernel(decodeBuffer, flags, valueBytes, valueCount);
    const decoded = unshuffle ? decodeBuffer.scratch.subarray(0, target.length) : target;
    const streamCount = isSplit && target.length === blockBytes ? valueBytes : 1;
    decodeBlock(
      decodeBuffer,
      decode,
      input.subarray(readUint32(input, HEADER_BYTES + 4 * block)),
      decoded,
      streamCount,
    );
    if (!unshuffle) continue;
    unshuffle(decoded.byteOffset, valueCount, valueBytes, target.byteOffset);
    target.set(decoded.subarray(valueCount * valueBytes), valueCount * valueBytes);
  }
}
