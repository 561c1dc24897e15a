import type { CellRuns } from "./cell-runs.ts";
import { UnionFind } from "./connected-components.ts";

/** The vertices of a closed ring as x, y, x, y, etc. The first vertex is not repeated at the end. */
export type PolygonRing = number[];
/** An exterior ring, followed by its holes. */
export type Polygon = PolygonRing[];

/** Returns, for each run, the index of the root run of its 4-connected component. */
function labelRunComponents({ rows, edges }: CellRuns): number[] {
  const components = new UnionFind(rows.length);
  for (let above = 0, run = 0; run < rows.length; run++) {
    const y = rows[run] - 1;
    while (rows[above] < y || (rows[above] === y && edges[2 * above + 1] <= edges[2 * run])) above++;
    for (let otherRun = above; rows[otherRun] === y && edges[2 * otherRun] < edges[2 * run + 1]; otherRun++) {
      components.union(run, otherRun);
    }
  }
  return rows.map((_, run) => components.find(run));
}

const isStartEdge = (edge: number) => edge % 2 === 0;

/**
 * Returns, for each vertical edge, the index of the next edge in its ring. A ring traverses a run's start edge upward
 * and its end edge downward. The edges that are incident to the boundary between two rows are linked in pairs from left
 * to right.
 */
function linkEdges({ rows, edges }: CellRuns, components: readonly number[]): number[] {
  const next = edges.map(() => -1);
  // Where two pixels are diagonally adjacent, a ring continues from one to the other only if they are in the same
  // connected component. This prevents self-tangent rings, which would make the polygon invalid.
  const isUpperFirst = (upper: number, lower: number) =>
    edges[upper] === edges[lower]
      ? isStartEdge(upper) === (components[upper >> 1] === components[lower >> 1])
      : edges[upper] < edges[lower];
  const linkRowBoundary = (firstUpper: number, firstLower: number, end: number) => {
    let incomingEdge = -1;
    let outgoingEdge = -1;
    for (let upper = firstUpper, lower = firstLower; upper < firstLower || lower < end;) {
      const isUpper = lower === end || (upper < firstLower && isUpperFirst(upper, lower));
      const edge = isUpper ? upper++ : lower++;
      if (isStartEdge(edge) === isUpper) outgoingEdge = edge;
      else incomingEdge = edge;
      if (incomingEdge < 0 || outgoingEdge < 0) continue;
      next[incomingEdge] = outgoingEdge;
      incomingEdge = outgoingEdge = -1;
    }
  };
  for (let above = 0, first = 0, end = 0; first < edges.length; first = end) {
    const y = rows[first >> 1];
    while (rows[end >> 1] === y) end += 2;
    linkRowBoundary(above, first, end);
    above = first;
    if (rows[end >> 1] === y + 1) continue;
    linkRowBoundary(first, end, end);
    above = end;
  }
  return next;
}

/**
 * Returns one polygon per connected component of a cell, traced along pixel edges. The polygons are valid OGC simple
 * features.
 */
export function tracePolygons(cellRuns: CellRuns): Polygon[] {
  const { rows, edges } = cellRuns;
  const components = labelRunComponents(cellRuns);
  const next = linkEdges(cellRuns, components);
  const polygons = new Map<number, Polygon>();
  for (let first = 0; first < edges.length; first++) {
    if (next[first] < 0) continue;
    const ring: PolygonRing = [];
    for (let edge = first; next[edge] >= 0;) {
      const nextEdge = next[edge];
      const y = rows[edge >> 1] + (edge % 2);
      if (edges[edge] !== edges[nextEdge]) ring.push(edges[edge], y, edges[nextEdge], y);
      next[edge] = -1;
      edge = nextEdge;
    }
    // A component's first edge is in its top row, so its first ring is the exterior ring.
    const component = components[first >> 1];
    if (!polygons.get(component)?.push(ring)) polygons.set(component, [ring]);
  }
  return [...polygons.values()];
}
