import { sumLanes } from "../../numerics/f32x4.as";
import { getF64, getU32, NEAREST_BYTES, NEAREST_WEIGHTS_OFFSET, setU32 } from "./edges.as";

// These functions approximate Leiden's phases on the cell graph with only each node's eight nearest edges (see
// edges.as.ts). A fixed degree permits SIMD code without unpredictable branches, which is several times faster per node
// than a loop over its row. `penalty` must be scaled by the fraction of the total weight that the nearest edges have.

function getF32(array: usize, index: u32): f32 {
  return load<f32>(array + (index << 2));
}

function addF32(array: usize, index: u32, value: f32): void {
  store<f32>(array + (index << 2), getF32(array, index) + value);
}

/** Returns the 32-bit elements of `array` at the indices `a`, `b`, `c` and `d`. */
function gatherAt(array: usize, a: u32, b: u32, c: u32, d: u32): v128 {
  const pair = v128.load32_lane(array + (b << 2), v128.load32_zero(array + (a << 2)), 1);
  return v128.load32_lane(array + (d << 2), v128.load32_lane(array + (c << 2), pair, 2), 3);
}

/** Returns the 32-bit elements of `array` at the four indices that are stored at `indices`. */
function gather(array: usize, indices: usize): v128 {
  return inline.always(
    gatherAt(array, load<u32>(indices), load<u32>(indices, 4), load<u32>(indices, 8), load<u32>(indices, 12)),
  );
}

function rotateLanes(lanes: v128): v128 {
  return i32x4.shuffle(lanes, lanes, 1, 2, 3, 0);
}

/** Returns, for each lane of `sets`, the sum of the `weights` whose lanes in `otherSets` have the same set. */
function sumMatchingWeights(sets: v128, otherSets: v128, weights: v128): v128 {
  let sums = v128.and(i32x4.eq(sets, otherSets), weights);
  otherSets = rotateLanes(otherSets);
  weights = rotateLanes(weights);
  sums = f32x4.add(sums, v128.and(i32x4.eq(sets, otherSets), weights));
  otherSets = rotateLanes(otherSets);
  weights = rotateLanes(weights);
  sums = f32x4.add(sums, v128.and(i32x4.eq(sets, otherSets), weights));
  return f32x4.add(sums, v128.and(i32x4.eq(sets, rotateLanes(otherSets)), rotateLanes(weights)));
}

/** Returns the gains of joining each of four `sets`, given the sets and weights of all eight edges. */
function computeGains(sets: v128, otherSets: v128, weights: v128, otherWeights: v128, totals: usize, cost: f32): v128 {
  const sums = f32x4.add(
    inline.always(sumMatchingWeights(sets, sets, weights)),
    inline.always(sumMatchingWeights(sets, otherSets, otherWeights)),
  );
  const a = i32x4.extract_lane(sets, 0);
  const b = i32x4.extract_lane(sets, 1);
  const setTotals = inline.always(gatherAt(totals, a, b, i32x4.extract_lane(sets, 2), i32x4.extract_lane(sets, 3)));
  return f32x4.sub(sums, f32x4.mul(setTotals, f32x4.splat(cost)));
}

/**
 * Moves `node` to the set of one of its nearest targets, choosing the highest positive gain, and returns the node's set.
 * The gain is the weight of the edges to the set, less `penalty` times the product of the node's and the set's
 * strengths. `lowWeights` and `highWeights` are the weights of the eight edges.
 */
function joinBestSet(
  node: u32,
  targets: usize,
  lowWeights: v128,
  highWeights: v128,
  strength: f32,
  penalty: f32,
  setOfNode: usize,
  totals: usize,
): u32 {
  const source = getU32(setOfNode, node);
  addF32(totals, source, -strength);
  const lowSets = inline.always(gather(setOfNode, targets));
  const highSets = inline.always(gather(setOfNode, targets + 16));
  const low = inline.always(computeGains(lowSets, highSets, lowWeights, highWeights, totals, strength * penalty));
  const high = inline.always(computeGains(highSets, lowSets, highWeights, lowWeights, totals, strength * penalty));
  let best = f32x4.pmax(low, high);
  best = f32x4.pmax(best, rotateLanes(best));
  best = f32x4.pmax(best, i32x4.shuffle(best, best, 2, 3, 0, 1));
  const bestEdge = ctz(i32x4.bitmask(f32x4.eq(low, best)) | (i32x4.bitmask(f32x4.eq(high, best)) << 4)) & 7;
  const target = f32x4.extract_lane(best, 0) > 0 ? getU32(setOfNode, getU32(targets, bestEdge)) : source;
  setU32(setOfNode, node, target);
  addF32(totals, target, strength);
  return target;
}

/**
 * Visits the nodes at indices [`first`, `end`) of `order`, and moves each to the best part among its nearest targets.
 * `totals` contains each part's strength as f32.
 */
export function moveAlongNearestEdges(
  first: u32,
  end: u32,
  order: usize,
  nearestEdges: usize,
  strengths: usize,
  penalty: f32,
  parts: usize,
  totals: usize,
): void {
  for (let index = first; index < end; index++) {
    const node = getU32(order, index);
    const targets = nearestEdges + node * NEAREST_BYTES;
    const low = v128.load(targets, NEAREST_WEIGHTS_OFFSET);
    const high = v128.load(targets, NEAREST_WEIGHTS_OFFSET + 16);
    inline.always(joinBestSet(node, targets, low, high, f32(getF64(strengths, node)), penalty, parts, totals));
  }
}

/** Returns the weights of the four edges whose targets are at `targets`, with 0 for a target outside `community`. */
function loadInternalWeights(targets: usize, communities: usize, community: v128): v128 {
  const isInternal = i32x4.eq(inline.always(gather(communities, targets)), community);
  return v128.and(v128.load(targets, NEAREST_WEIGHTS_OFFSET), isInternal);
}

/**
 * Runs the refinement phase (see refine.as.ts) for the nodes at indices [`first`, `end`) of `order`. A node joins a part
 * only along an edge within its community, and never leaves a part of two or more, so each part is connected.
 * `isGrouped` must start as zeros, and `totals` as the nodes' strengths in f32.
 */
export function refineAlongNearestEdges(
  first: u32,
  end: u32,
  order: usize,
  nearestEdges: usize,
  strengths: usize,
  penalty: f32,
  parts: usize,
  totals: usize,
  communities: usize,
  isGrouped: usize,
): void {
  for (let index = first; index < end; index++) {
    const node = getU32(order, index);
    if (getU32(isGrouped, node)) continue;
    const targets = nearestEdges + node * NEAREST_BYTES;
    const community = i32x4.splat(getU32(communities, node));
    const low = inline.always(loadInternalWeights(targets, communities, community));
    const high = inline.always(loadInternalWeights(targets + 16, communities, community));
    const strength = f32(getF64(strengths, node));
    setU32(isGrouped, inline.always(joinBestSet(node, targets, low, high, strength, penalty, parts, totals)), 1);
  }
}

/**
 * Appends to `queue`, which has `queueLength` entries, each node at indices [`first`, `end`) of `order` that has a
 * nearest edge to another community, and returns the new length. The margin (see local-moving.as.ts) of any other node
 * is the weight of its nearest edges, in multiples of `unit`.
 */
export function enqueueBoundaryNodes(
  first: u32,
  end: u32,
  order: usize,
  nearestEdges: usize,
  unit: f32,
  communities: usize,
  margins: usize,
  queue: usize,
  queueLength: u32,
): u32 {
  for (let index = first; index < end; index++) {
    const node = getU32(order, index);
    const targets = nearestEdges + node * NEAREST_BYTES;
    const community = i32x4.splat(getU32(communities, node));
    const low = v128.xor(inline.always(gather(communities, targets)), community);
    const high = v128.xor(inline.always(gather(communities, targets + 16)), community);
    const isBoundary = u32(v128.any_true(v128.or(low, high)));
    const weights = f32x4.add(
      v128.load(targets, NEAREST_WEIGHTS_OFFSET),
      v128.load(targets, NEAREST_WEIGHTS_OFFSET + 16),
    );
    // Dividing by zero yields the infinite margin of a queued node.
    store<f32>(margins + (node << 2), sumLanes(weights) / (unit * f32(i32(1 - isBoundary))));
    setU32(queue, queueLength, node);
    queueLength += isBoundary;
  }
  return queueLength;
}
