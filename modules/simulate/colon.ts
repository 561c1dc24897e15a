import { Random } from "../numerics/random.ts";
import { Anatomy, computeTubeDepths, MAX_STRUCTURE_DISTANCE, type StructureDepths, type Tube } from "./anatomy.ts";
import type { Niche } from "./cell-types.ts";
import { type Ellipse, shrinkEllipse } from "./ellipse.ts";
import {
  CYTOPLASMIC_LOCALIZATION,
  createUniformLevels,
  type Marker,
  MIXED_LOCALIZATION,
  NUCLEAR_LOCALIZATION,
  SURFACE_LOCALIZATION,
} from "./markers.ts";
import { hashToUniform, sampleRotatedNoise } from "./noise.ts";

const LYMPHOID = ["CD4 T", "CD8 T", "B cell"] as const;

// biome-ignore format: one marker a line
export const COLON_MARKERS: readonly Marker[] = [
  { name: "DAPI", role: "nuclear", localization: [0, 1, 0.04], brightness: 700, levels: {}, defaultLevel: 1, logDeviation: 0.27 },
  { name: "NaKATPase", role: "membrane", localization: [1.5, 0, 0.22], brightness: 500, levels: { Colonocyte: 1.2, Goblet: 0.5 }, defaultLevel: 0.2, logDeviation: 0.3 },
  { name: "BetaCatenin", role: "membrane", localization: [1.3, 0.12, 0.45], brightness: 600, levels: { Colonocyte: 1, Goblet: 0.2 }, defaultLevel: 0.08, logDeviation: 0.22, matrix: 0.06 },
  { name: "pancytokeratin", localization: MIXED_LOCALIZATION, brightness: 800, levels: { Colonocyte: 1, Goblet: 0.4 }, logDeviation: 0.3 },
  { name: "Vimentin", localization: CYTOPLASMIC_LOCALIZATION, brightness: 520, levels: { Fibroblast: 1, ...createUniformLevels(0.6, "M2 macrophage", "Neutrophil"), ...createUniformLevels(0.3, ...LYMPHOID, "Plasma cell") }, matrix: 0.25 },
  { name: "Muc2", localization: CYTOPLASMIC_LOCALIZATION, brightness: 900, levels: { Goblet: 1, Colonocyte: 0.02 }, logDeviation: 0.35 },
  { name: "CD45", localization: SURFACE_LOCALIZATION, brightness: 520, levels: { ...createUniformLevels(1, ...LYMPHOID), ...createUniformLevels(0.7, "M2 macrophage", "Neutrophil"), "Plasma cell": 0.35 } },
  { name: "Ki67", localization: NUCLEAR_LOCALIZATION, brightness: 400, levels: { Colonocyte: 0.15 }, defaultLevel: 0.025, program: ["proliferation", 1.3] },
];

/**
 * Size, in micrometers, of the blocks that tile the tissue in staggered rows. A block has one longitudinal or up to
 * three transverse crypts.
 */
const BLOCK = { length: 312, height: 104 } as const;
const BLOCK_PARTITIONS = [[1, 1, 1], [1, 2], [2, 1], [1.4, 1.6], [3]];
const GRAZED_FRACTION = 0.2;
const MIN_LUMEN_RADIUS = 4;

/** Returns the crypts of the block whose corner is at (`left`, `top`). Each crypt lies entirely inside the block. */
function createCrypts(key: number, left: number, top: number): Tube[] {
  const random = new Random([key, left, top]);
  let end = left;
  return BLOCK_PARTITIONS[Math.floor(random.uniform(0, BLOCK_PARTITIONS.length))].map((thirds) => {
    const length = (thirds * BLOCK.length) / 3;
    end += length;
    const radiusU = length / 2 - random.uniform(2, 6);
    const radiusV = Math.min(BLOCK.height / 2 - random.uniform(2, 12), radiusU);
    const maxOffset = BLOCK.height / 2 - 2 - radiusV;
    const y = top + BLOCK.height / 2 + random.uniform(-maxOffset, maxOffset);
    const outer: Ellipse = { x: end - length / 2, y, cos: 1, sin: 0, radiusU, radiusV };
    const kind = random.uniform() < GRAZED_FRACTION ? "grazed" : "crypt";
    const wallThickness = kind === "grazed" ? random.uniform(16, 22) : random.uniform(27, 38);
    return { kind, outer, lumen: shrinkEllipse(outer, Math.min(wallThickness, radiusV - MIN_LUMEN_RADIUS)) };
  });
}

/** Colon anatomy: crypts separated by the loose stroma of the lamina propria. */
export class Colon extends Anatomy {
  readonly areaPerCell = 115;
  protected readonly warp = { amplitude: 8, wavelength: 130 };
  private readonly cryptCache = new Map<number, Tube[]>();

  computeDepths(x: number, y: number): StructureDepths {
    const { tube, lumen, nearest } = this.computeCryptDepths(x, y);
    return {
      tube,
      lumen: nearest?.kind === "grazed" ? -MAX_STRUCTURE_DISTANCE : lumen,
      stroma: MAX_STRUCTURE_DISTANCE,
      plate: -MAX_STRUCTURE_DISTANCE,
    };
  }

  listTubes(side: number): Tube[] {
    const tubes: Tube[] = [];
    for (let y = -BLOCK.height; y < side + 2 * BLOCK.height; y += BLOCK.height) {
      for (let x = -BLOCK.length; x < side + 2 * BLOCK.length; x += BLOCK.length) tubes.push(...this.getCrypts(x, y));
    }
    return tubes;
  }

  drawNiche(x: number, y: number, random: Random): Niche | undefined {
    const { tube, lumen, nearest } = this.computeCryptDepths(x, y);
    if (tube > -1.5) return nearest?.kind === "grazed" && lumen > 0 ? "apex" : undefined;
    return random.uniform() < 0.6 + 0.2 * sampleRotatedNoise(this.key + 6, x, y, 90) ? "lamina" : undefined;
  }

  computeTumorFraction(): number {
    return 0;
  }

  /**
   * Returns the signed distances from (`x`, `y`) to the boundaries of the nearest crypt, which may be in any of the
   * four nearest blocks.
   */
  private computeCryptDepths(x: number, y: number) {
    const layoutPoint = this.toLayoutPoint(x, y);
    const corners = [0, 1, 2, 3].map((corner) => {
      const offsetX = ((corner & 1) - 0.5) * BLOCK.length;
      return computeTubeDepths(
        this.getCrypts(layoutPoint.x + offsetX, layoutPoint.y + ((corner >> 1) - 0.5) * BLOCK.height),
        layoutPoint,
      );
    });
    return corners.reduce((deepest, candidate) => (candidate.tube > deepest.tube ? candidate : deepest));
  }

  private getCrypts(x: number, y: number): Tube[] {
    const row = Math.floor(y / BLOCK.height);
    const shift = Math.floor(BLOCK.length * hashToUniform(this.key, row));
    const column = Math.floor((x - shift) / BLOCK.length);
    const blockKey = row * 4096 + column;
    let crypts = this.cryptCache.get(blockKey);
    if (!crypts) {
      crypts = createCrypts(this.key, shift + column * BLOCK.length, row * BLOCK.height);
      this.cryptCache.set(blockKey, crypts);
    }
    return crypts;
  }
}
