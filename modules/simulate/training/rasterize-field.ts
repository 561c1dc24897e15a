import type { Random } from "../../numerics/random.ts";
import { computeEllipseDepth } from "../ellipse.ts";
import { type FieldCell, type FieldLayout, REGION } from "./layout.ts";
import { computeSoftStep, createNoisePlane, drawLogUniform, drawOptional } from "./planes.ts";
import type { FieldStyle } from "./style.ts";

/** The geometry and the chromatin of a field, as row-major planes. */
export interface FieldRaster {
  /** The index of each pixel's cell plus 1, or 0 outside all cells. */
  readonly owners: Uint32Array;
  /** The signed distance to the outline of the owner's nucleus, positive inside. */
  readonly nuclearDepths: Float32Array;
  /** The nuclear stain before background, blur and noise. */
  readonly chromatin: Float32Array;
}

/**
 * The width of the rim of cytoplasm that every cell has, even if no stain shows it, in nuclear diameters. It is wider in
 * mass cytometry, where markers are sparse and a cell needs more pixels to be measured.
 */
const [OPTICAL_RIM_WIDTH, COUNTING_RIM_WIDTH] = [0.115, 0.19];
/** The ownership score of a nuclear pixel exceeds that of any cytoplasmic pixel by this much. */
const NUCLEUS_PRIORITY = 1000;

/** Returns the signed distance function of a nucleus whose elliptical outline has random lobes and a random bend. */
function drawNucleusShape(random: Random, { nucleus, population }: FieldCell): (x: number, y: number) => number {
  const amplitude = population.irregularity * Math.exp(0.4 * random.normal()) * nucleus.radiusV;
  const [cos3, sin3, cos4, sin4] = [1, 1, 0.6, 0.6].map((weight) => weight * amplitude * random.normal());
  const bend = (0.2 * random.normal() * (nucleus.radiusU - nucleus.radiusV)) / nucleus.radiusU ** 2;
  return (x, y) => {
    const along = (x - nucleus.x) * nucleus.cos + (y - nucleus.y) * nucleus.sin;
    const shift = bend * along * along;
    const u = along / nucleus.radiusU;
    const v = ((y - nucleus.y) * nucleus.cos - (x - nucleus.x) * nucleus.sin) / nucleus.radiusV;
    const radius = Math.sqrt(u * u + v * v) + 1e-6;
    const cos = u / radius;
    const sin = v / radius;
    const cos2 = cos * cos - sin * sin;
    const sin2 = 2 * cos * sin;
    const lobes =
      cos3 * (cos2 * cos - sin2 * sin) +
      sin3 * (sin2 * cos + cos2 * sin) +
      cos4 * (cos2 * cos2 - sin2 * sin2) +
      sin4 * 2 * sin2 * cos2;
    return computeEllipseDepth(nucleus, x + shift * nucleus.sin, y - shift * nucleus.cos) + lobes * Math.min(radius, 1);
  };
}

/** Returns the function that gives a nucleus's brightness from a pixel's position, depth and chromatin texture. */
function drawNucleusStain(random: Random, { nucleus, population, sectionFraction }: FieldCell, style: FieldStyle) {
  const defocus = drawOptional(random, 0.15 + 0.5 * style.thickness + 0.5 * (1 - sectionFraction), random.uniform());
  const softness = 0.4 + 0.13 * style.diameter * defocus;
  const detail = 1 - 0.85 * defocus;
  const brightness =
    population.brightness * Math.exp(population.brightnessSpread * random.normal()) * (0.25 + 0.75 * sectionFraction);
  // Larger nuclei have more open chromatin, so their centers are dimmer.
  const doming = Math.min(
    population.doming + 0.25 * random.normal() - 0.6 * (nucleus.radiusV / population.nucleusRadius - 0.8) + defocus / 2,
    0.9,
  );
  const rimWidth = style.diameter * random.uniform(0.1, 0.2);
  const [slopeX, slopeY] = [0, 1].map(() => (0.13 * random.normal()) / nucleus.radiusU);
  const spots = Array.from({ length: random.below(4) }, () => ({
    x: nucleus.x + 0.35 * nucleus.radiusV * random.normal(),
    y: nucleus.y + 0.35 * nucleus.radiusV * random.normal(),
    radius: nucleus.radiusV * random.uniform(0.2, 0.5),
  }));
  return (x: number, y: number, depth: number, texture: number) => {
    if (sectionFraction === 0 || depth < -1.5 * softness) return 0;
    const centrality = Math.min(Math.max(depth / nucleus.radiusV, 0), 1);
    const profile =
      doming > 0
        ? 1 + doming * (1.2 * centrality * (2 - centrality) - 0.75)
        : 1 + Math.max(doming, -0.75) * (computeSoftStep(depth - 1.5 * rimWidth, rimWidth) - 0.2);
    let contrast = population.chromatinContrast * texture;
    for (const spot of spots) {
      const proximity = 1 - ((x - spot.x) ** 2 + (y - spot.y) ** 2) / spot.radius ** 2;
      if (proximity > 0) contrast += 1.3 * population.spotContrast * proximity;
    }
    const gradient = slopeX * (x - nucleus.x) + slopeY * (y - nucleus.y);
    return brightness * computeSoftStep(depth, softness) * profile * Math.exp(detail * contrast + gradient);
  };
}

/**
 * Assigns each pixel to a cell, and paints the nuclei. A pixel goes to the cell in which it lies deepest, so touching
 * cells and nuclei flatten each other.
 */
export function rasterizeField(random: Random, { side, regions, cells }: FieldLayout, style: FieldStyle): FieldRaster {
  const { diameter, thickness } = style;
  const [warpX, warpY] = [0, 1].map(() => createNoisePlane(random, side, 1.3 * diameter));
  const warp = diameter * drawLogUniform(random, 0.015, 0.08);
  const roughness = createNoisePlane(random, side, diameter * random.uniform(0.6, 1.4));
  const bodyRoughness = diameter * random.uniform(0, 0.1);
  const texture = createNoisePlane(random, side, diameter * drawLogUniform(random, 0.17, 0.55));
  const nuclearWeight = random.uniform(0.4, 0.9);
  const confluence = diameter * drawOptional(random, 0.85, random.uniform(0.1, 0.6));
  const rimWidth = diameter * (style.isCounting ? COUNTING_RIM_WIDTH : OPTICAL_RIM_WIDTH);
  const createPlane = () => new Float32Array(side * side);
  const [nuclearDepths, ownStains, maxima, sums] = [createPlane(), createPlane(), createPlane(), createPlane()];
  const scores = createPlane().fill(-Infinity);
  const owners = new Uint32Array(side * side);

  for (const [index, cell] of cells.entries()) {
    const { body, nucleus, isStained, sectionFraction } = cell;
    const getDepth = drawNucleusShape(random, cell);
    const getStain = drawNucleusStain(random, cell, style);
    const confluenceRadius = cell.population === style.sheet ? confluence : 0;
    const overlapPriority = (0.15 + 0.25 * thickness) * random.normal();
    const extent =
      (isStained ? Math.max(body.radiusU + confluenceRadius, nucleus.radiusU) : nucleus.radiusU) + 0.45 * diameter;
    const center = isStained ? body : nucleus;
    const [left, right] = [Math.max(Math.ceil(center.x - extent), 0), Math.min(center.x + extent, side - 1)];
    for (let row = Math.max(Math.ceil(center.y - extent), 0); row <= Math.min(center.y + extent, side - 1); row++) {
      for (let column = left, pixel = row * side + left; column <= right; column++, pixel++) {
        const x = column + warp * warpX[pixel];
        const y = row + warp * warpY[pixel];
        const depth = getDepth(x, y);
        const stain = getStain(x, y, depth, texture[pixel]);
        sums[pixel] += stain;
        maxima[pixel] = Math.max(maxima[pixel], stain);
        const bodyDepth = isStained
          ? computeEllipseDepth(body, x, y) + (index % 2 === 0 ? 1 : -1) * bodyRoughness * roughness[pixel]
          : depth + rimWidth;
        const isInRim = sectionFraction > 0 && depth > -rimWidth;
        const isInBody = isStained && bodyDepth > (regions[pixel] === REGION.sheet ? -confluenceRadius : 0);
        if (!isInRim && !isInBody) continue;
        const isNuclear = sectionFraction > 0 && depth > 0;
        const score = isNuclear
          ? NUCLEUS_PRIORITY + depth / nucleus.radiusV + overlapPriority
          : nuclearWeight * depth + (1 - nuclearWeight) * bodyDepth;
        if (score <= scores[pixel]) continue;
        scores[pixel] = score;
        owners[pixel] = index + 1;
        ownStains[pixel] = isNuclear ? stain : 0;
        nuclearDepths[pixel] = sectionFraction > 0 ? depth : -diameter;
      }
    }
  }
  const additivity = Math.min(thickness * random.uniform(0.3, 1.2) + random.uniform(0, 0.25), 1);
  const occlusion = random.uniform(0, 0.8);
  const patches = createNoisePlane(random, side, diameter * random.uniform(0.5, 1.2));
  const patchContrast =
    drawLogUniform(random, 0.03, 0.2) + drawOptional(random, style.isCounting ? 0.7 : 0, random.uniform(0, 0.2));
  const chromatin = maxima.map((maximum, pixel) => {
    const front = ownStains[pixel] > 0 ? maximum + occlusion * (ownStains[pixel] - maximum) : maximum;
    return (front + additivity * (sums[pixel] - maximum)) * Math.exp(patchContrast * patches[pixel]);
  });
  return { owners, nuclearDepths, chromatin };
}
