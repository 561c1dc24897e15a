import { asText, type Column, fieldAt, type Table } from "../../modules/data/table.ts";
import { countCodes, fillIndices } from "../../modules/numerics/gather.ts";
import { COLUMN_NAMES } from "../shared/column-names.ts";

export const MISSING_ROW = -1;

const rowsBySampleCache = new WeakMap<Table, Map<string, Uint32Array> | undefined>();

export const findColumn = ({ columns }: Table, name: string) => columns.find((column) => column.name === name);

/** Groups the rows of `table` by its `sample` column with a counting sort. Returns undefined if it has no such column. */
function indexRowsBySample(table: Table): Map<string, Uint32Array> | undefined {
  return rowsBySampleCache.getOrInsertComputed(table, () => {
    const column = findColumn(table, "sample");
    if (!column) return undefined;
    const { levels, codes } = asText(column);
    const groups = Array.from(countCodes(codes, levels.length), (count) => new Uint32Array(count));
    const filledCounts = new Uint32Array(levels.length);
    for (let row = 0; row < codes.length; row++) groups[codes[row]][filledCounts[codes[row]]++] = row;
    return new Map(levels.flatMap((level, code) => (groups[code].length > 0 ? [[level, groups[code]]] : [])));
  });
}

export function listSampleNames(table: Table): string[] | undefined {
  return indexRowsBySample(table)?.keys().toArray();
}

/** Returns the rows of `sample`, or all rows if `table` has no `sample` column. */
export function listSampleRows(table: Table, sample: string): Uint32Array {
  const rowsBySample = indexRowsBySample(table);
  return rowsBySample ? (rowsBySample.get(sample) ?? new Uint32Array()) : fillIndices(new Uint32Array(table.rows));
}

/** Returns, for each cell ID in `ids`, the row of `table` that has that cell of `sample`, or `MISSING_ROW`. */
export function findCellRows(table: Table, sample: string, ids: Column): Int32Array {
  const matches = new Int32Array(("values" in ids ? ids.values : ids.codes).length).fill(MISSING_ROW);
  const tableIds = findColumn(table, COLUMN_NAMES.id);
  if (!tableIds) return matches;
  const rows = listSampleRows(table, sample);
  // Tables usually keep the order of the mask's labels, so a merge matches every row without a hash table.
  let matchedCount = 0;
  for (let index = 0; index < matches.length && matchedCount < rows.length; index++)
    if (fieldAt(ids, index) === fieldAt(tableIds, rows[matchedCount])) matches[index] = rows[matchedCount++];
  if (matchedCount === rows.length && "values" in ids && ids.role === "key") return matches;
  const rowById = new Map<unknown, number>();
  for (const row of rows) rowById.set(fieldAt(tableIds, row), row);
  return matches.map((_, index) => rowById.get(fieldAt(ids, index)) ?? MISSING_ROW);
}

/** Gathers `column` at `rows`. `MISSING_ROW` yields NaN or the empty string. */
export function alignColumn<Aligned extends Column>(column: Aligned, rows: Int32Array): Aligned {
  const source: Column = column;
  if ("values" in source) {
    const values = new Float64Array(rows.length);
    for (let index = 0; index < rows.length; index++)
      values[index] = rows[index] === MISSING_ROW ? Number.NaN : source.values[rows[index]];
    return { ...column, values };
  }
  const levels = source.levels.includes("") ? source.levels : [...source.levels, ""];
  const missingCode = levels.indexOf("");
  const codes = new Uint32Array(rows.length);
  for (let index = 0; index < rows.length; index++)
    codes[index] = rows[index] === MISSING_ROW ? missingCode : source.codes[rows[index]];
  return { ...column, levels, codes };
}
