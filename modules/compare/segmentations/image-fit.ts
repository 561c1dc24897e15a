import { type Image, splitIntoBands } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { cellAreas } from "../../data/mask.ts";
import { computeCellGeometry, computeMedianRadius } from "../../data/mask-geometry.ts";
import { erodeCells, findParentCells } from "../../masks/cell-parts.ts";
import { computeLevelHistogram, computeOtsuThreshold } from "../../morphology/levels.ts";
import { scatterFloat64 } from "../../numerics/gather.ts";
import { sum } from "../../numerics/statistics.ts";
import { growNuclei } from "../../segment/baselines/grow-nuclei.ts";
import { type IntensityLevels, measureIntensityLevels } from "../../segment/pixels/features/levels.ts";

/**
 * Sums a channel over each cell of a mask that is translated by `shift` pixels in x and y, with periodic boundaries.
 */
class CellSumAccumulator {
  /** Sum of the pixel values in each cell. */
  readonly sums: Float64Array;
  private readonly mask: Mask;
  private readonly shift: number;

  constructor(mask: Mask, shift: number) {
    this.mask = mask;
    this.shift = shift;
    this.sums = new Float64Array(mask.labels.length);
  }

  /** Adds image row `y`. `prefixSums[x]` is the sum of the first x values of the row concatenated with itself. */
  addRow(y: number, prefixSums: Uint32Array): void {
    const { width, height, firstRun, runStart, runEnd, runCell } = this.mask;
    const row = (y + height - (this.shift % height)) % height;
    const xShift = this.shift % width;
    for (let run = firstRun[row]; run < firstRun[row + 1]; run++)
      this.sums[runCell[run]] += prefixSums[runEnd[run] + xShift] - prefixSums[runStart[run] + xShift];
  }
}

/**
 * Displacement of a mask in x and y, in median cell radii. The value moves each cell off its original pixels, but keeps
 * the cell within the same tissue region.
 */
const DISPLACEMENT_RADII = 3;
/**
 * Intensity of the halo (the adjacent background pixels) relative to the rim (the cell's boundary pixels). A blurred
 * edge has half of its maximum intensity on the outline.
 */
const HALO_WEIGHT = 0.5;

/** Moments of one channel's quantized values. */
interface ChannelMoments {
  readonly count: number;
  readonly sum: number;
  readonly sumOfSquares: number;
  /** Mean of the pixels at or below the Otsu threshold. */
  readonly unstainedMean: number;
}

/** Divides each cell into a core, a one-pixel rim inside its outline, and a halo of the adjacent background pixels. */
class CellZones {
  /**
   * Three nested masks: the cells eroded by one pixel (cores), the original cells, and the cells dilated by one pixel
   * (with halos).
   */
  private readonly layers: readonly Mask[];
  private readonly areas: readonly Float64Array[];
  private readonly coreCells: Uint32Array;
  private readonly displacement: number;
  readonly mask: Mask;

  constructor(mask: Mask) {
    this.mask = mask;
    this.layers = [erodeCells(mask, 1), mask, growNuclei(mask, 1)];
    this.coreCells = findParentCells(this.layers[0], mask);
    this.areas = this.indexByCell(this.layers.map(cellAreas));
    this.displacement = Math.ceil(DISPLACEMENT_RADII * computeMedianRadius(computeCellGeometry(mask)));
  }

  createAccumulators(position: "aligned" | "displaced"): CellSumAccumulator[] {
    return this.layers.map((layer) => new CellSumAccumulator(layer, position === "aligned" ? 0 : this.displacement));
  }

  /**
   * Returns the residual sum of squares of a model with one least-squares intensity for each core and each rim, and one
   * background intensity.
   */
  computeSquaredError(
    accumulators: readonly CellSumAccumulator[],
    { count, sum: levelSum, sumOfSquares, unstainedMean }: ChannelMoments,
  ): number {
    const { areas } = this;
    const sums = this.indexByCell(accumulators.map((accumulator) => accumulator.sums));
    const background = Math.min((levelSum - sum(sums[2])) / (count - sum(areas[2])) || 0, unstainedMean);
    let error = sumOfSquares - background * (2 * levelSum - count * background);
    for (let cell = 0; cell < areas[1].length; cell++) {
      const [coreSum, cellSum, haloedSum] = sums.map(
        (layer, layerIndex) => layer[cell] - background * areas[layerIndex][cell],
      );
      const [coreArea, cellArea, haloedArea] = areas.map((layer) => layer[cell]);
      const rimSum = cellSum - coreSum + HALO_WEIGHT * (haloedSum - cellSum);
      const rimArea = cellArea - coreArea + HALO_WEIGHT * HALO_WEIGHT * (haloedArea - cellArea);
      error -= (coreSum * coreSum) / (coreArea || 1) + (rimSum * rimSum) / (rimArea || 1);
    }
    return error;
  }

  /** Reindexes `coreValues` by cell index. The value is 0 for a cell that is too thin to have a core. */
  private indexByCell([coreValues, ...others]: readonly Float64Array[]): Float64Array[] {
    return [scatterFloat64(coreValues, this.coreCells, this.mask.labels.length), ...others];
  }
}

const MAX_LEVEL = 255;
/**
 * Intensity at which pixels are clipped, as a multiple of the channel's typical stain intensity, so that outliers do
 * not dominate the squared error.
 */
const CLIP_INTENSITY = 2;

/** Goodness of fit of one mask to one channel. Both fields are NaN for a constant channel. */
interface ImageFit {
  /** Relative reduction in squared error of the aligned mask compared with the displaced mask. */
  readonly fit: number;
  /** Fraction of the stained pixels that lie outside all cells. */
  readonly outside: number;
}

/** Yields the bands of `channel`, quantized to 256 levels. NaN pixels become 0. */
function* readQuantizedBands(image: Image, channel: number, { low, gain }: IntensityLevels) {
  const scale = (gain * MAX_LEVEL) / CLIP_INTENSITY;
  for (const band of splitIntoBands(image)) {
    const pixels = image.read(channel, band);
    const levels = new Uint8Array(pixels.length);
    for (let index = 0; index < levels.length; index++)
      levels[index] = Math.min(Math.max((pixels[index] - low) * scale + 0.5, 0), MAX_LEVEL);
    yield { band, levels };
  }
}

/**
 * Returns the moments of the quantized channel, and the Otsu threshold that separates stained from unstained pixels.
 */
function computeChannelStatistics(
  image: Image,
  channel: number,
  scaling: IntensityLevels,
): ChannelMoments & { threshold: number; stainedCount: number } {
  const counts = new Float64Array(MAX_LEVEL + 1);
  for (const { levels } of readQuantizedBands(image, channel, scaling))
    for (const [level, count] of computeLevelHistogram(levels).entries()) counts[level] += count;
  const threshold = computeOtsuThreshold(counts);
  const sums = counts.map((count, level) => count * level);
  const unstainedCount = sum(counts.subarray(0, threshold + 1));
  return {
    count: sum(counts),
    sum: sum(sums),
    sumOfSquares: sum(sums.map((levelSum, level) => levelSum * level)),
    unstainedMean: sum(sums.subarray(0, threshold + 1)) / unstainedCount,
    threshold,
    stainedCount: sum(counts) - unstainedCount,
  };
}

function computeChannelFits(image: Image, channel: number, maskZones: readonly CellZones[]): ImageFit[] {
  const { width } = image;
  const scaling = measureIntensityLevels(image, channel);
  const statistics = computeChannelStatistics(image, channel, scaling);
  const [aligned, displaced] = [
    maskZones.map((zones) => zones.createAccumulators("aligned")),
    maskZones.map((zones) => zones.createAccumulators("displaced")),
  ];
  const accumulators = [...aligned, ...displaced].flat();
  const stainAccumulators = maskZones.map(({ mask }) => new CellSumAccumulator(mask, 0));
  const [levelPrefixSums, stainedPrefixSums] = [new Uint32Array(2 * width + 1), new Uint32Array(width + 1)];
  for (const { band, levels } of readQuantizedBands(image, channel, scaling)) {
    for (let row = 0; row < band.height; row++) {
      for (let x = 0; x < width; x++) {
        const level = levels[row * width + x];
        levelPrefixSums[x + 1] = levelPrefixSums[x] + level;
        stainedPrefixSums[x + 1] = stainedPrefixSums[x] + Number(level > statistics.threshold);
      }
      for (let x = 1; x <= width; x++) levelPrefixSums[width + x] = levelPrefixSums[width] + levelPrefixSums[x];
      for (const accumulator of accumulators) accumulator.addRow(band.y + row, levelPrefixSums);
      for (const accumulator of stainAccumulators) accumulator.addRow(band.y + row, stainedPrefixSums);
    }
  }
  return maskZones.map((zones, index) => ({
    fit:
      1 -
      zones.computeSquaredError(aligned[index], statistics) / zones.computeSquaredError(displaced[index], statistics),
    outside: 1 - sum(stainAccumulators[index].sums) / statistics.stainedCount,
  }));
}

/**
 * Returns the fit of each mask to each channel, indexed as `[channel][mask]`. A mask is treated as a piecewise-constant
 * model in which a marker is uniform within cells and absent between them. Smaller cells always have a lower squared
 * error, so each mask's error is normalized by that of a displaced copy of the mask.
 */
export function computeImageFits(image: Image, channels: readonly number[], masks: readonly Mask[]): ImageFit[][] {
  const zones = masks.map((mask) => new CellZones(mask));
  return channels.map((channel) => computeChannelFits(image, channel, zones));
}
