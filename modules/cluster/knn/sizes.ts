import { roundUp } from "../../numerics/distances.ts";
import type { Matrix } from "../../numerics/matrix.ts";

/** Constants that must match those of the kernels. */
const PANEL_SIZE = 8;
export const TILE_SIZE = 4;
const BIN_COUNT = 64;
const SLICE_SIZE = 256;
export const QUERY_BYTES = 64;
const RANK_ENTRY_BYTES = 16;
const LAYOUT_BYTES = 192;

const MAX_ROTATED_COLUMNS = 96;
/**
 * The row count from which eight columns are rotated. The number of columns then grows with the number of pairs, so
 * that fitting the axes never takes longer than the comparisons that it saves.
 */
const MIN_ROTATED_ROWS = 2048;
const MIN_MEAN_GROUP_SIZE = 256;
/** Mean group size divided by √rows. Larger groups prune fewer pairs, and smaller groups cost more to prune. */
const GROUP_SIZE_PER_SQRT_ROWS = 2.2;
/** Approximate number of new candidates, as a multiple of k, after which a list is compacted. */
const LIST_GROWTH_PER_K = 0.5;
/**
 * Approximate list length, as a multiple of k, above which exact distances are used. Lists reach this length on coarse
 * grids.
 */
const MAX_LIST_COUNT_PER_K = 3;
const CACHE_LINE_BYTES = 64;
/**
 * Memory budget for the candidate lists of all threads. Each thread has one list per point of a group, so the budget
 * limits the group size.
 */
const LIST_BUDGET_BYTES = 2 ** 28;
/** Minimum group size that the budget can impose, since `minDepths` is quadratic in the number of groups. */
const MIN_BUDGETED_GROUP_SIZE = 1024;

export type MatrixShape = Pick<Matrix, "rows" | "columns">;

export function computeWorkspaceSizes({ rows, columns }: MatrixShape, k: number, slotCount: number) {
  const listGrowth = Math.ceil(LIST_GROWTH_PER_K * k) + 11;
  const maxListCount = MAX_LIST_COUNT_PER_K * k + 36;
  const listCapacity = roundUp(maxListCount + SLICE_SIZE + 4, 4);
  const maxSharedListCount = k + 1 + listGrowth;
  const budgetedGroupSize = Math.max(MIN_BUDGETED_GROUP_SIZE, LIST_BUDGET_BYTES / (slotCount * 2 * listCapacity * 8));
  const meanGroupSize = Math.max(
    MIN_MEAN_GROUP_SIZE,
    Math.min(budgetedGroupSize, GROUP_SIZE_PER_SQRT_ROWS * Math.sqrt(rows)),
  );
  const maxGroupSize = roundUp(2 * meanGroupSize, PANEL_SIZE);
  const maxCenters = Math.ceil(rows / meanGroupSize);
  const maxGroups = maxCenters + Math.ceil(rows / maxGroupSize);
  const width = roundUp(columns, 8);
  return {
    rows,
    columns,
    /** Number of quads (sets of four consecutive coordinates) per point. */
    quadCount: Math.ceil(columns / 4),
    /** Number of coordinates per point, including padding. */
    width,
    pointBytes: 2 * width,
    rotatedCount: Math.min(width, MAX_ROTATED_COLUMNS, 8 * Math.floor((rows / MIN_ROTATED_ROWS) ** 2)),
    /** Number of neighbors to find per query, including the query itself. */
    neighborCount: k + 1,
    listGrowth,
    maxListCount,
    listCapacity,
    maxSharedListCount,
    /** List capacity in the all-pairs search, which compacts a list as soon as it is full. */
    sharedListCapacity: roundUp(maxSharedListCount + 4, 4),
    keysStride: 4 * (maxGroupSize + 4),
    meanGroupSize,
    maxGroupSize,
    maxCenters,
    maxGroups,
    /** Maximum number of positions, with each group padded to a multiple of four. */
    positions: roundUp(rows + 4 * maxGroups, 4),
  };
}
export type WorkspaceSizes = ReturnType<typeof computeWorkspaceSizes>;

/** Returns the size in bytes of each per-thread scratch buffer. */
function getScratchBytes({ width, quadCount, maxGroupSize, keysStride, listCapacity, neighborCount }: WorkspaceSizes) {
  return {
    // These buffers contain the packed points that are being compared (see tile.as.ts).
    tile: TILE_SIZE * (4 + 8 * quadCount),
    panels: maxGroupSize * (4 + 8 * quadCount),
    candidates: (maxGroupSize + PANEL_SIZE) * 4,
    tileKeys: TILE_SIZE * keysStride,
    hits: (TILE_SIZE * SLICE_SIZE + 1) * 8,
    // These buffers are used to sort one pair of groups by depth (see depths.as.ts).
    bins: maxGroupSize * 4,
    unprunedQueries: maxGroupSize * 4,
    depthRanges: maxGroupSize * 4,
    /** Padding that must immediately precede `sortedQueries`. */
    paddingQueries: TILE_SIZE * 4,
    sortedQueries: maxGroupSize * 4,
    // These buffers contain one group's queries and the padding query (see candidate-list.as.ts).
    queries: (maxGroupSize + 1) * QUERY_BYTES,
    lists: (maxGroupSize + 1) * listCapacity * 8,
    ranks: 2 * listCapacity * RANK_ENTRY_BYTES,
    buckets: 2 * Math.max(listCapacity, BIN_COUNT) * 4,
    shuffles: 16 * 16,
    /** Counts of compared pairs, accepted pairs and false positives of the filter. */
    filterCounters: 3 * 8,
    /** Key limits of a tile and of the group that it is compared with (see all-pairs.as.ts). */
    limits: (TILE_SIZE + maxGroupSize + PANEL_SIZE) * 4,
    /** One row's scaled offsets from the origin, before rotation and rounding. */
    offsets: width * 8,
    neighborRows: neighborCount * 4,
    neighborDistances: neighborCount * 4,
    layout: LAYOUT_BYTES,
  };
}

/**
 * Returns the address of each scratch buffer of a thread whose scratch memory begins at `start`, and the end address.
 */
export function computeScratchAddresses(sizes: WorkspaceSizes, start: number) {
  let end = start;
  const addresses = Object.entries(getScratchBytes(sizes)).map(([name, bytes]) => {
    const address = end;
    end += roundUp(bytes, CACHE_LINE_BYTES);
    return [name, address];
  });
  return { ...(Object.fromEntries(addresses) as ReturnType<typeof getScratchBytes>), end };
}
export type ScratchAddresses = ReturnType<typeof computeScratchAddresses>;
