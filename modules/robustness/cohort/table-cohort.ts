import { formatCount } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { createDuplicateKeyError, findDuplicateCellKey } from "../../data/join.ts";
import { containsCentroid, type Regions } from "../../data/regions.ts";
import {
  asText,
  type Column,
  finiteValues,
  numberColumn,
  numberColumnsWithRole,
  type Table,
  takeRows,
} from "../../data/table.ts";
import { computeBounds, findCentroids } from "./centroids.ts";
import { computeSampleArea } from "./sample-record.ts";
import { formatSampleNames, type TableSample } from "./table-samples.ts";

const MICROMETERS_PER_UNIT = { µm: 1, mm: 1000 };

/** Removes the cells inside `exclude`, and sets the sample's area: the stated one, or its centroids' bounding box. */
export function applySampleExtent(cells: Table, { record, rows }: TableSample, exclude?: Regions): TableSample {
  const centroids = findCentroids(cells);
  if (!centroids) {
    if (!exclude) return { record, rows };
    throw new InputError('The "exclude" column requires centroids, and the table has none. Add "x" and "y" columns.');
  }
  const { unit } = centroids[0];
  if (exclude && unit && !record.pixel_size)
    throw new InputError(
      `The "exclude" regions are in pixels, and the table's centroids in ${unit}. Set "pixel_size".`,
    );
  // Any pixel size gives the same area for centroids that have a physical unit.
  const pixelSize = unit ? record.pixel_size || 1 : record.pixel_size;
  const scale = unit ? MICROMETERS_PER_UNIT[unit] / pixelSize : 1;
  const [xs, ys] = centroids.map(({ values }) => values);
  const bounds = computeBounds(centroids, rows, scale);
  const statedArea = record.area_source === "stated" ? record.area_mm2 : undefined;
  return {
    record: {
      ...record,
      area_mm2: computeSampleArea({ bounds, pixelSize, statedArea, exclude }),
    },
    rows: exclude ? rows.filter((row) => !containsCentroid(exclude, xs[row] * scale, ys[row] * scale)) : rows,
  };
}

/** Subtracts the area of `exclude` from the stated area of a sample that has an image. */
export function subtractExcludedArea({ record, rows }: TableSample, exclude?: Regions): TableSample {
  const { area_mm2: statedArea, pixel_size: pixelSize } = record;
  const bounds = { left: 0, top: 0, right: record.image_width, bottom: record.image_height };
  return { record: { ...record, area_mm2: computeSampleArea({ bounds, pixelSize, statedArea, exclude }) }, rows };
}

/** Removes the cells that have no marker values, and then the samples that have no cells. */
export function dropUnmeasuredCells(
  cells: Table,
  samples: readonly TableSample[],
): { samples: TableSample[]; notes: string[] } {
  const markers = numberColumnsWithRole(cells, "marker");
  const isMeasured = (row: number) => markers.some(({ values }) => !Number.isNaN(values[row]));
  const filtered = samples.map(({ record, rows }) => ({ record, rows: rows.filter(isMeasured) }));
  const emptyNames = filtered.flatMap(({ record, rows }) => (rows.length === 0 ? record.sample : []));
  if (emptyNames.length === samples.length)
    throw new InputError('No cell of these samples has marker values. Set "labels", or check "marker_table".');
  const droppedCount = filtered.reduce(
    (sum, { rows }, index) => sum + (rows.length && samples[index].rows.length - rows.length),
    0,
  );
  const notes = [
    emptyNames.length > 0 &&
      `Left out ${formatCount(emptyNames.length, "sample")} with no markers to assign types by: ${formatSampleNames(emptyNames)}.`,
    droppedCount > 0 &&
      `Left out ${formatCount(droppedCount, "cell")} with no markers from samples in which other cells have them.`,
  ];
  return { samples: filtered.filter(({ rows }) => rows.length > 0), notes: notes.filter((note) => note !== false) };
}

/**
 * Returns the cells of `samples` in order of sample and id, so that no result depends on the order of the file. Text ids
 * move to the column `cell_id`, and `cell` numbers the cells of each sample from 1.
 */
export function sortCells(cells: Table, samples: readonly TableSample[]): Table {
  const ids =
    cells.columns.find(({ name }) => name === "cell") ??
    numberColumn(
      "cell",
      new Float64Array(cells.rows).map((_, row) => row + 1),
    );
  const compareIds =
    "values" in ids
      ? (a: number, b: number) => ids.values[a] - ids.values[b]
      : (a: number, b: number) => (ids.levels[ids.codes[a]] < ids.levels[ids.codes[b]] ? -1 : 1);
  const rowCount = samples.reduce((sum, { rows }) => sum + rows.length, 0);
  const [order, codes, numbers] = [new Uint32Array(rowCount), new Uint32Array(rowCount), new Float64Array(rowCount)];
  let offset = 0;
  for (const [code, { rows }] of samples.entries()) {
    for (const [index, row] of rows.toSorted(compareIds).entries()) {
      order[offset] = row;
      codes[offset] = code;
      numbers[offset++] = "values" in ids ? ids.values[row] : index + 1;
    }
  }
  const otherColumns = cells.columns
    .filter(({ name }) => name !== "sample" && (name !== "cell" || "codes" in ids))
    .map(
      (column): Column =>
        column.role === "key"
          ? { ...asText(column), name: column === ids ? "cell_id" : column.name, role: "value" }
          : column,
    );
  const columns: Column[] = [
    { name: "sample", role: "key", levels: samples.map(({ record }) => record.sample), codes },
    numberColumn("cell", numbers, "key"),
    ...takeRows({ ...cells, columns: otherColumns }, order).columns,
  ];
  return { rows: rowCount, columns, transform: cells.transform };
}

/** Throws an InputError if a cell is listed twice, or if a centroid is missing. */
export function validateCells(cells: Table): void {
  const duplicateKey = findDuplicateCellKey(cells);
  if (duplicateKey) throw createDuplicateKeyError(duplicateKey);
  findCentroids(cells)?.forEach(finiteValues);
}
