import type { AnnotationShape, Point } from "./annotations.ts";

/** A horizontal span of pixels in row `y`. `end` is exclusive. */
export type PixelRun = readonly [y: number, start: number, end: number];

/**
 * Returns, for each row, the columns at which the ring crosses the line through the pixel centers. Each crossing is
 * encoded as twice its column, plus 1 if the edge points down.
 */
function listCrossings(ring: readonly Point[]): Map<number, number[]> {
  const crossings = new Map<number, number[]>();
  for (let i = 0; i < ring.length; i++) {
    const [x0, y0] = ring[i];
    const [x1, y1] = ring[(i + 1) % ring.length];
    for (let y = Math.ceil(Math.min(y0, y1) - 0.5); y + 0.5 < Math.max(y0, y1); y++) {
      const row = crossings.get(y) ?? [];
      row.push(2 * Math.ceil(x0 + ((y + 0.5 - y0) * (x1 - x0)) / (y1 - y0) - 0.5) + Number(y1 > y0));
      crossings.set(y, row);
    }
  }
  return crossings;
}

interface FilledPolygon {
  readonly runs: PixelRun[];
  /** True if a ring encloses pixel centers with different winding numbers, which a simple ring cannot. */
  readonly isSelfIntersecting: boolean;
}

/** Fills a ring under the nonzero winding rule, so that a loop of a self-intersecting ring is not a hole. */
function fillRing(ring: readonly Point[]): FilledPolygon {
  const runs: PixelRun[] = [];
  let firstWinding = 0;
  let isSelfIntersecting = false;
  for (const [y, row] of listCrossings(ring)) {
    if (row.length > 2 || row[0] > row[1]) row.sort((a, b) => a - b);
    for (let i = 0, winding = 0; i + 1 < row.length; i++) {
      winding += row[i] & 1 ? 1 : -1;
      if (winding === 0 || row[i] >> 1 === row[i + 1] >> 1) continue;
      firstWinding ||= winding;
      isSelfIntersecting ||= winding !== firstWinding;
      runs.push([y, row[i] >> 1, row[i + 1] >> 1]);
    }
  }
  return { runs, isSelfIntersecting };
}

/** Returns the runs of pixels whose centers are inside an odd number of `rings`, which excludes holes. */
export function fillPolygon(rings: AnnotationShape["paths"]): FilledPolygon {
  const filledRings = rings.map(fillRing);
  if (filledRings.length === 1) return filledRings[0];
  const runs: PixelRun[] = [];
  const ringRuns = filledRings.flatMap((ring) => ring.runs);
  for (const [y, rowRuns] of Map.groupBy(ringRuns, ([row]) => row)) {
    const edges = rowRuns.flatMap(([, start, end]) => [start, end]).sort((a, b) => a - b);
    for (let i = 0; i < edges.length; i += 2) if (edges[i] < edges[i + 1]) runs.push([y, edges[i], edges[i + 1]]);
  }
  return { runs, isSelfIntersecting: filledRings.some((ring) => ring.isSelfIntersecting) };
}

/** Returns the union of `runs` as maximal runs in row-major order. `runs` is sorted in place. */
export function mergeRuns(runs: PixelRun[]): PixelRun[] {
  const merged: PixelRun[] = [];
  for (const run of runs.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    const last = merged.at(-1);
    if (last?.[0] !== run[0] || last[2] < run[1]) merged.push(run);
    else merged[merged.length - 1] = [last[0], last[1], Math.max(last[2], run[2])];
  }
  return merged;
}

/** Rasterizes a polyline with a width of one pixel. */
function traceLine(points: readonly Point[]): PixelRun[] {
  return points.flatMap(([x0, y0], i) => {
    const [x1, y1] = points[i + 1] ?? [x0, y0];
    const stepCount = Math.ceil(Math.max(Math.abs(x1 - x0), Math.abs(y1 - y0), 1));
    return Array.from({ length: stepCount }, (_, step): PixelRun => {
      const x = Math.floor(x0 + ((x1 - x0) * step) / stepCount);
      return [Math.floor(y0 + ((y1 - y0) * step) / stepCount), x, x + 1];
    });
  });
}

/** Returns the runs that a shape covers. An area that contains no pixel center is rasterized as its outline. */
export function rasterizeShape({ kind, paths }: Omit<AnnotationShape, "name">): PixelRun[] {
  const filled = kind === "area" ? fillPolygon(paths).runs : [];
  return filled.length > 0 ? filled : paths.flatMap(traceLine);
}
