// A k-d tree over the embedded points. Nodes are stored in preorder, so a node's first child is the next node.

/** Size of a point record, which contains x, y and the row index. */
export const POINT_BYTES: usize = 16;
export const POINT_ROW_OFFSET: usize = 8;

/** Offset of a node's point count, which follows its center of mass. */
export const MASS_OFFSET: usize = 8;
/** Offset of the squared diagonal of a node's bounding box. */
export const SQUARED_DIAGONAL_OFFSET: usize = 12;
/** Offset of a node's bounding box: minimum x and y, then maximum x and y. */
export const BOX_OFFSET: usize = 16;
/** Offsets of three addresses: the start and end of a node's points, and the first node after its subtree. */
export const FIRST_POINT_OFFSET: usize = 32;
export const POINTS_END_OFFSET: usize = 36;
export const SUBTREE_END_OFFSET: usize = 40;
export const NODE_BYTES: usize = 48;

const MAX_LEAF_SIZE: usize = 4;

/** Moves the points below `limit` on `axis` to the front, and returns the address of the first other point. */
function partitionPoints(first: usize, end: usize, axis: usize, limit: f32): usize {
  while (true) {
    while (first < end && load<f32>(first + axis) < limit) first += POINT_BYTES;
    while (first < end && !(load<f32>(end - POINT_BYTES + axis) < limit)) end -= POINT_BYTES;
    if (first >= end) return first;
    const swapped = v128.load(first);
    v128.store(first, v128.load(end - POINT_BYTES));
    v128.store(end - POINT_BYTES, swapped);
  }
}

function summarizeNode(node: usize, first: usize, end: usize): void {
  let low = v128.load64_splat(first);
  let high = low;
  let sum = f64x2.splat(0);
  for (let point = first; point < end; point += POINT_BYTES) {
    const position = v128.load64_splat(point);
    low = f32x4.pmin(low, position);
    high = f32x4.pmax(high, position);
    sum = f64x2.add(sum, f64x2.promote_low_f32x4(position));
  }
  const count = <f64>((end - first) / POINT_BYTES);
  v128.store(node, f32x4.demote_f64x2_zero(f64x2.div(sum, f64x2.splat(count))));
  store<f32>(node, <f32>count, MASS_OFFSET);
  v128.store(node, i64x2.shuffle(low, high, 0, 2), BOX_OFFSET);
  store<usize>(node, first, FIRST_POINT_OFFSET);
  store<usize>(node, end, POINTS_END_OFFSET);
}

/**
 * Builds a subtree at `node` by bisecting each bounding box's longer side, and returns the subtree's end address. The
 * subtree has fewer than 2 nodes per point.
 */
export function buildSubtree(node: usize, first: usize, end: usize): usize {
  inline.always(summarizeNode(node, first, end));
  const width = load<f32>(node, BOX_OFFSET + 8) - load<f32>(node, BOX_OFFSET);
  const height = load<f32>(node, BOX_OFFSET + 12) - load<f32>(node, BOX_OFFSET + 4);
  store<f32>(node, width * width + height * height, SQUARED_DIAGONAL_OFFSET);
  let subtreeEnd = node + NODE_BYTES;
  if (end - first > MAX_LEAF_SIZE * POINT_BYTES) {
    const axis: usize = width < height ? 4 : 0;
    let middle = partitionPoints(first, end, axis, load<f32>(node + axis, BOX_OFFSET) + max(width, height) / 2);
    // Coincident points are split into two halves by count.
    if (middle === first || middle === end) middle = first + ((end - first) / POINT_BYTES / 2) * POINT_BYTES;
    subtreeEnd = buildSubtree(buildSubtree(subtreeEnd, first, middle), middle, end);
  }
  store<usize>(node, subtreeEnd, SUBTREE_END_OFFSET);
  return subtreeEnd;
}
