/** Maximum number of points in a leaf. */
const LEAF_SIZE = 12;

/**
 * A static k-d tree of points in the plane. The tree is implicit: the median of each range of the arrays splits that
 * range, on the x axis at even depths and on the y axis at odd depths.
 */
export class KdTree {
  /** The points' identifiers, in tree order. */
  readonly ids: Uint32Array;
  readonly x: Float64Array;
  readonly y: Float64Array;
  /** The results of the last `findNearest` call, nearest first: indices in tree order, and squared distances. */
  nearestIndices = new Int32Array(0);
  nearestSquaredDistances = new Float64Array(0);
  private queryX = 0.5;
  private queryY = 0.5;

  /** Indexes the points `ids`, whose coordinates are `x[id]` and `y[id]`. */
  constructor(ids: Uint32Array, x: Float64Array, y: Float64Array) {
    this.ids = ids.slice();
    this.x = new Float64Array(ids.length);
    this.y = new Float64Array(ids.length);
    for (let index = 0; index < ids.length; index++) {
      this.x[index] = x[ids[index]];
      this.y[index] = y[ids[index]];
    }
    this.buildRange(0, ids.length, this.x, this.y);
  }

  /**
   * Finds the `count` points nearest to (`x`, `y`). Ties are resolved by coordinates, so the result does not depend on
   * the points' order. If the tree has fewer points, the remaining indices are -1 and the distances are infinite.
   */
  findNearest(x: number, y: number, count: number): void {
    if (this.nearestIndices.length !== count) {
      this.nearestIndices = new Int32Array(count);
      this.nearestSquaredDistances = new Float64Array(count);
    }
    for (let rank = 0; rank < count; rank++) {
      this.nearestIndices[rank] = -1;
      this.nearestSquaredDistances[rank] = Number.POSITIVE_INFINITY;
    }
    this.queryX = x;
    this.queryY = y;
    this.searchRange(0, this.ids.length, true);
  }

  private buildRange(start: number, end: number, keys: Float64Array, otherKeys: Float64Array): void {
    if (end - start <= LEAF_SIZE) return;
    const middle = (start + end) >>> 1;
    this.selectRank(start, end - 1, middle, keys, otherKeys);
    this.buildRange(start, middle, otherKeys, keys);
    this.buildRange(middle + 1, end, otherKeys, keys);
  }

  /** Partitions the inclusive range from `first` to `last` around the point of `rank`, by Hoare's selection. */
  private selectRank(first: number, last: number, rank: number, keys: Float64Array, otherKeys: Float64Array): void {
    const { ids } = this;
    while (first < last) {
      const pivot = keys[rank];
      let left = first;
      let right = last;
      while (left <= right) {
        while (keys[left] < pivot) left++;
        while (keys[right] > pivot) right--;
        if (left > right) break;
        const id = ids[left];
        const key = keys[left];
        const otherKey = otherKeys[left];
        ids[left] = ids[right];
        keys[left] = keys[right];
        otherKeys[left++] = otherKeys[right];
        ids[right] = id;
        keys[right] = key;
        otherKeys[right--] = otherKey;
      }
      if (right < rank) first = left;
      if (rank < left) last = right;
    }
  }

  private searchRange(start: number, end: number, isXAxis: boolean): void {
    if (end - start <= LEAF_SIZE) {
      this.insertCandidates(start, end);
      return;
    }
    const middle = (start + end) >>> 1;
    const offset = isXAxis ? this.queryX - this.x[middle] : this.queryY - this.y[middle];
    if (offset < 0) this.searchRange(start, middle, !isXAxis);
    else this.searchRange(middle + 1, end, !isXAxis);
    if (offset * offset > this.nearestSquaredDistances[this.nearestIndices.length - 1]) return;
    this.insertCandidates(middle, middle + 1);
    if (offset < 0) this.searchRange(middle + 1, end, !isXAxis);
    else this.searchRange(start, middle, !isXAxis);
  }

  private insertCandidates(start: number, end: number): void {
    const { x, y, queryX, queryY, nearestIndices: indices, nearestSquaredDistances: distances } = this;
    const count = indices.length;
    for (let index = start; index < end; index++) {
      const distance = (x[index] - queryX) ** 2 + (y[index] - queryY) ** 2;
      let rank = count;
      for (; rank > 0 && distance <= distances[rank - 1]; rank--) {
        const other = indices[rank - 1];
        if (distance === distances[rank - 1] && (x[index] - x[other] || y[index] - y[other]) >= 0) break;
        if (rank === count) continue;
        indices[rank] = other;
        distances[rank] = distances[rank - 1];
      }
      if (rank === count) continue;
      indices[rank] = index;
      distances[rank] = distance;
    }
  }
}
