import { computeShapeIou, type Shapes } from "../../../modules/data/shapes.ts";
import { selectEvenlySpacedRows } from "../../../modules/numerics/distances.ts";
import type { Matrix } from "../../../modules/numerics/matrix.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { mean } from "../../../modules/numerics/statistics.ts";
import { extractCellShapes } from "../../../modules/shapes/cell-shapes.ts";
import { findNearestRows } from "../../../modules/shapes/shape-similarity.ts";
import { generateMask } from "../masks/fixtures.ts";

const CELL_SPACING = 32;

/** Generates `count` cell shapes with random elongation, taper, curvature and orientation. */
export function generateShapes(count: number): Shapes {
  const random = new Random("blobs");
  const cells = Array.from({ length: count }, () => ({
    angle: random.uniform(0, 2 * Math.PI),
    width: random.uniform(3, 10),
    taper: random.uniform(0, 0.6),
    bend: random.uniform(-5, 5),
  }));
  const mask = generateMask(CELL_SPACING, CELL_SPACING * count, (x, y) => {
    const cell = Math.floor(y / CELL_SPACING);
    const { angle, width, taper, bend } = cells[cell];
    const [dx, dy] = [x - CELL_SPACING / 2, (y % CELL_SPACING) - CELL_SPACING / 2];
    const majorCoordinate = (dx * Math.cos(angle) + dy * Math.sin(angle)) / 13;
    const minorCoordinate = dy * Math.cos(angle) - dx * Math.sin(angle) - bend * majorCoordinate * majorCoordinate;
    return Math.hypot(majorCoordinate, minorCoordinate / (width * (1 + taper * majorCoordinate))) < 1 ? cell + 1 : 0;
  });
  return extractCellShapes(mask);
}

/** Returns the mean IoU of `queryCount` cells with their 10 nearest neighbors in `codes`, and with 10 random cells. */
export function measureNeighborOverlap(
  shapes: Shapes,
  codes: Matrix,
  queryCount: number,
): { nearest: number; random: number } {
  const random = new Random("pairs");
  const pairs = [...selectEvenlySpacedRows(codes.rows, queryCount)].flatMap((cell) =>
    findNearestRows(codes, cell, 10)
      .slice(1)
      .map(({ row }) => [row, random.below(codes.rows)].map((other) => computeShapeIou(shapes, cell, other))),
  );
  return {
    nearest: mean(pairs.map(([nearestOverlap]) => nearestOverlap)),
    random: mean(pairs.map(([, randomOverlap]) => randomOverlap)),
  };
}
