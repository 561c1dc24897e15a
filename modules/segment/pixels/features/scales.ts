import { createPixelScale } from "../../../data/pixel-scale.ts";
import { computePower } from "../../../numerics/power.ts";

/** Ilastik's filter sigmas, in pixels of `MIRIAM_PIXEL_SIZE`. The first scale has only the smoothing feature. */
const SCALES = [0.3, 0.7, 1, 1.6, 3.5, 5, 10];
/** Radius at which a Gaussian is truncated, in standard deviations. */
const TRUNCATION_SIGMAS = 3.5;
/** Minimum sigma, in pixels. At this sigma, the sampled derivative filters reduce to finite differences. */
const MIN_SIGMA = 0.1;
const DIFFERENCE_RATIO = 0.66;
const TENSOR_RATIO = 0.5;

/**
 * Features per scale: smoothing, Laplacian, gradient magnitude, difference of Gaussians, and two eigenvalues each of
 * the structure tensor and the Hessian.
 */
export const FEATURES_PER_SCALE = 8;

/**
 * A 1-D Gaussian and its derivatives, as weights from the center outward. The `slope` weights are antisymmetric: they
 * are negated at negative offsets.
 */
export interface Gaussian {
  readonly sigma: number;
  readonly radius: number;
  readonly weights: readonly [smooth: number[], slope: number[], curvature: number[]];
}

/**
 * Samples a Gaussian and its derivatives. The derivative filters are normalized to be exact on a parabola, because
 * unnormalized samples are inexact for a sigma below one pixel.
 */
export function createGaussian(requestedSigma: number): Gaussian {
  const sigma = Math.max(requestedSigma, MIN_SIGMA);
  const radius = Math.ceil(TRUNCATION_SIGMAS * sigma);
  const density = Array.from({ length: radius + 1 }, (_, x) => Math.exp(-0.5 * (x / sigma) ** 2));
  const total = 2 * density.reduce((sum, weight) => sum + weight) - 1;
  const smooth = density.map((weight) => weight / total);
  const computeMoment = (power: number) =>
    2 * smooth.reduce((sum, weight, x) => sum + weight * computePower(x, power), 0);
  const [secondMoment, fourthMoment] = [computeMoment(2), computeMoment(4)];
  const slope = smooth.map((weight, x) => (weight * x) / secondMoment);
  const curvature = smooth.map(
    (weight, x) => (2 * weight * (x * x - secondMoment)) / (fourthMoment - secondMoment * secondMoment),
  );
  return { sigma, radius, weights: [smooth, slope, curvature] };
}

export interface FeatureScale {
  readonly main: Gaussian;
  /** The Gaussian that the difference of Gaussians subtracts. */
  readonly narrow: Gaussian;
  /** The averaging window of the structure tensor. */
  readonly outer: Gaussian;
}

export function createFeatureScales(pixelSize: number): FeatureScale[] {
  return SCALES.map((scale) => createPixelScale(pixelSize).length(scale)).map((sigma) => ({
    main: createGaussian(sigma),
    narrow: createGaussian(DIFFERENCE_RATIO * sigma),
    outer: createGaussian(TENSOR_RATIO * sigma),
  }));
}

/** Returns the maximum distance, in pixels, at which an input pixel affects a feature. */
export function computeFeatureMargin(pixelSize: number): number {
  return Math.max(...createFeatureScales(pixelSize).map(({ main, outer }) => main.radius + outer.radius));
}
