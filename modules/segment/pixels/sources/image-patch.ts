import type { Image, Window } from "../../../data/image.ts";
import { roundUp } from "../../../numerics/distances.ts";
import { allocateHeap } from "../../../numerics/memory.ts";
import { copyWithMargin } from "../features/band.ts";
import { FilterPlanes, getTapsLength, PADDING_COLUMNS } from "../features/filter-planes.ts";
import type { IntensityLevels } from "../features/levels.ts";
import { createGaussian, type Gaussian } from "../features/scales.ts";

/** Margin around a tile, in micrometers, so that the cells on the tile's border are complete. */
const CONTEXT_MARGIN = 12;
/** Default maximum filter sigma, in micrometers. */
export const MAX_FILTER_SCALE = 3;
/** Minimum filter sigma, in pixels. A smaller sigma does not suppress single-pixel noise. */
const MIN_SIGMA = 0.7;
const [SOURCE, VERTICAL, VERTICAL_SLOPE, VERTICAL_CURVATURE, SMOOTH, SLOPE, XX, XY, YY, PLANE_COUNT] = [
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9,
];

export interface StainChannel {
  readonly index: number;
  readonly levels: IntensityLevels;
}

/** A tile plus its context margin, with filters for planes of that size. Scales are in micrometers. */
export class ImagePatch {
  readonly window: Window;
  readonly width: number;
  readonly pixelCount: number;
  private readonly planes: FilterPlanes;
  private readonly image: Image;
  readonly pixelSize: number;

  constructor(image: Image, tile: Window, pixelSize: number, maxScale = MAX_FILTER_SCALE) {
    this.image = image;
    this.pixelSize = pixelSize;
    const context = Math.ceil(CONTEXT_MARGIN / pixelSize);
    const [x, y] = [Math.max(tile.x - context, 0), Math.max(tile.y - context, 0)];
    const width = Math.min(tile.x + tile.width + context, image.width) - x;
    const height = Math.min(tile.y + tile.height + context, image.height) - y;
    this.window = { x, y, width, height };
    this.width = width;
    this.pixelCount = width * height;
    const margin = this.getGaussian(maxScale).radius;
    const stride = roundUp(width + 2 * margin + PADDING_COLUMNS, PADDING_COLUMNS);
    const planeLength = stride * (height + 2 * margin);
    const heap = allocateHeap({
      planes: [Float32Array, PLANE_COUNT * planeLength],
      taps: [Float32Array, getTapsLength(margin)],
    });
    this.planes = new FilterPlanes(heap, stride, planeLength, margin);
  }

  /** Reads a stain, normalized as for the features: 0 for background, and about 1 for stained pixels. */
  readStain({ index, levels }: StainChannel): Float32Array {
    this.loadSource(new Float32Array(this.image.read(index, this.window)));
    this.planes.normalizePlane(SOURCE, levels);
    return this.copyPlane(SOURCE);
  }

  readMean(stains: readonly StainChannel[]): Float32Array {
    const mean = new Float32Array(this.pixelCount);
    for (const stain of stains) {
      const plane = this.readStain(stain);
      for (let pixel = 0; pixel < mean.length; pixel++) mean[pixel] += plane[pixel] / stains.length;
    }
    return mean;
  }

  getGaussian(scale: number): Gaussian {
    return createGaussian(Math.max(scale / this.pixelSize, MIN_SIGMA));
  }

  smoothPlane(plane: Float32Array, scale: number): Float32Array {
    return this.smoothAtScales(plane, [scale])[0];
  }

  smoothAtScales(plane: Float32Array, scales: readonly number[]): Float32Array[] {
    this.loadSource(plane);
    return scales.map((scale) => {
      this.planes.smoothPlane(this.getGaussian(scale), SOURCE, VERTICAL, SMOOTH, this.window);
      return this.copyPlane(SMOOTH);
    });
  }

  /**
   * Returns each pixel's ridge strength from the Hessian: the curvature across a bright line, reduced by the curvature
   * along it, which suppresses blobs.
   */
  computeRidges(plane: Float32Array, scale: number): Float32Array {
    const { planes, window } = this;
    const gaussian = this.getGaussian(scale);
    this.loadSource(plane);
    planes.filterPlane("vertical", gaussian, SOURCE, [VERTICAL, VERTICAL_SLOPE, VERTICAL_CURVATURE], {
      ...window,
      marginX: gaussian.radius,
    });
    planes.filterPlane("horizontal", gaussian, VERTICAL, [SMOOTH, SLOPE, XX], window);
    planes.filterPlane("horizontal", gaussian, VERTICAL_SLOPE, [SLOPE, XY], window);
    planes.filterPlane("horizontal", gaussian, VERTICAL_CURVATURE, [YY], window);
    const [ridge, xy, yy] = [XX, XY, YY].map((planeIndex) => this.copyPlane(planeIndex));
    for (let pixel = 0; pixel < ridge.length; pixel++) {
      const mean = (ridge[pixel] + yy[pixel]) / 2;
      const halfEigengap = Math.sqrt((mean - yy[pixel]) ** 2 + xy[pixel] ** 2);
      ridge[pixel] = gaussian.sigma ** 2 * Math.max(0, halfEigengap - mean + Math.min(0, mean + halfEigengap) / 2);
    }
    return ridge;
  }

  private loadSource(plane: Float32Array): void {
    const { width, height } = this.window;
    const { margin, stride } = this.planes;
    const band = { width, height, rowCount: height, channels: [plane] };
    copyWithMargin(band, 0, { x: 0, y: 0, width, height }, margin, this.planes.getPixels(SOURCE), stride);
  }

  private copyPlane(plane: number): Float32Array {
    const { width, height } = this.window;
    const { margin, stride } = this.planes;
    const source = this.planes.getPixels(plane).subarray(margin * stride + margin);
    const result = new Float32Array(this.pixelCount);
    for (let row = 0; row < height; row++) result.set(source.subarray(row * stride, row * stride + width), row * width);
    return result;
  }
}
