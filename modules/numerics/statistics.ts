import { allocateHeap } from "./memory.ts";
import quickselectKernel from "./quickselect.wasm.ts";

export function sum(values: ArrayLike<number>): number {
  let total = 0;
  for (let index = 0; index < values.length; index++) total += values[index];
  return total;
}

/** Returns the elementwise sum of the first `chunkCount` consecutive chunks of `values`, added in chunk order. */
export function sumChunks(values: ArrayLike<number>, chunkCount: number, chunkLength: number): Float64Array {
  const totals = new Float64Array(chunkLength);
  for (let chunk = 0, sourceIndex = 0; chunk < chunkCount; chunk++) {
    for (let index = 0; index < chunkLength; index++) totals[index] += values[sourceIndex++];
  }
  return totals;
}

export function mean(values: ArrayLike<number>): number {
  return sum(values) / values.length;
}

/** Returns the sample standard deviation, or NaN for fewer than two values. */
export function computeStandardDeviation(values: ArrayLike<number>): number {
  if (values.length < 2) return Number.NaN;
  const center = mean(values);
  let squareSum = 0;
  for (let index = 0; index < values.length; index++) squareSum += (values[index] - center) ** 2;
  return Math.sqrt(squareSum / (values.length - 1));
}

function allocateWorkspace(count: number) {
  const { memory, buffer } = allocateHeap({ buffer: [Float64Array, count] });
  return { buffer, kernel: quickselectKernel(memory) };
}

/** Capacity of the workspace that each thread caches. A longer array gets a temporary workspace. */
const CACHED_WORKSPACE_LENGTH = 2 ** 20;
let cachedWorkspace: ReturnType<typeof allocateWorkspace> | undefined;

/** Returns a workspace whose buffer starts with a copy of `values`. */
function loadWorkspace(values: ArrayLike<number>) {
  cachedWorkspace ??= allocateWorkspace(CACHED_WORKSPACE_LENGTH);
  const workspace = values.length > CACHED_WORKSPACE_LENGTH ? allocateWorkspace(values.length) : cachedWorkspace;
  workspace.buffer.set(values);
  return workspace;
}

/** Returns the values at the strictly ascending integer `ranks` in sorted order, by recursive quickselect. */
export function selectByRanks(values: ArrayLike<number>, ranks: readonly number[]): number[] {
  const { buffer, kernel } = loadWorkspace(values);
  const selectRange = (first: number, end: number) => {
    if (first === end) return;
    const middle = (first + end) >> 1;
    const start = first === 0 ? 0 : ranks[first - 1] + 1;
    kernel.selectRank(buffer.byteOffset + 8 * start, (ranks[end] ?? values.length) - start, ranks[middle] - start);
    selectRange(first, middle);
    selectRange(middle + 1, end);
  };
  selectRange(0, ranks.length);
  return ranks.map((rank) => buffer[rank]);
}

/** Returns the value at the zero-based `position` in sorted order, interpolating linearly between adjacent ranks. */
export function selectByRank(values: ArrayLike<number>, position: number): number {
  if (values.length === 0) return Number.NaN;
  const { buffer, kernel } = loadWorkspace(values);
  const rank = Math.ceil(position);
  const upper = kernel.selectRank(buffer.byteOffset, values.length, rank);
  return rank === position ? upper : upper - (upper - kernel.findMax(buffer.byteOffset, rank)) * (rank - position);
}

/** Returns the quantile at `probability`, with NumPy's default linear interpolation, or NaN if `values` is empty. */
export function quantile(values: ArrayLike<number>, probability: number): number {
  return selectByRank(values, probability * (values.length - 1));
}

export function median(values: ArrayLike<number>): number {
  return quantile(values, 0.5);
}

/** Returns the median absolute deviation from the median, without a normal consistency factor. */
export function medianAbsoluteDeviation(values: ArrayLike<number>): number {
  const center = median(values);
  return median(new Float64Array(values).map((value) => Math.abs(value - center)));
}

/** Returns the element of `values` that is numerically nearest to `target`. Ties resolve to the first. */
export function findNearestValue(values: readonly (number | string)[], target: number): number {
  return values
    .map(Number)
    .reduce((best, value) => (Math.abs(value - target) < Math.abs(best - target) ? value : best), Number(values[0]));
}
