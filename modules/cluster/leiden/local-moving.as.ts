import {
  accumulateEdgeWeights,
  EDGE_BYTES,
  getEdgeTarget,
  getEdgeWeight,
  getF64,
  getRowEnd,
  getRowStart,
  getU32,
  PREFETCH_ROW_COUNT,
  popSetWeight,
  prefetchRows,
  selectEdgeFormat,
  setF64,
  setU32,
} from "./edges.as";

export { prefetchSink } from "../../numerics/prefetch.as";

// Leiden's fast local moving phase dequeues nodes and moves each to the community with the highest score. A score is
// the node's edge weight to the community, minus `penalty` times the product of their strengths.
//
// A node's margin is the difference between its best and second-best scores at its last visit. A neighbor's move
// reduces the margin by at most twice the edge weight, so the node is requeued only when its margin becomes negative.

// Minimum gain of a move, as a fraction of the node's strength. It exceeds the rounding error, which prevents cycles.
const MIN_GAIN: f64 = 1e-6;

// Each kernel instance has its own copy of these globals.
let nodeCount: u32 = 0;
let rows: usize = 0;
let strengths: usize = 0;
let penalty: f64 = 0;
let minGain: f64 = 0;
let communities: usize = 0;
let totals: usize = 0;
let sizes: usize = 0;
let emptyCommunities: usize = 0;
let emptyCount: u32 = 0;
let queue: usize = 0;
let head: u32 = 0;
let queueLength: u32 = 0;
let margins: usize = 0;

/**
 * Initializes local moving on a graph. `totals` and `sizes` must be zeroed. `queue` must contain `newQueueLength` nodes,
 * and `margins` must be infinite for exactly those nodes.
 */
export function initializeQueue(
  newNodeCount: u32,
  rowsAddress: usize,
  strengthsAddress: usize,
  nullPenalty: f64,
  unit: f64,
  communitiesAddress: usize,
  totalsAddress: usize,
  sizesAddress: usize,
  emptyCommunitiesAddress: usize,
  queueAddress: usize,
  newQueueLength: u32,
  marginsAddress: usize,
): void {
  nodeCount = newNodeCount;
  rows = rowsAddress;
  strengths = strengthsAddress;
  penalty = nullPenalty / unit;
  minGain = MIN_GAIN / unit;
  communities = communitiesAddress;
  totals = totalsAddress;
  sizes = sizesAddress;
  emptyCommunities = emptyCommunitiesAddress;
  queue = queueAddress;
  margins = marginsAddress;
  head = emptyCount = 0;
  queueLength = newQueueLength;
  selectEdgeFormat(nodeCount);
  for (let node: u32 = 0; node < nodeCount; node++) addToCommunity(node, getU32(communities, node));
  for (let community: u32 = 0; community < nodeCount; community++) {
    if (getU32(sizes, community) === 0) setU32(emptyCommunities, emptyCount++, community);
  }
}

/** Visits up to `maxVisits` nodes, and returns the queue length. */
export function visitNodes(maxVisits: u32, setWeights: usize, touched: usize): u32 {
  for (; maxVisits > 0 && queueLength > 0; maxVisits--) {
    if (head % PREFETCH_ROW_COUNT === 0) prefetchRows(rows, queue, head, min(head + queueLength, nodeCount));
    const node = getU32(queue, head);
    head = wrapQueueIndex(head + 1);
    queueLength--;
    const source = getU32(communities, node);
    removeFromCommunity(node, source);
    const target = findBestCommunity(node, source, setWeights, touched);
    if (target !== source && getU32(sizes, target) === 0) emptyCount--;
    addToCommunity(node, target);
    if (target === source) continue;
    if (getU32(sizes, source) === 0) setU32(emptyCommunities, emptyCount++, source);
    requeueNeighbors(node, source, target);
  }
  return queueLength;
}

function wrapQueueIndex(index: u32): u32 {
  return index < nodeCount ? index : index - nodeCount;
}

/** Sets a node's margin. A queued node has an infinite margin, so it cannot be queued twice. */
function setMargin(node: u32, margin: f32): void {
  store<f32>(margins + (node << 2), margin);
}

function addToCommunity(node: u32, community: u32): void {
  setU32(communities, node, community);
  setU32(sizes, community, getU32(sizes, community) + 1);
  setF64(totals, community, getF64(totals, community) + getF64(strengths, node));
}

function removeFromCommunity(node: u32, community: u32): void {
  setU32(sizes, community, getU32(sizes, community) - 1);
  setF64(totals, community, getF64(totals, community) - getF64(strengths, node));
}

/** Returns the best community for `node`, which has just been removed from `source`, and records its margin. */
function findBestCommunity(node: u32, source: u32, setWeights: usize, touched: usize): u32 {
  const count = accumulateEdgeWeights(rows, node, communities, setWeights, touched, 0);
  const strength = getF64(strengths, node);
  const cost = strength * penalty;
  let bestCommunity = source;
  let bestScore = f64(popSetWeight(setWeights, source)) - cost * getF64(totals, source) + minGain * strength;
  // A singleton community is always available, and has a score of 0.
  let secondScore: f64 = 0;
  if (bestScore < 0 && getU32(sizes, source) > 0) {
    bestCommunity = getU32(emptyCommunities, emptyCount - 1);
    bestScore = 0;
  }
  for (let index: u32 = 0; index < count; index++) {
    const community = getU32(touched, index);
    const score = f64(popSetWeight(setWeights, community)) - cost * getF64(totals, community);
    if (score <= secondScore) continue;
    secondScore = min(score, bestScore);
    if (score > bestScore) {
      bestScore = score;
      bestCommunity = community;
    }
  }
  setMargin(node, f32(bestScore - secondScore));
  return bestCommunity;
}

function requeueNeighbors(node: u32, source: u32, target: u32): void {
  for (let edge = getRowStart(rows, node), end = getRowEnd(rows, node); edge < end; edge += EDGE_BYTES) {
    const neighbor = getEdgeTarget(edge);
    const community = getU32(communities, neighbor);
    const lossFactor = 1 + i32(community === source) - 2 * i32(community === target);
    const margin = load<f32>(margins + (neighbor << 2)) - f32(lossFactor) * f32(i32(getEdgeWeight(edge)));
    setMargin(neighbor, margin);
    if (margin >= 0) continue;
    setMargin(neighbor, Infinity);
    setU32(queue, wrapQueueIndex(head + queueLength++), neighbor);
  }
}
