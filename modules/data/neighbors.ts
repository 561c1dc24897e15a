import type { Table } from "./table.ts";

/** A k-nearest-neighbor graph. A cell is never its own neighbor. */
export interface Neighbors {
  /** The key columns of the cells, with one row per cell. */
  readonly cells: Table;
  /** The number of neighbors per cell. */
  readonly k: number;
  /**
   * Row indices into `cells`. The neighbors of row `i` are the `k` entries that start at index `i * k`, in ascending
   * order of distance.
   */
  readonly indices: Int32Array;
  /** The Euclidean distance for each entry of `indices`. */
  readonly distances: Float32Array;
}
