import { InputError } from "../../../engine/module/index.ts";
import { computeLayoutBytes } from "../../numerics/memory.ts";
import { allocateThreadBuffers, MAX_HEAP_BYTES } from "../../numerics/thread-buffers.ts";

/** An undirected graph in kernel memory, in the layout that edges.as.ts describes. */
export interface WeightedGraph {
  readonly nodeCount: number;
  readonly rows: Uint32Array;
  /** The weight that an integer edge weight of 1 represents. It is a power of two. */
  readonly unit: number;
  /** Each node's weighted degree, including the edges that aggregation merged into the node. */
  readonly strengths: Float64Array;
  /** Total edge weight, with each edge counted at both endpoints. */
  readonly weight: number;
}

/** The graph that has one node per cell. */
export interface CellGraph extends WeightedGraph {
  /** Each node's nearest edges, in the layout that edges.as.ts describes. */
  readonly nearestEdges: Uint8Array;
  /** Total weight of the nearest edges. */
  readonly nearestWeight: number;
}

/** Sizes in bytes that must match those in edges.as.ts. */
const EDGE_BYTES = 6;
const NEAREST_BYTES = 64;

/** Weight unit of the cell graph, whose weights are at most 1. */
export const BASE_WEIGHT_UNIT = 2 ** -30;

export type LeidenWorkspace = ReturnType<typeof allocateLeidenWorkspace>;
export type ThreadBuffers = LeidenWorkspace["threadBuffers"][number];

/** Number of elements after a neighbor list that SIMD instructions may access. */
export const LIST_PADDING = 4;
/** Approximate number of neighbor list entries that are copied to kernel memory at a time. */
const STAGED_ENTRY_COUNT = 2 ** 17;
/** Size of the output after which aggregation returns from the kernel. The last row may exceed it. */
export const STAGED_EDGE_BYTES = 2 ** 16;

/** V8 copies shared memory by words of this size if the source and target are equally aligned, and otherwise by bytes. */
export const COPY_WORD_BYTES = 8;

/** Returns the maximum size of a graph's edges. Each neighbor entry yields one edge, at both endpoints. */
const computeEdgeBytes = (cellCount: number, k: number) => 2 * cellCount * k * EDGE_BYTES;

function getLayouts(cellCount: number, k: number) {
  const rows = [Uint32Array, 2 * cellCount] as const;
  const uint32PerCell = [Uint32Array, cellCount] as const;
  const float64PerCell = [Float64Array, cellCount] as const;
  const weights = [Float32Array, k + LIST_PADDING] as const;
  const stagedEntryCount = Math.max(STAGED_ENTRY_COUNT, k) + LIST_PADDING;
  const sharedLayout = {
    rows,
    nearestEdges: [Uint8Array, cellCount * NEAREST_BYTES],
    strengths: float64PerCell,
    nodeOfCell: uint32PerCell,
    cellOfNode: uint32PerCell,
    stagedIndices: [Int32Array, stagedEntryCount],
    stagedDistances: [Float32Array, stagedEntryCount],
    edges: [Uint8Array, computeEdgeBytes(cellCount, k)],
  } as const;
  const threadLayout = {
    gaps: weights,
    weights,
    setWeights: [BigInt64Array, cellCount],
    touched: [Uint32Array, cellCount + 1],
    order: uint32PerCell,
    queue: uint32PerCell,
    margins: [Float32Array, cellCount],
    communities: uint32PerCell,
    totals: float64PerCell,
    sizes: uint32PerCell,
    emptyCommunities: uint32PerCell,
    parts: uint32PerCell,
    partTotals: float64PerCell,
    cuts: float64PerCell,
    // Successive aggregate graphs alternate between two sets of rows and strengths.
    evenRows: rows,
    evenStrengths: float64PerCell,
    oddRows: rows,
    oddStrengths: float64PerCell,
    stagedEdges: [Uint8Array, cellCount * EDGE_BYTES + STAGED_EDGE_BYTES + COPY_WORD_BYTES],
  } as const;
  return { sharedLayout, threadLayout };
}

/** Returns the size of the smallest workspace: one thread, whose aggregate graphs overwrite the cell graph. */
function computeMinBytes(cellCount: number, k: number): number {
  const { sharedLayout, threadLayout } = getLayouts(cellCount, k);
  return computeLayoutBytes(sharedLayout) + computeLayoutBytes(threadLayout);
}

/** Throws an InputError if the graph of `cellCount` cells with `k` neighbors each exceeds a kernel's memory. */
export function assertGraphFits(cellCount: number, k: number): void {
  if (computeMinBytes(cellCount, k) <= MAX_HEAP_BYTES) return;
  const fixedBytes = computeMinBytes(0, k);
  const maxCells = Math.floor((MAX_HEAP_BYTES - fixedBytes) / (computeMinBytes(1, k) - fixedBytes));
  throw new InputError(
    `With ${k} neighbors per cell, Leiden supports at most ${maxCells} cells, and there are ${cellCount}. Lower k, or cluster fewer cells.`,
  );
}

/**
 * Allocates the cell graph and the buffers of up to `threadCount` threads. A thread's `aggregateEdges` has the size of
 * the cell graph's `edges`, although most of its pages are never touched. If one such buffer does not fit, it is an
 * alias of `edges`, and there is only one thread.
 */
export function allocateLeidenWorkspace(cellCount: number, k: number, threadCount: number) {
  assertGraphFits(cellCount, k);
  const { sharedLayout, threadLayout } = getLayouts(cellCount, k);
  const edgeBytes = computeEdgeBytes(cellCount, k);
  if (computeMinBytes(cellCount, k) + edgeBytes <= MAX_HEAP_BYTES)
    return allocateThreadBuffers(sharedLayout, { ...threadLayout, aggregateEdges: sharedLayout.edges }, threadCount);
  const workspace = allocateThreadBuffers(sharedLayout, threadLayout, 1);
  return { ...workspace, threadBuffers: [{ ...workspace.threadBuffers[0], aggregateEdges: workspace.edges }] };
}

/**
 * Maximum number of nodes per kernel call. V8 switches to optimized code only between calls, so one long call would run
 * unoptimized.
 */
export const SLICE_SIZE = 512;

/** Calls `callback` on consecutive half-open ranges of at most `SLICE_SIZE` indices that cover 0 to `count`. */
export function forEachSlice(count: number, callback: (first: number, end: number) => void): void {
  for (let first = 0; first < count; first += SLICE_SIZE) callback(first, Math.min(first + SLICE_SIZE, count));
}
