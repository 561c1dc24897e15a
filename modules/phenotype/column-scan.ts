import { allocateHeap } from "../numerics/memory.ts";
import kernel from "./column-scan.wasm.ts";

export const MAX_HISTOGRAM_BINS = 2048;
/** Number of values per block, small enough that a block stays in the CPU cache between the copy and the scan. */
const BLOCK_LENGTH = 4096;

function createWorkspace() {
  const heap = allocateHeap({
    block: [Float64Array, BLOCK_LENGTH],
    blockIndices: [Uint32Array, BLOCK_LENGTH],
    sums: [Float64Array, 3 * MAX_HISTOGRAM_BINS],
  });
  return { ...heap, ...kernel(heap.memory) };
}
let workspace: ReturnType<typeof createWorkspace> | undefined;

function forEachBlock(values: Float64Array, visitBlock: (address: number, count: number, start: number) => void): void {
  const { block } = getWorkspace();
  for (let start = 0; start < values.length; start += BLOCK_LENGTH) {
    const slice = values.subarray(start, start + BLOCK_LENGTH);
    block.set(slice);
    visitBlock(block.byteOffset, slice.length, start);
  }
}

function getWorkspace() {
  workspace ??= createWorkspace();
  return workspace;
}

/**
 * Returns the minimum of the `values` above `lowerBound`, and the maximum of all `values`. The minimum or maximum of an
 * empty set is infinite.
 */
export function computeExtent(
  values: Float64Array,
  lowerBound = Number.NEGATIVE_INFINITY,
): [minValue: number, maxValue: number] {
  const { sums, updateExtent } = getWorkspace();
  sums.set([Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY]);
  forEachBlock(values, (address, count) => updateExtent(address, count, lowerBound, sums.byteOffset));
  return [sums[0], sums[1]];
}

/** Returns each bin's count, sum and sum of squares of `value - minValue`. The last bin has no upper bound. */
export function computeHistogram(
  values: Float64Array,
  minValue: number,
  width: number,
  binCount: number,
): Float64Array {
  const { sums, accumulateHistogram } = getWorkspace();
  sums.fill(0, 0, 3 * binCount);
  forEachBlock(values, (address, count) =>
    accumulateHistogram(address, count, minValue, width, binCount - 1, sums.byteOffset),
  );
  return sums.slice(0, 3 * binCount);
}

export function countAboveThreshold(values: Float64Array, threshold: number): number {
  const { countValuesAbove } = getWorkspace();
  let aboveCount = 0;
  forEachBlock(values, (address, count) => {
    aboveCount += countValuesAbove(address, count, threshold);
  });
  return aboveCount;
}

/** Returns the indices of the values above `threshold` if `selectAbove` is true, and of the other values otherwise. */
export function findIndicesByThreshold(values: Float64Array, threshold: number, selectAbove: boolean): Uint32Array {
  const { blockIndices, writeIndicesByThreshold } = getWorkspace();
  const indices = new Uint32Array(values.length);
  let indexCount = 0;
  forEachBlock(values, (address, count, start) => {
    const selectedCount = writeIndicesByThreshold(
      address,
      count,
      start,
      threshold,
      Number(selectAbove),
      blockIndices.byteOffset,
    );
    indices.set(blockIndices.subarray(0, selectedCount), indexCount);
    indexCount += selectedCount;
  });
  return indices.subarray(0, indexCount);
}

/**
 * Returns the integers in [0, `count`). The function uses a WebAssembly kernel, which unlike a JavaScript loop needs no
 * JIT warm-up.
 */
export function createIndexRange(count: number): Uint32Array {
  const { blockIndices, writeIndexRange } = getWorkspace();
  const indices = new Uint32Array(count);
  for (let start = 0; start < count; start += BLOCK_LENGTH) {
    writeIndexRange(BLOCK_LENGTH, start, blockIndices.byteOffset);
    indices.set(blockIndices.subarray(0, count - start), start);
  }
  return indices;
}
