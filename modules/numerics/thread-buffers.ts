import { allocateHeap, computeLayoutBytes, type Heap, type HeapLayout } from "./memory.ts";

/** Maximum total array size: WebAssembly's 4 GiB, less an allowance for padding. */
export const MAX_HEAP_BYTES = 2 ** 32 - 2 ** 22;

/**
 * Allocates the arrays of `sharedLayout` once, and those of `threadLayout` once per thread, in one WebAssembly memory.
 * Returns fewer than `threadCount` sets of thread buffers if that many would exceed 4 GiB.
 */
export function allocateThreadBuffers<const SharedLayout extends HeapLayout, const ThreadLayout extends HeapLayout>(
  sharedLayout: SharedLayout,
  threadLayout: ThreadLayout,
  threadCount: number,
): Heap<SharedLayout> & { readonly threadBuffers: readonly Heap<ThreadLayout>[] } {
  const maxThreadCount = Math.floor(
    (MAX_HEAP_BYTES - computeLayoutBytes(sharedLayout)) / computeLayoutBytes(threadLayout),
  );
  const threadIndices = Array.from(
    { length: Math.max(1, Math.min(threadCount, maxThreadCount)) },
    (_, threadIndex) => threadIndex,
  );
  const names = Object.keys(threadLayout);
  const copies = threadIndices.flatMap((threadIndex) =>
    names.map((name) => [`${name} ${threadIndex}`, threadLayout[name]]),
  );
  const heap: Record<string, unknown> = allocateHeap({ ...sharedLayout, ...Object.fromEntries(copies) });
  const selectArrays = (keys: string[], suffix = "") => ({
    memory: heap.memory,
    ...Object.fromEntries(keys.map((name) => [name, heap[name + suffix]])),
  });
  const threadBuffers = threadIndices.map(
    (threadIndex) => selectArrays(names, ` ${threadIndex}`) as Heap<ThreadLayout>,
  );
  return { ...(selectArrays(Object.keys(sharedLayout)) as Heap<SharedLayout>), threadBuffers };
}

/**
 * Claims and processes items from a shared queue until all `itemCount` are claimed. `nextItem` is a shared atomic
 * counter that starts at 0. Call this from a job with one chunk per set of thread buffers: a chunk that starts after
 * the queue is empty does not touch its buffers.
 */
export function processQueueItems(nextItem: Int32Array, itemCount: number, processItem: (item: number) => void): void {
  for (let item = Atomics.add(nextItem, 0, 1); item < itemCount; item = Atomics.add(nextItem, 0, 1)) processItem(item);
}
