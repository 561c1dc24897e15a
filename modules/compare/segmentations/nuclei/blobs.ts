import { estimateShotNoise, smoothStain } from "./smooth-stain.ts";

/** A local maximum of the blob response over position and scale. */
export interface Blob {
  readonly x: number;
  readonly y: number;
  /** The scale of the maximum, in pixels. It is about two thirds of a round nucleus's radius. */
  readonly sigma: number;
  /** The response in excess of the noise. */
  readonly strength: number;
  /** The negated Hessian at the center, as xx, xy and yy, scaled to a determinant of 1. */
  readonly shape: readonly [number, number, number];
}

/** Multiple of the smoothed noise that is subtracted from each response. */
const NOISE_SIGMAS = 3;

/** One level of the scale space. */
class ScaleLevel {
  /** The scale-normalized root of the Hessian determinant where the stain is concave, and 0 elsewhere. */
  private readonly responses: Float32Array;
  private readonly smoothed: Float32Array;
  private readonly width: number;
  /** The finite difference step, in pixels. */
  private readonly step: number;
  readonly sigma: number;

  constructor(stain: Float32Array, width: number, sigma: number) {
    this.width = width;
    this.sigma = sigma;
    this.step = Math.max(Math.round(sigma / 3), 1);
    this.smoothed = smoothStain(stain, width, sigma);
    this.responses = this.computeResponses();
  }

  private computeCurvature(pixel: number, offset: number): number {
    return 2 * this.smoothed[pixel] - this.smoothed[pixel - offset] - this.smoothed[pixel + offset];
  }

  private computeMixedCurvature(pixel: number): number {
    const { step, width } = this;
    return (this.computeCurvature(pixel, step * (width + 1)) - this.computeCurvature(pixel, step * (width - 1))) / 4;
  }

  private computeResponses(): Float32Array {
    const { step, width, sigma } = this;
    const responses = new Float32Array(this.smoothed.length);
    for (let rowStart = step * width; rowStart < responses.length - step * width; rowStart += width) {
      for (let pixel = rowStart + step; pixel < rowStart + width - step; pixel++) {
        const xx = this.computeCurvature(pixel, step);
        if (xx <= 0) continue;
        const determinant = xx * this.computeCurvature(pixel, step * width) - this.computeMixedCurvature(pixel) ** 2;
        if (determinant > 0) responses[pixel] = (sigma / step) ** 2 * Math.sqrt(determinant);
      }
    }
    return responses;
  }

  private hasLargerNeighbor(pixel: number, response: number): boolean {
    const { responses, width } = this;
    for (let center = pixel - width; center <= pixel + width; center += width)
      if (Math.max(responses[center - 1], responses[center], responses[center + 1]) > response) return true;
    return false;
  }

  /** Returns the blobs whose response exceeds `threshold` and all neighbors in this level, `finer` and `coarser`. */
  listBlobs(finer: ScaleLevel, coarser: ScaleLevel, threshold: number): Blob[] {
    const { responses, width, step, sigma } = this;
    const blobs: Blob[] = [];
    for (let pixel = 0; pixel < responses.length; pixel++) {
      const response = responses[pixel];
      if (response <= threshold || this.hasLargerNeighbor(pixel, response)) continue;
      if (finer.hasLargerNeighbor(pixel, response) || coarser.hasLargerNeighbor(pixel, response)) continue;
      const scale = (sigma / step) ** 2 / response;
      const [xx, yy] = [step, step * width].map((offset) => scale * this.computeCurvature(pixel, offset));
      const shape = [xx, scale * this.computeMixedCurvature(pixel), yy] as const;
      blobs.push({ x: pixel % width, y: Math.floor(pixel / width), sigma, strength: response - threshold, shape });
    }
    return blobs;
  }
}

/**
 * Finds the bright blobs of `stain` by the determinant of the Hessian, at all but the first and the last of the ascending
 * `sigmas`. Three levels are in memory at a time.
 */
export function findBlobs(stain: Float32Array, width: number, sigmas: readonly number[]): Blob[] {
  const noise = estimateShotNoise(stain, width);
  let [finer, current] = sigmas.slice(0, 2).map((sigma) => new ScaleLevel(stain, width, sigma));
  return sigmas.slice(2).flatMap((sigma) => {
    const coarser = new ScaleLevel(stain, width, sigma);
    const blobs = current.listBlobs(finer, coarser, (NOISE_SIGMAS * noise) / current.sigma);
    [finer, current] = [current, coarser];
    return blobs;
  });
}
