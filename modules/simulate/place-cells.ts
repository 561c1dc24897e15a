import { Random } from "../numerics/random.ts";
import type { Tube } from "./anatomy.ts";
import { type Anatomy, computeFiberField, type StructureDepths } from "./anatomy.ts";
import { type Cell, createCell } from "./cell.ts";
import { CellGrid } from "./cell-grid.ts";
import { CELL_MORPHOLOGIES, type CellType, drawWeightedIndex, NICHE_ABUNDANCES, type Niche } from "./cell-types.ts";
import { createEllipse, type Ellipse, getOutlinePoint, type Point, shrinkEllipse } from "./ellipse.ts";
import { computeLinearInterpolation } from "./noise.ts";

const LININGS = {
  duct: { type: "Biliary", width: 5.2, stagger: 0.16, gobletFraction: 0 },
  vessel: { type: "Vascular endothelial", width: 11, stagger: 0, gobletFraction: 0 },
  crypt: { type: "Colonocyte", width: 4.8, stagger: 0.36, gobletFraction: 0.14 },
  grazed: { type: "Colonocyte", width: 5.6, stagger: 0.24, gobletFraction: 0 },
} as const;
/** Width of a goblet cell, relative to a columnar cell. */
const GOBLET_WIDTH_RATIO = 2.6;
const OUTLINE_STEPS = 360;
const MIN_WALL_CELLS = 4;

/**
 * Returns the single layer of cells in a tube's wall: columnar in a duct or crypt, and flat in a vessel. Each cell's u
 * axis points outward.
 */
function createWallCells(anatomy: Anatomy, { kind, outer, lumen }: Tube, random: Random): Cell[] {
  const { type, width, stagger, gobletFraction } = LININGS[kind];
  const halfWall = (outer.radiusU - lumen.radiusU) / 2;
  const { points, distances } = traceOutline(anatomy, shrinkEllipse(outer, halfWall));
  const cellCount = Math.max(Math.round(distances[OUTLINE_STEPS] / width), MIN_WALL_CELLS);
  return Array.from({ length: cellCount }, (_, index) => {
    const distance = ((index + random.uniform(0.25, 0.75)) * distances[OUTLINE_STEPS]) / cellCount;
    const step = distances.findIndex((arcLength) => arcLength >= distance);
    const [previous, { x, y }] = [points[step - 1], points[step]];
    const normalAngle = Math.atan2(previous.x - x, y - previous.y) + 0.06 * random.normal();
    const [cos, sin] = [Math.cos(normalAngle), Math.sin(normalAngle)];
    const createShape = (shift: number, radiusU: number, radiusV: number) => ({
      x: x + shift * cos,
      y: y + shift * sin,
      cos,
      sin,
      radiusU,
      radiusV,
    });
    if (gobletFraction > 0 && random.uniform() < gobletFraction) {
      return createCell(
        "Goblet",
        createShape(-0.5 * halfWall, 0.62 * halfWall, (GOBLET_WIDTH_RATIO * width) / 2),
        random,
      );
    }
    // A random radial offset tapers the columnar cells, as an oblique section does.
    return createCell(type, createShape(stagger * halfWall * random.normal(), halfWall, width / 2), random);
  });
}

/** Returns points around `layoutEllipse` in tissue coordinates, and the cumulative arc length at each point. */
function traceOutline(anatomy: Anatomy, layoutEllipse: Ellipse): { points: Point[]; distances: number[] } {
  const points = Array.from({ length: OUTLINE_STEPS + 1 }, (_, step) =>
    anatomy.toTissuePoint(getOutlinePoint(layoutEllipse, (2 * Math.PI * step) / OUTLINE_STEPS)),
  );
  const distances = [0];
  for (let step = 1; step <= OUTLINE_STEPS; step++) {
    const [previous, { x, y }] = [points[step - 1], points[step]];
    distances.push(distances[step - 1] + Math.hypot(x - previous.x, y - previous.y));
  }
  return { points, distances };
}

/**
 * Margin around the image, in micrometers, in which cells are also placed, so that the tissue extends past the image
 * border.
 */
const MARGIN = 16;
/** Side length, in micrometers, of the area per placement attempt, which is a square. */
const ATTEMPT_SPACING = 2.6;
/**
 * Minimum distance between the centers of adjacent cells, relative to the sum of their radii. Values below 1 flatten
 * the cells' shared borders.
 */
const SPACING: Record<Niche, number> = {
  follicle: 0.74,
  mantle: 0.77,
  stroma: 0.92,
  sinusoid: 0.9,
  tumour: 0.9,
  plate: 0.72,
  lamina: 0.85,
  apex: 0.72,
};

/** Radius of a columnar cell in a transverse section, relative to a longitudinal section. */
const APEX_RADIUS_RATIO = 0.55;

/**
 * Places cells in a square of `side` micrometers: first the cells of the tube walls, and then the other cells by random
 * sequential addition.
 */
export function placeCells(anatomy: Anatomy, side: number): Cell[] {
  const random = new Random([anatomy.key, "cells"]);
  const grid = new CellGrid(-MARGIN, side + MARGIN);
  for (const tube of anatomy.listTubes(grid.maxCoordinate)) {
    for (const cell of createWallCells(anatomy, tube, random)) if (grid.containsPoint(cell.x, cell.y)) grid.add(cell);
  }
  // Repeated sweeps of jittered attempts fill the square uniformly, and keep consecutive attempts local in memory.
  const stride = 4 * ATTEMPT_SPACING;
  for (let sweep = 0; sweep < 16; sweep++) {
    for (let top = grid.minCoordinate; top < grid.maxCoordinate; top += stride) {
      for (let left = grid.minCoordinate; left < grid.maxCoordinate; left += stride) {
        tryPlaceCell(anatomy, grid, left + random.uniform(0, stride), top + random.uniform(0, stride), random);
      }
    }
  }
  return grid.cells;
}

function tryPlaceCell(anatomy: Anatomy, grid: CellGrid, x: number, y: number, random: Random): void {
  // Most attempts fail, and this test rejects many of them before the expensive evaluation of the anatomy.
  if (!grid.containsPoint(x, y) || !grid.canPlace({ x, y, cos: 1, sin: 0, radiusU: 2.5, radiusV: 2.5 }, SPACING.plate))
    return;
  const niche = anatomy.drawNiche(x, y, random);
  if (!niche) return;
  const type = drawType(NICHE_ABUNDANCES[niche], random);
  const shape = drawShape(anatomy, type, niche, x, y, random);
  if (grid.canPlace(shape, SPACING[niche])) grid.add({ ...createCell(type, shape, random), apical: niche === "apex" });
}

function drawType(weights: Partial<Record<CellType, number>>, random: Random): CellType {
  const types = Object.keys(weights) as CellType[];
  return types.length === 1 ? types[0] : types[drawWeightedIndex(Object.values(weights), random)];
}

function drawShape(anatomy: Anatomy, type: CellType, niche: Niche, x: number, y: number, random: Random): Ellipse {
  const morphology =
    niche === "apex"
      ? { ...CELL_MORPHOLOGIES[type], aspectRatio: 1.3, radius: APEX_RADIUS_RATIO * CELL_MORPHOLOGIES[type].radius }
      : CELL_MORPHOLOGIES[type];
  const tumorFraction = type === "Hepatocyte/tumour" ? anatomy.computeTumorFraction(x, y) : 0;
  const radius =
    morphology.radius *
    computeLinearInterpolation(1, 0.78, tumorFraction) *
    Math.exp(computeLinearInterpolation(0.13, 0.18, tumorFraction) * random.normal());
  const aspectRatio = morphology.aspectRatio * Math.exp(0.2 * random.normal());
  const angle =
    morphology.aspectRatio > 1.5
      ? computeAlignmentAngle(anatomy, x, y) + 0.15 * random.normal()
      : random.uniform(0, Math.PI);
  return createEllipse(x, y, radius, aspectRatio, angle);
}

/** Returns the orientation of an elongated cell: parallel to the stromal fibers, or to the sinusoid. */
function computeAlignmentAngle(anatomy: Anatomy, x: number, y: number): number {
  const evaluateField = ({ tube, stroma, plate }: StructureDepths) =>
    stroma > 0 ? computeFiberField(tube, stroma) : -plate;
  const centerValue = evaluateField(anatomy.computeDepths(x, y));
  return Math.atan2(
    evaluateField(anatomy.computeDepths(x + 0.1, y)) - centerValue,
    centerValue - evaluateField(anatomy.computeDepths(x, y + 0.1)),
  );
}
