import { findMaxLabel } from "../morphology/labels.ts";
import { findLocalMaxima } from "../morphology/local-maxima.ts";
import { computeWatershed } from "../morphology/watershed.ts";
import { PairIndex } from "../numerics/pair-index.ts";

/**
 * The terms of the merge cost that depend on the kind of level plane. Levels are scaled from 0 to 1, and two adjacent
 * fragments are merged if their cost is negative.
 */
export interface MergeWeights {
  readonly offset: number;
  /** Weight of the drop from the dimmer fragment's mean level to the mean level of the shared border. */
  readonly valley: number;
  /** Weight of the mean level of the shared border, which reduces the cost. */
  readonly borderLevel: number;
  /** Weight of the union's deviation from an ellipse, in excess of the fragments' own deviations. */
  readonly shape: number;
  /**
   * Two fragments of at least 0.75 times the typical area are never merged if their border is shorter than this fraction of the
   * smaller one's diameter.
   */
  readonly minNeckRatio: number;
}

/** Weight of the logarithm of the union's area, relative to a typical nucleus. */
const AREA_WEIGHT = 1.6;

/** Offsets of a fragment's sums over its pixels. The sums of a union are the sums of its fragments. */
const [AREA, LEVEL, X, Y, XX, XY, YY, SUM_COUNT] = [0, 1, 2, 3, 4, 5, 6, 7];

interface Border {
  readonly labelA: number;
  readonly labelB: number;
  length: number;
  levelSum: number;
}

/** Accumulates one border per unordered pair of labels. */
class BorderSet {
  readonly borders: Border[] = [];
  private readonly pairs = new PairIndex();

  addContact(labelA: number, labelB: number, length: number, levelSum: number): void {
    if (labelA === labelB || labelA === 0 || labelB === 0) return;
    const pair = this.pairs.add(Math.min(labelA, labelB), Math.max(labelA, labelB));
    this.borders[pair] ??= { labelA, labelB, length: 0, levelSum: 0 };
    this.borders[pair].length += length;
    this.borders[pair].levelSum += levelSum;
  }
}

function measureFragments(labels: Uint32Array, levels: Uint8Array, width: number) {
  const sums = new Float64Array(SUM_COUNT * (findMaxLabel(labels) + 1));
  const borderSet = new BorderSet();
  for (let pixel = 0; pixel < labels.length; pixel++) {
    const label = labels[pixel];
    if (label === 0) continue;
    const x = pixel % width;
    const y = (pixel - x) / width;
    const offset = SUM_COUNT * label;
    sums[offset + AREA]++;
    sums[offset + LEVEL] += levels[pixel];
    sums[offset + X] += x;
    sums[offset + Y] += y;
    sums[offset + XX] += x * x;
    sums[offset + XY] += x * y;
    sums[offset + YY] += y * y;
    if (x > 0) borderSet.addContact(label, labels[pixel - 1], 1, (levels[pixel] + levels[pixel - 1]) / 2);
    if (y > 0) borderSet.addContact(label, labels[pixel - width], 1, (levels[pixel] + levels[pixel - width]) / 2);
  }
  return { sums, borders: borderSet.borders };
}

/**
 * Compares a region's area with that of the ellipse with the same second moments, and returns the square root of the
 * relative deficit. The result is 0 for an ellipse, and positive for any other shape.
 */
function computeEllipseDeviation(sums: Float64Array): number {
  const [meanX, meanY] = [sums[X] / sums[AREA], sums[Y] / sums[AREA]];
  // The variance within one square pixel is 1/12.
  const varianceX = sums[XX] / sums[AREA] - meanX * meanX + 1 / 12;
  const varianceY = sums[YY] / sums[AREA] - meanY * meanY + 1 / 12;
  const covariance = sums[XY] / sums[AREA] - meanX * meanY;
  const ellipseArea = 4 * Math.PI * Math.sqrt(varianceX * varianceY - covariance * covariance);
  return Math.sqrt(Math.max(1 - sums[AREA] / ellipseArea, 0));
}

function computeMergeCost(border: Border, sums: Float64Array, typicalArea: number, weights: MergeWeights): number {
  const [a, b] = [border.labelA, border.labelB].map((label) =>
    sums.subarray(SUM_COUNT * label, SUM_COUNT * (label + 1)),
  );
  // By Crofton's formula, a border's length is π/4 times its edge count.
  const smallerArea = Math.min(a[AREA], b[AREA]);
  const neckRatio = ((Math.PI / 4) * border.length) / (2 * Math.sqrt(smallerArea / Math.PI));
  if (smallerArea >= 0.75 * typicalArea && neckRatio < weights.minNeckRatio) return Infinity;
  const union = a.map((sum, index) => sum + b[index]);
  const borderLevel = border.levelSum / border.length;
  const valley = Math.min(a[LEVEL] / a[AREA], b[LEVEL] / b[AREA]) - borderLevel;
  const fragmentDeviation = (a[AREA] * computeEllipseDeviation(a) + b[AREA] * computeEllipseDeviation(b)) / union[AREA];
  return (
    weights.offset +
    (weights.valley * valley - weights.borderLevel * borderLevel) / 255 +
    weights.shape * (computeEllipseDeviation(union) - fragmentDeviation) +
    AREA_WEIGHT * Math.log(union[AREA] / typicalArea)
  );
}

/** Divides the nonzero pixels of `heights` into one fragment per local maximum with at least `minProminence`. */
export function splitAtMaxima(heights: Uint8Array, width: number, minProminence: number): Uint32Array {
  const seeds = findLocalMaxima(heights, width, (peak, saddle) => peak - saddle >= minProminence);
  const elevation = heights.map((height) => 255 - height);
  return computeWatershed(seeds, elevation, heights, width);
}

/**
 * Merges, in place, the adjacent fragments of `labels` that together form one nucleus. Noise and chromatin texture
 * split a watershed's regions, but the union of such fragments is elliptical, is about `radius` pixels in radius, and
 * has no valley in `levels`. Each round merges disjoint pairs in ascending order of cost.
 */
export function mergeFragments(
  labels: Uint32Array,
  levels: Uint8Array,
  width: number,
  radius: number,
  weights: MergeWeights,
): Uint32Array {
  let { sums, borders } = measureFragments(labels, levels, width);
  const parents = new Uint32Array(sums.length / SUM_COUNT).map((_, label) => label);
  while (true) {
    const candidates = borders
      .map((border) => ({ border, cost: computeMergeCost(border, sums, Math.PI * radius * radius, weights) }))
      .filter(({ cost }) => cost < 0)
      .sort((a, b) => a.cost - b.cost);
    if (candidates.length === 0) break;
    const isVisited = new Uint8Array(parents.length);
    for (const { labelA, labelB } of candidates.map(({ border }) => border)) {
      // A fragment whose cheapest partner has been merged is deferred to the next round.
      const isAvailable = !isVisited[labelA] && !isVisited[labelB];
      isVisited[labelA] = isVisited[labelB] = 1;
      if (!isAvailable) continue;
      const [parent, child] = [Math.min(labelA, labelB), Math.max(labelA, labelB)];
      parents[child] = parent;
      for (let index = 0; index < SUM_COUNT; index++)
        sums[SUM_COUNT * parent + index] += sums[SUM_COUNT * child + index];
    }
    const borderSet = new BorderSet();
    for (const { labelA, labelB, length, levelSum } of borders)
      borderSet.addContact(parents[labelA], parents[labelB], length, levelSum);
    borders = borderSet.borders;
  }
  // A parent's label is lower than its child's, so one ascending pass resolves every root.
  for (let label = 0; label < parents.length; label++) parents[label] = parents[parents[label]];
  for (let pixel = 0; pixel < labels.length; pixel++) labels[pixel] = parents[labels[pixel]];
  return labels;
}
