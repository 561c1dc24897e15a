import type { Mask } from "../../../data/mask.ts";

const REGIONS_PER_AXIS = 4;
/** Number of equal rectangles in an image. They are the sampling units if there are few samples. */
export const REGION_COUNT = REGIONS_PER_AXIS ** 2;

/** Returns the row-major index of the region that contains the point `x`, `y`. */
export function getRegionIndex({ width, height }: Pick<Mask, "width" | "height">, x: number, y: number): number {
  return Math.floor((y / height) * REGIONS_PER_AXIS) * REGIONS_PER_AXIS + Math.floor((x / width) * REGIONS_PER_AXIS);
}
