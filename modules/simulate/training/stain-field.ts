import type { Random } from "../../numerics/random.ts";
import { type FieldLayout, REGION } from "./layout.ts";
import { blurPlane, computeSoftStep, createNoisePlane, drawLogUniform, drawOptional } from "./planes.ts";
import type { FieldRaster } from "./rasterize-field.ts";
import type { FieldStyle } from "./style.ts";

export type Field = FieldLayout & FieldRaster & FieldStyle;

/** Returns a plane that is 1 at each pixel that has a 4-neighbor for which `isBorder(pixel, neighbor)` holds. */
function markBorders(side: number, isBorder: (pixel: number, neighbor: number) => boolean): Float32Array {
  const borders = new Float32Array(side * side);
  for (let pixel = 0; pixel < borders.length; pixel++) {
    if (pixel % side > 0 && isBorder(pixel, pixel - 1)) borders[pixel] = borders[pixel - 1] = 1;
    if (pixel >= side && isBorder(pixel, pixel - side)) borders[pixel] = borders[pixel - side] = 1;
  }
  return borders;
}

/** Returns signal that belongs to no cell: fibers or patches whose features are about `width` pixels wide. */
function drawClutter(random: Random, side: number, width: number): Float32Array {
  const noise = createNoisePlane(random, side, width, drawLogUniform(random, 1, 6));
  const envelope = createNoisePlane(random, side, width * random.uniform(2, 6));
  const [threshold, softness] = [random.uniform(-0.5, 2.2), drawLogUniform(random, 0.3, 1.5)];
  return noise.map((value, pixel) => computeSoftStep(value + 0.7 * envelope[pixel] - threshold, softness));
}

/** Returns the membrane channel before blur and noise. */
export function stainMembranes(random: Random, field: Field): Float32Array {
  const { side, cells, owners, nuclearDepths, regions, diameter, sheet } = field;
  const borders = markBorders(side, (pixel, neighbor) => owners[pixel] !== owners[neighbor]);
  const gaps = createNoisePlane(random, side, diameter * drawLogUniform(random, 0.4, 1.6));
  const fineTexture = createNoisePlane(
    random,
    side,
    diameter * drawLogUniform(random, 0.2, 0.5),
    random.uniform(1, 2.5),
  );
  const coarseTexture = createNoisePlane(random, side, diameter * drawLogUniform(random, 0.7, 3));
  const gapContrast = random.uniform(0.1, 0.9);
  const [fineContrast, coarseContrast] = [drawLogUniform(random, 0.04, 0.35), drawLogUniform(random, 0.05, 0.4)];
  const nuclearLeakage = drawLogUniform(random, 0.05, 0.7);
  const edgeWidth = diameter * drawLogUniform(random, 0.03, 0.14);
  const ringWidth = diameter * random.uniform(0.07, 0.2);
  const seamDepth = drawOptional(random, 0.5, random.uniform(0, 0.5));
  const gapFill = drawOptional(random, 0.6, random.uniform(0.3, 1)) * sheet.cytoplasm * sheet.stainedFraction;
  const levels = cells.map(({ isStained, population }) =>
    isStained ? Math.exp(population.stainSpread * random.normal()) : 0,
  );
  const leakages = cells.map(({ sectionFraction }) =>
    Math.min(nuclearLeakage * Math.exp(0.3 * random.normal()) + 0.6 * (1 - sectionFraction), 1),
  );

  const lines = new Float32Array(side * side);
  const fill = new Float32Array(side * side);
  for (let pixel = 0; pixel < fill.length; pixel++) {
    const texture = Math.exp(fineContrast * fineTexture[pixel] + coarseContrast * coarseTexture[pixel]);
    const index = owners[pixel] - 1;
    if (index < 0) {
      if (regions[pixel] === REGION.sheet) fill[pixel] = gapFill * texture;
      continue;
    }
    const { membrane, cytoplasm, perinuclear } = cells[index].population;
    const depth = nuclearDepths[pixel];
    const exclusion = 1 - (1 - leakages[index]) * computeSoftStep(depth - edgeWidth / 2, edgeWidth);
    const ring = perinuclear / (1 + (depth / ringWidth + 0.7) ** 2);
    const seam = 1 - borders[pixel] * Math.min(seamDepth * Math.exp(0.6 * gaps[pixel]), 1);
    fill[pixel] = levels[index] * (cytoplasm * seam + ring) * exclusion * texture;
    if (borders[pixel]) lines[pixel] = levels[index] * membrane * texture * Math.exp(gapContrast * (gaps[pixel] - 0.5));
  }

  const lineSigma = diameter * drawLogUniform(random, 0.025, 0.11);
  const blurredLines = blurPlane(lines, side, lineSigma);
  const clutter = drawClutter(random, side, diameter * drawLogUniform(random, 0.3, 2.5));
  const clutterLevel = drawOptional(random, 0.55, drawLogUniform(random, 0.05, 1));
  const clutterInCells = random.uniform() < 0.3 || sheet.stainedFraction === 0 ? random.uniform(0.3, 1) : 0.1;
  const tissueLevel = drawOptional(random, 0.7, drawLogUniform(random, 0.01, 0.25));
  const bleedThrough = drawOptional(random, 0.25, drawLogUniform(random, 0.03, 0.5));
  return fill.map((value, pixel) => {
    const background = clutterLevel * clutter[pixel] + tissueLevel * Math.exp(0.3 * coarseTexture[pixel]);
    const exposure = owners[pixel] > 0 && nuclearDepths[pixel] > 0 ? clutterInCells : 1;
    const backgroundWeight =
      regions[pixel] === REGION.lumen ? 0 : exposure * Math.exp(fineContrast * fineTexture[pixel]);
    const line = blurredLines[pixel] * Math.max(1, 1.2 * lineSigma);
    return value + line + background * backgroundWeight + bleedThrough * field.chromatin[pixel];
  });
}

/** Returns the nuclear channel before blur and noise, with haze, autofluorescence and bleed-through from `membranes`. */
export function stainNuclei(random: Random, field: Field, membranes: Float32Array): Float32Array {
  const { side, owners, nuclearDepths, chromatin, regions, diameter, thickness } = field;
  const isNuclear = (pixel: number) => owners[pixel] > 0 && nuclearDepths[pixel] > -0.7;
  const contacts = markBorders(
    side,
    (pixel, neighbor) => owners[pixel] !== owners[neighbor] && isNuclear(pixel) && isNuclear(neighbor),
  );
  const seamDepth = drawOptional(random, 0.7, random.uniform(0, 0.55)) * (1 - 0.4 * thickness);
  const haze = blurPlane(chromatin, side, diameter * random.uniform(0.25, 0.7));
  const hazeLevel = drawOptional(random, 0.6, random.uniform(0, 0.3)) + thickness * random.uniform(0.1, 0.7);
  // Nuclei that are far out of focus add uneven haze, which is denser where the nuclei in focus are.
  const hazeNoise = createNoisePlane(random, side, diameter * random.uniform(1.1, 2));
  const hazeContrast = random.uniform(0.1, 0.3) + 0.3 * thickness;
  const clutter = drawClutter(random, side, diameter * drawLogUniform(random, 0.2, 2));
  // A rotated and blurred copy of the nuclei stands for the layer above or below the focal plane.
  const otherLayer = blurPlane(chromatin.toReversed(), side, diameter * random.uniform(0.13, 0.3));
  const otherLayerLevel =
    thickness * random.uniform(0.3, 1.3) + drawOptional(random, field.isCounting ? 0.6 : 0.2, 0.3);
  const clutterLevel = drawOptional(random, 0.5, drawLogUniform(random, 0.015, field.isCounting ? 0.25 : 0.12));
  const tissueLevel = drawOptional(random, 0.7, drawLogUniform(random, 0.01, 0.15));
  const bleedThrough = drawOptional(random, 0.4, drawLogUniform(random, 0.02, 0.25));
  return chromatin.map((value, pixel) => {
    const background = regions[pixel] === REGION.lumen ? 0 : tissueLevel + clutterLevel * clutter[pixel];
    const outOfFocus =
      hazeLevel * haze[pixel] * Math.exp(hazeContrast * hazeNoise[pixel]) +
      otherLayerLevel * otherLayer[pixel] * Math.min(0.15 + 1.5 * haze[pixel], 0.8);
    const seam = 1 - contacts[pixel] * Math.min(seamDepth * Math.exp(0.5 * hazeNoise[pixel]), 0.9);
    return value * seam + outOfFocus + background + bleedThrough * membranes[pixel];
  });
}
