import { describe, expect, it } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { FEATURES_PER_CHANNEL } from "../../../../modules/data/classifier.ts";
import type { Image } from "../../../../modules/data/image.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import {
  DERIVED_FEATURE_GAIN,
  SMOOTHED_FEATURE_GAIN,
} from "../../../../modules/segment/pixels/features/filter-bank.ts";
import { measureIntensityLevels } from "../../../../modules/segment/pixels/features/levels.ts";
import { computePixelFeatures } from "../../../../modules/segment/pixels/features/pixel-features.ts";
import { createGaussian } from "../../../../modules/segment/pixels/features/scales.ts";
import { createFloatImage, type PixelFunction, reverseOrderParallel } from "./support.ts";

const createSource = (image: Image, pixelSize: number) => ({ image, channels: [...image.channels.keys()], pixelSize });
const computeFeatures = (image: Image, x: number, y: number, pixelSize = 0.325) =>
  computePixelFeatures(createSource(image, pixelSize), { x: Uint32Array.of(x), y: Uint32Array.of(y) }, serial);

function listAllPositions({ width, height }: Image) {
  const pixels = new Uint32Array(width * height);
  return { x: pixels.map((_, index) => index % width), y: pixels.map((_, index) => index / width) };
}

/** Returns the expected code: `stepsPerDoubling` evenly spaced steps within each doubling of 1 + `magnitude`. */
function quantize(magnitude: number, stepsPerDoubling: number): number {
  const doublings = Math.floor(Math.log2(1 + magnitude));
  return Math.floor(stepsPerDoubling * (doublings + (1 + magnitude) / 2 ** doublings - 1));
}
const quantizeSigned = (value: number) => (value < 0 ? 127 - quantize(-value, 16) : 128 + quantize(value, 16));

const evaluateWaves: PixelFunction = (x, y) =>
  1 + 0.5 * Math.sin(x / 3 + y / 7) + 0.4 * Math.cos(y / 4 + (x * x) / 900) * Math.cos(x / 11);

describe("pixel features", () => {
  // The zero rows fix the background level at 0, and are too distant to affect the tested pixels.
  const image = createFloatImage(120, 120, { waves: (x, y) => (y < 116 || x % 119 === 0 ? evaluateWaves(x, y) : 0) });
  const unit = Math.sqrt(measureIntensityLevels(image, 0).gain);

  // The expected values come from scipy.ndimage and skimage.feature, on the square root of the image at x 62, y 57.
  it.each([
    [1.6, 17, [1.025, 0.001187, 0.04644, 0.0009027, 0.002019, 2.733e-5, 0.00773, -0.006543]],
    [3.5, 25, [1.026, -0.0004965, 0.02459, 0.0002604, 0.0004897, 5.76e-5, 0.00436, -0.004857]],
    [10, 41, [0.9847, -0.000336, 0.0004065, -0.02122, 8.149e-7, 5.546e-8, -3.665e-5, -0.0002993]],
  ])("match SciPy's at scale %d, to one step of a byte", (sigma, firstFeature, values) => {
    const [smooth, laplacian, gradient, difference, tensor1, tensor2, hessian1, hessian2] = values;
    const gain = DERIVED_FEATURE_GAIN * unit;
    const expected = [
      quantize(SMOOTHED_FEATURE_GAIN * unit * smooth, 64),
      quantizeSigned(gain * sigma ** 2 * laplacian),
      quantize(gain * sigma * gradient, 32),
      quantizeSigned(4 * gain * difference),
      ...[tensor1, tensor2].map((value) => quantize(gain * sigma * Math.sqrt(value), 32)),
      ...[hessian1, hessian2].map((value) => quantizeSigned(gain * sigma ** 2 * value)),
    ];
    const actual = computeFeatures(image, 62, 57).subarray(firstFeature, firstFeature + 8);
    for (const [index, value] of expected.entries())
      expect(Math.abs(actual[index] - value), `feature ${index}`).toBeLessThanOrEqual(1);
  });

  it("mirror the image at its edges, as SciPy does", () => {
    expect(computeFeatures(image, 118, 1)[33]).toBe(quantize(SMOOTHED_FEATURE_GAIN * unit * 1.15432, 64));
  });

  it("are measured in micrometers", () => {
    const finer = createFloatImage(240, 240, {
      waves: (x, y) => (y < 232 || x % 239 === 0 ? evaluateWaves(x / 2, y / 2) : 0),
    });
    const [coarse, fine] = [computeFeatures(image, 62, 57), computeFeatures(finer, 124, 114, 0.1625)];
    for (let index = 9; index < FEATURES_PER_CHANNEL; index++)
      expect(Math.abs(coarse[index] - fine[index])).toBeLessThanOrEqual(2);
  });

  it.each([
    [70, 90, 16],
    [70, 90, 33],
    [5, 3, 2],
  ])("are the same for %d by %d pixels in tiles of %d, on any thread", (width, height, side) => {
    const random = new Random(side);
    const noise = createFloatImage(width, height, { a: () => random.uniform(), b: evaluateWaves });
    const [source, pixels] = [createSource(noise, 1), listAllPositions(noise)];
    const untiled = Buffer.from(computePixelFeatures(source, pixels, serial));
    expect(untiled.equals(computePixelFeatures(source, pixels, reverseOrderParallel, side))).toBe(true);
  });

  it("treat a NaN pixel as background", () => {
    const createImageWithValue = (value: number) =>
      createFloatImage(20, 20, { a: (x, y) => (x === 9 && y === 9 ? value : Number(x > 4)) });
    expect(computeFeatures(createImageWithValue(Number.NaN), 10, 10)).toEqual(
      computeFeatures(createImageWithValue(0), 10, 10),
    );
  });
});

describe("levels", () => {
  const createStainedImage = (fraction: number, intensity: number) =>
    createFloatImage(100, 100, { a: (x) => 500 + (x < 100 * fraction ? intensity : 0) });

  it("don't depend on how much of the image is stained", () => {
    for (const fraction of [0.01, 0.9])
      expect(measureIntensityLevels(createStainedImage(fraction, 40), 0)).toEqual({ low: 500, gain: 1 / 40 });
  });

  it("don't treat a stitched slide's padding as background", () => {
    const padded = createFloatImage(100, 100, { a: (x, y) => (x < 30 || y > 80 ? 0 : 500 + 40 * (x % 2)) });
    expect(measureIntensityLevels(padded, 0)).toEqual({ low: 500, gain: 1 / 40 });
  });

  it("ignore a hot pixel", () => {
    const hot = createFloatImage(100, 100, { a: (x, y) => (x === 70 && y === 3 ? 1e9 : Number(x % 3 === 0)) });
    expect(measureIntensityLevels(hot, 0).gain).toBe(1);
  });

  it("have a gain of 0 for a constant or all-NaN channel", () => {
    expect(measureIntensityLevels(createStainedImage(0, 0), 0).gain).toBe(0);
    expect(measureIntensityLevels(createFloatImage(3, 3, { a: () => Number.NaN }), 0)).toEqual({ low: 0, gain: 0 });
  });
});

it("a Gaussian narrower than a pixel reduces to finite differences", () => {
  const [, slope, curve] = createGaussian(0.01).weights;
  for (const [index, weight] of [0, 0.5, -2, 1].entries()) expect([...slope, ...curve][index]).toBeCloseTo(weight);
});
