import type { Image } from "./image.ts";
import type { Mask } from "./mask.ts";
import { computeCellGeometry } from "./mask-geometry.ts";

/** Maximum width and height, in pixels, of the window that is read from each channel. */
const MAX_WINDOW_SIDE = 1024;
/** Minimum number of cells whose mean sign counts as evidence. */
const MIN_CELL_COUNT = 100;
/** Minimum fraction of the cells that must have a nonzero sign for a channel to count as evidence. */
const MIN_CONTRAST_FRACTION = 0.5;
/**
 * Minimum magnitude of the mean sign in a channel that follows the cells. On real tissue, the best channel has 0.7 or
 * more for a good segmentation, and typically 0.2 for misplaced cells.
 */
const MIN_ALIGNED_MEAN_SIGN = 1 / 3;
const DIRECTIONS = [
  [1, 0],
  [0, 1],
  [-1, 0],
  [0, -1],
];

/**
 * Returns whether no channel of `image` follows the cells of `mask`, or false if the evidence is insufficient. The
 * statistic is the mean sign of the difference between the center and the rim of each cell. It is positive for a nuclear
 * stain, negative for a membrane stain, and near 0 if the cells are misplaced.
 */
export function isUnrelatedToImage(mask: Mask, image: Image): boolean {
  const { area, centerX, centerY } = computeCellGeometry(mask);
  const [width, height] = [mask.width, mask.height].map((side) => Math.min(side, MAX_WINDOW_SIDE));
  const window = { x: (mask.width - width) >> 1, y: (mask.height - height) >> 1, width, height };
  const cells: { index: number; radius: number }[] = [];
  for (let cell = 0; cell < area.length; cell++) {
    const [x, y] = [Math.round(centerX[cell]) - window.x, Math.round(centerY[cell]) - window.y];
    const radius = Math.max(2, Math.round(Math.sqrt(area[cell] / Math.PI)));
    if (Math.min(x, y, width - 1 - x, height - 1 - y) >= radius) cells.push({ index: y * width + x, radius });
  }
  if (cells.length < MIN_CELL_COUNT) return false;
  let hasEvidence = false;
  for (const channel of image.channels.keys()) {
    const pixels = image.read(channel, window);
    // The center is sampled at as many pixels as the rim, so that skewed noise does not bias the sign.
    const sumRing = (index: number, radius: number) =>
      DIRECTIONS.reduce((sum, [dx, dy]) => sum + pixels[index + radius * (dy * width + dx)], 0);
    const signs = cells
      .map(({ index, radius }) => Math.sign(sumRing(index, 1) - sumRing(index, radius)))
      .filter(Boolean);
    const signSum = signs.reduce((sum, sign) => sum + sign, 0);
    if (Math.abs(signSum) > MIN_ALIGNED_MEAN_SIGN * cells.length) return false;
    hasEvidence ||= signs.length >= MIN_CONTRAST_FRACTION * cells.length;
  }
  return hasEvidence;
}
