import { computeExtent, computeHistogram, MAX_HISTOGRAM_BINS } from "./column-scan.ts";

const FIT_RESOLUTION = 128;
/** Maximum spacing of consecutive integer counts on the log1p scale, which is log1p(1) - log1p(0). */
const MAX_COUNT_SPACING = Math.LN2;

/** The exact moments of the values in one interval. The only approximation in EM is one shared posterior per bin. */
export interface HistogramBin {
  readonly count: number;
  readonly mean: number;
  readonly variance: number;
}

/** Groups the positive `values` into bins, in ascending order of mean. The maximum bin count is approximately 250. */
export function binValues(values: Float64Array): HistogramBin[] {
  const [minValue, maxValue] = computeExtent(values, 0);
  if (maxValue <= 0) return [];
  const width = Math.max(maxValue - minValue, maxValue * 1e-6) / MAX_HISTOGRAM_BINS;
  const sums = computeHistogram(values, minValue, width, MAX_HISTOGRAM_BINS);
  const bins: HistogramBin[] = [];
  for (let index = 0; index < sums.length; index += 3) {
    const count = sums[index];
    if (count === 0) continue;
    const offset = sums[index + 1] / count;
    bins.push({ count, mean: minValue + offset, variance: Math.max(0, sums[index + 2] / count - offset * offset) });
  }
  return coarsenBins(widenTiedBins(bins, width), FIT_RESOLUTION);
}

/**
 * Sets the variance of each bin of tied values from the distance to the nearest bin. Counts and medians are discrete,
 * so a mixture component would otherwise collapse onto a single value.
 */
function widenTiedBins(bins: HistogramBin[], width: number): HistogramBin[] {
  return bins.map((bin, index) => {
    if (bin.count < 2 || bin.variance > 1e-4 * width * width) return bin;
    const gapBelow = bin.mean - (index > 0 ? bins[index - 1].mean : 0);
    const gapAbove = index + 1 < bins.length ? bins[index + 1].mean - bin.mean : gapBelow;
    return { count: bin.count, mean: bin.mean, variance: (Math.min(gapBelow, gapAbove, MAX_COUNT_SPACING) / 2) ** 2 };
  });
}

/** Returns the pooled moments of the `bins` with indices in [`start`, `end`). */
export function mergeBins(bins: readonly HistogramBin[], start = 0, end = bins.length): HistogramBin {
  let count = 0;
  let sum = 0;
  for (let index = start; index < end; index++) {
    count += bins[index].count;
    sum += bins[index].count * bins[index].mean;
  }
  const mean = sum / count;
  let sumOfSquares = 0;
  for (let index = start; index < end; index++)
    sumOfSquares += bins[index].count * (bins[index].variance + (bins[index].mean - mean) ** 2);
  return { count, mean, variance: sumOfSquares / count };
}

/**
 * Merges adjacent bins until each merged bin covers 1/`resolution` of the total cell count or of the value range, which
 * preserves detail in both the peaks and the tails.
 */
export function coarsenBins(bins: readonly HistogramBin[], resolution: number): HistogramBin[] {
  const maxCellCount = mergeBins(bins).count / resolution;
  const maxWidth = (bins[bins.length - 1].mean - bins[0].mean) / resolution;
  const merged: HistogramBin[] = [];
  for (let start = 0, end = 0; start < bins.length; start = end) {
    let cellCount = bins[end++].count;
    while (end < bins.length && cellCount < maxCellCount && bins[end].mean - bins[start].mean < maxWidth) {
      cellCount += bins[end++].count;
    }
    merged.push(mergeBins(bins, start, end));
  }
  return merged;
}
