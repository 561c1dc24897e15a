import type { FilterArea, FilterPlanes } from "./filter-planes.ts";
import { FEATURES_PER_SCALE, type FeatureScale } from "./scales.ts";

/** Plane indices. The kernel's `encodeDerivedFeatures` depends on the order of the first ten. */
const [SMOOTH, NARROW, X, Y, XX, XY, YY, TENSOR_XX, TENSOR_XY, TENSOR_YY] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];
/**
 * Plane indices of the outputs of the vertical pass. These outputs reuse the structure tensor's planes, which are
 * written later.
 */
const [VERTICAL, VERTICAL_SLOPE, VERTICAL_CURVATURE] = [TENSOR_XX, TENSOR_XY, TENSOR_YY];
const SCRATCH = 10;
export const SOURCE_PLANE_INDEX = 11;
export const PLANE_COUNT = 12;

/** Quantization gains. Codes are linear in the value up to 1 / gain, and logarithmic above it. */
export const SMOOTHED_FEATURE_GAIN = 4;
export const DERIVED_FEATURE_GAIN = 128;
/**
 * Lower bound of the sigma by which derivatives are scale-normalized, so that all scales use the full range of codes.
 */
const MIN_NORMALIZATION_SIGMA = 0.7;

/** Memory layout of a tile's feature codes: `stride` bytes between rows, and `pitch` bytes between features. */
interface CodeLayout {
  readonly address: number;
  readonly stride: number;
  readonly pitch: number;
}

function computeDerivatives(planes: FilterPlanes, { main, narrow, outer }: FeatureScale, area: FilterArea): void {
  const paddedArea = { ...area, marginX: outer.radius, marginY: outer.radius };
  planes.filterPlane("vertical", main, SOURCE_PLANE_INDEX, [VERTICAL, VERTICAL_SLOPE, VERTICAL_CURVATURE], {
    ...paddedArea,
    marginX: outer.radius + main.radius,
  });
  planes.filterPlane("horizontal", main, VERTICAL, [SMOOTH, X, XX], paddedArea);
  planes.filterPlane("horizontal", main, VERTICAL_SLOPE, [Y, XY], paddedArea);
  planes.filterPlane("horizontal", main, VERTICAL_CURVATURE, [YY], area);
  planes.smoothPlane(narrow, SOURCE_PLANE_INDEX, SCRATCH, NARROW, area);
  const tensor = [TENSOR_XX, TENSOR_XY, TENSOR_YY];
  const [x, y, xx, xy, yy] = [X, Y, ...tensor].map((plane) => planes.getAddress(plane));
  planes.kernel.computeGradientProducts(x, y, xx, xy, yy, ...planes.getExtent(paddedArea));
  for (const plane of tensor) planes.smoothPlane(outer, plane, SCRATCH, plane, area);
}

/**
 * Computes and quantizes the features of the channel in plane `SOURCE_PLANE_INDEX` at each of `scales`, and writes them
 * to `codes`.
 */
export function encodeChannelFeatures(
  planes: FilterPlanes,
  scales: readonly FeatureScale[],
  area: FilterArea,
  codes: CodeLayout,
): void {
  const { encoder } = planes;
  const [offset, width, height, stride] = planes.getExtent(area);
  let feature = 0;
  for (const scale of scales) {
    const isFinest = feature === 0;
    if (isFinest) planes.smoothPlane(scale.main, SOURCE_PLANE_INDEX, SCRATCH, SMOOTH, area);
    else computeDerivatives(planes, scale, area);
    const sigma = Math.max(scale.main.sigma, MIN_NORMALIZATION_SIGMA);
    for (let row = 0; row < height; row++) {
      const sourceAddress = planes.getAddress(SMOOTH) + offset + row * stride;
      const targetAddress = codes.address + feature * codes.pitch + row * codes.stride;
      encoder.encodeLevels(sourceAddress, targetAddress, width, SMOOTHED_FEATURE_GAIN);
      if (!isFinest)
        encoder.encodeDerivedFeatures(
          sourceAddress,
          4 * planes.planeLength,
          targetAddress + codes.pitch,
          codes.pitch,
          width,
          DERIVED_FEATURE_GAIN,
          sigma,
        );
    }
    feature += isFinest ? 1 : FEATURES_PER_SCALE;
  }
}
