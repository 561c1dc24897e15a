import type { MaskRuns } from "./workspace.ts";

export const GEOMETRY_COLUMNS = [
  "area",
  "centroid_x",
  "centroid_y",
  "major_axis",
  "minor_axis",
  "eccentricity",
] as const;

// Each cell's record holds the coordinates of its first pixel, and the sums of 1, x, y, x², xy and y² over its pixels,
// with x and y relative to that pixel. The relative sums are small integers, so they are exact at any position on the
// slide.
const [ORIGIN_X, ORIGIN_Y, COUNT, X, Y, XX, XY, YY, STRIDE] = [0, 1, 2, 3, 4, 5, 6, 7, 8];

function computeRawMoments({ firstRun, runStart, runEnd, runCell }: MaskRuns, cellCount: number): Float64Array {
  const moments = new Float64Array(cellCount * STRIDE);
  for (let row = 0; row + 1 < firstRun.length; row++) {
    for (let run = firstRun[row]; run < firstRun[row + 1]; run++) {
      const offset = runCell[run] * STRIDE;
      if (moments[offset + COUNT] === 0) {
        moments[offset + ORIGIN_X] = runStart[run];
        moments[offset + ORIGIN_Y] = row;
      }
      const length = runEnd[run] - runStart[run];
      const x = runStart[run] - moments[offset + ORIGIN_X] + (length - 1) / 2;
      const y = row - moments[offset + ORIGIN_Y];
      moments[offset + COUNT] += length;
      moments[offset + X] += length * x;
      moments[offset + Y] += length * y;
      moments[offset + XX] += length * x * x + (length * (length * length - 1)) / 12;
      moments[offset + XY] += length * x * y;
      moments[offset + YY] += length * y * y;
    }
  }
  return moments;
}

/**
 * Writes each cell's geometry to `columns`, in the order of `GEOMETRY_COLUMNS`. The definitions are scikit-image's:
 * pixels are points at integer coordinates, and the axes are those of the ellipse with the same second moments as the
 * cell.
 */
export function measureGeometry(runs: MaskRuns, columns: readonly Float64Array[]): void {
  const [area, centroidX, centroidY, majorAxis, minorAxis, eccentricity] = columns;
  const moments = computeRawMoments(runs, area.length);
  for (let cell = 0, offset = 0; cell < area.length; cell++, offset += STRIDE) {
    const count = moments[offset + COUNT];
    const computeCovariance = (product: number, first: number, second: number) =>
      (count * moments[offset + product] - moments[offset + first] * moments[offset + second]) / (count * count);
    const xx = computeCovariance(XX, X, X);
    const yy = computeCovariance(YY, Y, Y);
    const xy = computeCovariance(XY, X, Y);
    const eigenvalueGap = Math.sqrt((xx - yy) * (xx - yy) + 4 * xy * xy);
    const maxEigenvalue = (xx + yy + eigenvalueGap) / 2;
    area[cell] = count;
    centroidX[cell] = moments[offset + ORIGIN_X] + moments[offset + X] / count;
    centroidY[cell] = moments[offset + ORIGIN_Y] + moments[offset + Y] / count;
    majorAxis[cell] = 4 * Math.sqrt(maxEigenvalue);
    minorAxis[cell] = 4 * Math.sqrt(Math.max(maxEigenvalue - eigenvalueGap, 0));
    eccentricity[cell] = maxEigenvalue === 0 ? 0 : Math.sqrt(Math.min(eigenvalueGap / maxEigenvalue, 1));
  }
}
