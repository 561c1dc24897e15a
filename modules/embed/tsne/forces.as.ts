import { sumLanes } from "../../numerics/f32x4.as";
import {
  BOX_OFFSET,
  buildSubtree,
  FIRST_POINT_OFFSET,
  MASS_OFFSET,
  NODE_BYTES,
  POINT_BYTES,
  POINT_ROW_OFFSET,
  POINTS_END_OFFSET,
  SQUARED_DIAGONAL_OFFSET,
  SUBTREE_END_OFFSET,
} from "./kd-tree.as";

/** Maximum number of points in a group. The points of a group share one tree traversal. */
const MAX_GROUP_SIZE: usize = 48;
/** Squared Barnes-Hut threshold on the ratio of a node's diagonal to its distance from the group's bounding box. */
const THETA_SQUARED: f32 = 0.36;
/**
 * Offset added to squared distances in the Barnes-Hut test. It is below 1, because approximation errors between nearby
 * points have the largest effect.
 */
const SQUARED_DISTANCE_OFFSET: f32 = 0.25;
/** Size of a block of four force sources: their x coordinates, then their y coordinates, then their masses. */
const SOURCE_BLOCK_BYTES: usize = 48;
const MIN_GAIN: f32 = 0.01;

/** Builds the k-d tree, writes the node address of each group to `groups`, and returns the number of groups. */
export function buildKdTree(positions: usize, count: usize, points: usize, root: usize, groups: usize): usize {
  const end = points + count * POINT_BYTES;
  // The points retain their order from the previous step, which is almost partitioned already.
  for (let point = points; point < end; point += POINT_BYTES) {
    store<u64>(point, load<u64>(positions + 8 * load<usize>(point, POINT_ROW_OFFSET)));
  }
  const treeEnd = buildSubtree(root, points, end);
  let groupCount: usize = 0;
  for (let node = root; node < treeEnd;) {
    const isGroup = load<f32>(node, MASS_OFFSET) <= <f32>MAX_GROUP_SIZE;
    if (isGroup) store<usize>(groups + 4 * groupCount++, node);
    node = isGroup ? load<usize>(node, SUBTREE_END_OFFSET) : node + NODE_BYTES;
  }
  return groupCount;
}

function storeSource(sources: usize, index: usize, position: usize, mass: f32): void {
  const address = sources + (index >> 2) * SOURCE_BLOCK_BYTES + (index & 3) * 4;
  store<f32>(address, load<f32>(position));
  store<f32>(address, load<f32>(position, 4), 16);
  store<f32>(address, mass, 32);
}

/**
 * Writes to `sources` the points near `group`, and the nodes that approximate all other points. Returns the end address
 * of `sources`.
 */
function listSources(group: usize, root: usize, sources: usize): usize {
  const low = v128.load64_zero(group, BOX_OFFSET);
  const high = v128.load64_zero(group, BOX_OFFSET + 8);
  let count: usize = 0;
  for (let node = root; node < load<usize>(root, SUBTREE_END_OFFSET);) {
    const center = v128.load64_zero(node);
    const gap = f32x4.sub(center, f32x4.pmin(high, f32x4.pmax(low, center)));
    const squares = f32x4.mul(gap, gap);
    const subtreeEnd = load<usize>(node, SUBTREE_END_OFFSET);
    // The kernel is 1 / (1 + d²), so it is smooth on the scale of √(1 + d²), even within a node.
    const scale = f32x4.extract_lane(squares, 0) + f32x4.extract_lane(squares, 1) + SQUARED_DISTANCE_OFFSET;
    if (load<f32>(node, SQUARED_DIAGONAL_OFFSET) < THETA_SQUARED * scale) {
      inline.always(storeSource(sources, count++, node, load<f32>(node, MASS_OFFSET)));
      node = subtreeEnd;
      continue;
    }
    if (subtreeEnd === node + NODE_BYTES) {
      for (
        let point = load<usize>(node, FIRST_POINT_OFFSET);
        point < load<usize>(node, POINTS_END_OFFSET);
        point += POINT_BYTES
      ) {
        inline.always(storeSource(sources, count++, point, 1));
      }
    }
    node += NODE_BYTES;
  }
  while (count & 3) storeSource(sources, count++, root, 0);
  return sources + (count >> 2) * SOURCE_BLOCK_BYTES;
}

function computeInverseKernel(dx: v128, dy: v128): v128 {
  return f32x4.add(f32x4.add(f32x4.mul(dx, dx), f32x4.splat(1)), f32x4.mul(dy, dy));
}

function storeForce(force: usize, x: v128, y: v128): void {
  store<f32>(force, inline.always(sumLanes(x)));
  store<f32>(force, inline.always(sumLanes(y)), 4);
}

/**
 * Writes to `repulsions` the unnormalized repulsive force on each point of `group`. Returns the sum of the kernel
 * between each of those points and every other point.
 */
export function computeRepulsion(group: usize, root: usize, sources: usize, repulsions: usize): f64 {
  const end = listSources(group, root, sources);
  let total: f64 = 0;
  for (
    let point = load<usize>(group, FIRST_POINT_OFFSET);
    point < load<usize>(group, POINTS_END_OFFSET);
    point += POINT_BYTES
  ) {
    const x = v128.load32_splat(point);
    const y = v128.load32_splat(point, 4);
    let kernels = f32x4.splat(0);
    let forceX = kernels;
    let forceY = kernels;
    for (let block = sources; block < end; block += SOURCE_BLOCK_BYTES) {
      const dx = f32x4.sub(x, v128.load(block));
      const dy = f32x4.sub(y, v128.load(block, 16));
      const kernel = f32x4.div(f32x4.splat(1), inline.always(computeInverseKernel(dx, dy)));
      const weighted = f32x4.mul(kernel, v128.load(block, 32));
      const strength = f32x4.mul(weighted, kernel);
      kernels = f32x4.add(kernels, weighted);
      forceX = f32x4.add(forceX, f32x4.mul(strength, dx));
      forceY = f32x4.add(forceY, f32x4.mul(strength, dy));
    }
    storeForce(repulsions + 8 * load<usize>(point, POINT_ROW_OFFSET), forceX, forceY);
    // Subtracting 1 removes the point's kernel with itself.
    total += <f64>inline.always(sumLanes(kernels)) - 1;
  }
  return total;
}

/** Returns the x and y coordinates of the two rows whose indices are at `targets`. */
function loadTwoPositions(positions: usize, targets: usize): v128 {
  const first = v128.load64_zero(positions + 8 * load<usize>(targets));
  return v128.load64_lane(positions + 8 * load<usize>(targets, 4), first, 1);
}

/** Writes to `attractions` the attractive force on each row in [`first`, `end`). */
export function computeAttraction(
  first: usize,
  end: usize,
  positions: usize,
  firstEdge: usize,
  targets: usize,
  weights: usize,
  attractions: usize,
): void {
  for (let row = first; row < end; row++) {
    const x = v128.load32_splat(positions + 8 * row);
    const y = v128.load32_splat(positions + 8 * row, 4);
    let forceX = f32x4.splat(0);
    let forceY = forceX;
    const last = 4 * load<usize>(firstEdge + 4 * row, 4);
    for (let edge = 4 * load<usize>(firstEdge + 4 * row); edge < last; edge += 16) {
      const ab = inline.always(loadTwoPositions(positions, targets + edge));
      const cd = inline.always(loadTwoPositions(positions, targets + edge + 8));
      const dx = f32x4.sub(f32x4.shuffle(ab, cd, 0, 2, 4, 6), x);
      const dy = f32x4.sub(f32x4.shuffle(ab, cd, 1, 3, 5, 7), y);
      const strength = f32x4.div(v128.load(weights + edge), inline.always(computeInverseKernel(dx, dy)));
      forceX = f32x4.add(forceX, f32x4.mul(strength, dx));
      forceY = f32x4.add(forceY, f32x4.mul(strength, dy));
    }
    storeForce(attractions + 8 * row, forceX, forceY);
  }
}

/**
 * Applies one momentum step. A coordinate's gain increases if its force and velocity have the same sign, and decreases
 * otherwise.
 */
export function updatePositions(
  count: usize,
  positions: usize,
  velocities: usize,
  gains: usize,
  attractions: usize,
  attractionRate: f32,
  repulsions: usize,
  repulsionRate: f32,
  momentum: f32,
): void {
  for (let offset: usize = 0; offset < 8 * count; offset += 16) {
    const attraction = f32x4.mul(f32x4.splat(attractionRate), v128.load(attractions + offset));
    const force = f32x4.add(attraction, f32x4.mul(f32x4.splat(repulsionRate), v128.load(repulsions + offset)));
    const previousVelocity = v128.load(velocities + offset);
    const isSameDirection = f32x4.gt(f32x4.mul(force, previousVelocity), f32x4.splat(0));
    const increasedGain = f32x4.add(v128.load(gains + offset), f32x4.splat(0.2));
    const decreasedGain = f32x4.pmax(f32x4.mul(v128.load(gains + offset), f32x4.splat(0.8)), f32x4.splat(MIN_GAIN));
    const gain = v128.bitselect(increasedGain, decreasedGain, isSameDirection);
    const velocity = f32x4.add(f32x4.mul(f32x4.splat(momentum), previousVelocity), f32x4.mul(gain, force));
    v128.store(gains + offset, gain);
    v128.store(velocities + offset, velocity);
    v128.store(positions + offset, f32x4.add(v128.load(positions + offset), velocity));
  }
}
