import type { PixelScale } from "../../data/pixel-scale.ts";
import { labelPlaneComponents, removeSmallComponents } from "../../morphology/components.ts";
import { dilate } from "../../morphology/disk.ts";
import { filterLabelsByOverlap } from "../../morphology/labels.ts";
import { applyThreshold } from "../../morphology/levels.ts";

/**
 * The MIRIAM paper uses 0.6. Where no stain marks a border exactly, the classifier spreads its probability over several
 * pixels, and few borders reach that value.
 */
export const DEFAULT_MEMBRANE_THRESHOLD = 0.35;
/** Low threshold of the hysteresis, relative to the high threshold. */
const LOW_THRESHOLD_RATIO = 0.75;
/**
 * Minimum component area, in pixels of `MIRIAM_PIXEL_SIZE`. Smaller components are removed before the dilation, which
 * would enlarge them to the width of a membrane.
 */
const MIN_AREA = 15;
const DILATION_RADIUS = 1.6;

/**
 * Returns a binary plane of the membranes, by hysteresis thresholding of `levels` and dilation by about 0.5 µm.
 * Resegmentation requires the membrane to cover a minimum fraction of a cell's area. Without the dilation, the
 * two-pixel lines of a precise classifier would not reach that fraction, even where they cross the whole cell.
 */
export function findMembranes(levels: Uint8Array, threshold: number, width: number, scale: PixelScale): Uint8Array {
  const { labels } = labelPlaneComponents(
    removeSmallComponents(applyThreshold(levels, LOW_THRESHOLD_RATIO * threshold), width, scale.area(MIN_AREA), 8),
    width,
    8,
  );
  return dilate(
    filterLabelsByOverlap(labels, applyThreshold(levels, threshold), 0),
    width,
    scale.length(DILATION_RADIUS),
  );
}
