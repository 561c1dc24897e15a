import type { PixelScale } from "../../data/pixel-scale.ts";
import { computeClosing, dilate } from "../../morphology/disk.ts";
import { findMaxLabel } from "../../morphology/labels.ts";
import { createBinaryPlane, type Plane } from "../../morphology/plane.ts";
import { computeWatershed } from "../../morphology/watershed.ts";
import { quantile } from "../../numerics/statistics.ts";

const FOCUS_MARGIN = 3;
const CLOSING_RADIUS = 20;
/**
 * Edge threshold, relative to the mean squared gradient. It is low so that sharp but dim or crowded nuclei have edges.
 */
const EDGE_THRESHOLD_RATIO = 1 / 3;

/**
 * Returns the region where the nuclear stain is in focus: the morphological closing of its Sobel edges. The edge
 * threshold uses only the neighborhood of `nuclei`, so that it does not depend on the amount of empty background.
 */
export function findFocusedRegion(levels: Uint8Array, nuclei: Plane, width: number, scale: PixelScale): Uint8Array {
  const neighborhood = dilate(nuclei, width, Math.max(scale.length(FOCUS_MARGIN), 1));
  let [sum, count] = [0, 0];
  for (let pixel = 0; pixel < neighborhood.length; pixel++) {
    if (neighborhood[pixel] === 0) continue;
    sum += computeSquaredSobel(levels, width, pixel);
    count++;
  }
  const edgeThreshold = (EDGE_THRESHOLD_RATIO * sum) / count;
  const edges = createBinaryPlane(
    neighborhood.length,
    (pixel) => neighborhood[pixel] !== 0 && computeSquaredSobel(levels, width, pixel) >= edgeThreshold,
  );
  return dilate(computeClosing(edges, width, scale.length(CLOSING_RADIUS)), width, 1);
}

/** Returns the squared Sobel gradient magnitude at `pixel`, replicating the pixels at the image border. */
function computeSquaredSobel(levels: Uint8Array, width: number, pixel: number): number {
  const left = pixel % width > 0 ? -1 : 0;
  const right = (pixel + 1) % width > 0 ? 1 : 0;
  const up = pixel >= width ? pixel - width : pixel;
  const down = pixel + width < levels.length ? pixel + width : pixel;
  const mainDiagonal = levels[down + right] - levels[up + left];
  const antiDiagonal = levels[up + right] - levels[down + left];
  const gradientX = mainDiagonal + antiDiagonal + 2 * (levels[pixel + right] - levels[pixel + left]);
  const gradientY = mainDiagonal - antiDiagonal + 2 * (levels[down] - levels[up]);
  return gradientX * gradientX + gradientY * gradientY;
}

const SURROUND_WIDTH = 4;
/**
 * Quantile of the nuclei's mean levels that defines the reference level. It is above the median, because most detected
 * nuclei in epithelium can be false positives.
 */
const REFERENCE_QUANTILE = 0.75;
/**
 * Minimum ratios of a nucleus's level to the reference level and to the level of its surrounding ring. Levels are
 * square roots of intensity.
 */
const MIN_RELATIVE_LEVEL = Math.sqrt(0.4);
const MIN_CONTRAST = Math.sqrt(1.6);

/**
 * Zeroes, in place, each nucleus whose mean level is below both `MIN_RELATIVE_LEVEL` times the reference level and
 * `MIN_CONTRAST` times the level of its surrounding ring. A classifier may label the center of any membrane-enclosed
 * cell as nucleus, even if the nucleus is out of plane.
 */
export function removeUnstainedNuclei(nuclei: Uint32Array, levels: Uint8Array, width: number, scale: PixelScale): void {
  const neighborhood = dilate(nuclei, width, Math.max(scale.length(SURROUND_WIDTH), 1));
  const surrounds = computeWatershed(nuclei.slice(), new Uint8Array(nuclei.length), neighborhood, width);
  for (let pixel = 0; pixel < nuclei.length; pixel++) if (nuclei[pixel] !== 0) surrounds[pixel] = 0;
  const [nucleusMeans, surroundMeans] = [computeLabelMeans(nuclei, levels), computeLabelMeans(surrounds, levels)];
  const referenceLevel = quantile(nucleusMeans.filter(Number.isFinite), REFERENCE_QUANTILE);
  const isUnstained = nucleusMeans.map((level, label) =>
    Number(level < MIN_RELATIVE_LEVEL * referenceLevel && level < MIN_CONTRAST * surroundMeans[label]),
  );
  for (let pixel = 0; pixel < nuclei.length; pixel++) if (isUnstained[nuclei[pixel]]) nuclei[pixel] = 0;
}

/** Returns the mean of `levels` for each label, or NaN for a label with no pixels. */
function computeLabelMeans(labels: Uint32Array, levels: Uint8Array): Float64Array {
  const sums = new Float64Array(findMaxLabel(labels) + 1);
  const areas = sums.slice();
  for (let pixel = 0; pixel < labels.length; pixel++) {
    if (labels[pixel] === 0) continue;
    sums[labels[pixel]] += levels[pixel];
    areas[labels[pixel]]++;
  }
  return sums.map((sum, label) => sum / areas[label]);
}
