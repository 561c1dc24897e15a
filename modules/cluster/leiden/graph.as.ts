import { sumLanes } from "../../numerics/f32x4.as";
import {
  EDGE_BYTES,
  getEdgeTarget,
  getEdgeWeight,
  getRowEnd,
  getRowStart,
  getU32,
  NEAREST_BYTES,
  NEAREST_EDGE_COUNT,
  NEAREST_WEIGHTS_OFFSET,
  roundWeightUp,
  selectEdgeFormat,
  setEdge,
  setF64,
  setRowEnd,
  setU32,
  targetMask,
} from "./edges.as";
import { computeMemberships } from "./memberships.as";

/** A weight of 1 is 2^`WEIGHT_BITS` units. It must match `BASE_WEIGHT_UNIT` in workspace.ts. */
const WEIGHT_BITS: u32 = 30;
const FULL_WEIGHT: u32 = 1 << WEIGHT_BITS;

/** Sets the number of nodes, which determines the edge format. Call this function before any other. */
export function setNodeCount(nodeCount: u32): void {
  selectEdgeFormat(nodeCount);
}

/** Counts each cell's in-degree. Returns the first cell with a self-loop or an out-of-range neighbor, or -1. */
export function countInDegrees(cellCount: u32, neighbors: usize, k: u32, inDegrees: usize): i32 {
  for (let cell: u32 = 0; cell < cellCount; cell++) {
    for (let index = cell * k, end = index + k; index < end; index++) {
      const neighbor = getU32(neighbors, index);
      if (neighbor >= cellCount || neighbor === cell) return cell;
      setU32(inDegrees, neighbor, getU32(inDegrees, neighbor) + 1);
    }
  }
  return -1;
}

/** Sets the start of each node's row, reserving capacity for its `k` outgoing edges and its incoming edges. */
export function allocateRows(
  nodeCount: u32,
  k: u32,
  cellOfNode: usize,
  inDegrees: usize,
  rows: usize,
  edges: usize,
): void {
  for (let node: u32 = 0; node < nodeCount; node++) {
    setU32(rows, 2 * node, edges);
    edges += (k + getU32(inDegrees, getU32(cellOfNode, node))) * EDGE_BYTES;
  }
}

/**
 * Writes the UMAP memberships of `k` `distances` to `weights`, in integer units. Returns NaN if a distance is not
 * finite, and otherwise 0.
 */
function computeIntegerWeights(distances: usize, k: u32, gaps: usize, weights: usize): f32 {
  let residuals = f32x4.splat(0);
  for (let offset: usize = 0; offset < k << 2; offset += 16) {
    const values = v128.load(distances + offset);
    v128.store(gaps + offset, values);
    residuals = f32x4.add(residuals, f32x4.sub(values, values));
  }
  computeMemberships(gaps, weights, k);
  for (let address = weights; address < weights + (k << 2); address += 16) {
    const scaled = f32x4.mul(f32x4.pmin(v128.load(address), f32x4.splat(1)), f32x4.splat(f32(FULL_WEIGHT)));
    v128.store(address, i32x4.max_s(i32x4.trunc_sat_f32x4_s(scaled), i32x4.splat(1)));
  }
  return sumLanes(residuals);
}

/**
 * Writes an edge from the node of each cell in [`firstCell`, `endCell`) to each of its `k` neighbors. `neighbors` and
 * `distances` start with the lists of `firstCell`. Weights are UMAP memberships, or 1 if the address `distances` is 0.
 * If a distance is not finite, some node's entry in `strengths` is set to NaN.
 */
export function addNeighborEdges(
  firstCell: u32,
  endCell: u32,
  rows: usize,
  strengths: usize,
  k: u32,
  nodeOfCell: usize,
  neighbors: usize,
  distances: usize,
  gaps: usize,
  weights: usize,
): void {
  const mask = targetMask;
  for (let rank: u32 = 0; rank < k; rank++) setU32(weights, rank, FULL_WEIGHT);
  for (let cell = firstCell; cell < endCell; cell++) {
    const node = getU32(nodeOfCell, cell);
    const listStart = (cell - firstCell) * k;
    if (distances) setF64(strengths, node, computeIntegerWeights(distances + (listStart << 2), k, gaps, weights));
    let edge = getRowStart(rows, node);
    for (let rank: u32 = 0; rank < k; rank++, edge += EDGE_BYTES) {
      const target = getU32(nodeOfCell, getU32(neighbors, listStart + rank));
      setEdge(edge, target, roundWeightUp(getU32(weights, rank), mask));
    }
    setRowEnd(rows, node, edge);
  }
}

/**
 * For each node in [`firstNode`, `endNode`), appends the reverse of each of its first `k` edges to the row of that
 * edge's target.
 */
export function addReverseEdges(firstNode: u32, endNode: u32, rows: usize, k: u32): void {
  for (let node = firstNode; node < endNode; node++) {
    for (let edge = getRowStart(rows, node), end = edge + k * EDGE_BYTES; edge < end; edge += EDGE_BYTES) {
      const target = getEdgeTarget(edge);
      const reverse = getRowEnd(rows, target);
      setEdge(reverse, node, getEdgeWeight(edge));
      setRowEnd(rows, target, reverse + EDGE_BYTES);
    }
  }
}

/**
 * Merges each pair of mutual edges into one edge with the fuzzy union weight a + b - ab, and writes each node's
 * strength. `edgeOfTarget` is zeroed scratch space, one u32 per node.
 */
export function mergeMutualEdges(
  firstNode: u32,
  endNode: u32,
  rows: usize,
  k: u32,
  strengths: usize,
  edgeOfTarget: usize,
): void {
  const mask = targetMask;
  for (let node = firstNode; node < endNode; node++) {
    const start = getRowStart(rows, node);
    const reverseStart = start + k * EDGE_BYTES;
    let strength: i64 = 0;
    for (let edge = start; edge < reverseStart; edge += EDGE_BYTES) {
      setU32(edgeOfTarget, getEdgeTarget(edge), edge);
      strength += i64(getEdgeWeight(edge));
    }
    let outputEnd = reverseStart;
    for (let edge = reverseStart, end = getRowEnd(rows, node); edge < end; edge += EDGE_BYTES) {
      const target = getEdgeTarget(edge);
      const weight = getEdgeWeight(edge);
      // A stale address from another row is outside this row, so `edgeOfTarget` never needs clearing.
      const forwardEdge: usize = getU32(edgeOfTarget, target);
      const isMutual = u32(forwardEdge - start < reverseStart - start);
      // An edge that is not mutual is merged with a weight of 0, which avoids an unpredictable branch.
      const forwardWeight = getEdgeWeight(start + ((forwardEdge - start) & -isMutual)) & -isMutual;
      const product = u32((u64(weight) * u64(forwardWeight)) >> WEIGHT_BITS);
      const union = roundWeightUp(weight + forwardWeight - product, mask);
      setEdge(outputEnd + ((forwardEdge - outputEnd) & -isMutual), target, union);
      strength += i64(union - forwardWeight);
      outputEnd += (1 - isMutual) * EDGE_BYTES;
    }
    setRowEnd(rows, node, outputEnd);
    setF64(strengths, node, f64(strength) / f64(FULL_WEIGHT));
  }
}

/** Writes the nearest edges of nodes [`firstNode`, `endNode`) to `nearestEdges`, and returns their total weight. */
export function copyNearestEdges(firstNode: u32, endNode: u32, rows: usize, nearestEdges: usize): f64 {
  let sum: i64 = 0;
  for (let node = firstNode; node < endNode; node++) {
    const end = getRowEnd(rows, node);
    for (let rank: u32 = 0, edge = getRowStart(rows, node); rank < NEAREST_EDGE_COUNT; rank++, edge += EDGE_BYTES) {
      const weight = edge < end ? getEdgeWeight(edge) : 0;
      const address = nearestEdges + node * NEAREST_BYTES + (rank << 2);
      store<u32>(address, edge < end ? getEdgeTarget(edge) : node);
      store<f32>(address, f32(i32(weight)) / f32(FULL_WEIGHT), NEAREST_WEIGHTS_OFFSET);
      sum += i64(weight);
    }
  }
  return f64(sum) / f64(FULL_WEIGHT);
}
