import { computeUnimodalLogLikelihood, computeUpperTailFoldChange, findSeparatedLowerBound } from "./background.ts";
import { binValues, type HistogramBin, mergeBins } from "./bins.ts";
import { computeExtent, countAboveThreshold } from "./column-scan.ts";
import type { GaussianComponent } from "./em.ts";
import { fitMixture } from "./mixture.ts";
import {
  computeRampWeight,
  createLogisticSplit,
  type GateSplit,
  hasDensityValley,
  splitBetweenComponents,
  splitMixture,
  translateSplit,
} from "./split.ts";

/**
 * Minimum log-likelihood gain, in nats per cell, for a more complex model. No real population follows a parametric
 * family exactly, so BIC alone would always select the more complex model for a large enough sample.
 */
const MIN_LOG_LIKELIHOOD_GAIN = 0.003;
/**
 * A mixture has a `support` of 1 when its log-likelihood gain, in nats per cell, is at least `gain` and at least
 * `minGainFactor` times the minimum required gain.
 */
const FULL_SUPPORT = { minGainFactor: 3, gain: 0.04 };
/**
 * Range of `computeUpperTailFoldChange` over which `support` increases from 0 to 1. Many overlapping cell types can sum
 * to a unimodal density, but background alone does not have such a large dynamic range.
 */
const FOLD_CHANGE_RANGE = { noSupport: 12, fullSupport: 20 };

interface MixtureSelection {
  /** Components of the three-component fit. */
  readonly components: readonly GaussianComponent[];
  /** Components of the selected model: three, two, or none if a single population fits equally well. */
  readonly selectedComponents: readonly GaussianComponent[];
  /** Strength of the evidence for `selectedComponents` over a single population, from 0 to 1. */
  readonly support: number;
}

/**
 * Selects among one, two and three populations by penalized likelihood. The penalty prevents a redundant component that
 * fits sampling noise from being classified as the positive population.
 */
function selectMixture(bins: readonly HistogramBin[]): MixtureSelection {
  const { count } = mergeBins(bins);
  // The penalty is that of the Bayesian information criterion (BIC), per cell.
  const computePenalty = (extraParameterCount: number) =>
    Math.max(MIN_LOG_LIKELIHOOD_GAIN, (extraParameterCount * Math.log(count)) / (2 * count));
  const [twoComponentFit, threeComponentFit] = [fitMixture(bins, 2), fitMixture(bins, 3)];
  const best =
    threeComponentFit.logLikelihood - twoComponentFit.logLikelihood > computePenalty(3)
      ? threeComponentFit
      : twoComponentFit;
  // A single population has 3 parameters. A mixture has 3 per component, minus 1 because its weights sum to 1.
  const minGain = computePenalty(3 * best.components.length - 4);
  const fullSupportGain = Math.max(FULL_SUPPORT.minGainFactor * minGain, FULL_SUPPORT.gain);
  const support = Math.max(
    computeRampWeight(best.logLikelihood - computeUnimodalLogLikelihood(bins), minGain, fullSupportGain),
    computeRampWeight(computeUpperTailFoldChange(bins), FOLD_CHANGE_RANGE.noSupport, FOLD_CHANGE_RANGE.fullSupport),
  );
  return { components: threeComponentFit.components, selectedComponents: support > 0 ? best.components : [], support };
}

/** Minimum number of cells for estimating the eight parameters of a three-component mixture. */
export const MIN_CELLS_TO_FIT = 20;
/**
 * A positive population whose size is below `cellCount`, or below `fraction` of the cells, is treated as outliers, such
 * as debris or hot pixels.
 */
const OUTLIER_LIMITS = { cellCount: 5, fraction: 0.0005 };
/**
 * Minimum fraction of cells for a low-intensity population to be classified as background. A smaller population may be
 * a region of tissue loss.
 */
const MIN_NEGATIVE_FRACTION = 0.05;

interface FittedGate extends MixtureSelection {
  /** The decision boundary, or undefined if the cells form a single population. */
  readonly split?: GateSplit;
  /** Shape of the density at `split`: two peaks, a peak with a shoulder, or one population with a few dim outliers. */
  readonly shape?: "peaks" | "shoulder" | "few negatives";
}

export const EMPTY_GATE_FIT: FittedGate = { components: [], selectedComponents: [], support: 0 };

/**
 * The minimum value is a floor if at least `minFraction` of the cells have it, and at least `minCountRatio` times as
 * many as have the next value. The ratio distinguishes a floor from the lowest of a series of integer counts.
 */
const FLOOR_LIMITS = { minFraction: 0.05, minCountRatio: 4 };

/** Returns the positive value at which `values` were clipped from below, or 0 if there is none. */
function findFloor(values: Float64Array): number {
  const [floor] = computeExtent(values, 0);
  const aboveFloorCount = countAboveThreshold(values, floor);
  if (aboveFloorCount === 0) return 0;
  const positiveCount = countAboveThreshold(values, 0);
  const floorCount = positiveCount - aboveFloorCount;
  if (floorCount < Math.max(FLOOR_LIMITS.minFraction * values.length, values.length - positiveCount)) return 0;
  const nextValueCount = aboveFloorCount - countAboveThreshold(values, computeExtent(values, floor)[0]);
  return floorCount >= FLOOR_LIMITS.minCountRatio * nextValueCount ? floor : 0;
}

/**
 * Fits a gate to one marker's log1p `values`. Values of zero or less, and values at a floor, are negative, and are
 * excluded from the mixture so that no component is fitted to them.
 */
export function fitGate(values: Float64Array): FittedGate {
  const floor = findFloor(values);
  if (floor === 0) return fitPositiveValues(values);
  // The shifted values are log1p of a multiple of (intensity - floor), to which the background models apply unchanged.
  const gate = fitPositiveValues(values.map((value) => value - floor));
  const translateComponents = (components: readonly GaussianComponent[]) =>
    components.map((component) => ({ ...component, mean: component.mean + floor }));
  return {
    ...gate,
    // A split below nearly all of the remaining cells would only separate them from the floor.
    split: gate.split && gate.shape !== "few negatives" ? translateSplit(gate.split, floor) : undefined,
    components: translateComponents(gate.components),
    selectedComponents: translateComponents(gate.selectedComponents),
  };
}

function fitPositiveValues(values: Float64Array): FittedGate {
  const bins = binValues(values);
  if (bins.length === 0) return EMPTY_GATE_FIT;
  const initialFit = fitBins(bins);
  const gate = refitWithoutDimOutliers(bins, refitWithoutBrightOutliers(bins, initialFit));
  const zeroSplit = gate.split ? undefined : splitAboveZeros(bins, values.length);
  return { ...gate, ...(zeroSplit && { split: zeroSplit, shape: "peaks" }), components: initialFit.components };
}

function fitBins(bins: readonly HistogramBin[]): FittedGate {
  if (bins.length < 2 || mergeBins(bins).count < MIN_CELLS_TO_FIT) return EMPTY_GATE_FIT;
  const mixture = selectMixture(bins);
  return { ...mixture, ...splitMixture(mixture.selectedComponents, bins[bins.length - 1].mean) };
}

function countCellsAbove(bins: readonly HistogramBin[], { threshold }: GateSplit): number {
  return bins.reduce((sum, { count, mean }) => (mean > threshold ? sum + count : sum), 0);
}

/**
 * Refits without the positive cells if they are a few high-intensity outliers to which the highest component was
 * fitted. The outliers are positive under either fit.
 */
function refitWithoutBrightOutliers(bins: readonly HistogramBin[], gate: FittedGate): FittedGate {
  const { split } = gate;
  if (!split) return gate;
  const positiveCount = countCellsAbove(bins, split);
  if (positiveCount >= Math.max(OUTLIER_LIMITS.cellCount, OUTLIER_LIMITS.fraction * mergeBins(bins).count)) return gate;
  const refit = fitBins(bins.filter(({ mean }) => mean <= split.threshold));
  return refit.split || positiveCount < OUTLIER_LIMITS.cellCount ? refit : gate;
}

/**
 * Refits without the lowest-intensity components if they contain only a few outliers. Returns the new fit if that fit
 * separates two populations among the remaining cells.
 */
function refitWithoutDimOutliers(bins: readonly HistogramBin[], gate: FittedGate): FittedGate {
  const { selectedComponents } = gate;
  const { count } = mergeBins(bins);
  const firstMainIndex = selectedComponents.findIndex(
    (_, index) => mergeBins(selectedComponents, 0, index + 1).count >= MIN_NEGATIVE_FRACTION * count,
  );
  if (
    firstMainIndex < 1 ||
    !hasDensityValley(
      selectedComponents,
      selectedComponents[firstMainIndex - 1].mean,
      selectedComponents[firstMainIndex].mean,
    )
  )
    return gate;
  const split = splitBetweenComponents(
    selectedComponents.slice(0, firstMainIndex),
    selectedComponents.slice(firstMainIndex),
    bins[bins.length - 1].mean,
  );
  if (!split) return gate;
  const mainBins = bins.filter(({ mean }) => mean > split.threshold);
  const refit = refitWithoutBrightOutliers(mainBins, fitBins(mainBins));
  // Unless the refit has two peaks, a negative minority is only the lower tail of one population, not background.
  const maxPositiveFraction = refit.shape === "peaks" ? 1 - MIN_NEGATIVE_FRACTION : 1 / 2;
  return refit.split && countCellsAbove(bins, refit.split) < maxPositiveFraction * count
    ? refit
    : { ...gate, split, shape: "few negatives" };
}

/**
 * Returns a split between zero and the non-zero population, if the background is exactly zero and a gap separates the
 * non-zero values from zero.
 */
function splitAboveZeros(bins: readonly HistogramBin[], cellCount: number): GateSplit | undefined {
  const { count } = mergeBins(bins);
  const lowerBound = findSeparatedLowerBound(bins);
  if (
    lowerBound === undefined ||
    count < OUTLIER_LIMITS.cellCount ||
    cellCount - count < MIN_NEGATIVE_FRACTION * cellCount
  )
    return undefined;
  return createLogisticSplit(lowerBound / 2, lowerBound / 8);
}
