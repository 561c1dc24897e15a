import { allocateHeap } from "../../numerics/memory.ts";
import bloscKernel from "./blosc.wasm.ts";
import packBitsKernel from "./pack-bits.wasm.ts";
import predictorKernel from "./predictor.wasm.ts";
import runLengthKernel from "./run-length.wasm.ts";
import snappyKernel from "./snappy.wasm.ts";

/** Number of bytes that the kernels may read or write past the end of their data. */
const PADDING_BYTES = 512;
const MIN_CAPACITY_BYTES = 2 ** 21;
/** Maximum size in bytes of a strip, tile or chunk that is decoded in one call. */
export const MAX_DECODED_BYTES = 2 ** 28;

/** An error in compressed data. The reader that catches it adds the file's path to the message. */
export class DecodeError extends Error {}

function createDecodeBuffer(capacity: number) {
  const arrayLayout = [Uint8Array, capacity + PADDING_BYTES] as const;
  const heap = allocateHeap({
    input: arrayLayout,
    output: arrayLayout,
    scratch: arrayLayout,
  });
  const { memory } = heap;
  return {
    ...heap,
    capacity,
    kernels: {
      ...bloscKernel(memory),
      ...packBitsKernel(memory),
      ...predictorKernel(memory),
      ...runLengthKernel(memory),
      ...snappyKernel(memory),
    },
  };
}

export type DecodeBuffer = ReturnType<typeof createDecodeBuffer>;

let threadBuffer: DecodeBuffer | undefined;

/**
 * Returns this thread's WebAssembly memory for decoding, with at least `minCapacity` bytes in each array. Its contents
 * are valid only until the next strip, tile or chunk is decoded.
 */
export function getDecodeBuffer(minCapacity: number): DecodeBuffer {
  if (!threadBuffer || threadBuffer.capacity < minCapacity)
    threadBuffer = createDecodeBuffer(Math.max(MIN_CAPACITY_BYTES, 2 ** Math.ceil(Math.log2(minCapacity))));
  return threadBuffer;
}

/** Returns the start and end addresses of a byte array in WebAssembly memory, for use as kernel arguments. */
export function getAddressRange({ byteOffset, length }: Uint8Array): [start: number, end: number] {
  return [byteOffset, byteOffset + length];
}

export function isInDecodeBuffer(bytes: Uint8Array): boolean {
  return bytes.buffer === threadBuffer?.output.buffer;
}

/**
 * Copies as many bytes of `source` as fit into `target`. `TypedArray.prototype.set` is ten times slower for unaligned
 * shared memory.
 */
export function copyBytes(source: Uint8Array, target: Uint8Array): void {
  Buffer.prototype.copy.call(source, target);
}

/**
 * A function that decodes `input` into `output`, which are views of `decodeBuffer`, and returns whether the decoded
 * length equals `output.length`.
 */
export type BlockDecoder = (decodeBuffer: DecodeBuffer, input: Uint8Array, output: Uint8Array) => boolean;

export function createBlockDecoder(kernelName: "decodeBloscLz" | "decodeLz4" | "decodeSnappy"): BlockDecoder {
  return ({ kernels }, input, output) =>
    kernels[kernelName](...getAddressRange(input), ...getAddressRange(output)) === 1;
}
