import type { PixelScale } from "../../data/pixel-scale.ts";

/** Thresholds of resegmentation. Lengths and areas are in pixels of the current image. */
export interface ResegmentationRules {
  /** Erosion radius that reduces a cell to its core. */
  readonly rimWidth: number;
  readonly minCoreArea: number;
  /** Fraction of the core that the membrane must exceed for the cell to be cut. */
  readonly minMembraneFraction: number;
  readonly minComponentArea: number;
  /** Number of pixels at the end of a path that determine its direction. */
  readonly tailLength: number;
  readonly maxBorderDistance: number;
  readonly maxEndpointDistance: number;
  readonly minNucleusArea: number;
  /** Minimum area, excluding membrane, for a region with no nucleus to count as a cell. */
  readonly minInteriorArea: number;
  /** Distance from a nucleus within which pixels are its own cytoplasm, and are not the interior of another cell. */
  readonly perinuclearWidth: number;
  /** Minimum interior area beyond `perinuclearWidth` for a region with no nucleus to count as a cell. */
  readonly minDistalArea: number;
  /** Minimum area of cytoplasm on each side of a cut along mucin. */
  readonly minCytoplasmArea: number;
  readonly minCellArea: number;
  /** Area above which a cell with low circularity is removed. */
  readonly largeCellArea: number;
}

export const CORE_EROSION_RADIUS = 4;
/**
 * Upper bound of `minCoreArea`, relative to the median cell area. MIRIAM's fixed value applies only to large, columnar
 * cells.
 */
const CORE_TO_MEDIAN_RATIO = 0.4;
/** Lower bound of `perinuclearWidth`, relative to the median cell's radius. */
const PERINUCLEAR_RADIUS_RATIO = 0.7;

export function createResegmentationRules(
  { length, area }: PixelScale,
  medianArea: number,
  minMembraneFraction: number,
): ResegmentationRules {
  return {
    rimWidth: Math.max(length(CORE_EROSION_RADIUS), 1),
    minCoreArea: Math.min(area(600), CORE_TO_MEDIAN_RATIO * medianArea),
    minMembraneFraction,
    minComponentArea: area(30),
    tailLength: Math.max(Math.round(length(7)), 3),
    maxBorderDistance: Math.max(length(8), 2),
    maxEndpointDistance: length(13),
    minNucleusArea: area(18),
    minInteriorArea: area(35),
    perinuclearWidth: Math.max(length(9.25), PERINUCLEAR_RADIUS_RATIO * Math.sqrt(medianArea / Math.PI)),
    minDistalArea: area(24),
    minCytoplasmArea: area(120),
    minCellArea: area(15),
    largeCellArea: area(2500),
  };
}
