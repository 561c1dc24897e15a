import codes, { type Exports as Encoder } from "./codes.wasm.ts";
import filters, { type Exports } from "./filters.wasm.ts";
import type { IntensityLevels } from "./levels.ts";
import type { Gaussian } from "./scales.ts";

/** Normalized intensities (see `IntensityLevels`) are clamped to this value. */
const MAX_INTENSITY = 14;
/** Number of padding columns that each row needs, which is the number of pixels that the kernels process at a time. */
export const PADDING_COLUMNS = 8;
const LANES = 4;

/** A `width` by `height` rectangle inside a plane's margin, extended on each side by `marginX` and `marginY`. */
export interface FilterArea {
  readonly width: number;
  readonly height: number;
  readonly marginX?: number;
  readonly marginY?: number;
}

export const getTapsLength = (radius: number) => 3 * LANES * (radius + 1);

/** Indexed f32 planes of equal size in a kernel's memory, with Gaussian filters from one plane to another. */
export class FilterPlanes {
  readonly kernel: Exports;
  readonly encoder: Encoder;
  private loadedGaussian?: Gaussian;
  private readonly heap: { memory: WebAssembly.Memory; planes: Float32Array; taps: Float32Array };
  /** Number of pixels per row. `stride` and `planeLength` are multiples of 4. */
  readonly stride: number;
  readonly planeLength: number;
  readonly margin: number;

  constructor(
    heap: { memory: WebAssembly.Memory; planes: Float32Array; taps: Float32Array },
    stride: number,
    planeLength: number,
    margin: number,
  ) {
    this.heap = heap;
    this.stride = stride;
    this.planeLength = planeLength;
    this.margin = margin;
    this.kernel = filters(heap.memory);
    this.encoder = codes(heap.memory);
  }

  getPixels(plane: number): Float32Array {
    return this.heap.planes.subarray(plane * this.planeLength, (plane + 1) * this.planeLength);
  }

  getAddress(plane: number): number {
    return this.heap.planes.byteOffset + 4 * plane * this.planeLength;
  }

  /**
   * Converts a `FilterArea` to kernel arguments. The byte offset `first` locates its first pixel, and `stride` is in
   * bytes.
   */
  getExtent({
    width,
    height,
    marginX = 0,
    marginY = 0,
  }: FilterArea): [first: number, width: number, height: number, stride: number] {
    const offset = (this.margin - marginY) * this.stride + this.margin - marginX;
    return [4 * offset, width + 2 * marginX, height + 2 * marginY, 4 * this.stride];
  }

  /**
   * Normalizes `plane` in place and takes its square root, so that edges of dim and bright cells have similar weight.
   */
  normalizePlane(plane: number, { low, gain }: IntensityLevels): void {
    this.kernel.normalizePlane(this.getAddress(plane), 4 * this.planeLength, low, gain, MAX_INTENSITY);
  }

  /**
   * Filters `source` along one axis. `targets` receive the smoothed plane and, optionally, its first and second
   * derivatives.
   */
  filterPlane(
    direction: "horizontal" | "vertical",
    gaussian: Gaussian,
    source: number,
    targets: number[],
    area: FilterArea,
  ): void {
    const [smooth, slope = 0, curvature = 0] = targets.map((target) => this.getAddress(target));
    const step = direction === "horizontal" ? 4 : 4 * this.stride;
    const taps = this.loadTaps(gaussian);
    const sourceAddress = this.getAddress(source);
    this.kernel.applyGaussian(
      sourceAddress,
      smooth,
      slope,
      curvature,
      targets.length,
      taps,
      gaussian.radius,
      step,
      ...this.getExtent(area),
    );
  }

  /** Applies a 2-D Gaussian to `source`. `target` may equal `source`. */
  smoothPlane(gaussian: Gaussian, source: number, scratch: number, target: number, area: FilterArea): void {
    this.filterPlane("vertical", gaussian, source, [scratch], { ...area, marginX: gaussian.radius });
    this.filterPlane("horizontal", gaussian, scratch, [target], area);
  }

  private loadTaps(gaussian: Gaussian): number {
    const { taps } = this.heap;
    if (this.loadedGaussian === gaussian) return taps.byteOffset;
    this.loadedGaussian = gaussian;
    for (let index = 0; index < getTapsLength(gaussian.radius); index++) {
      const tap = Math.floor(index / LANES);
      const weight = gaussian.weights[tap % 3][Math.floor(tap / 3)];
      // Weights below 1e-7 are negligible, and would produce slow subnormal numbers.
      taps[index] = Math.abs(weight) < 1e-7 ? 0 : weight;
    }
    return taps.byteOffset;
  }
}
