import { mergeBins } from "./bins.ts";
import type { GaussianComponent } from "./em.ts";
import { computeLogDensity } from "./mixture.ts";

const GRID_STEPS = 256;
const BISECTION_STEPS = 40;

/** A decision boundary that classifies a marker's log1p values as positive or negative. */
export interface GateSplit {
  /** Value above which a cell is positive. */
  readonly threshold: number;
  /** Returns the posterior log-odds that `value` is positive. The result is non-decreasing, and is 0 at `threshold`. */
  computeLogOdds(value: number): number;
}

/**
 * Returns a split at a `threshold` that has no fitted mixture. The log-odds increase by 1 when the value increases by
 * `scale`.
 */
export function createLogisticSplit(threshold: number, scale: number): GateSplit {
  return { threshold, computeLogOdds: (value) => (value - threshold) / scale };
}

/** Maps `value` linearly from the interval between `zeroAt` and `oneAt` to [0, 1], and clamps the result. */
export function computeRampWeight(value: number, zeroAt: number, oneAt: number): number {
  return Math.min(1, Math.max(0, (value - zeroAt) / (oneAt - zeroAt)));
}

/**
 * Returns the split `to`, translated so that its threshold is interpolated between `from.threshold` (`weight` 0) and
 * `to.threshold` (`weight` 1).
 */
export function interpolateSplits(from: GateSplit, to: GateSplit, weight: number): GateSplit {
  return translateSplit(to, (1 - weight) * (from.threshold - to.threshold));
}

/** Returns the equivalent of `split` for values to which `shift` was added. */
export function translateSplit(split: GateSplit, shift: number): GateSplit {
  return { threshold: split.threshold + shift, computeLogOdds: (value) => split.computeLogOdds(value - shift) };
}

/**
 * Returns the split at the largest value below `maxValue` where the density of `positive` rises above the density of
 * `negative`, or undefined if there is no such value. The log-odds are made monotonic, because a high-variance positive
 * component also dominates at the lowest values, and a low-variance one does not dominate at the highest values.
 */
export function splitBetweenComponents(
  negative: readonly GaussianComponent[],
  positive: readonly GaussianComponent[],
  maxValue: number,
): GateSplit | undefined {
  const computeRawLogOdds = (value: number) => computeLogDensity(positive, value) - computeLogDensity(negative, value);
  const threshold = findLastUpcrossing(computeRawLogOdds, negative[0].mean, maxValue);
  if (threshold === undefined) return undefined;
  const interpolateAbove = createRunningExtremum(computeRawLogOdds, threshold, maxValue, Math.max);
  const interpolateBelow = createRunningExtremum(computeRawLogOdds, threshold, 0, Math.min);
  return {
    threshold,
    computeLogOdds: (value) => (value > threshold ? interpolateAbove(value) : interpolateBelow(value)),
  };
}

function findLastUpcrossing(curve: (value: number) => number, minValue: number, maxValue: number): number | undefined {
  const step = (maxValue - minValue) / GRID_STEPS;
  let hasSeenPositive = false;
  for (let index = GRID_STEPS; index >= 0; index--) {
    const value = minValue + index * step;
    if (curve(value) > 0) hasSeenPositive = true;
    else if (hasSeenPositive) return bisect(curve, value, value + step);
  }
  return undefined;
}

function bisect(curve: (value: number) => number, low: number, high: number): number {
  for (let iteration = 0; iteration < BISECTION_STEPS; iteration++) {
    const middle = (low + high) / 2;
    if (curve(middle) > 0) high = middle;
    else low = middle;
  }
  return low;
}

/**
 * Returns a function that interpolates the running maximum or minimum of `curve`, from its root at `start` toward
 * `end`. The grid is computed on first use.
 */
function createRunningExtremum(
  curve: (value: number) => number,
  start: number,
  end: number,
  selectExtremum: typeof Math.max,
) {
  const step = (end - start) / GRID_STEPS;
  const computeGrid = () => {
    const points = new Float64Array(GRID_STEPS + 2);
    for (let index = 1; index < points.length; index++)
      points[index] = selectExtremum(points[index - 1], curve(start + index * step));
    return points;
  };
  let grid: Float64Array | undefined;
  return (value: number) => {
    grid ??= computeGrid();
    const position = Math.min(GRID_STEPS, (value - start) / step);
    const index = Math.floor(position);
    return grid[index] + (position - index) * (grid[index + 1] - grid[index]);
  };
}

/** Value of `computeDipRatio` below which the density has a local minimum that separates two modes. */
const MAX_VALLEY_RATIO = 0.7;
/** Value of `computeDipRatio` at and above which two components are treated as one mode, with weight 1. */
const UNIMODAL_DIP_RATIO = 0.9;

/**
 * Returns the split between the positive and negative components. `shape` is "peaks" if a density minimum separates the
 * two sets, and "shoulder" otherwise. The component with the highest mean is positive, and so is the middle component
 * if the two form a single mode.
 */
export function splitMixture(
  allComponents: readonly GaussianComponent[],
  maxValue: number,
): { split?: GateSplit; shape?: "peaks" | "shoulder" } {
  const components = allComponents.filter((component) => !isOutlierComponent(component, allComponents));
  if (components.length < 2) return {};
  const splitBelowComponent = (firstPositive: number) =>
    splitBetweenComponents(components.slice(0, firstPositive), components.slice(firstPositive), maxValue);
  const top = components.length - 1;
  const upperSplit = splitBelowComponent(top);
  const sharedPeakWeight = components.length === 3 ? computeSharedPeakWeight(components) : 0;
  const lowerSplit = sharedPeakWeight > 0 ? splitBelowComponent(1) : undefined;
  if (lowerSplit)
    return { split: interpolateSplits(upperSplit ?? lowerSplit, lowerSplit, sharedPeakWeight), shape: "peaks" };
  const isSeparated = hasDensityValley(components, mergeBins(components, 0, top).mean, components[top].mean);
  return { split: upperSplit, shape: isSeparated ? "peaks" : "shoulder" };
}

/**
 * Returns whether `component` has a lower count and a much higher variance than the other `components`, and nearly the
 * same mean. Such a component models the outliers in both tails.
 */
function isOutlierComponent(component: GaussianComponent, components: readonly GaussianComponent[]): boolean {
  const others = mergeBins(components.filter((other) => other !== component));
  const isCentered = Math.abs(component.mean - others.mean) < Math.sqrt(component.variance) / 3;
  return isCentered && component.count < others.count && component.variance > 2 * others.variance;
}

/**
 * Returns a weight from 0 to 1 for the hypothesis that the upper two components form one mode, separated from the
 * lowest component by a density minimum. Splitting below the highest component would divide such a mode. The weight is
 * continuous so that similar inputs produce similar thresholds.
 */
function computeSharedPeakWeight(components: readonly GaussianComponent[]): number {
  const [low, middle, top] = components;
  // A low-density middle component belongs to neither mode, so the maximum dip ratio is scaled by that component's
  // density relative to the highest component.
  const relativeHeight = Math.exp(
    Math.min(0, computeLogDensity(components, middle.mean) - computeLogDensity(components, top.mean)),
  );
  const separation = computeRampWeight(
    computeDipRatio(components, low.mean, middle.mean),
    MAX_VALLEY_RATIO * relativeHeight,
    (MAX_VALLEY_RATIO * relativeHeight) / 2,
  );
  return (
    separation *
    computeRampWeight(computeDipRatio(components, middle.mean, top.mean), MAX_VALLEY_RATIO, UNIMODAL_DIP_RATIO)
  );
}

export function hasDensityValley(components: readonly GaussianComponent[], from: number, to: number): boolean {
  return computeDipRatio(components, from, to) < MAX_VALLEY_RATIO;
}

/**
 * Returns the minimum density between `from` and `to`, divided by the lower of the two endpoint densities. The ratio is
 * 1 if the minimum is at an endpoint.
 */
function computeDipRatio(components: readonly GaussianComponent[], from: number, to: number): number {
  const stepCount = 32;
  const logDensities = Array.from({ length: stepCount + 1 }, (_, step) =>
    computeLogDensity(components, from + ((to - from) * step) / stepCount),
  );
  return Math.exp(Math.min(...logDensities) - Math.min(logDensities[0], logDensities[stepCount]));
}
