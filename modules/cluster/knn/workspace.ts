import { InputError } from "../../../engine/module/index.ts";
import { roundUp } from "../../numerics/distances.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { allocateHeap, computeLayoutBytes } from "../../numerics/memory.ts";
import {
  computeScratchAddresses,
  computeWorkspaceSizes,
  type MatrixShape,
  QUERY_BYTES,
  type ScratchAddresses,
  TILE_SIZE,
  type WorkspaceSizes,
} from "./sizes.ts";

/** Maximum workspace size: WebAssembly's 4 GiB, less an allowance for static data and alignment. */
const MAX_BYTES = 2 ** 32 - 2 ** 17;
/** Maximum size of the all-pairs search's lists. Their pages are not touched unless that search runs. */
const MAX_SHARED_LIST_BYTES = 2 ** 29;

function getHeapLayout(sizes: WorkspaceSizes, slotCount: number, sharedListCount: number) {
  const { rows, columns, width, rotatedCount, positions, maxCenters, maxGroups } = sizes;
  return {
    /** The input values, indexed by row until `sortValuesByPosition` reorders them for the search. */
    values: [Float64Array, positions * columns],
    // These arrays are indexed by row.
    norms: [Float64Array, rows],
    hashes: [Uint32Array, rows],
    /** 1 if the row is settled, which means that its neighbors are final or not required. */
    settled: [Uint8Array, rows],
    quantized: [Int16Array, rows * width],
    // These arrays define the quantization grid (see grid.ts).
    origin: [Float64Array, columns],
    columnOrder: [Uint32Array, columns],
    axes: [Float64Array, rotatedCount * rotatedCount],
    /** The margin and the scale of the grid. */
    grid: [Float64Array, 2],
    // These arrays are indexed by position.
    order: [Int32Array, positions],
    labels: [Int32Array, positions],
    points: [Int16Array, positions * width],
    halfNorms: [Int32Array, positions],
    centerKeys: [Int32Array, positions],
    // These arrays define the groups (see groups.ts).
    centers: [Int16Array, roundUp(maxCenters, TILE_SIZE) * width],
    /** The sum of each center's points, and then their count. */
    centerSums: [BigInt64Array, maxCenters * (width + 1)],
    groupStarts: [Int32Array, maxGroups],
    groupEnds: [Int32Array, maxGroups],
    groupCenters: [Int32Array, maxGroups],
    /** Minimum depth (see depths.as.ts), by group and center. */
    minDepths: [Int32Array, maxGroups * maxCenters],
    centerCount: [Int32Array, 1],
    groupCount: [Int32Array, 1],
    /** Number of positions that the next stage processes. */
    positionCount: [Int32Array, 1],
    /** Number of pairs compared in the search of each group. */
    comparedPairs: [Float64Array, maxGroups],
    // These two arrays are indexed by position, or are empty if the all-pairs search does not fit (see all-pairs.ts).
    sharedQueries: [Uint8Array, sharedListCount * QUERY_BYTES],
    sharedLists: [Int32Array, sharedListCount * sizes.sharedListCapacity * 2],
    round: [Int32Array, 1],
    scratch: [Uint8Array, slotCount * computeScratchAddresses(sizes, 0).end],
  } as const;
}

function computeWorkspaceBytes(sizes: WorkspaceSizes, slotCount: number, sharedListCount: number): number {
  return computeLayoutBytes(getHeapLayout(sizes, slotCount, sharedListCount));
}

export function assertWorkspaceFits(shape: MatrixShape, k: number, slotCount: number): void {
  const bytes = computeWorkspaceBytes(computeWorkspaceSizes(shape, k, slotCount), slotCount, 0);
  if (bytes <= MAX_BYTES) return;
  throw new InputError(
    `A search of ${shape.rows} cells with ${shape.columns} markers at k = ${k} needs ${(bytes / 2 ** 30).toFixed(1)} GiB ` +
      "in one block, and the limit is 4 GiB. Use fewer markers, or search each sample or a subsample by itself.",
  );
}

export function allocateKnnWorkspace(matrix: Matrix, k: number, slotCount: number) {
  const sizes = computeWorkspaceSizes(matrix, k, slotCount);
  const maxBytes = Math.min(MAX_BYTES, computeWorkspaceBytes(sizes, slotCount, 0) + MAX_SHARED_LIST_BYTES);
  const heap = allocateHeap(
    getHeapLayout(
      sizes,
      slotCount,
      computeWorkspaceBytes(sizes, slotCount, sizes.positions) <= maxBytes ? sizes.positions : 0,
    ),
  );
  heap.values.set(matrix.values);
  return { ...sizes, ...heap };
}
export type KnnWorkspace = ReturnType<typeof allocateKnnWorkspace>;

/** Reorders `values` by position, so that a row's neighbors occupy few pages. Exact ranking is memory-bound. */
export function sortValuesByPosition(
  { values, order, groupEnds, groupCount, columns }: KnnWorkspace,
  matrix: Matrix,
): void {
  for (let position = 0, end = groupEnds[groupCount[0] - 1]; position < end; position++) {
    const sourceIndex = order[position] * columns;
    values.set(matrix.values.subarray(sourceIndex, sourceIndex + columns), position * columns);
  }
}

export function getScratchAddresses(workspace: KnnWorkspace, slot: number): ScratchAddresses {
  return computeScratchAddresses(
    workspace,
    workspace.scratch.byteOffset + slot * computeScratchAddresses(workspace, 0).end,
  );
}

/** The fields of `Layout` in layout.as.ts that follow `margin` and `scale`, in order. */
const SIZE_FIELDS = [
  "columns",
  "quadCount",
  "pointBytes",
  "neighborCount",
  "listGrowth",
  "maxListCount",
  "listCapacity",
  "keysStride",
] as const;
const SHARED_FIELDS = [
  "values",
  "settled",
  "quantized",
  "order",
  "points",
  "halfNorms",
  "centerKeys",
  "centers",
] as const;
const SCRATCH_FIELDS = [
  "tile",
  "panels",
  "candidates",
  "tileKeys",
  "hits",
  "bins",
  "unprunedQueries",
  "depthRanges",
  "sortedQueries",
  "queries",
  "lists",
  "ranks",
  "buckets",
  "shuffles",
  "filterCounters",
  "limits",
] as const;

/** Writes a thread's layout with the queries and lists that all threads share in the all-pairs search. */
export function writeAllPairsLayout(workspace: KnnWorkspace, scratch: ScratchAddresses): void {
  const sharedAddresses = { queries: workspace.sharedQueries.byteOffset, lists: workspace.sharedLists.byteOffset };
  const lengths = { maxListCount: workspace.maxSharedListCount, listCapacity: workspace.sharedListCapacity };
  writeLayout({ ...workspace, ...lengths }, { ...scratch, ...sharedAddresses });
}

/** Writes a thread's `Layout` record (see layout.as.ts) to its scratch memory. */
export function writeLayout(workspace: KnnWorkspace, scratch: ScratchAddresses): void {
  const { grid } = workspace;
  const fields = [
    ...SIZE_FIELDS.map((name) => workspace[name]),
    ...SHARED_FIELDS.map((name) => workspace[name].byteOffset),
    ...SCRATCH_FIELDS.map((name) => scratch[name]),
  ];
  new Float64Array(grid.buffer, scratch.layout, grid.length).set(grid);
  new Uint32Array(grid.buffer, scratch.layout + grid.byteLength, fields.length).set(fields);
}
