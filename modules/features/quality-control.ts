import { InputError } from "../../engine/module/index.ts";
import { filterRowIndices } from "../data/join.ts";
import {
  finiteValues,
  numberColumn,
  numberColumnsWithRole,
  numbersNamed,
  type Table,
  tableFromRecords,
  takeRows,
} from "../data/table.ts";
import { assertPixelUnits } from "../data/table-units.ts";
import { median, medianAbsoluteDeviation } from "../numerics/statistics.ts";
import type { ColumnHeader } from "../ports/table-sketch.ts";

export interface QualityControlLimits {
  readonly nuclear?: readonly string[];
  readonly nuclear_mads: number;
  readonly min_area?: number;
  readonly max_area?: number;
  readonly min_area_ratio: number;
  readonly max_area_ratio: number;
}

const getFiniteColumn = (cells: Table, name: string) => finiteValues(numberColumn(name, numbersNamed(cells, name)));

/** Returns each value's signed deviation from the median, in MADs. If the MAD is 0, all scores are 0. */
function computeMadScores(values: Float64Array): Float64Array {
  const center = median(values);
  const mad = medianAbsoluteDeviation(values);
  return values.map((value) => (mad > 0 ? (value - center) / mad : 0));
}

/**
 * Returns each cell's nuclear MAD score. `stains` are standardized before they are summed, so that the brightest stain
 * does not dominate.
 */
function computeNuclearDeviations(stains: readonly Float64Array[], rowCount: number): Float64Array {
  const sum = new Float64Array(rowCount);
  for (const stain of stains.map(computeMadScores)) for (let row = 0; row < rowCount; row++) sum[row] += stain[row];
  return stains.length > 1 ? computeMadScores(sum) : sum;
}

function computeAreaRange(areas: Float64Array, limits: QualityControlLimits): [number, number] {
  const medianArea = median(areas);
  const minArea = limits.min_area ?? limits.min_area_ratio * medianArea;
  const maxArea = limits.max_area ?? limits.max_area_ratio * medianArea;
  if (minArea > maxArea) {
    throw new InputError(
      `No cell can have an area from ${minArea} to ${maxArea} px. Lower min_area or raise max_area.`,
    );
  }
  return [minArea, maxArea];
}

export function assignNuclearRoles<C extends ColumnHeader>(
  columns: readonly C[],
  nuclear: readonly string[] = [],
): C[] {
  return columns.map((column) =>
    column.role === "marker" && nuclear.includes(column.name) ? { ...column, role: "nuclear" } : column,
  );
}

const [OUTLIER, SMALL, LARGE, PASSED] = [0, 1, 2, 3];

/**
 * Returns each cell's status code. The code is that of the first test that the cell fails, so the per-status counts sum
 * to the cell count.
 */
function classifyCells(
  deviations: Float64Array,
  areas: Float64Array,
  maxMads: number,
  minArea: number,
  maxArea: number,
) {
  return new Uint8Array(areas.length).map((_, row) => {
    if (Math.abs(deviations[row]) > maxMads) return OUTLIER;
    if (areas[row] < minArea) return SMALL;
    return areas[row] > maxArea ? LARGE : PASSED;
  });
}

/** Removes the cells that violate `limits`, and returns the remaining cells and the count for each status. */
export function applyQualityControl(cells: Table, limits: QualityControlLimits): { cells: Table; counts: Table } {
  const nuclear = limits.nuclear ?? numberColumnsWithRole(cells, "nuclear").map(({ name }) => name);
  const deviations = computeNuclearDeviations(
    nuclear.map((name) => getFiniteColumn(cells, name)),
    cells.rows,
  );
  const hasAreaLimit = (limits.min_area ?? limits.max_area) != null;
  if (hasAreaLimit) assertPixelUnits(cells.columns, ["area"], "Quality control with min_area or max_area");
  const shouldTestArea = hasAreaLimit || cells.columns.some(({ name }) => name === "area");
  const areas = shouldTestArea ? getFiniteColumn(cells, "area") : new Float64Array(cells.rows);
  const [minArea, maxArea] = computeAreaRange(areas, limits);
  const statuses = classifyCells(deviations, areas, limits.nuclear_mads, minArea, maxArea);
  const findRowsWithStatus = (status: number) => filterRowIndices(cells.rows, (row) => statuses[row] === status);
  const [outlierRows, smallRows, largeRows, passedRows] = [OUTLIER, SMALL, LARGE, PASSED].map(findRowsWithStatus);
  const counts = {
    cells: cells.rows,
    nuclear_outliers: outlierRows.length,
    too_small: smallRows.length,
    too_large: largeRows.length,
    kept: passedRows.length,
  };
  const columns = assignNuclearRoles(cells.columns, nuclear);
  return { cells: takeRows({ ...cells, columns }, passedRows), counts: tableFromRecords([counts]) };
}
