import { fillIndices, scatterUint32 } from "../../numerics/gather.ts";
import aggregateKernel from "./aggregate.wasm.ts";
import { AggregateStore } from "./aggregate-store.ts";
import moveKernel from "./local-moving.wasm.ts";
import nearestEdgesKernel from "./nearest-edges.wasm.ts";
import { groupMembersBySet, renumberSets, sumBySet } from "./partition.ts";
import refineKernel from "./refine.wasm.ts";
import type { CellGraph, ThreadBuffers, WeightedGraph } from "./workspace.ts";
import { COPY_WORD_BYTES, forEachSlice, SLICE_SIZE, STAGED_EDGE_BYTES } from "./workspace.ts";

/** Number of times that `groupCells` visits each cell. More passes do not raise the final modularity. */
const GROUPING_PASS_COUNT = 3;

/**
 * Returns the smallest power-of-two multiple of `unit` with which every aggregate edge weight fits in 31 bits, with one
 * bit of headroom. No edge weight exceeds `maxStrength`, the largest strength of a part.
 */
function computeAggregateUnit(maxStrength: number, unit: number): number {
  let aggregateUnit = unit;
  while (maxStrength / aggregateUnit > 2 ** 30) aggregateUnit *= 2;
  return aggregateUnit;
}

/** Leiden's three phases (local moving, refinement, aggregation), which share state through one thread's buffers. */
export class LeidenPhases {
  private readonly kernels;
  readonly buffers: ThreadBuffers;
  readonly store: AggregateStore;

  constructor(buffers: ThreadBuffers, cellEdges: Uint8Array) {
    this.buffers = buffers;
    this.store = new AggregateStore(buffers.aggregateEdges, cellEdges);
    this.kernels = {
      ...moveKernel(buffers.memory),
      ...refineKernel(buffers.memory),
      ...aggregateKernel(buffers.memory),
      ...nearestEdgesKernel(buffers.memory),
    };
  }

  /** Queues every node in `order` for local moving, and returns the queue length. */
  enqueueAllNodes({ nodeCount }: WeightedGraph): number {
    const { order, queue, margins } = this.buffers;
    queue.set(order.subarray(0, nodeCount));
    margins.fill(Number.POSITIVE_INFINITY, 0, nodeCount);
    return nodeCount;
  }

  /** Queues the cells in `order` that have a nearest edge to another community, and returns the queue length. */
  enqueueBoundaryCells({ nodeCount, nearestEdges, unit }: CellGraph): number {
    const { order, communities, margins, queue } = this.buffers;
    let queueLength = 0;
    forEachSlice(nodeCount, (first, end) => {
      queueLength = this.kernels.enqueueBoundaryNodes(
        first,
        end,
        order.byteOffset,
        nearestEdges.byteOffset,
        unit,
        communities.byteOffset,
        margins.byteOffset,
        queue.byteOffset,
        queueLength,
      );
    });
    return queueLength;
  }

  /**
   * Runs local moving on `communities` until the queue is empty, and writes each community's strength to `totals`.
   * `penalty` is the null model's expected weight between two nodes, divided by the product of their strengths.
   */
  moveNodes({ nodeCount, rows, unit, strengths }: WeightedGraph, penalty: number, queueLength: number): void {
    const { communities, totals, sizes, emptyCommunities, queue, margins, setWeights, touched } = this.buffers;
    totals.fill(0, 0, nodeCount);
    sizes.fill(0, 0, nodeCount);
    this.kernels.initializeQueue(
      nodeCount,
      rows.byteOffset,
      strengths.byteOffset,
      penalty,
      unit,
      communities.byteOffset,
      totals.byteOffset,
      sizes.byteOffset,
      emptyCommunities.byteOffset,
      queue.byteOffset,
      queueLength,
      margins.byteOffset,
    );
    while (this.kernels.visitNodes(SLICE_SIZE, setWeights.byteOffset, touched.byteOffset) > 0);
  }

  /** Makes each cell its own part, and returns the arguments that the kernels on nearest edges have in common. */
  private initializeCellParts(graph: CellGraph, penalty: number) {
    const { order, parts, margins: totals } = this.buffers;
    const { nearestEdges, strengths, nearestWeight, weight } = graph;
    fillIndices(parts);
    totals.set(strengths);
    return [
      order.byteOffset,
      nearestEdges.byteOffset,
      strengths.byteOffset,
      (penalty * nearestWeight) / weight,
      parts.byteOffset,
      totals.byteOffset,
    ] as const;
  }

  /**
   * Groups the cells into `parts` by local moving on their nearest edges, and returns the number
   * of parts. A part may be disconnected.
   */
  groupCells(graph: CellGraph, penalty: number): number {
    const args = this.initializeCellParts(graph, penalty);
    for (let pass = 0; pass < GROUPING_PASS_COUNT; pass++)
      forEachSlice(graph.nodeCount, (first, end) => this.kernels.moveAlongNearestEdges(first, end, ...args));
    return renumberSets(this.buffers.parts);
  }

  /** Splits the cells' communities into `parts` along their nearest edges, and returns the number of parts. */
  refineCellCommunities(graph: CellGraph, penalty: number): number {
    const { communities, parts, sizes: isGrouped } = this.buffers;
    const args = [
      ...this.initializeCellParts(graph, penalty),
      communities.byteOffset,
      isGrouped.fill(0).byteOffset,
    ] as const;
    forEachSlice(graph.nodeCount, (first, end) => this.kernels.refineAlongNearestEdges(first, end, ...args));
    return renumberSets(parts);
  }

  /** Splits the communities into `parts`, and returns the number of parts. */
  refineCommunities({ nodeCount, rows, unit, strengths }: WeightedGraph, penalty: number): number {
    const { communities, totals, order, parts, partTotals, sizes, cuts, setWeights, touched } = this.buffers;
    fillIndices(parts.subarray(0, nodeCount));
    partTotals.set(strengths.subarray(0, nodeCount));
    sizes.fill(1, 0, nodeCount);
    cuts.fill(-1, 0, nodeCount);
    forEachSlice(nodeCount, (first, end) =>
      this.kernels.refineCommunities(
        first,
        end,
        nodeCount,
        rows.byteOffset,
        strengths.byteOffset,
        penalty / unit,
        communities.byteOffset,
        totals.byteOffset,
        order.byteOffset,
        parts.byteOffset,
        partTotals.byteOffset,
        sizes.byteOffset,
        cuts.byteOffset,
        setWeights.byteOffset,
        touched.byteOffset,
      ),
    );
    return renumberSets(parts.subarray(0, nodeCount));
  }

  /** Returns the graph with one node per part. Each node starts in the community of its part. */
  aggregateParts(graph: WeightedGraph, partCount: number): WeightedGraph {
    const { buffers, kernels, store } = this;
    const { communities, queue: members, sizes: memberEnds, stagedEdges, setWeights, touched } = buffers;
    const parts = buffers.parts.subarray(0, graph.nodeCount);
    const [rows, strengths] =
      graph.rows === buffers.evenRows
        ? ([buffers.oddRows, buffers.oddStrengths] as const)
        : ([buffers.evenRows, buffers.evenStrengths] as const);
    groupMembersBySet(parts, members, memberEnds.subarray(0, partCount));
    const unit = computeAggregateUnit(sumBySet(parts, graph.strengths, strengths.subarray(0, partCount)), graph.unit);
    kernels.initializeAggregation(
      graph.nodeCount,
      graph.rows.byteOffset,
      partCount,
      parts.byteOffset,
      members.byteOffset,
      memberEnds.byteOffset,
      graph.unit / unit,
      rows.byteOffset,
      store.getNextAddress(),
    );
    for (let part = 0; part < partCount;) {
      const offset = store.getNextAddress() % COPY_WORD_BYTES;
      part = kernels.aggregateParts(
        part,
        stagedEdges.byteOffset + offset,
        STAGED_EDGE_BYTES,
        setWeights.byteOffset,
        touched.byteOffset,
      );
      store.appendEdges(stagedEdges.subarray(offset, offset + rows[2 * part - 1] - store.getNextAddress()));
    }
    store.commitEdges();
    // Parts are numbered by first occurrence, so the in-place scatter never overwrites an unread entry.
    scatterUint32(communities, parts, communities);
    renumberSets(communities.subarray(0, partCount), graph.nodeCount);
    const weight = kernels.getTotalWeight() * unit;
    return { nodeCount: partCount, rows, unit, strengths, weight };
  }
}
