import { filterRowIndices } from "../data/join.ts";
import { computeShapeIou, type Shapes } from "../data/shapes.ts";
import { computeSquaredDistance, selectEvenlySpacedRows } from "../numerics/distances.ts";
import type { Matrix } from "../numerics/matrix.ts";
import { selectByRank } from "../numerics/statistics.ts";

const MAX_CANDIDATES = 600;
/** Distance quantile at which the next shape is selected. The most extreme shapes are mostly segmentation errors. */
const DISTANCE_QUANTILE = 0.97;

/**
 * Returns the indices into `rows` of `count` dissimilar shapes, selected by farthest-point sampling with the distance 1
 * - IoU.
 */
export function selectDiverseShapes(shapes: Shapes, rows: Uint32Array, count: number): number[] {
  const candidates = selectEvenlySpacedRows(rows.length, MAX_CANDIDATES);
  const computeDistancesFrom = (index: number) =>
    Float64Array.from(candidates, (other) => 1 - computeShapeIou(shapes, rows[index], rows[other]));
  const selected: number[] = [];
  // The starting shape is arbitrary, since a shape that is far from any given shape is an extreme one.
  let minDistances = computeDistancesFrom(0);
  while (selected.length < Math.min(count, candidates.length)) {
    const nextCandidate = minDistances.indexOf(
      selectByRank(minDistances, Math.ceil(DISTANCE_QUANTILE * (candidates.length - 1))),
    );
    const newDistances = computeDistancesFrom(candidates[nextCandidate]);
    minDistances =
      selected.length === 0
        ? newDistances
        : minDistances.map((distance, other) => Math.min(distance, newDistances[other]));
    minDistances[nextCandidate] = -1;
    selected.push(candidates[nextCandidate]);
  }
  return selected;
}

/** Returns `row`, followed by its `count` nearest other rows in `codes`. Ties resolve to the lower row index. */
export function findNearestRows(codes: Matrix, row: number, count: number): { row: number; distance: number }[] {
  const distances = new Float64Array(codes.rows).map((_, other) =>
    Math.sqrt(computeSquaredDistance(codes, other, codes.values, row * codes.columns)),
  );
  const maxDistance = selectByRank(distances, Math.min(count, codes.rows - 1));
  const candidates = filterRowIndices(codes.rows, (other) => other !== row && distances[other] <= maxDistance);
  const nearest = [...candidates].sort((a, b) => distances[a] - distances[b]).slice(0, count);
  return [row, ...nearest].map((resultRow) => ({ row: resultRow, distance: distances[resultRow] }));
}
