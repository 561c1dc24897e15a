import { InputError, type Parallel, serial } from "../../../engine/module/index.ts";
import { estimateMedianPoint } from "../../numerics/distances.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { createSharedArray } from "../../numerics/memory.ts";
import { getAllPairsRoundCount, getGroupPairCount, shouldSearchAllPairs } from "./all-pairs.ts";
import { searchDenseSubsets } from "./dense-subsets.ts";
import { fitQuantizationGrid } from "./grid.ts";
import { partitionIntoGroups } from "./groups.ts";
import { type KnnSearch, KnnStage, knnJob, type NeighborLists, ROWS_PER_CHUNK } from "./job.ts";
import type { MatrixShape } from "./sizes.ts";
import type { KnnWorkspace } from "./workspace.ts";
import { allocateKnnWorkspace, assertWorkspaceFits, sortValuesByPosition } from "./workspace.ts";

/**
 * Exclusive limit on rows × k. The cache hashes and writes each typed array of a result in one call, which Node limits
 * to 2^31 - 1 bytes. At 4 bytes per entry, `indices` and `distances` each stay below that size.
 */
const NEIGHBOR_ENTRY_LIMIT = 500_000_000;
/**
 * Ratio of all groups to the trial groups, which are searched first to estimate the pruning rate. Groups are in random
 * order.
 */
const GROUPS_PER_TRIAL_GROUP = 40;

export function assertEnoughRowsForK(rowCount: number, k: number, verbPhrase = "has"): void {
  if (rowCount > k) return;
  throw new InputError(
    `The table ${verbPhrase} ${rowCount} cells, and k = ${k} needs at least ${k + 1}. Choose a smaller k.`,
  );
}

/**
 * Finds the exact `k` nearest other rows of each row, by Euclidean distance in double precision. Bounds on a quantized
 * grid prune most pairs, and the remaining pairs are measured exactly. The result does not depend on the number of
 * threads.
 * @param matrix One point per row. All values must be finite.
 * @param k Number of neighbors per row, an integer from 1 to `matrix.rows` - 1.
 * @param parallel The threads to use, such as a module's `task.parallel`. Defaults to the calling thread only.
 * @returns Each row's neighbor indices and distances, nearest first. Ties resolve to the lower row index.
 * @throws {InputError} If `matrix` has `k` rows or fewer, if rows × `k` is 500 million or more, if the workspace would
 * exceed 4 GiB, or if a row is more than 1e30 from the median row.
 */
export function nearestNeighbors(matrix: Matrix, k: number, parallel: Parallel = serial): NeighborLists {
  assertSearchable(matrix, k, parallel.slots);
  return finishKnnSearch(startKnnSearch(matrix, k, parallel), parallel);
}

/** Throws an InputError if a matrix of this shape has too few rows for `k`, or if the search exceeds a size limit. */
export function assertSearchable(shape: MatrixShape, k: number, slotCount: number): void {
  const { rows } = shape;
  assertEnoughRowsForK(rows, k);
  if (rows * k >= NEIGHBOR_ENTRY_LIMIT) {
    const remedy = `Choose a k of at most ${Math.floor((NEIGHBOR_ENTRY_LIMIT - 1) / rows)}.`;
    throw new InputError(`${rows} cells with k = ${k} make ${NEIGHBOR_ENTRY_LIMIT} neighbors or more. ${remedy}`);
  }
  assertWorkspaceFits(shape, k, slotCount);
}

/**
 * Quantizes and groups the rows, and resolves duplicates and dense subsets. Rows flagged in `settled` are not searched,
 * and their results are unspecified.
 */
export function startKnnSearch(matrix: Matrix, k: number, parallel: Parallel, settled?: Uint8Array): KnnSearch {
  const workspace = allocateKnnWorkspace(matrix, k, parallel.slots);
  const result = {
    indices: createSharedArray(Int32Array, matrix.rows * k),
    distances: createSharedArray(Float32Array, matrix.rows * k),
  };
  if (settled) workspace.settled.set(settled);
  workspace.origin.set(estimateMedianPoint(matrix, 15 + (matrix.rows >> 7)));
  const searchedRows = parallel.team(knnJob, { workspace, result }, (run) => {
    const chunkCount = Math.ceil(matrix.rows / ROWS_PER_CHUNK);
    run(chunkCount, KnnStage.computeNorms);
    const rows = resolveDuplicates(workspace, result.indices);
    fitQuantizationGrid(workspace, rows);
    run(chunkCount, KnnStage.quantize);
    partitionIntoGroups(workspace, rows, run);
    return rows;
  });
  searchDenseSubsets(workspace, searchedRows, result, (subset, subsetSettled) =>
    finishKnnSearch(startKnnSearch(subset, k, parallel, subsetSettled), parallel),
  );
  sortValuesByPosition(workspace, matrix);
  return { workspace, result };
}

/** Returns the number of groups that are searched first to select the search strategy: at least one per thread. */
export const getTrialGroupCount = (groupCount: number, slotCount: number) =>
  Math.min(groupCount, Math.max(slotCount, Math.ceil(groupCount / GROUPS_PER_TRIAL_GROUP)));

/** Searches all unsettled rows, and returns the complete result. */
export function finishKnnSearch(search: KnnSearch, parallel: Parallel): NeighborLists {
  const { workspace, result } = search;
  const groupCount = workspace.groupCount[0];
  const trialGroupCount = getTrialGroupCount(groupCount, parallel.slots);
  parallel.team(knnJob, search, (run) => {
    run(trialGroupCount, KnnStage.search);
    if (4 * trialGroupCount > groupCount || !shouldSearchAllPairs(workspace, trialGroupCount))
      return run(groupCount, KnnStage.search);
    for (let round = 0; round < getAllPairsRoundCount(groupCount); round++) {
      workspace.round[0] = round;
      run(getGroupPairCount(round, groupCount), KnnStage.compareGroupPairs);
    }
    run(groupCount, KnnStage.rankSharedLists);
  });
  return result;
}

/**
 * Excludes redundant duplicate rows from the search, and returns the indices of the remaining rows. Ties resolve to the
 * lower row index, so only the first k + 1 of a set of equal rows can be a neighbor of any row. Each later duplicate is
 * assigned the first k as its neighbors, which avoids a quadratic number of comparisons among duplicates.
 */
function resolveDuplicates(workspace: KnnWorkspace, indices: Int32Array): Int32Array {
  const { rows, neighborCount } = workspace;
  const k = neighborCount - 1;
  const firstEqualRows = findFirstEqualRows(workspace);
  const copyCounts = new Int32Array(rows);
  const rowsToSearch = new Int32Array(rows);
  let count = 0;
  for (let row = 0; row < rows; row++) {
    const first = firstEqualRows[row];
    const copyIndex = copyCounts[first]++;
    // The first row's entries in `indices` store the indices of its duplicates until the search overwrites those
    // entries.
    if (copyIndex < k) indices[first * k + copyIndex] = row;
    if (copyIndex < neighborCount) rowsToSearch[count++] = row;
    else indices.copyWithin(row * k, first * k, (first + 1) * k);
  }
  return rowsToSearch.subarray(0, count);
}

function findFirstEqualRows(workspace: KnnWorkspace): Int32Array {
  const { rows, hashes } = workspace;
  const hashTable = new Int32Array(2 ** Math.ceil(Math.log2(2 * rows))).fill(-1);
  const firstEqualRows = new Int32Array(rows);
  for (let row = 0; row < rows; row++) {
    let slot = hashes[row] & (hashTable.length - 1);
    while (hashTable[slot] >= 0 && !areRowsEqual(workspace, hashTable[slot], row))
      slot = (slot + 1) & (hashTable.length - 1);
    if (hashTable[slot] < 0) hashTable[slot] = row;
    firstEqualRows[row] = hashTable[slot];
  }
  return firstEqualRows;
}

function areRowsEqual({ columns, values, hashes }: KnnWorkspace, a: number, b: number): boolean {
  if (hashes[a] !== hashes[b]) return false;
  for (let column = 0; column < columns; column++) {
    if (values[a * columns + column] !== values[b * columns + column]) return false;
  }
  return true;
}
