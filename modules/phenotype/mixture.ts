import { coarsenBins, type HistogramBin, mergeBins } from "./bins.ts";
import { fitBestMixture, type GaussianComponent, type GaussianMixture } from "./em.ts";

const COARSE_FIT = { resolution: 24, maxCycles: 20, tolerance: 1e-6 };
const FINAL_FIT = { maxCycles: 100, tolerance: 1e-8 };
/**
 * Cut points of the EM initializations, as quantiles (`byRank`) or as fractions of the value range (`byRange`). The
 * `byRange` cut points detect rare populations that are far from the other values.
 */
const INITIAL_CUT_POINTS = {
  2: { byRank: [[0.2], [0.8]], byRange: [[0.5]] },
  3: {
    byRank: [
      [1 / 3, 2 / 3],
      [0.6, 0.9],
      [0.1, 0.4],
      [0.85, 0.99],
    ],
    byRange: [
      [1 / 3, 2 / 3],
      [0.15, 0.5],
      [0.5, 0.85],
    ],
  },
};
/**
 * Minimum variance of a component, as a fraction of the total variance. The limit prevents a component from collapsing
 * onto a few values.
 */
const MIN_VARIANCE_FRACTION = 1e-4;

/**
 * Fits a Gaussian mixture by EM from several deterministic initializations on coarse bins, and then refines the best
 * result on all `bins`.
 */
export function fitMixture(bins: readonly HistogramBin[], componentCount: 2 | 3): GaussianMixture {
  const coarseBins = coarsenBins(bins, COARSE_FIT.resolution);
  const pooled = mergeBins(coarseBins);
  const minVariance = pooled.variance * Math.max(MIN_VARIANCE_FRACTION, 1 / pooled.count);
  const best = fitBestMixture(
    coarseBins,
    createInitializations(coarseBins, pooled, componentCount),
    minVariance,
    COARSE_FIT,
  );
  return fitBestMixture(bins, [best.components], minVariance, FINAL_FIT);
}

function createInitializations(
  bins: readonly HistogramBin[],
  pooled: HistogramBin,
  componentCount: 2 | 3,
): GaussianComponent[][] {
  let cumulativeCount = 0;
  const ranks = bins.map(({ count }) => {
    cumulativeCount += count;
    return (cumulativeCount - count / 2) / pooled.count;
  });
  const rangePositions = bins.map(({ mean }) => (mean - bins[0].mean) / (bins[bins.length - 1].mean - bins[0].mean));
  const partitionBins = (positions: number[], cuts: number[]) => {
    const edges = [0, ...cuts.map((cut) => positions.filter((position) => position < cut).length), bins.length];
    return edges.slice(1).map((end, index) => {
      const start = Math.min(edges[index], bins.length - 1);
      const slice = mergeBins(bins, start, Math.max(end, start + 1));
      // The variance is inflated so that no component is initialized on a single bin.
      return { ...slice, variance: slice.variance + pooled.variance / 100 };
    });
  };
  const { byRank, byRange } = INITIAL_CUT_POINTS[componentCount];
  return [
    ...byRank.map((cuts) => partitionBins(ranks, cuts)),
    ...byRange.map((cuts) => partitionBins(rangePositions, cuts)),
  ];
}

/** Returns the log of the summed density of `components` at `value`, up to an additive constant. */
export function computeLogDensity(components: readonly GaussianComponent[], value: number): number {
  let maxLogTerm = Number.NEGATIVE_INFINITY;
  let sum = 0;
  for (let index = 0; index < components.length; index++) {
    const { count, mean, variance } = components[index];
    const logTerm = Math.log(count / Math.sqrt(variance)) - (value - mean) ** 2 / (2 * variance);
    sum = logTerm > maxLogTerm ? sum * Math.exp(maxLogTerm - logTerm) + 1 : sum + Math.exp(logTerm - maxLogTerm);
    maxLogTerm = Math.max(maxLogTerm, logTerm);
  }
  return maxLogTerm + Math.log(sum);
}
