import { prefetchRange } from "../../numerics/prefetch.as";

// A graph is stored as adjacency lists: each node has the start and end address of its row of edges. Each edge is stored
// at both endpoints, and there are no self-loops. Weights are integer multiples of the graph's unit, from 1 to 2^31 - 1,
// because accumulating in memory is four times slower with floats.
//
// An edge has 48 bits. The low bits hold the target, and the high 32 bits hold the weight. A target of more than 16 bits
// overlaps the weight's low bits, so weights are rounded up to multiples of a power of two in a graph of that size.
export const EDGE_BYTES: usize = 6;

// The cell graph also has a copy of each node's nearest edges, which are the first in its row: eight u32 targets and
// then eight f32 weights. A shorter row is padded with self-loops of weight 0.
export const NEAREST_EDGE_COUNT: u32 = 8;
export const NEAREST_WEIGHTS_OFFSET: usize = 32;
export const NEAREST_BYTES: usize = 64;

/** The bits of an edge's first word that hold the target. Each kernel instance has its own copy of this global. */
export let targetMask: u32 = 0;

/** Returns the target mask of a graph that has `nodeCount` nodes. */
export function getTargetMask(nodeCount: u32): u32 {
  return u32.MAX_VALUE >> clz((nodeCount - 1) | 0xffff);
}

/** Selects the format in which edges are read. It depends on the `nodeCount` of their graph. */
export function selectEdgeFormat(nodeCount: u32): void {
  targetMask = getTargetMask(nodeCount);
}

export function getRowStart(rows: usize, node: u32): usize {
  return load<u32>(rows + (node << 3));
}

export function getRowEnd(rows: usize, node: u32): usize {
  return load<u32>(rows + (node << 3), 4);
}

export function setRowEnd(rows: usize, node: u32, end: usize): void {
  store<u32>(rows + (node << 3), end, 4);
}

export function getEdgeTarget(edge: usize): u32 {
  return load<u32>(edge) & targetMask;
}

export function getEdgeWeight(edge: usize): u32 {
  return load<u32>(edge, 2) & ~(targetMask >> 16);
}

/** Rounds the positive `weight` up to the next value that an edge with the target mask `mask` can store. */
export function roundWeightUp(weight: u32, mask: u32): u32 {
  return ((weight - 1) | (mask >> 16)) + 1;
}

/** Writes an edge. `weight` must be a result of `roundWeightUp`. */
export function setEdge(edge: usize, target: u32, weight: u32): void {
  store<u16>(edge, target);
  store<u32>(edge, weight | (target >> 16), 2);
}

export function getU32(array: usize, index: u32): u32 {
  return load<u32>(array + (index << 2));
}

export function setU32(array: usize, index: u32, value: u32): void {
  store<u32>(array + (index << 2), value);
}

export function getF64(array: usize, index: u32): f64 {
  return load<f64>(array + (index << 3));
}

export function setF64(array: usize, index: u32, value: f64): void {
  store<f64>(array + (index << 3), value);
}

function getI64(array: usize, index: u32): i64 {
  return load<i64>(array + (index << 3));
}

function setI64(array: usize, index: u32, value: i64): void {
  store<i64>(array + (index << 3), value);
}

/**
 * Adds each edge weight of `node` to the entry in `setWeights` for the target's set. Appends each newly seen set to
 * `touched`, which has `count` entries and needs one spare element, and returns the new count. The caller must reset
 * the entries of `setWeights` to 0.
 */
export function accumulateEdgeWeights(
  rows: usize,
  node: u32,
  setOfNode: usize,
  setWeights: usize,
  touched: usize,
  count: u32,
): u32 {
  let edge = getRowStart(rows, node);
  const end = getRowEnd(rows, node);
  const mask = targetMask;
  const weightMask = ~(mask >> 16);
  let next = touched + (count << 2);
  for (; edge + 3 * EDGE_BYTES < end; edge += 4 * EDGE_BYTES) {
    const first = getU32(setOfNode, load<u32>(edge) & mask);
    const second = getU32(setOfNode, load<u32>(edge, 6) & mask);
    const third = getU32(setOfNode, load<u32>(edge, 12) & mask);
    const fourth = getU32(setOfNode, load<u32>(edge, 18) & mask);
    next = inline.always(addSetWeight(setWeights, first, load<u32>(edge, 2) & weightMask, next));
    next = inline.always(addSetWeight(setWeights, second, load<u32>(edge, 8) & weightMask, next));
    next = inline.always(addSetWeight(setWeights, third, load<u32>(edge, 14) & weightMask, next));
    next = inline.always(addSetWeight(setWeights, fourth, load<u32>(edge, 20) & weightMask, next));
  }
  for (; edge < end; edge += EDGE_BYTES) {
    const set = getU32(setOfNode, load<u32>(edge) & mask);
    next = inline.always(addSetWeight(setWeights, set, load<u32>(edge, 2) & weightMask, next));
  }
  return u32((next - touched) >> 2);
}

/**
 * Adds `weight` to `setWeights[set]`. Always storing at `next` and advancing conditionally avoids an unpredictable
 * branch.
 */
function addSetWeight(setWeights: usize, set: u32, weight: u32, next: usize): usize {
  const previousWeight = getI64(setWeights, set);
  setI64(setWeights, set, previousWeight + i64(weight));
  store<u32>(next, set);
  return next + (usize(previousWeight === 0) << 2);
}

/** Number of rows prefetched together, so that their cache misses overlap. It must be a power of two. */
export const PREFETCH_ROW_COUNT: u32 = 16;

/** Prefetches the rows of the first `PREFETCH_ROW_COUNT` nodes of `list` in the index range [`first`, `end`). */
export function prefetchRows(rows: usize, list: usize, first: u32, end: u32): void {
  for (let index = first, last = min(first + PREFETCH_ROW_COUNT, end); index < last; index++) {
    const start = getRowStart(rows, getU32(list, index));
    inline.always(prefetchRange(start, getRowEnd(rows, getU32(list, index)) - start));
  }
}

/** Returns the accumulated weight of `set`, and resets it to 0. */
export function popSetWeight(setWeights: usize, set: u32): i64 {
  const weight = getI64(setWeights, set);
  setI64(setWeights, set, 0);
  return weight;
}

/** Returns the total weight of the edges from `node` to the members of `set`. */
export function sumWeightToSet(rows: usize, node: u32, setOfNode: usize, set: u32): i64 {
  let sum: i64 = 0;
  for (let edge = getRowStart(rows, node), end = getRowEnd(rows, node); edge < end; edge += EDGE_BYTES)
    sum += i64(getEdgeWeight(edge) & -u32(getU32(setOfNode, getEdgeTarget(edge)) === set));
  return sum;
}
