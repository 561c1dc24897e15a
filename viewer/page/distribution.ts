import { scaleLinear, scaleSymlog } from "d3-scale";

const MAX_SORTED_VALUES = 20_000;

/** Returns a function that estimates a quantile of the finite `values` from a systematic subsample. */
export function createQuantileEstimator(values: ArrayLike<number>): (probability: number) => number {
  // An odd stride avoids sampling only some columns of a tile.
  const stride = Math.ceil(values.length / MAX_SORTED_VALUES) | 1;
  const sorted = new Float64Array(Math.ceil(values.length / stride))
    .map((_, index) => values[index * stride])
    .filter(Number.isFinite)
    .sort();
  return (probability) => sorted[Math.round(probability * (sorted.length - 1))] ?? 0;
}

/** An axis for intensities, which maps its domain to the range from 0 to 1. */
export interface IntensityScale {
  readonly ticks: readonly number[];
  toFraction(value: number): number;
  toValue(fraction: number): number;
}

/** Returns round values, preferring powers of ten, that are at least `minSpacing` apart on the axis. */
function selectTicks(toFraction: (value: number) => number, maxValue: number, minSpacing: number): number[] {
  const powers = Array.from({ length: 7 }, (_, index) => 10 ** (Math.floor(Math.log10(maxValue)) - index));
  const candidates = [0, ...[1, 3, -1].flatMap((factor) => powers.map((power) => factor * power))];
  const ticks: number[] = [];
  for (const candidate of candidates) {
    const fraction = toFraction(candidate);
    if (fraction >= 0 && fraction <= 1 && ticks.every((tick) => Math.abs(toFraction(tick) - fraction) >= minSpacing))
      ticks.push(candidate);
  }
  return ticks;
}

/**
 * Returns an axis that spans `values`. It is linear near zero and logarithmic beyond, with the transition estimated from
 * the data, unless the values are neither right-skewed nor wide in range, as after a transform.
 */
export function createIntensityScale(values: ArrayLike<number>): IntensityScale {
  const getQuantile = createQuantileEstimator(values);
  const [min, median] = [getQuantile(0.0005), getQuantile(0.5)];
  const max = getQuantile(0.9998) > min ? getQuantile(0.9998) : min + 1;
  const [dimValue, brightValue] = [getQuantile(0.1), getQuantile(0.99)];
  const isSkewed = max - median > 3 * (median - min);
  const spansDecades = min >= 0 && brightValue > 20 * dimValue;
  if (max <= 0 || !(isSkewed || spansDecades)) {
    const scale = scaleLinear([min, max], [0, 1]);
    return { ticks: scale.ticks(5), toFraction: scale, toValue: scale.invert };
  }
  const scale = scaleSymlog([min, max], [0, 1]).constant(Math.max(Math.abs(dimValue), brightValue / 50, max / 1000));
  return { ticks: selectTicks(scale, max, 0.11), toFraction: scale, toValue: scale.invert };
}
