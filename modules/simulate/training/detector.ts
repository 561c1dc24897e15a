import { computePower } from "../../numerics/power.ts";
import type { Random } from "../../numerics/random.ts";
import { quantile } from "../../numerics/statistics.ts";
import { applyFilters, createAxisFilter } from "../../segment/network/resample.ts";
import { blurPlane, createNoisePlane, drawLogUniform, drawOptional } from "./planes.ts";
import type { FieldStyle } from "./style.ts";

/** The properties of the instrument that both channels of a field share. */
export interface Detector {
  /** The number of detector pixels along the field's side. The image is resampled from these to the network's scale. */
  readonly nativeSide: number;
  /** The standard deviation of the point spread function, in the field's pixels. */
  readonly sigma: number;
  /** The expected count of a detector pixel at brightness 1. */
  readonly countRate: number;
  readonly isCounting: boolean;
}

export function drawDetector(random: Random, side: number, { diameter, isCounting }: FieldStyle): Detector {
  return {
    nativeSide: Math.round(side * drawLogUniform(random, diameter > 10 ? 0.5 : 1, 1.5)),
    sigma: Math.max(diameter * drawLogUniform(random, 0.025, isCounting ? 0.08 : 0.1), 0.3),
    countRate: isCounting ? drawLogUniform(random, 4, 50) : drawLogUniform(random, 100, 20_000),
    isCounting,
  };
}

/** Draws a Poisson variate: by inversion for a small `mean`, and by the normal approximation otherwise. */
function drawPoisson(random: Random, mean: number): number {
  if (mean > 12) return Math.max(Math.round(mean + Math.sqrt(mean) * random.normal()), 0);
  let count = 0;
  let term = Math.exp(-mean);
  for (let remainder = random.uniform() - term; remainder > 0 && count < 60; remainder -= term) term *= mean / ++count;
  return count;
}

/**
 * Records one channel: applies blur, uneven illumination, noise and common preprocessing, and then normalizes the result
 * with a random error, since the levels of a whole image differ from those of a small field in it.
 */
export function recordChannel(
  random: Random,
  stain: Float32Array,
  side: number,
  detector: Detector,
  countGain: number,
) {
  const { nativeSide, isCounting } = detector;
  const illumination = createNoisePlane(random, side, side * random.uniform(0.5, 1.5));
  const unevenness = random.uniform(0, 0.3);
  const gamma = 1 + drawOptional(random, 0.3, random.uniform(-0.3, 0.5));
  const offset = isCounting
    ? drawOptional(random, 0.5, drawLogUniform(random, 0.002, 0.06))
    : random.uniform(0.01, 0.1);
  const illuminated = blurPlane(stain, side, detector.sigma).map(
    (value, pixel) => (computePower(value, gamma) + offset) * Math.exp(unevenness * illumination[pixel]),
  );
  const countRate = detector.countRate * countGain;
  const overdispersion = drawOptional(random, 0.4, random.uniform(0, isCounting ? 0.3 : 0.06));
  const hotPixelRate = drawOptional(random, isCounting ? 0.4 : 0.1, drawLogUniform(random, 1e-4, 4e-3));
  let counts: Float32Array = applyFilters(illuminated, createAxisFilter(side, nativeSide)).map((value) => {
    const gain = overdispersion > 0 ? Math.exp(overdispersion * random.normal()) : 1;
    const isHot = random.uniform() < hotPixelRate;
    return drawPoisson(random, countRate * (value * gain + (isHot ? random.uniform(0.5, 4) : 0))) / countRate;
  });
  if (isCounting && random.uniform() < 0.5) {
    // MIBI images are usually denoised by removing the counts that have few others near them.
    const density = blurPlane(counts, nativeSide, random.uniform(1, 2.5));
    const minDensity = drawLogUniform(random, 0.03, 0.2);
    counts = counts.map((value, pixel) => (density[pixel] < minDensity ? 0 : value));
  }
  const recorded = applyFilters(counts, createAxisFilter(nativeSide, side));
  const low = quantile(recorded, 0.01) * random.uniform(0.3, 1.1);
  // A field with little signal is usually part of an image that has more, but may be all that there is.
  const high = Math.max(quantile(recorded, 0.995), low + (random.uniform() < 0.85 ? 0.8 : 0.1));
  const saturation = random.uniform() < 0.1 ? high * random.uniform(0.6, 1) : Infinity;
  const gain = drawLogUniform(random, 0.4, 1.5) / (high - low);
  return recorded.map((value) => gain * (Math.min(value, saturation) - low));
}
