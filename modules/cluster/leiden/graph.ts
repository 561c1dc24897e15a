import { defineJob, InputError, type Parallel } from "../../../engine/module/index.ts";
import type { Neighbors } from "../../data/neighbors.ts";
import { createSharedArray } from "../../numerics/memory.ts";
import { sum } from "../../numerics/statistics.ts";
import { processQueueItems } from "../../numerics/thread-buffers.ts";
import graphKernel from "./graph.wasm.ts";
import numberingKernel from "./numbering.wasm.ts";
import { BASE_WEIGHT_UNIT, type CellGraph, forEachSlice, type LeidenWorkspace, LIST_PADDING } from "./workspace.ts";

export type EdgeWeighting = "umap" | "none";

const CELLS_PER_ITEM = 128;

const ADD_NEIGHBORS_STAGE = 0;
const MERGE_EDGES_STAGE = 1;

interface GraphJobArgs {
  readonly workspace: LeidenWorkspace;
  readonly k: number;
  readonly weighting: EdgeWeighting;
  /** The start and end index of the cells whose neighbor lists are in the staging buffers. */
  readonly stagedRange: Int32Array;
  readonly nextItem: Int32Array;
}

const graphJob = defineJob<GraphJobArgs>("leiden-graph", ({ workspace, k, weighting, stagedRange, nextItem }) => {
  const { setNodeCount, addNeighborEdges, mergeMutualEdges } = graphKernel(workspace.memory);
  const { rows, strengths, nodeOfCell, stagedIndices, stagedDistances } = workspace;
  setNodeCount(strengths.length);
  return (threadIndex, stage) => {
    const { gaps, weights, parts: edgeOfTarget } = workspace.threadBuffers[threadIndex];
    const [start, end] = stage === MERGE_EDGES_STAGE ? [0, strengths.length] : stagedRange;
    processQueueItems(nextItem, Math.ceil((end - start) / CELLS_PER_ITEM), (item) => {
      const first = start + item * CELLS_PER_ITEM;
      const itemEnd = Math.min(first + CELLS_PER_ITEM, end);
      const listOffset = (first - start) * k * Int32Array.BYTES_PER_ELEMENT;
      if (stage === MERGE_EDGES_STAGE)
        mergeMutualEdges(first, itemEnd, rows.byteOffset, k, strengths.byteOffset, edgeOfTarget.byteOffset);
      else
        addNeighborEdges(
          first,
          itemEnd,
          rows.byteOffset,
          strengths.byteOffset,
          k,
          nodeOfCell.byteOffset,
          stagedIndices.byteOffset + listOffset,
          weighting === "umap" ? stagedDistances.byteOffset + listOffset : 0,
          gaps.byteOffset,
          weights.byteOffset,
        );
    });
  };
});

/** Copies the first `k` values of each list in `lists` to `output`. Each list has `listLength` values. */
function copyListPrefixes(lists: Int32Array, listLength: number, k: number, output: Int32Array): void {
  for (let sourceIndex = 0, targetIndex = 0; sourceIndex < lists.length; sourceIndex += listLength)
    for (let rank = 0; rank < k; rank++) output[targetIndex++] = lists[sourceIndex + rank];
}

const viewAsInt32 = ({ buffer, byteOffset, length }: Float32Array) => new Int32Array(buffer, byteOffset, length);

function numberNodes(workspace: LeidenWorkspace, indices: Int32Array, k: number, inDegrees: Uint32Array): void {
  const { nodeOfCell, cellOfNode } = workspace;
  const [{ communities: firstChild, emptyCommunities: nextSibling, queue: stack }] = workspace.threadBuffers;
  const { orderBreadthFirst, numberDepthFirst } = numberingKernel(workspace.memory);
  orderBreadthFirst(inDegrees.length, indices.byteOffset, k, nodeOfCell.fill(0).byteOffset, cellOfNode.byteOffset);
  numberDepthFirst(
    inDegrees.length,
    indices.byteOffset,
    k,
    inDegrees.byteOffset,
    firstChild.fill(-1).byteOffset,
    nextSibling.byteOffset,
    stack.byteOffset,
    nodeOfCell.byteOffset,
    cellOfNode.byteOffset,
  );
}

/** Validates the neighbor lists, numbers the cells as nodes, and reserves each node's row. */
function allocateRows(workspace: LeidenWorkspace, neighbors: Neighbors, k: number): void {
  const cellCount = neighbors.cells.rows;
  const { rows, edges, cellOfNode, threadBuffers } = workspace;
  // The neighbor indices temporarily occupy the edges' buffer.
  const indices = new Int32Array(edges.buffer, edges.byteOffset, cellCount * k);
  copyListPrefixes(neighbors.indices, neighbors.k, k, indices);
  const kernel = graphKernel(workspace.memory);
  const inDegrees = threadBuffers[0].sizes.fill(0);
  const invalidRow = kernel.countInDegrees(cellCount, indices.byteOffset, k, inDegrees.byteOffset);
  if (invalidRow >= 0)
    throw new InputError(`The neighbors of row ${invalidRow + 1} must be other rows of the same table.`);
  numberNodes(workspace, indices, k, inDegrees);
  kernel.allocateRows(cellCount, k, cellOfNode.byteOffset, inDegrees.byteOffset, rows.byteOffset, edges.byteOffset);
}

/** Builds the undirected graph that connects each cell to its `k` nearest neighbors, with cells renumbered as nodes. */
export function buildNeighborGraph(
  workspace: LeidenWorkspace,
  neighbors: Neighbors,
  k: number,
  weighting: EdgeWeighting,
  parallel: Parallel,
): CellGraph {
  const nodeCount = neighbors.cells.rows;
  const { rows, nearestEdges, strengths, stagedIndices, stagedDistances, threadBuffers } = workspace;
  allocateRows(workspace, neighbors, k);
  for (const buffers of threadBuffers) buffers.parts.fill(0);
  const kernel = graphKernel(workspace.memory);
  kernel.setNodeCount(nodeCount);
  const [stagedRange, nextItem] = [createSharedArray(Int32Array, 2), createSharedArray(Int32Array, 1)];
  const stageLists = (lists: Int32Array, output: Int32Array) =>
    copyListPrefixes(
      lists.subarray(stagedRange[0] * neighbors.k, stagedRange[1] * neighbors.k),
      neighbors.k,
      k,
      output,
    );
  parallel.team(graphJob, { workspace, k, weighting, stagedRange, nextItem }, (run) => {
    const runStage = (stage: number) => {
      nextItem.fill(0);
      run(threadBuffers.length, stage);
    };
    const stagedCellCount = Math.floor((stagedIndices.length - LIST_PADDING) / k);
    for (let firstCell = 0; firstCell < nodeCount; firstCell += stagedCellCount) {
      stagedRange.set([firstCell, Math.min(firstCell + stagedCellCount, nodeCount)]);
      stageLists(neighbors.indices, stagedIndices);
      if (weighting === "umap") stageLists(viewAsInt32(neighbors.distances), viewAsInt32(stagedDistances));
      runStage(ADD_NEIGHBORS_STAGE);
    }
    if (strengths.includes(Number.NaN)) {
      throw new InputError(
        "Some distances between cells are missing or infinite. Rescale the markers, or use weights: none.",
      );
    }
    forEachSlice(nodeCount, (firstNode, endNode) => kernel.addReverseEdges(firstNode, endNode, rows.byteOffset, k));
    runStage(MERGE_EDGES_STAGE);
  });
  let nearestWeight = 0;
  forEachSlice(nodeCount, (firstNode, endNode) => {
    nearestWeight += kernel.copyNearestEdges(firstNode, endNode, rows.byteOffset, nearestEdges.byteOffset);
  });
  return { nodeCount, rows, unit: BASE_WEIGHT_UNIT, strengths, weight: sum(strengths), nearestEdges, nearestWeight };
}
