import type { Window } from "../data/image.ts";
import { allocateHeap } from "../numerics/memory.ts";
import type { Marker } from "./markers.ts";
import kernel from "./microscope.wasm.ts";
import { hashIntegers, hashToUniform } from "./noise.ts";
import { type TissueSection, WEIGHT_PLANE_COUNT, WEIGHT_SCALE } from "./section.ts";
import type { TextureSet } from "./textures.ts";

/** Side length, in micrometers, of the grid squares that each contain at most one speck (antibody aggregate). */
const SPECK_SPACING = 50;
/** Photons per square micrometer of the dimmest speck. The brightest emits about 20 times as many. */
const MIN_SPECK_PHOTONS = 400;

/**
 * Adds single-pixel antibody aggregates to `emission`, before the blur. `density` is their number per square
 * millimeter.
 */
function addSpecks(emission: Float32Array, view: Window, key: number, pixelSize: number, density: number): void {
  const spacing = SPECK_SPACING / pixelSize;
  const probability = density * (SPECK_SPACING / 1000) ** 2;
  for (let row = Math.floor(view.y / spacing); row * spacing < view.y + view.height; row++) {
    for (let column = Math.floor(view.x / spacing); column * spacing < view.x + view.width; column++) {
      const speckKey = hashIntegers(key, column, row);
      if (hashToUniform(speckKey, 0) >= probability) continue;
      const x = Math.floor((column + hashToUniform(speckKey, 1)) * spacing) - view.x;
      const y = Math.floor((row + hashToUniform(speckKey, 2)) * spacing) - view.y;
      if (x < 0 || x >= view.width || y < 0 || y >= view.height) continue;
      emission[y * view.width + x] += (MIN_SPECK_PHOTONS * Math.exp(3 * hashToUniform(speckKey, 3))) / pixelSize ** 2;
    }
  }
}

export interface OpticsSettings {
  /** Standard deviation of the core of the point spread function, in micrometers. */
  readonly blur: number;
  readonly spillover: number;
  readonly membraneGaps: number;
  readonly noise: number;
  /** Number of antibody aggregates per square millimeter in each marker channel. */
  readonly specks: number;
}

/**
 * Side length, in pixels, of the fixed tiles in which the image is rendered, so that a pixel's value does not depend on
 * the requested window.
 */
export const TILE_SIZE = 256;
/**
 * Fraction of the point spread function that is out-of-focus light. That component is `HAZE_WIDTH_RATIO` times as wide
 * as the core.
 */
const HAZE_FRACTION = 0.22;
const HAZE_WIDTH_RATIO = 3;
const BACKGROUND_PHOTONS = 5;
/** Factor by which amplification increases the shot noise. */
const EXCESS_NOISE = 1.5;
const COUNTS_PER_PHOTON = 8;

/** Renders stained sections as 16-bit tiles. */
export class Microscope {
  private readonly radius: number;
  /**
   * Margin of a section around its tile, in pixels. It is at least the blur radius, so that the image has no
   * discontinuities at tile boundaries.
   */
  private readonly halo: number;
  private readonly side: number;
  private readonly heap;
  private readonly kernel;
  private readonly key: number;
  private readonly pixelSize: number;
  private readonly optics: OpticsSettings;
  private readonly markers: readonly Marker[];

  constructor(
    key: number,
    textures: TextureSet,
    pixelSize: number,
    optics: OpticsSettings,
    markers: readonly Marker[],
  ) {
    this.key = key;
    this.pixelSize = pixelSize;
    this.optics = optics;
    this.markers = markers;
    const taps = computePointSpread(optics.blur / pixelSize);
    this.radius = taps.length - 1;
    this.halo = 4 * Math.ceil(this.radius / 4);
    this.side = TILE_SIZE + 2 * this.halo;
    const area = this.side ** 2;
    this.heap = allocateHeap({
      fine: [Float32Array, textures.fine.length],
      coarse: [Float32Array, textures.coarse.length],
      taps: [Float32Array, taps.length],
      owners: [Uint16Array, area],
      neighbors: [Uint16Array, area],
      weights: [Uint8ClampedArray, WEIGHT_PLANE_COUNT * area],
      amounts: [Float32Array, 4 * 2 ** 16],
      emission: [Float32Array, area],
      halfBlurred: [Float32Array, area],
      pixels: [Uint16Array, TILE_SIZE ** 2],
    });
    this.heap.fine.set(textures.fine);
    this.heap.coarse.set(textures.coarse);
    this.heap.taps.set(taps);
    this.kernel = kernel(this.heap.memory);
  }

  /** Returns the window that the section for the tile at (`column`, `row`) must cover. */
  getFieldOfView(column: number, row: number): Window {
    return { x: column * TILE_SIZE - this.halo, y: row * TILE_SIZE - this.halo, width: this.side, height: this.side };
  }

  /** Renders one channel of a tile. The next call overwrites the returned array. */
  renderTile(section: TissueSection, amounts: Float32Array, channel: number, column: number, row: number): Uint16Array {
    const { heap, side, halo, radius } = this;
    heap.owners.set(section.owners);
    heap.neighbors.set(section.neighbors);
    heap.weights.set(section.weights);
    for (let index = 0; index < amounts.length; index++) heap.amounts[index] = amounts[index] / WEIGHT_SCALE;
    const view = this.getFieldOfView(column, row);
    this.computeEmission(channel, view);
    const speckDensity = this.markers[channel].role ? 0 : this.optics.specks;
    addSpecks(heap.emission, view, hashIntegers(this.key, channel, 2), this.pixelSize, speckDensity);
    const emission = heap.emission.byteOffset;
    const halfBlurred = heap.halfBlurred.byteOffset;
    const firstRow = 4 * halo * side;
    this.kernel.blurAxis(
      halfBlurred + firstRow,
      emission + firstRow,
      TILE_SIZE * side,
      4 * side,
      heap.taps.byteOffset,
      radius,
    );
    this.kernel.blurAxis(
      emission,
      halfBlurred + firstRow + 4 * halo,
      TILE_SIZE * side,
      4,
      heap.taps.byteOffset,
      radius,
    );
    const key = hashIntegers(hashIntegers(this.key, channel), column, row);
    this.kernel.detectPhotons(
      heap.pixels.byteOffset,
      TILE_SIZE,
      emission,
      side,
      key,
      BACKGROUND_PHOTONS,
      EXCESS_NOISE * this.optics.noise,
      COUNTS_PER_PHOTON,
    );
    return heap.pixels;
  }

  private computeEmission(channel: number, { x, y }: Window): void {
    const { emission, owners, neighbors, weights, amounts, fine, coarse } = this.heap;
    const isMembrane = this.markers[channel].role === "membrane";
    const [intercept, slope] = isMembrane ? computeGapModulation(this.optics.membraneGaps) : [0.95, 0.45];
    // Gaps are a property of the membrane, not of the stain, so all membrane stains use the same texture offset.
    const shift = hashIntegers(this.key, isMembrane ? 1 : channel, 1);
    this.kernel.computeEmission(
      emission.byteOffset,
      this.side,
      owners.byteOffset,
      neighbors.byteOffset,
      weights.byteOffset,
      amounts.byteOffset,
      fine.byteOffset,
      coarse.byteOffset,
      x + (shift & 0xfffc),
      y + (shift >>> 16),
      intercept,
      slope,
      this.optics.spillover,
    );
  }
}

/**
 * Returns the intercept and slope that map a standard normal texture to values below 0.25 on about `gapFraction` of the
 * membrane.
 */
function computeGapModulation(gapFraction: number): [intercept: number, slope: number] {
  const slope = 0.7;
  // The normal quantile uses the logistic approximation, clamped to stay finite.
  const quantile = Math.min(Math.max(Math.log(gapFraction / (1 - gapFraction)) / 1.7, -9), 9);
  return [0.25 - slope * quantile, slope];
}

/** Returns the taps, from the center outward, of a normalized mixture of a narrow and a wide Gaussian. */
function computePointSpread(coreSigma: number): number[] {
  if (coreSigma === 0) return [1];
  const gaussian = (step: number, sigma: number) => Math.exp(-0.5 * (step / sigma) ** 2) / sigma;
  const taps = Array.from(
    { length: Math.ceil(2 * HAZE_WIDTH_RATIO * coreSigma) + 1 },
    (_, step) =>
      (1 - HAZE_FRACTION) * gaussian(step, coreSigma) + HAZE_FRACTION * gaussian(step, HAZE_WIDTH_RATIO * coreSigma),
  );
  const total = 2 * taps.reduce((sum, tap) => sum + tap) - taps[0];
  return taps.map((tap) => tap / total);
}
