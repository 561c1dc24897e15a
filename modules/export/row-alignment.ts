import { InputError, suggest, Type } from "../../engine/module/index.ts";
import { filterRowIndices, matchRows } from "../data/join.ts";
import type { Mask } from "../data/mask.ts";
import { asText, type Column, numberColumn, type Table, takeRows } from "../data/table.ts";

/** Returns, for each row of `left`, the index of the row of `right` with the same key, or -1. */
export function leftJoinRows(left: Table, right: Table): Int32Array {
  const matched = matchRows(left, right);
  const rightRows = new Int32Array(left.rows).fill(-1);
  for (let pair = 0; pair < matched.left.length; pair++) rightRows[matched.left[pair]] = matched.right[pair];
  return rightRows;
}

/** Gathers the column's values at `rowIndices`. An index of -1 produces a missing value. */
export function gatherOrMissing(column: Column, rowIndices: Int32Array): Column {
  if ("values" in column) {
    const values = new Float64Array(rowIndices.length);
    for (let i = 0; i < rowIndices.length; i++)
      values[i] = rowIndices[i] < 0 ? Number.NaN : column.values[rowIndices[i]];
    return { ...column, values };
  }
  const levels = column.levels.includes("") || !rowIndices.includes(-1) ? column.levels : [...column.levels, ""];
  const missingCode = levels.indexOf("");
  const codes = new Uint32Array(rowIndices.length).map((_, i) =>
    rowIndices[i] < 0 ? missingCode : column.codes[rowIndices[i]],
  );
  return { ...column, levels, codes };
}

export const sampleParam = Type.Optional(
  Type.String({ description: "The sample to select, if the table contains several: usually `$sample`." }),
);

/**
 * Returns the rows of `cells` that belong to `sample`. If `sample` is undefined, `cells` must contain only one sample.
 */
export function selectSampleRows(cells: Table, sample: string | undefined): Table {
  const column = cells.columns.find(({ name }) => name === "sample");
  if (!column) return cells;
  const { levels, codes } = asText(column);
  if (sample === undefined) {
    if (codes.every((code) => code === codes[0])) return cells;
    throw new InputError('The table contains several samples, but a mask covers only one. Set "sample" to its name.');
  }
  const code = levels.indexOf(sample);
  if (code < 0 && cells.rows > 0)
    throw new InputError(`The table has no sample "${sample}". ${suggest(sample, levels)}`);
  return takeRows(
    cells,
    filterRowIndices(cells.rows, (row) => codes[row] === code),
  );
}

/** Returns a table of the mask's labels as `cell` keys. Throws an InputError if the mask lacks a cell of `cells`. */
export function createMaskKeyTable(mask: Mask, cells: Table): Table {
  const keys = {
    rows: mask.labels.length,
    columns: [numberColumn("cell", mask.labels, "key")],
    origins: [mask.origin],
  };
  const missingCount = cells.rows - matchRows(cells, keys).left.length;
  if (missingCount === 0) return keys;
  throw new InputError(
    `${missingCount} of the table's ${cells.rows} cells are not in the mask. Provide the mask on which they were measured.`,
  );
}
