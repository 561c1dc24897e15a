import type { Window } from "../data/image.ts";
import { computeFiberField } from "./anatomy.ts";
import { CHAMFER_AXIAL_STEP, computeCellIndicesAndBorders, type PixelCellIndices } from "./borders.ts";
import { clampToUnit, sampleGradientNoise } from "./noise.ts";
import { computeSquaredLobeDistance, createNucleus, type Nucleus } from "./nucleus.ts";
import { sampleTexture, type TextureSet } from "./textures.ts";
import type { Tissue } from "./tissue.ts";
import { computeTissueFields, type TissueFields } from "./tissue-fields.ts";

/** The channel-independent data of a square of tissue: each pixel's cell index and compartment weights. */
export interface TissueSection extends PixelCellIndices {
  /** For each pixel, the adjacent cell that is the source of its spillover, encoded as in `owners`. */
  readonly neighbors: Uint16Array;
  /**
   * Fixed-point weight planes of membrane, nucleus, cytoplasm, matrix and spillover, in which `WEIGHT_SCALE` represents
   * 1.
   */
  readonly weights: Uint8ClampedArray;
}

export const WEIGHT_PLANE_COUNT = 5;
export const WEIGHT_SCALE = 128;
/** Maximum distance at which a cell border affects a pixel, in micrometers. */
const MAX_BORDER_DISTANCE = 4;
const MEMBRANE_WIDTH = 0.6;
const OUT_OF_PLANE_WEIGHT = 0.22;

interface SectionContext {
  readonly window: Window;
  readonly pixelSize: number;
  readonly textures: TextureSet;
  readonly fields: TissueFields;
}

export function createTissueSection(
  tissue: Tissue,
  textures: TextureSet,
  outOfPlane: number,
  window: Window,
): TissueSection {
  const { pixelSize } = tissue;
  const { cells, owners, depth, neighbors } = computeCellIndicesAndBorders(
    tissue,
    window,
    MAX_BORDER_DISTANCE / pixelSize,
  );
  const context = {
    window,
    pixelSize,
    textures,
    fields: computeTissueFields(tissue.anatomy, pixelSize, window),
  };
  const nuclei = cells.map((cell) => createNucleus(cell, outOfPlane));
  const membraneProfile = tabulateProfile(pixelSize, (distance) => Math.exp(-((distance / MEMBRANE_WIDTH) ** 2)));
  const spilloverProfile = tabulateProfile(pixelSize, (distance) => 1 - distance / MAX_BORDER_DISTANCE);
  const area = owners.length;
  const weights = new Uint8ClampedArray(WEIGHT_PLANE_COUNT * area);
  for (let row = window.y, pixel = 0; row < window.y + window.height; row++) {
    for (let column = window.x; column < window.x + window.width; column++, pixel++) {
      // A membrane that is tilted relative to the section appears wider and overlaps the neighboring cell.
      const tilt = clampToUnit(0.3 + 0.4 * sampleTexture(textures.broad, column, row));
      const spillover = tilt * spilloverProfile[depth[pixel]];
      weights[4 * area + pixel] = WEIGHT_SCALE * spillover;
      if (owners[pixel] === 0) {
        weights[3 * area + pixel] = WEIGHT_SCALE * computeMatrixWeight(context, column, row, pixel);
        continue;
      }
      const membrane = membraneProfile[depth[pixel]];
      const nucleus =
        computeNucleusWeight(context, nuclei[owners[pixel] - 1], column, row, pixel) * (1 - 0.7 * membrane);
      weights[pixel] = WEIGHT_SCALE * (membrane * (1 - 0.5 * tilt) + 0.3 * spillover);
      weights[area + pixel] = WEIGHT_SCALE * nucleus;
      const density = 1 + 0.22 * sampleTexture(textures.coarse, column + 200, row + 100);
      weights[2 * area + pixel] = WEIGHT_SCALE * density * (1 - 0.7 * clampToUnit(1.5 * nucleus));
    }
  }
  return { cells, owners, neighbors, weights };
}

function tabulateProfile(pixelSize: number, profile: (distance: number) => number): Float32Array {
  return Float32Array.from({ length: 256 }, (_, depth) => {
    const distance = (depth / CHAMFER_AXIAL_STEP + 0.5) * pixelSize;
    return distance < MAX_BORDER_DISTANCE ? profile(distance) : 0;
  });
}

/** Returns a pixel's nuclear weight. Chromatin is textured, and densest at the nuclear envelope. */
function computeNucleusWeight(
  context: SectionContext,
  nucleus: Nucleus,
  column: number,
  row: number,
  pixel: number,
): number {
  const { inPlane, openness } = nucleus;
  const distance = computeSquaredLobeDistance(
    nucleus,
    context.fields,
    pixel,
    column * context.pixelSize,
    row * context.pixelSize,
  );
  if (!inPlane) return OUT_OF_PLANE_WEIGHT * (1 - distance / 2);
  if (distance > 1.25) return 0;
  const chromatinTexture =
    0.27 * sampleTexture(context.textures.fine, column, row) +
    0.17 * sampleTexture(context.textures.coarse, column, row);
  return clampToUnit(2.5 - 2 * distance) * (1 + chromatinTexture) * (1.05 + openness * (0.8 * distance - 0.55));
}

/** Returns a pixel's extracellular matrix weight: a fiber pattern in the stroma, and a low plasma level elsewhere. */
function computeMatrixWeight(
  { fields, textures, pixelSize }: SectionContext,
  column: number,
  row: number,
  pixel: number,
): number {
  if (fields.tube[pixel] > 0 || fields.stroma[pixel] < 0)
    return 0.2 + 0.08 * sampleTexture(textures.broad, column, row);
  const fiberField = computeFiberField(fields.tube[pixel], fields.stroma[pixel]) + 0.6 * fields.warpX[pixel];
  const fiber = sampleGradientNoise(0, fiberField / 2.2, ((column + 0.6 * row) * pixelSize) / 25);
  return Math.max(0.75 + 0.4 * fiber + 0.12 * sampleTexture(textures.coarse, column, row), 0.12);
}
