import type { Random } from "../../numerics/random.ts";
import { COHORT_MARKERS, type CohortCell } from "./patient.ts";

/** Distance between adjacent grid points, in pixels. */
export const GRID_SPACING = 10;
const JITTER = 0.3 * GRID_SPACING;
const NUCLEUS_RADIUS = 3;
const CYTOPLASM_DNA_FRACTION = 0.1;

interface Tessellation {
  /** Each pixel's 1-based cell label. */
  readonly labels: Uint32Array;
  readonly isNucleus: Uint8Array;
}

/** Returns the Voronoi tessellation of a randomly jittered grid of `gridSize` by `gridSize` cells. */
export function createVoronoiTessellation(gridSize: number, random: Random): Tessellation {
  const drawCenter = (gridIndex: number) => (gridIndex + 0.5) * GRID_SPACING + random.uniform(-JITTER, JITTER);
  const xs = Float64Array.from({ length: gridSize * gridSize }, (_, cell) => drawCenter(cell % gridSize));
  const ys = xs.map((_, cell) => drawCenter(Math.floor(cell / gridSize)));
  const width = gridSize * GRID_SPACING;
  const labels = new Uint32Array(width * width);
  const minSquaredDistances = new Float64Array(labels.length).fill(Number.POSITIVE_INFINITY);
  const clampToImage = (position: number) => Math.min(Math.max(Math.round(position), 0), width);
  for (let cell = 0; cell < xs.length; cell++) {
    // Each pixel is within `searchRadius` of the cell center in its own grid square, and therefore of its nearest cell
    // center.
    const searchRadius = Math.SQRT2 * (GRID_SPACING / 2 + JITTER) + 1;
    for (let y = clampToImage(ys[cell] - searchRadius); y < clampToImage(ys[cell] + searchRadius); y++) {
      for (let x = clampToImage(xs[cell] - searchRadius); x < clampToImage(xs[cell] + searchRadius); x++) {
        const squaredDistance = (x - xs[cell]) ** 2 + (y - ys[cell]) ** 2;
        if (squaredDistance >= minSquaredDistances[y * width + x]) continue;
        minSquaredDistances[y * width + x] = squaredDistance;
        labels[y * width + x] = cell + 1;
      }
    }
  }
  return {
    labels,
    isNucleus: new Uint8Array(labels.length).map((_, pixel) => +(minSquaredDistances[pixel] < NUCLEUS_RADIUS ** 2)),
  };
}

/** Returns one plane per marker, with shot noise and no blur, so that all spillover comes from errors in the mask. */
export function renderMarkerPlanes(
  { labels, isNucleus }: Tessellation,
  cells: readonly CohortCell[],
  random: Random,
): Uint16Array[] {
  return COHORT_MARKERS.map((marker, channel) =>
    new Uint16Array(labels.length).map((_, pixel) => {
      const level =
        cells[labels[pixel] - 1].levels[channel] * (marker === "DNA" && !isNucleus[pixel] ? CYTOPLASM_DNA_FRACTION : 1);
      // The noise is uniform, with the variance of a Poisson count.
      return Math.max(Math.round(level + Math.sqrt(3 * level) * random.uniform(-1, 1)), 0);
    }),
  );
}
