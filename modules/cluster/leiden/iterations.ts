import { fillIndices, gatherUint32 } from "../../numerics/gather.ts";
import type { Random } from "../../numerics/random.ts";
import type { LeidenPhases } from "./phases.ts";
import type { CellGraph, WeightedGraph } from "./workspace.ts";

/** Maximum node count at which the visit order is a uniform random permutation. */
const MAX_SHUFFLED_NODES = 2048;
const NODES_PER_BLOCK = 4;
/**
 * Number of sweeps per iteration. With fewer sweeps in the first iteration, early communities merge with their
 * neighbors, which lowers modularity.
 */
const SWEEP_COUNTS = { first: 6, firstIfLarge: 20, later: 2 };
/**
 * Node count above which the first iteration uses more sweeps. At a million cells, using only 6 sweeps lowers
 * modularity by 0.002.
 */
const LARGE_GRAPH_NODES = 300_000;

interface IterationOptions {
  /** The null model's expected weight between two nodes, divided by the product of their strengths. */
  readonly penalty: number;
  readonly sweepCount: number;
}

interface Partition {
  /** Each node's community. */
  readonly membership: Uint32Array;
  readonly modularity: number;
}

/**
 * Fills `order` with a random visit order. Sequential memory access is much faster, so a large graph is visited in
 * `sweepCount` ascending sweeps, with each block of nodes assigned to a random sweep.
 */
function drawVisitOrder(order: Uint32Array, sweepCount: number, random: Random): void {
  if (order.length <= MAX_SHUFFLED_NODES) {
    order.set(random.permutation(order.length));
    return;
  }
  const sweepOfBlock = drawSweeps(Math.ceil(order.length / NODES_PER_BLOCK), sweepCount, random);
  for (let sweep = 0, orderIndex = 0; sweep < sweepCount; sweep++)
    orderIndex = appendSweep(order, orderIndex, sweepOfBlock, sweep);
}

function drawSweeps(blockCount: number, sweepCount: number, random: Random): Uint8Array {
  const sweepOfBlock = new Uint8Array(blockCount);
  for (let block = 0; block < blockCount; block++) sweepOfBlock[block] = random.below(sweepCount);
  return sweepOfBlock;
}

/** Appends the nodes of `sweep` to `order` at `firstIndex`, and returns the next free index. */
function appendSweep(order: Uint32Array, firstIndex: number, sweepOfBlock: Uint8Array, sweep: number): number {
  let orderIndex = firstIndex;
  for (let block = 0; block < sweepOfBlock.length; block++) {
    if (sweepOfBlock[block] !== sweep) continue;
    const end = Math.min(order.length, (block + 1) * NODES_PER_BLOCK);
    for (let node = block * NODES_PER_BLOCK; node < end; node++) order[orderIndex++] = node;
  }
  return orderIndex;
}

/**
 * Completes an iteration whose cells have been divided into `cellPartCount` parts: aggregates, moves and refines until
 * each community is one node. Writes each cell's community to `membership`, and returns the last graph. Only adjacent
 * parts are merged, so the communities are connected if the cells' parts are.
 */
function mergeParts(
  cellGraph: CellGraph,
  cellPartCount: number,
  membership: Uint32Array,
  phases: LeidenPhases,
  random: Random,
  { penalty, sweepCount }: IterationOptions,
): WeightedGraph {
  const { order, parts } = phases.buffers;
  membership.set(parts);
  for (let graph = phases.aggregateParts(cellGraph, cellPartCount); ;) {
    drawVisitOrder(order.subarray(0, graph.nodeCount), sweepCount, random);
    phases.moveNodes(graph, penalty, phases.enqueueAllNodes(graph));
    const partCount = phases.refineCommunities(graph, penalty);
    if (partCount === graph.nodeCount) {
      phases.store.restoreCellGraph();
      return graph;
    }
    gatherUint32(parts, membership, membership);
    graph = phases.aggregateParts(graph, partCount);
  }
}

/** Maximizes modularity with the Leiden algorithm (Traag, Waltman and van Eck 2019). */
export function runLeiden(
  graph: CellGraph,
  phases: LeidenPhases,
  resolution: number,
  iterations: number,
  random: Random,
): Partition {
  const { nodeCount, weight } = graph;
  const penalty = resolution / weight;
  const membership = fillIndices(new Uint32Array(nodeCount));
  const firstSweeps = nodeCount > LARGE_GRAPH_NODES ? SWEEP_COUNTS.firstIfLarge : SWEEP_COUNTS.first;
  let lastGraph: WeightedGraph = graph;
  for (let iteration = 0; iteration < iterations; iteration++) {
    const sweepCount = iteration === 0 ? firstSweeps : SWEEP_COUNTS.later;
    drawVisitOrder(phases.buffers.order, sweepCount, random);
    phases.buffers.communities.set(membership);
    // From singletons, local moving on complete rows takes many visits to converge. If another iteration follows, which
    // also makes the communities connected, a rough grouping is as good a start.
    const isRough = iteration === 0 && iterations > 1;
    if (!isRough) phases.moveNodes(graph, penalty, phases.enqueueBoundaryCells(graph));
    const partCount = isRough ? phases.groupCells(graph, penalty) : phases.refineCellCommunities(graph, penalty);
    lastGraph = mergeParts(graph, partCount, membership, phases, random, { penalty, sweepCount });
  }
  // The nodes of the last graph are the communities, so it contains exactly the edges between communities.
  const expected = lastGraph.strengths
    .subarray(0, lastGraph.nodeCount)
    .reduce((sum, strength) => sum + penalty * strength ** 2, 0);
  return { membership, modularity: 1 - (lastGraph.weight + expected) / weight };
}
