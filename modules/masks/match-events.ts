import type { OverlapMatrix } from "./overlap.ts";

/** Minimum fraction of a cell's area that the other mask's cells must cover for the cell to be present in that mask. */
const MIN_COVERAGE = 0.25;

/** The correspondence of one mask's cells to the cells of the other mask. */
export interface MatchEvents {
  /**
   * For each cell, the number of matches beyond the first. A match is a cell of the other mask that has more than half
   * its area inside this cell.
   */
  readonly extraMatchCounts: Uint32Array;
  /** For each cell, 1 if it is absent from the other mask, and 0 otherwise. */
  readonly isAbsent: Uint8Array;
}

/**
 * Counts segmentation errors from the overlap of two masks. In the reference, extra matches are splits and absent cells
 * are misses. In the mask, extra matches are merges and absent cells are false positives. Swapping the masks therefore
 * swaps merges with splits, and misses with false positives.
 */
export function countMatchEvents(overlap: OverlapMatrix): { reference: MatchEvents; mask: MatchEvents } {
  const sides = [overlap.referenceAreas, overlap.areas].map((areas) => ({
    areas,
    covered: new Float64Array(areas.length),
    matchCounts: new Uint32Array(areas.length),
  }));
  const [referenceSide, maskSide] = sides;
  for (const { reference, cell } of overlap.listPairs(0)) {
    const intersection = overlap.getIntersection(reference, cell);
    referenceSide.covered[reference] += intersection;
    maskSide.covered[cell] += intersection;
    if (2 * intersection > referenceSide.areas[reference]) maskSide.matchCounts[cell]++;
    if (2 * intersection > maskSide.areas[cell]) referenceSide.matchCounts[reference]++;
  }
  const [reference, mask] = sides.map(({ areas, covered, matchCounts }) => ({
    extraMatchCounts: matchCounts.map((count) => Math.max(count - 1, 0)),
    isAbsent: new Uint8Array(areas.length).map((_, cell) => Number(covered[cell] < MIN_COVERAGE * areas[cell])),
  }));
  return { reference, mask };
}
