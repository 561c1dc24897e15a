import { getU32, setU32 } from "./edges.as";

// Cells are renumbered as nodes to improve memory locality, which about halves the run time on a large graph.

// Maximum number of neighbors per cell that the breadth-first search follows.
const MAX_TRAVERSED_NEIGHBORS: u32 = 8;
const NONE = u32.MAX_VALUE;

/** Writes the cells to `order` in breadth-first order. `isListed` must be zeroed. */
export function orderBreadthFirst(cellCount: u32, neighbors: usize, k: u32, isListed: usize, order: usize): void {
  const traversedCount = min(k, MAX_TRAVERSED_NEIGHBORS);
  let listedCount: u32 = 0;
  let nextUnlisted: u32 = 0;
  for (let orderIndex: u32 = 0; orderIndex < cellCount; orderIndex++) {
    if (orderIndex === listedCount) {
      while (getU32(isListed, nextUnlisted)) nextUnlisted++;
      setU32(isListed, nextUnlisted, 1);
      setU32(order, listedCount++, nextUnlisted);
    }
    const first = getU32(order, orderIndex) * k;
    for (let rank: u32 = 0; rank < traversedCount; rank++) {
      const cell = getU32(neighbors, first + rank);
      if (getU32(isListed, cell)) continue;
      setU32(isListed, cell, 1);
      setU32(order, listedCount++, cell);
    }
  }
}

/**
 * Returns the nearest neighbor with a higher in-degree, or `NONE`. Ties favor the lower index, so parents are acyclic.
 */
function findParent(cell: u32, neighbors: usize, k: u32, inDegrees: usize): u32 {
  const inDegree = getU32(inDegrees, cell);
  for (let index = cell * k, end = index + k; index < end; index++) {
    const neighbor = getU32(neighbors, index);
    if (getU32(inDegrees, neighbor) + u32(neighbor < cell) > inDegree) return neighbor;
  }
  return NONE;
}

/**
 * Numbers the cells by depth-first traversal of the forest that `findParent` defines. In high dimensions a
 * breadth-first order soon mixes distant cells, whereas each tree covers one dense region. Trees are visited in the
 * initial order of `cellOfNode`. `firstChild` must be filled with -1.
 */
export function numberDepthFirst(
  cellCount: u32,
  neighbors: usize,
  k: u32,
  inDegrees: usize,
  firstChild: usize,
  nextSibling: usize,
  stack: usize,
  nodeOfCell: usize,
  cellOfNode: usize,
): void {
  let stackSize: u32 = 0;
  for (let orderIndex = cellCount; orderIndex-- > 0;) {
    const cell = getU32(cellOfNode, orderIndex);
    const parent = findParent(cell, neighbors, k, inDegrees);
    if (parent === NONE) {
      setU32(stack, stackSize++, cell);
    } else {
      setU32(nextSibling, cell, getU32(firstChild, parent));
      setU32(firstChild, parent, cell);
    }
  }
  for (let node: u32 = 0; node < cellCount; node++) {
    const cell = getU32(stack, --stackSize);
    setU32(nodeOfCell, cell, node);
    setU32(cellOfNode, node, cell);
    for (let child = getU32(firstChild, cell); child !== NONE; child = getU32(nextSibling, child))
      setU32(stack, stackSize++, child);
  }
}
