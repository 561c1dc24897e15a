import { InputError } from "../../../engine/module/index.ts";
import { numberColumnsWithRole, type Table } from "../../data/table.ts";
import { roundUp } from "../../numerics/distances.ts";
import { median } from "../../numerics/statistics.ts";

/** One measurement per cell. The model uses the standardized value (value - center) / scale. */
interface Feature {
  readonly values: Float64Array;
  readonly center: number;
  readonly scale: number;
}

/** Standardized features. */
export interface FeatureMatrix {
  /** One row per cell, zero-padded to a `width` that is a positive multiple of 4. */
  readonly markers: Float32Array;
  readonly markerCount: number;
  readonly width: number;
  /** The square root of each cell's area, which is less skewed than the area or its logarithm. */
  readonly sizes?: Float32Array;
}

const MEDIAN_SAMPLE_SIZE = 2048;
/** Clamping bound that keeps squared distances within single-precision range. */
const MAX_STANDARDIZED_VALUE = 1e6;

/**
 * Returns a feature centered at the median of `values` and scaled by the mean absolute deviation from that median.
 * Unlike the median absolute deviation, that scale is nonzero even if most values are 0.
 */
function createMarkerFeature(values: Float64Array): Feature {
  const step = Math.ceil(values.length / MEDIAN_SAMPLE_SIZE);
  const center = median(
    Float64Array.from({ length: Math.ceil(values.length / step) }, (_, index) => values[index * step]),
  );
  let deviationSum = 0;
  for (let row = 0; row < values.length; row++) deviationSum += Math.abs(values[row] - center);
  return { values, center, scale: deviationSum / values.length };
}

function createSizeFeature(areas: Float64Array): Feature {
  const row = areas.findIndex((area) => !(area > 0 && Number.isFinite(area)));
  if (row >= 0)
    throw new InputError(`The area in row ${row + 1} of the table is ${areas[row]}. Areas must be positive numbers.`);
  return { ...createMarkerFeature(areas.map(Math.sqrt)), center: 0 };
}

/** Returns a matrix of the standardized `features`, with `width` columns and one row per cell. */
function standardizeFeatures(features: readonly Feature[], cellCount: number, width: number): Float32Array {
  const rows = new Float32Array(cellCount * width);
  for (let cell = 0; cell < cellCount; cell++) {
    for (let feature = 0; feature < features.length; feature++) {
      const { values, center, scale } = features[feature];
      rows[cell * width + feature] = Math.max(
        -MAX_STANDARDIZED_VALUE,
        Math.min((values[cell] - center) / scale, MAX_STANDARDIZED_VALUE),
      );
    }
  }
  return rows;
}

const isNonConstant = ({ values }: Feature) => values.some((value) => value !== values[0]);

/**
 * Returns the standardized markers of `cells`, and the size feature if `cells` has an area column. Constant features
 * are omitted.
 */
export function extractFeatures(cells: Table): FeatureMatrix {
  const markers = numberColumnsWithRole(cells, "marker")
    .map(({ values }) => createMarkerFeature(values))
    .filter(isNonConstant);
  const area = numberColumnsWithRole(cells, "geometry").find(({ name }) => name.toLowerCase() === "area");
  const size = area && createSizeFeature(area.values);
  const width = Math.max(roundUp(markers.length, 4), 4);
  return {
    markers: standardizeFeatures(markers, cells.rows, width),
    markerCount: markers.length,
    width,
    sizes: size && isNonConstant(size) ? standardizeFeatures([size], cells.rows, 1) : undefined,
  };
}
