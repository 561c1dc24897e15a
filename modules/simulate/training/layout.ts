import type { Random } from "../../numerics/random.ts";
import { computeEllipticDistanceSquared, createEllipse, type Ellipse } from "../ellipse.ts";
import { createNoisePlane, drawLogUniform, drawOptional } from "./planes.ts";
import type { FieldStyle, Population } from "./style.ts";

export const REGION = { lumen: 0, stroma: 1, sheet: 2 } as const;

/** A cell of a training field. Lengths are in pixels. */
export interface FieldCell {
  readonly population: Population;
  readonly nucleus: Ellipse;
  readonly body: Ellipse;
  /** From 0 to 1: the part of the nucleus that is in the section. A nucleus with a small part is small and dim. */
  readonly sectionFraction: number;
  readonly isStained: boolean;
}

export interface FieldLayout {
  readonly side: number;
  /** Each pixel's `REGION`. */
  readonly regions: Uint8Array;
  readonly cells: readonly FieldCell[];
}

function drawRegions(random: Random, side: number, { diameter }: FieldStyle): Uint8Array {
  const sheetNoise = createNoisePlane(random, side, diameter * drawLogUniform(random, 5, 16), random.uniform(1, 2));
  const lumenNoise = createNoisePlane(random, side, diameter * drawLogUniform(random, 4, 14));
  const sheetThreshold = [-Infinity, Infinity, random.normal(), random.normal()][random.below(4)];
  const lumenThreshold = random.uniform() < 0.03 ? -Infinity : random.uniform(0, 4);
  return new Uint8Array(side * side).map((_, pixel) => {
    if (lumenNoise[pixel] > lumenThreshold) return REGION.lumen;
    return sheetNoise[pixel] > sheetThreshold ? REGION.sheet : REGION.stroma;
  });
}

function drawCell(random: Random, population: Population, x: number, y: number, orientation: number): FieldCell {
  const angle = orientation + population.angleSpread * random.normal();
  const elongation = Math.min(population.elongation * Math.exp(0.5 * random.normal()), 1.8);
  const radius = population.nucleusRadius * Math.exp(population.sizeSpread * random.normal());
  const isAnucleate = random.uniform() < population.anucleateFraction;
  const sectionFraction = isAnucleate ? 0 : 1 - drawOptional(random, 0.3, random.uniform(0, 0.8));
  const nucleusRadius = radius * Math.sqrt(0.15 + 0.85 * sectionFraction);
  const bodyRatio = population.bodyRatio * Math.exp(0.08 * random.normal());
  const bodyRadius = Math.sqrt(radius * nucleusRadius) * bodyRatio;
  const bodyAspect = Math.exp(0.75 * elongation + population.bodyElongation);
  const nucleus = createEllipse(x, y, nucleusRadius, Math.exp(elongation), angle);
  const body = createEllipse(x, y, bodyRadius, bodyAspect, angle);
  const shiftU = 0.6 * Math.max(body.radiusU - nucleus.radiusU, 0) * random.uniform(-1, 1);
  const shiftV = 0.5 * Math.max(body.radiusV - nucleus.radiusV, 0) * random.uniform(-1, 1);
  return {
    population,
    nucleus,
    body: { ...body, x: x + shiftU * body.cos - shiftV * body.sin, y: y + shiftU * body.sin + shiftV * body.cos },
    sectionFraction,
    isStained: random.uniform() < population.stainedFraction,
  };
}

/** Returns whether the centers are closer than `spacing` times the sum of the ellipses' radii along their line. */
function areCloserThan(a: Ellipse, b: Ellipse, spacing: number): boolean {
  const [dx, dy] = [b.x - a.x, b.y - a.y];
  if (dx * dx + dy * dy > (spacing * (a.radiusU + b.radiusU)) ** 2) return false;
  const inverseA = 1 / Math.sqrt(computeEllipticDistanceSquared(a, dx, dy));
  return spacing * (inverseA + 1 / Math.sqrt(computeEllipticDistanceSquared(b, dx, dy))) > 1;
}

/** Divides a field into regions, and fills them with cells by random sequential addition. */
export function drawLayout(random: Random, side: number, style: FieldStyle): FieldLayout {
  const { diameter, sheet, thickness } = style;
  const regions = drawRegions(random, side, style);
  const orientations = createNoisePlane(random, side, 14 * diameter);
  const densities = createNoisePlane(random, side, diameter * random.uniform(4, 10));
  const baseOrientation = random.uniform(0, Math.PI);
  const nucleusSpacing = random.uniform(0.8, 1.05) - 0.15 * thickness;
  const cells: FieldCell[] = [];
  const clamp = (position: number) => Math.min(Math.max(Math.round(position), 0), side - 1);
  const getPixel = (x: number, y: number) => clamp(y) * side + clamp(x);
  const drawPosition = () => random.uniform(-0.5 * diameter, side + 0.5 * diameter);
  const tryAddCell = (population: Population, x: number, y: number, bodySpacing: number) => {
    const cell = drawCell(random, population, x, y, baseOrientation + 0.6 * orientations[getPixel(x, y)]);
    const collides = ({ nucleus, body }: FieldCell) =>
      areCloserThan(nucleus, cell.nucleus, nucleusSpacing) || areCloserThan(body, cell.body, bodySpacing);
    if (!cells.some(collides)) cells.push(cell);
  };

  const sheetSpacing = random.uniform(0.62, 0.85);
  const sheetAttempts = 3 * ((side + diameter) / (sheet.nucleusRadius * sheet.bodyRatio)) ** 2;
  for (let attempt = 0; attempt < sheetAttempts; attempt++) {
    const [x, y] = [drawPosition(), drawPosition()];
    if (regions[getPixel(x, y)] === REGION.sheet) tryAddCell(sheet, x, y, sheetSpacing);
  }

  const spindleFraction = drawOptional(random, 0.8, random.uniform(0, 0.8));
  const clusteredFraction = random.uniform(0, 0.6);
  const patchiness = random.uniform(0, 1.2);
  const infiltration = drawOptional(random, 0.4, 0.3);
  const looseAttempts = drawLogUniform(random, 0.25, 12) * ((side + diameter) / diameter) ** 2;
  for (let attempt = 0; attempt < looseAttempts; attempt++) {
    let [x, y] = [drawPosition(), drawPosition()];
    if (cells.length > 0 && random.uniform() < clusteredFraction) {
      const { nucleus } = cells[random.below(cells.length)];
      const [angle, distance] = [random.uniform(0, 2 * Math.PI), diameter * random.uniform(0.6, 1.2)];
      [x, y] = [nucleus.x + distance * Math.cos(angle), nucleus.y + distance * Math.sin(angle)];
    }
    const pixel = getPixel(x, y);
    const acceptance = [0.01, Math.exp(patchiness * (densities[pixel] - 1)), infiltration][regions[pixel]];
    if (random.uniform() > acceptance) continue;
    tryAddCell(random.uniform() < spindleFraction ? style.spindle : style.round, x, y, 0.65);
  }
  return { side, regions, cells };
}
