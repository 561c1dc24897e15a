// A distant outlier or a large gap makes the grid coarse, and rows that are indistinguishable on it all need exact
// distances. The rows around each dense group are therefore searched first as a separate matrix, with a finer grid.

import { computeSquaredDistance } from "../../numerics/distances.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { median } from "../../numerics/statistics.ts";
import type { NeighborLists } from "./job.ts";
import type { KnnWorkspace } from "./workspace.ts";

/** A group is dense if the median distance of its points from its center is below this number of grid margins. */
const DENSE_GROUP_MARGINS = 20;
/** A subset's radius is this multiple of the median distance, limited to an eighth of the grid's radius. */
const SUBSET_RADIUS_FACTOR = 30;
const MAX_SUBSET_RADIUS = 4000;
/** Minimum size of a subset. For fewer rows, exact distances are cheap enough. */
const MIN_SUBSET_ROWS = 256;
/** Factor that allows for the rounding error in a sum of two distances. */
const RADIUS_SAFETY_FACTOR = 0.999;

type SubsetSearch = (subset: Matrix, settled: Uint8Array) => NeighborLists;

/**
 * Writes to `result` the neighbors of the rows in dense groups, and marks those rows as settled. `rows` must be
 * ascending, so that a subset breaks ties in the same order as the full matrix.
 */
export function searchDenseSubsets(
  workspace: KnnWorkspace,
  rows: Int32Array,
  result: NeighborLists,
  searchSubset: SubsetSearch,
): void {
  const [margin, scale] = workspace.grid;
  for (let group = 0; group < workspace.groupCount[0]; group++) {
    const pivot = workspace.order[workspace.groupStarts[group]];
    const medianDistance = Math.sqrt(
      2 + 2 * median(workspace.centerKeys.subarray(workspace.groupStarts[group], workspace.groupEnds[group])),
    );
    if (workspace.settled[pivot] || medianDistance >= DENSE_GROUP_MARGINS * margin) continue;
    const radius = Math.min(MAX_SUBSET_RADIUS, SUBSET_RADIUS_FACTOR * (medianDistance + margin)) / scale;
    const members = rows.filter((row) => computeRowDistance(workspace, row, pivot) <= radius);
    if (members.length < Math.max(workspace.neighborCount, MIN_SUBSET_ROWS) || members.length === rows.length) continue;
    const settled = new Uint8Array(members.length).map((_, member) => workspace.settled[members[member]]);
    const subsetResult = searchSubset(gatherRows(workspace, members), settled);
    for (const [member, row] of members.entries()) {
      // By the triangle inequality, no row outside the subset is nearer than the subset's boundary.
      if (!settled[member])
        acceptSubsetNeighbors(
          workspace,
          members,
          member,
          subsetResult,
          result,
          RADIUS_SAFETY_FACTOR * radius - computeRowDistance(workspace, row, pivot),
        );
    }
  }
}

function computeRowDistance(matrix: Matrix, a: number, b: number): number {
  return Math.sqrt(computeSquaredDistance(matrix, a, matrix.values, b * matrix.columns));
}

function gatherRows({ columns, values }: Matrix, rows: Int32Array): Matrix {
  const gathered = new Float64Array(rows.length * columns);
  for (let index = 0; index < rows.length; index++) {
    for (let column = 0; column < columns; column++)
      gathered[index * columns + column] = values[rows[index] * columns + column];
  }
  return { rows: rows.length, columns, values: gathered };
}

/**
 * Copies the neighbors of `member` from `subsetResult` to `result` and marks its row as settled, if all of those
 * neighbors are nearer than `safeRadius`.
 */
function acceptSubsetNeighbors(
  workspace: KnnWorkspace,
  members: Int32Array,
  member: number,
  subsetResult: NeighborLists,
  result: NeighborLists,
  safeRadius: number,
): void {
  const k = workspace.neighborCount - 1;
  const row = members[member];
  if (computeRowDistance(workspace, row, members[subsetResult.indices[(member + 1) * k - 1]]) >= safeRadius) return;
  for (let rank = 0; rank < k; rank++) {
    result.indices[row * k + rank] = members[subsetResult.indices[member * k + rank]];
    result.distances[row * k + rank] = subsetResult.distances[member * k + rank];
  }
  workspace.settled[row] = 1;
}
