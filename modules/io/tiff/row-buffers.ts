// Decoded strips and tiles are held in buffers that all pages of a thread reuse, because newly allocated memory incurs
// page faults, and many short-lived buffers trigger full garbage collections.

/** Maximum total size in bytes of the buffers that are retained after a page has been read. */
const MAX_IDLE_BYTES = 2 ** 23;

const freeBuffersByLength = new Map<number, Uint8Array[]>();

/** Returns a buffer of `length` bytes, with arbitrary contents. */
export function acquireRowBuffer(length: number): Uint8Array {
  return freeBuffersByLength.get(length)?.pop() ?? new Uint8Array(length);
}

export function releaseRowBuffer(buffer: Uint8Array): void {
  freeBuffersByLength.getOrInsert(buffer.length, []).push(buffer);
}

/** Frees all unused buffers, except at most `MAX_IDLE_BYTES` of those that have `length` bytes. */
export function trimRowBuffers(length: number): void {
  const retained = freeBuffersByLength.get(length)?.slice(0, Math.floor(MAX_IDLE_BYTES / length));
  freeBuffersByLength.clear();
  if (retained) freeBuffersByLength.set(length, retained);
}
