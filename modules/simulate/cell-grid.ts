import type { Cell } from "./cell.ts";
import { computeEllipticDistanceSquared, type Ellipse } from "./ellipse.ts";

const BUCKET_SIZE = 20;

/**
 * A uniform grid index of the cells in a square. Only cells in the same or adjacent buckets are tested for collision.
 */
export class CellGrid {
  readonly cells: Cell[] = [];
  private readonly columnCount: number;
  /** Head of each bucket's linked list of indices into `cells`. The index -1 terminates a list. */
  private readonly bucketHeads: Int32Array;
  private readonly nextInBucket: number[] = [];
  readonly minCoordinate: number;
  readonly maxCoordinate: number;

  constructor(minCoordinate: number, maxCoordinate: number) {
    this.minCoordinate = minCoordinate;
    this.maxCoordinate = maxCoordinate;
    this.columnCount = Math.ceil((maxCoordinate - minCoordinate) / BUCKET_SIZE) + 3;
    this.bucketHeads = new Int32Array(this.columnCount ** 2).fill(-1);
  }

  containsPoint(x: number, y: number): boolean {
    return Math.min(x, y) >= this.minCoordinate && Math.max(x, y) < this.maxCoordinate;
  }

  add(cell: Cell): void {
    const bucket = this.getBucketIndex(cell);
    this.nextInBucket.push(this.bucketHeads[bucket]);
    this.bucketHeads[bucket] = this.cells.push(cell) - 1;
  }

  /**
   * Returns whether the distance from `shape` to each cell is at least `spacing` times the sum of their radii along the
   * line between their centers.
   */
  canPlace(shape: Ellipse, spacing: number): boolean {
    const centerBucket = this.getBucketIndex(shape);
    for (let row = centerBucket - this.columnCount; row <= centerBucket + this.columnCount; row += this.columnCount) {
      for (let bucket = row - 1; bucket <= row + 1; bucket++) {
        for (let index = this.bucketHeads[bucket]; index >= 0; index = this.nextInBucket[index]) {
          if (isColliding(shape, this.cells[index], spacing)) return false;
        }
      }
    }
    return true;
  }

  private getBucketIndex({ x, y }: Ellipse): number {
    return (
      (Math.floor((y - this.minCoordinate) / BUCKET_SIZE) + 1) * this.columnCount +
      Math.floor((x - this.minCoordinate) / BUCKET_SIZE) +
      1
    );
  }
}

function isColliding(a: Ellipse, b: Ellipse, spacing: number): boolean {
  const dx = b.x - a.x;
  const dy = b.y - a.y;
  const maxDistance = spacing * (Math.max(a.radiusU, a.radiusV) + Math.max(b.radiusU, b.radiusV));
  if (dx * dx + dy * dy > maxDistance * maxDistance) return false;
  return (
    spacing *
      (1 / Math.sqrt(computeEllipticDistanceSquared(a, dx, dy)) +
        1 / Math.sqrt(computeEllipticDistanceSquared(b, dx, dy))) >
    1
  );
}
