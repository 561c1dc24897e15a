import { requireMatchingRows } from "../../data/join.ts";
import { getLabelColumn } from "../../data/label-column.ts";
import { assertMarkersKnown, finiteValues, numberColumnsWithRole, type Table, takeRows } from "../../data/table.ts";
import { assertUntransformedTable } from "../../data/table-markers.ts";
import { countCodes } from "../../numerics/gather.ts";

/** Marker statistics of each group of cells, indexed as `[group][marker]`. The means of an empty group are 0. */
export interface MarkerProfiles {
  /** The cells that have a label. `codes` contains each cell's group index. */
  readonly cells: Table;
  readonly codes: Uint32Array;
  readonly names: readonly string[];
  readonly markers: readonly string[];
  readonly sizes: Float64Array;
  /** Means on the raw scale, on which spillover is additive. */
  readonly means: readonly Float64Array[];
  /** Means on the arcsinh scale, used to compare clusters. Unlike the logarithm, arcsinh accepts negative values. */
  readonly arcsinhMeans: readonly Float64Array[];
  /** Pooled within-group standard deviation of each marker on the arcsinh scale, or Infinity for a constant marker. */
  readonly withinDeviations: Float64Array;
}

/** Relative lower bound on the within-group variance, which prevents division by zero on noise-free synthetic data. */
const MIN_WITHIN_VARIANCE_FRACTION = 1e-4;

export function computeMarkerProfiles(table: Table, labels: Table): MarkerProfiles {
  assertUntransformedTable(table);
  const { left: cellRows, right: labelRows } = requireMatchingRows(table, labels);
  const cells = cellRows.length === table.rows ? table : takeRows(table, cellRows);
  const column = getLabelColumn(labels);
  const [names, codes] = [column.levels, labelRows.map((row) => column.codes[row])];
  assertMarkersKnown(cells.columns);
  const columns = numberColumnsWithRole(cells, "marker");
  const sizes = new Float64Array(countCodes(codes, names.length));
  const [means, arcsinhMeans] = [0, 1].map(() => names.map(() => new Float64Array(columns.length)));
  const withinDeviations = Float64Array.from(columns, (column, marker) => {
    const values = finiteValues(column);
    const scaled = values.map(Math.asinh);
    for (let row = 0; row < codes.length; row++) {
      means[codes[row]][marker] += values[row] / sizes[codes[row]];
      arcsinhMeans[codes[row]][marker] += scaled[row] / sizes[codes[row]];
    }
    let [withinSumOfSquares, sumOfSquaresFromFirst] = [0, 0];
    for (let row = 0; row < codes.length; row++) {
      withinSumOfSquares += (scaled[row] - arcsinhMeans[codes[row]][marker]) ** 2;
      sumOfSquaresFromFirst += (scaled[row] - scaled[0]) ** 2;
    }
    return sumOfSquaresFromFirst > 0
      ? Math.sqrt(Math.max(withinSumOfSquares, MIN_WITHIN_VARIANCE_FRACTION * sumOfSquaresFromFirst) / codes.length)
      : Infinity;
  });
  return {
    cells,
    codes,
    names,
    markers: columns.map(({ name }) => name),
    sizes,
    means,
    arcsinhMeans,
    withinDeviations,
  };
}

/**
 * Returns up to three markers whose mean in `group` is at least 1 standard deviation above the overall mean, highest
 * first.
 */
export function listEnrichedMarkers(
  { arcsinhMeans, withinDeviations, sizes, markers, codes }: MarkerProfiles,
  group: number,
): string[] {
  const computeOverallMean = (marker: number) =>
    arcsinhMeans.reduce((sum, groupMeans, groupIndex) => sum + groupMeans[marker] * sizes[groupIndex], 0) /
    codes.length;
  return markers
    .map((name, marker) => ({
      name,
      zScore: (arcsinhMeans[group][marker] - computeOverallMean(marker)) / withinDeviations[marker],
    }))
    .filter(({ zScore }) => zScore >= 1)
    .sort((a, b) => b.zScore - a.zScore)
    .slice(0, 3)
    .map(({ name }) => name);
}
