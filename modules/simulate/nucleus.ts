import { computePower } from "../numerics/power.ts";
import type { Cell } from "./cell.ts";
import { CELL_MORPHOLOGIES, EPITHELIAL_CELL_TYPES } from "./cell-types.ts";
import { computeEllipticDistanceSquared, createEllipse, type Ellipse } from "./ellipse.ts";
import { hashToNormal, hashToUniform } from "./noise.ts";
import type { TissueFields } from "./tissue-fields.ts";

export interface Nucleus {
  /** The lobes: three in a neutrophil, two in some hepatocytes, and otherwise one. */
  readonly lobes: readonly Ellipse[];
  /** Whether the nucleus intersects the section. Otherwise it contributes only a dim, diffuse signal. */
  readonly inPlane: boolean;
  /** Chromatin openness, from 0 for uniform density to 1 for a dim center with a bright nuclear envelope. */
  readonly openness: number;
}

const BINUCLEATE_FRACTION = 0.08;

export function createNucleus(cell: Cell, outOfPlane: number): Nucleus {
  // The nucleus of a small cell is rarely out of plane, so the probability `outOfPlane` is squared for non-epithelial
  // cells.
  const isEpithelial = EPITHELIAL_CELL_TYPES.has(cell.type);
  const inPlane = !cell.apical && drawUniform(cell, 0) >= (isEpithelial ? outOfPlane : outOfPlane ** 2);
  return { lobes: createLobes(cell), inPlane, openness: (isEpithelial ? 0.4 : 0) + 0.6 * drawUniform(cell, 4) };
}

/**
 * Returns the squared distance from (`x`, `y`) to the nearest lobe's center, in lobe radii, clamped to 2. `pixel` is
 * the index of that position in `fields`.
 */
export function computeSquaredLobeDistance(
  { lobes }: Nucleus,
  fields: TissueFields,
  pixel: number,
  x: number,
  y: number,
): number {
  const warpedX = x + 0.3 * fields.warpX[pixel];
  const warpedY = y + 0.3 * fields.warpY[pixel];
  let distance = 2;
  for (const lobe of lobes)
    distance = Math.min(distance, computeEllipticDistanceSquared(lobe, warpedX - lobe.x, warpedY - lobe.y));
  return distance;
}

const drawUniform = (cell: Cell, drawIndex: number) => hashToUniform(cell.key, -1, drawIndex);
const drawNormal = (cell: Cell, drawIndex: number) => hashToNormal(cell.key, -2, drawIndex);

function createLobes(cell: Cell): Ellipse[] {
  const radius =
    CELL_MORPHOLOGIES[cell.type].nucleusRatio *
    Math.sqrt(cell.radiusU * cell.radiusV) *
    Math.exp(0.11 * drawNormal(cell, 0));
  const aspectRatio = computePower(cell.radiusU / cell.radiusV, 0.62) * Math.exp(0.12 * drawNormal(cell, 1));
  const angle = Math.atan2(cell.sin, cell.cos);
  const createLobe = (distance: number, bearing: number, lobeRadius: number) =>
    createEllipse(
      cell.x + distance * Math.cos(bearing),
      cell.y + distance * Math.sin(bearing),
      lobeRadius,
      aspectRatio,
      angle,
    );
  if (cell.type === "Biliary") return [createLobe(cell.radiusU * (0.15 + 0.35 * drawUniform(cell, 1)), angle, radius)];
  if (cell.type === "Colonocyte")
    return [createLobe(cell.radiusU * (0.25 + 0.3 * drawUniform(cell, 1)), angle, radius)];
  if (cell.type === "Goblet") return [createLobe(1.05 * cell.radiusU, angle, radius)];
  if (cell.type === "Neutrophil")
    return [0, 1.8, 3.7].map((rotation) => createLobe(0.7 * radius, angle + rotation, 0.58 * radius));
  if (cell.type === "Hepatocyte/tumour" && drawUniform(cell, 1) < BINUCLEATE_FRACTION) {
    return [0, Math.PI].map((rotation) => createLobe(0.78 * radius, angle + rotation, 0.8 * radius));
  }
  const maxOffset = Math.max(Math.min(cell.radiusU, cell.radiusV) - radius, 0);
  return [createLobe(0.6 * maxOffset * drawUniform(cell, 2), 2 * Math.PI * drawUniform(cell, 3), radius)];
}
