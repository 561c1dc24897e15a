import type { PlaneAxis } from "../planes.ts";
import type { ImageFileDirectory } from "./directory.ts";

/** The full-resolution pages of a file, with the metadata that describes them. */
export interface TiffStack {
  /** The IFD of each page, in channel order. */
  readonly directories: readonly ImageFileDirectory[];
  /**
   * The page axes, slowest-varying first. If the product of their lengths differs from the page count, the pages form a
   * single axis.
   */
  readonly axes?: readonly PlaneAxis[];
  /** Number of planes stored contiguously under a single IFD, as in large ImageJ stacks. */
  readonly contiguousPlaneCount?: number;
  /** Whether each page is one row of the image, with one column per channel. */
  readonly channelsLast?: boolean;
  /** The name of each plane, or an empty string for an unnamed plane. */
  readonly names?: readonly string[];
  readonly metals?: readonly string[];
  readonly isFromDirectory?: boolean;
  /** Pixel size in micrometers. */
  readonly pixelSize?: number;
}

type Dimensions = readonly [width: number, height: number];

/**
 * Returns whether `width` and `height` are `fullWidth` and `fullHeight` reduced by a common factor, within rounding
 * error, as for a pyramid level or a thumbnail.
 */
export function isDownsampled([width, height]: Dimensions, [fullWidth, fullHeight]: Dimensions): boolean {
  const isSmaller = width <= 0.75 * fullWidth || height <= 0.75 * fullHeight;
  return isSmaller && Math.abs(width / fullWidth - height / fullHeight) <= 1 / fullWidth + 1 / fullHeight;
}
