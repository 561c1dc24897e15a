/** A cell's runs in row-major order, as triples of row, start column and exclusive end column. */
export type RunTriples = Int32Array;

/** Unordered line segments that form closed loops, as quadruples of x1, y1, x2 and y2. */
export type Contour = number[];

/** Returns the marching squares contour of a cell, which passes through the midpoints of its boundary pixel edges. */
export function traceContour(runs: RunTriples): Contour {
  const contour: Contour = [];
  let above: number[] = [];
  for (let offset = 0; offset < runs.length;) {
    const y = runs[offset];
    const row: number[] = [];
    for (; offset < runs.length && runs[offset] === y; offset += 3) row.push(runs[offset + 1], runs[offset + 2]);
    traceRowBoundary(above, row, y, contour);
    above = row;
    if (offset < runs.length && runs[offset] === y + 1) continue;
    traceRowBoundary(row, [], y + 1, contour);
    above = [];
  }
  return contour;
}

/** Appends the segments between the two rows adjacent to `y`. Each row is a list of its runs' start and end columns. */
function traceRowBoundary(above: readonly number[], below: readonly number[], y: number, contour: Contour): void {
  let previousX = 0;
  for (let upper = 0, lower = 0; upper < above.length || lower < below.length;) {
    const nextAbove = upper < above.length ? above[upper] : Infinity;
    const nextBelow = lower < below.length ? below[lower] : Infinity;
    const x = Math.min(nextAbove, nextBelow);
    const comesFromLeft = upper % 2 !== lower % 2;
    if (comesFromLeft) contour.push(previousX + 0.5, y, x - 0.5, y);
    if (nextAbove !== nextBelow) {
      contour.push(comesFromLeft ? x - 0.5 : x + 0.5, y, x, nextAbove === x ? y - 0.5 : y + 0.5);
    } else if (comesFromLeft) {
      // Diagonally adjacent pixels are not connected.
      const leftPixelOffset = upper % 2 === 1 ? -0.5 : 0.5;
      contour.push(x - 0.5, y, x, y + leftPixelOffset, x + 0.5, y, x, y - leftPixelOffset);
    } else {
      contour.push(x, y - 0.5, x, y + 0.5);
    }
    if (nextAbove === x) upper++;
    if (nextBelow === x) lower++;
    previousX = x;
  }
}

/** Returns the sum of `polynomial`, whose degree must be at most 3, over the centers of the cell's pixels. */
function sumOverPixels(runs: RunTriples, polynomial: (x: number, y: number) => number): number {
  let sum = 0;
  for (let offset = 0; offset < runs.length; offset += 3) {
    // Two points with the mean and variance of a run have the same first three moments as the run.
    const length = runs[offset + 2] - runs[offset + 1];
    const middle = runs[offset + 1] + length / 2;
    const deviation = Math.sqrt((length * length - 1) / 12);
    const y = runs[offset] + 0.5;
    sum += (length / 2) * (polynomial(middle - deviation, y) + polynomial(middle + deviation, y));
  }
  return sum;
}

/**
 * Rotates `contour` so that the major axis is horizontal and the skewness along it is positive (the narrow end is on
 * the right).
 */
export function alignToMajorAxis(contour: Contour, runs: RunTriples): void {
  const area = sumOverPixels(runs, () => 1);
  const centerX = sumOverPixels(runs, (x) => x) / area;
  const centerY = sumOverPixels(runs, (_, y) => y) / area;
  const varianceDifference = sumOverPixels(
    runs,
    (x, y) => (x - centerX) * (x - centerX) - (y - centerY) * (y - centerY),
  );
  const covariance = sumOverPixels(runs, (x, y) => (x - centerX) * (y - centerY));
  // A cell with no major axis, such as a square, gets the angle 0 instead of one determined by rounding error.
  const angle =
    Math.hypot(varianceDifference, covariance) < 1e-9 * area * area
      ? 0
      : Math.atan2(2 * covariance, varianceDifference) / 2;
  const [cos, sin] = [Math.cos(angle), Math.sin(angle)];
  const skew = sumOverPixels(runs, (x, y) => {
    const projection = cos * (x - centerX) + sin * (y - centerY);
    return projection * projection * projection;
  });
  const sign = skew < 0 ? -1 : 1;
  for (let offset = 0; offset < contour.length; offset += 2) {
    const x = sign * contour[offset];
    const y = sign * contour[offset + 1];
    contour[offset] = cos * x + sin * y;
    contour[offset + 1] = cos * y - sin * x;
  }
}
