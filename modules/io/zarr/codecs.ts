import { decodeBlosc, decodeLz4 } from "../codecs/blosc.ts";
import { type DecodeBuffer, DecodeError } from "../codecs/decode-buffer.ts";
import { decompressInto } from "../codecs/zlib.ts";

/**
 * A function that decodes one chunk. `input` and `output` are views of `decodeBuffer`, and `output` has the chunk's
 * decoded size. The result may be a different array from `output`.
 */
export type ChunkCodec = (decodeBuffer: DecodeBuffer, input: Uint8Array, output: Uint8Array) => Uint8Array;

const CRC32C_POLYNOMIAL = 0x82f63b78;
const CRC32C_TABLE = /* @__PURE__ */ Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? CRC32C_POLYNOMIAL : 0);
  return crc;
});

/** Verifies the CRC-32C in the last four bytes of `input`, and returns the bytes before it. */
export function verifyAndStripChecksum(input: Uint8Array): Uint8Array {
  const length = input.length - 4;
  let crc = -1;
  for (let offset = 0; offset < length; offset++) crc = CRC32C_TABLE[(crc ^ input[offset]) & 255] ^ (crc >>> 8);
  const isValid = length >= 0 && ~crc === new DataView(input.buffer).getInt32(input.byteOffset + length, true);
  if (isValid) return input.subarray(0, length);
  throw new DecodeError("its checksum does not match, as when a file is truncated");
}

const decodeBloscChunk: ChunkCodec = (decodeBuffer, input, output) => {
  decodeBlosc(decodeBuffer, input, output);
  return output;
};

/** Decodes the LZ4 format of numcodecs, which starts with a 4-byte decoded length. */
const decodeLz4Chunk: ChunkCodec = (decodeBuffer, input, output) => {
  if (decodeLz4(decodeBuffer, input.subarray(4), output)) return output;
  throw new DecodeError("its LZ4 data is invalid or truncated");
};

export const CHUNK_CODECS = new Map<string, ChunkCodec>([
  ["blosc", decodeBloscChunk],
  ["gzip", (_, input, output) => output.subarray(0, decompressInto("gzip", input, output))],
  ["lz4", decodeLz4Chunk],
  ["zlib", (_, input, output) => output.subarray(0, decompressInto("deflate", input, output))],
  ["zstd", (_, input, output) => output.subarray(0, decompressInto("zstd", input, output))],
  ["crc32c", (_, input) => verifyAndStripChecksum(input)],
]);
