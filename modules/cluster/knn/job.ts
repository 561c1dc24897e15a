import { defineJob } from "../../../engine/module/index.ts";
import { getGroupPair } from "./all-pairs.ts";
import type { GroupRange } from "./gpu/program.ts";
import gridKernel from "./grid.wasm.ts";
import groupsKernel from "./groups.wasm.ts";
import { ALL_PAIRS_FALSE_POSITIVE_RATES, adjustFilterQuadCount, searchGroup } from "./search.ts";
import searchKernel from "./search.wasm.ts";
import { getScratchAddresses, type KnnWorkspace, writeAllPairsLayout, writeLayout } from "./workspace.ts";

export const ROWS_PER_CHUNK = 1024;

/**
 * The stages of `knnJob`. A chunk is a range of rows in the first two stages, a range of positions in the next two, a
 * pair of groups in `compareGroupPairs`, and one group in the others.
 */
export const KnnStage = {
  computeNorms: 0,
  quantize: 1,
  gatherPoints: 2,
  assign: 3,
  computeMinDepths: 4,
  search: 5,
  rankGpuCandidates: 6,
  compareGroupPairs: 7,
  rankSharedLists: 8,
} as const;

/** The `k` nearest neighbors of each row. The entries of row i are at indices i·k to (i + 1)·k - 1, nearest first. */
export interface NeighborLists {
  /** Zero-based row indices of the neighbors. */
  readonly indices: Int32Array;
  /** Euclidean distances to the neighbors, rounded to single precision. */
  readonly distances: Float32Array;
}

/** The candidate lists that the GPU found for a range of groups, in the layout of gpu/shader.ts. */
interface GpuCandidates extends GroupRange {
  readonly states: Uint32Array;
  readonly positions: Uint32Array;
}

export interface KnnSearch {
  readonly workspace: KnnWorkspace;
  readonly result: NeighborLists;
  readonly gpuCandidates?: GpuCandidates;
}

export const knnJob = defineJob<KnnSearch>("knn", ({ workspace, result, gpuCandidates }, slot) => {
  const { memory, origin, norms, hashes, columnOrder, axes, groupStarts, groupEnds, groupCenters, centerCount } =
    workspace;
  const k = workspace.neighborCount - 1;
  const scratch = getScratchAddresses(workspace, slot);
  const neighborRows = new Int32Array(memory.buffer, scratch.neighborRows, k);
  const neighborDistances = new Float32Array(memory.buffer, scratch.neighborDistances, k);
  const list = new Uint32Array(memory.buffer, scratch.lists, workspace.maxListCount);
  const filterCounters = new Float64Array(memory.buffer, scratch.filterCounters, 3);
  const [grid, groups, search] = [gridKernel(memory), groupsKernel(memory), searchKernel(memory)];
  let quadCount = workspace.quadCount;

  const getRowRange = (chunk: number) =>
    [chunk * ROWS_PER_CHUNK, Math.min((chunk + 1) * ROWS_PER_CHUNK, workspace.rows)] as const;
  const getPositionRange = (chunk: number) =>
    [
      chunk * workspace.maxGroupSize,
      Math.min((chunk + 1) * workspace.maxGroupSize, workspace.positionCount[0]),
    ] as const;
  const settleRow = (row: number) => {
    result.indices.set(neighborRows, row * k);
    result.distances.set(neighborDistances, row * k);
    workspace.settled[row] = 1;
  };
  /**
   * Writes the neighbors of each unsettled row of `group`. Rows are visited in nearest-neighbor order, so that their
   * common candidates are still in the CPU cache.
   */
  const settleGroup = (group: number, firstQuery: number) => {
    const [first, end] = [groupStarts[group], groupEnds[group]];
    for (let start = first; start < end; start++) {
      if (workspace.settled[workspace.order[start]]) continue;
      for (let position = start; position < end; position = search.findNearestUnsettled(first, end)) {
        search.finishQuery(firstQuery + position - first, scratch.neighborRows, scratch.neighborDistances);
        settleRow(workspace.order[position]);
      }
    }
  };
  const settleFromGpuCandidates = (
    chunk: number,
    { firstGroup, first, end, states, positions: candidatePositions }: GpuCandidates,
  ) => {
    for (let position = groupStarts[firstGroup + chunk]; position < groupEnds[firstGroup + chunk]; position++) {
      const count = states[2 * (position - first)];
      if (count < workspace.neighborCount || count > list.length) continue;
      for (let index = 0; index < count; index++)
        list[index] = candidatePositions[index * (end - first) + position - first];
      search.finishFromCandidates(position, count, scratch.neighborRows, scratch.neighborDistances);
      settleRow(workspace.order[position]);
    }
  };
  const stages: Record<number, (chunk: number) => void> = {
    [KnnStage.computeNorms]: (chunk) =>
      grid.computeNormsAndHashes(...getRowRange(chunk), origin.byteOffset, norms.byteOffset, hashes.byteOffset),
    [KnnStage.quantize]: (chunk) =>
      grid.quantizeRows(
        ...getRowRange(chunk),
        origin.byteOffset,
        columnOrder.byteOffset,
        axes.byteOffset,
        workspace.rotatedCount,
        scratch.offsets,
      ),
    [KnnStage.gatherPoints]: (chunk) => groups.gatherPoints(...getPositionRange(chunk)),
    [KnnStage.assign]: (chunk) =>
      groups.assignToCenters(...getPositionRange(chunk), centerCount[0], workspace.labels.byteOffset),
    [KnnStage.computeMinDepths]: (group) => {
      const output = workspace.minDepths.byteOffset + group * workspace.maxCenters * 4;
      groups.computeMinDepths(groupStarts[group], groupEnds[group], groupCenters[group], centerCount[0], output);
    },
    [KnnStage.search]: (group) => {
      if (workspace.order.subarray(groupStarts[group], groupEnds[group]).every((row) => workspace.settled[row])) return;
      workspace.comparedPairs[group] = searchGroup(workspace, search, group, filterCounters);
      settleGroup(group, 0);
    },
    [KnnStage.rankGpuCandidates]: (chunk) => settleFromGpuCandidates(chunk, gpuCandidates as GpuCandidates),
    [KnnStage.compareGroupPairs]: (pairIndex) => {
      const [a, b] = getGroupPair(workspace.round[0], pairIndex, workspace.groupCount[0]);
      if (Math.max(a, b) >= workspace.groupCount[0]) return;
      search.processGroupPair(groupStarts[a], groupEnds[a], groupStarts[b], groupEnds[b], quadCount);
      quadCount = adjustFilterQuadCount(quadCount, workspace.quadCount, filterCounters, ALL_PAIRS_FALSE_POSITIVE_RATES);
    },
    [KnnStage.rankSharedLists]: (group) => settleGroup(group, groupStarts[group]),
  };
  let currentStage = -1;
  return (chunk, stage) => {
    // The layout is rewritten for each stage, because the grid is fitted between stages.
    if (stage !== currentStage) {
      (stage >= KnnStage.compareGroupPairs ? writeAllPairsLayout : writeLayout)(workspace, scratch);
      for (const kernel of [grid, groups, search]) kernel.attachLayout(scratch.layout);
    }
    currentStage = stage;
    stages[stage](chunk);
  };
});
