import type { Random } from "../numerics/random.ts";
import type { Niche } from "./cell-types.ts";
import { computeEllipseDepth, type Ellipse, type Point } from "./ellipse.ts";
import { sampleRotatedNoise } from "./noise.ts";

/** A duct, a vessel or a crypt: one layer of cells around a lumen. */
export interface Tube {
  /** In a `grazed` crypt the section is tangential, and shows the apical ends of cells instead of a lumen. */
  readonly kind: "duct" | "vessel" | "crypt" | "grazed";
  readonly outer: Ellipse;
  readonly lumen: Ellipse;
}

/** Signed distances from a point to the boundaries of the tissue's structures, positive inside. */
export interface StructureDepths {
  readonly lumen: number;
  /** Signed distance to the outer boundary of a tube's wall. */
  readonly tube: number;
  readonly stroma: number;
  /** Signed distance to the hepatocyte plates, which sinusoids separate. */
  readonly plate: number;
}

/** Bit flags of the tissue zones, so that a cell type can occupy several. */
export const TissueZone = { lumen: 1, wall: 2, stroma: 4, plate: 8, sinusoid: 16 } as const;

export function classifyZone(lumen: number, tube: number, stroma: number, plate: number): number {
  if (tube > 0) return lumen > 0 ? TissueZone.lumen : TissueZone.wall;
  if (stroma > 0) return TissueZone.stroma;
  return plate > 0 ? TissueZone.plate : TissueZone.sinusoid;
}

/** Sentinel distance, in micrometers, for a structure that is absent or too distant to have an effect. */
export const MAX_STRUCTURE_DISTANCE = 40;

/** The procedural layout of an unbounded section of an organ. Each result depends only on `key` and the position. */
export abstract class Anatomy {
  /**
   * Area per cell, in square micrometers. It slightly exceeds the mean area per cell, so that the first square that
   * `fillSquare` generates usually has enough cells.
   */
  abstract readonly areaPerCell: number;
  protected abstract readonly warp: { readonly amplitude: number; readonly wavelength: number };
  readonly key: number;

  constructor(key: number) {
    this.key = key;
  }

  abstract computeDepths(x: number, y: number): StructureDepths;
  /** Returns a superset of the tubes that intersect the square from 0 to `side`. */
  abstract listTubes(side: number): Tube[];
  /**
   * Returns the niche for a cell at (`x`, `y`), or undefined to reject the position. Sparse tissue rejects most
   * positions.
   */
  abstract drawNiche(x: number, y: number, random: Random): Niche | undefined;
  /** Returns a value from 0 in normal tissue to 1 in a tumor nodule. */
  abstract computeTumorFraction(x: number, y: number): number;

  /** Maps a tissue position to layout coordinates, in which the structures are unwarped ellipses. */
  toLayoutPoint(x: number, y: number): Point {
    const { amplitude, wavelength } = this.warp;
    return {
      x: x + amplitude * sampleRotatedNoise(this.key + 1, x, y, wavelength),
      y: y + amplitude * sampleRotatedNoise(this.key + 13, x, y, wavelength),
    };
  }

  /** Inverts `toLayoutPoint` by fixed-point iteration, which converges because the warp is small. */
  toTissuePoint(layoutPoint: Point): Point {
    let point = layoutPoint;
    for (let iteration = 0; iteration < 8; iteration++) {
      const mappedPoint = this.toLayoutPoint(point.x, point.y);
      point = { x: point.x + layoutPoint.x - mappedPoint.x, y: point.y + layoutPoint.y - mappedPoint.y };
    }
    return point;
  }
}

/**
 * Returns the nearest of `tubes` to the point (`x`, `y`) in layout coordinates, and the signed distances from the point
 * to that tube's outer boundary and lumen.
 */
export function computeTubeDepths(
  tubes: readonly Tube[],
  { x, y }: Point,
): { tube: number; lumen: number; nearest?: Tube } {
  let tube = -MAX_STRUCTURE_DISTANCE;
  let nearest: Tube | undefined;
  for (const candidate of tubes) {
    if (
      Math.abs(x - candidate.outer.x) + Math.abs(y - candidate.outer.y) >
      1.5 * (candidate.outer.radiusU + MAX_STRUCTURE_DISTANCE)
    )
      continue;
    const depth = computeEllipseDepth(candidate.outer, x, y);
    if (depth <= tube) continue;
    tube = depth;
    nearest = candidate;
  }
  return { tube, lumen: nearest ? computeEllipseDepth(nearest.lumen, x, y) : -MAX_STRUCTURE_DISTANCE, nearest };
}

/** Returns a scalar field whose contours the stromal fibers follow: around tubes, and along the tract's boundary. */
export function computeFiberField(tube: number, stroma: number): number {
  return Math.min(stroma, -tube);
}
