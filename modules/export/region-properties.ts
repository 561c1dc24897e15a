import type { CellRuns } from "../data/cell-runs.ts";

/** Shape properties of one cell, as defined by scikit-image's `regionprops`. */
export interface RegionProperties {
  readonly Solidity: number;
  readonly Extent: number;
  readonly Orientation: number;
}

/**
 * Computes the left chain of the convex hull of the pixel edge midpoints by Andrew's monotone chain algorithm. Returns
 * x, y pairs from top to bottom, in half pixels. `minColumns` has each row's first column, or Infinity for an empty
 * row.
 */
function computeLeftHull(minColumns: readonly number[]): number[] {
  const hull: number[] = [];
  const addPoint = (x: number, y: number) => {
    if (x === Infinity) return;
    for (let n = hull.length; n >= 4; n -= 2) {
      if ((hull[n - 2] - hull[n - 4]) * (y - hull[n - 3]) < (x - hull[n - 4]) * (hull[n - 1] - hull[n - 3])) break;
      // Assigning to `length` is many times slower.
      hull.pop();
      hull.pop();
    }
    hull.push(x, y);
  };
  addPoint(2 * minColumns[0], -1);
  for (let row = 0; row < minColumns.length; row++) {
    addPoint(2 * minColumns[row] - 1, 2 * row);
    addPoint(2 * Math.min(minColumns[row], row + 1 < minColumns.length ? minColumns[row + 1] : Infinity), 2 * row + 1);
  }
  return hull;
}

/**
 * Returns the sum, over all rows, of the column index of the first pixel whose center is on or inside the convex hull.
 */
function sumFirstHullColumns(minColumns: readonly number[]): number {
  const hull = computeLeftHull(minColumns);
  let sum = 0;
  for (let row = 0, offset = 0; row < minColumns.length; row++) {
    while (hull[offset + 3] < 2 * row) offset += 2;
    const deltaY = hull[offset + 3] - hull[offset + 1];
    sum += Math.ceil(
      (hull[offset] * deltaY + (hull[offset + 2] - hull[offset]) * (2 * row - hull[offset + 1])) / (2 * deltaY),
    );
  }
  return sum;
}

/** Returns the angle between the y axis and the cell's major axis, in radians from -π/2 to π/2. */
function computeOrientation({ rows, edges }: CellRuns): number {
  let [pixelCount, sumX, sumY, sumXX, sumXY, sumYY] = [0, 0, 0, 0, 0, 0];
  for (let run = 0; run < rows.length; run++) {
    const length = edges[2 * run + 1] - edges[2 * run];
    const x = edges[2 * run] - edges[0] + (length - 1) / 2;
    const y = rows[run] - rows[0];
    pixelCount += length;
    sumX += length * x;
    sumY += length * y;
    sumXX += length * x * x + (length * (length * length - 1)) / 12;
    sumXY += length * x * y;
    sumYY += length * y * y;
  }
  const varianceDifference = pixelCount * (sumYY - sumXX) - sumY * sumY + sumX * sumX;
  const covariance = pixelCount * sumXY - sumX * sumY;
  if (varianceDifference === 0) return covariance > 0 ? Math.PI / 4 : -Math.PI / 4;
  return Math.atan2(2 * covariance, varianceDifference) / 2;
}

export function computeRegionProperties(cellRuns: CellRuns): RegionProperties {
  const { rows, edges } = cellRuns;
  const height = rows[rows.length - 1] - rows[0] + 1;
  const minColumns: number[] = new Array(height).fill(Infinity);
  // The hull's right chain is computed as the left chain of the mirrored cell.
  const mirroredMinColumns = minColumns.slice();
  let [area, left, right] = [0, Infinity, 0];
  for (let run = 0; run < rows.length; run++) {
    const [row, start, end] = [rows[run] - rows[0], edges[2 * run], edges[2 * run + 1]];
    minColumns[row] = Math.min(minColumns[row], start);
    mirroredMinColumns[row] = 1 - end;
    area += end - start;
    left = Math.min(left, start);
    right = Math.max(right, end);
  }
  const convexArea = height - sumFirstHullColumns(minColumns) - sumFirstHullColumns(mirroredMinColumns);
  return {
    Solidity: area / convexArea,
    Extent: area / (height * (right - left)),
    Orientation: computeOrientation(cellRuns),
  };
}
