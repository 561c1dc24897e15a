import { filterRowIndices } from "./join.ts";

/** A set of pixels of one image, such as the folds that a user outlined. */
export interface Regions {
  /** Three numbers per run: row, start column and exclusive end column. Runs are disjoint, and in row-major order. */
  readonly runs: Int32Array;
}

/** A rectangle in pixels, whose right and bottom edges are exclusive. */
export interface Bounds {
  readonly left: number;
  readonly top: number;
  readonly right: number;
  readonly bottom: number;
}

/** Returns whether `regions` has the pixel nearest to a centroid, for which pixel centers are at integers. */
export function containsCentroid({ runs }: Regions, x: number, y: number): boolean {
  const [column, row] = [Math.round(x), Math.round(y)];
  let [low, high] = [0, runs.length / 3];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((runs[3 * middle] - row || runs[3 * middle + 1] - column) <= 0) low = middle + 1;
    else high = middle;
  }
  return low > 0 && runs[3 * low - 3] === row && column < runs[3 * low - 1];
}

/** Returns the indices of the centroids that are outside `regions`. */
export function findCentroidsOutside(regions: Regions, xs: Float64Array, ys: Float64Array): Uint32Array {
  return filterRowIndices(xs.length, (row) => !containsCentroid(regions, xs[row], ys[row]));
}

/** Returns the area of `regions` inside `bounds`, in pixels. */
export function computeRegionArea({ runs }: Regions, { left, top, right, bottom }: Bounds): number {
  const computeOverlap = (start: number, end: number, low: number, high: number) =>
    Math.max(Math.min(end, high) - Math.max(start, low), 0);
  let area = 0;
  for (let offset = 0; offset < runs.length; offset += 3) {
    area +=
      computeOverlap(runs[offset], runs[offset] + 1, top, bottom) *
      computeOverlap(runs[offset + 1], runs[offset + 2], left, right);
  }
  return area;
}

export const computeBoundsArea = ({ left, top, right, bottom }: Bounds) => (right - left) * (bottom - top);
