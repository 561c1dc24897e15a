import { formatCount } from "../../../engine/common/format.ts";
import { InputError, type Part } from "../../../engine/module/index.ts";
import { filterRowIndices, requireMatchingRows } from "../../data/join.ts";
import { asText, type Column, type Table, takeRows } from "../../data/table.ts";
import { stackTables } from "../../data/table-stack.ts";
import { gatherUint32, scatterUint32 } from "../../numerics/gather.ts";

/** The user's cell tables. Each is either one table for all samples, or one part for each sample. */
export interface CellTableParts {
  readonly table?: readonly Part<Table>[];
  readonly marker_table?: readonly Part<Table>[];
  readonly label_table?: readonly Part<Table>[];
}

export const getPartSample = ({ at: coordinates }: Pick<Part<unknown>, "at">) =>
  coordinates.find(([axis]) => axis === "sample")?.[1].toString();

/**
 * Returns the cells of `sample`, without a `sample` column. If the table's own sample names include `sample`, only
 * those rows are kept. Several other names identify the images of the sample, and become the key `sample_image`.
 */
function selectSampleRows(table: Table, sample: string): Table {
  const column = table.columns.find(({ name }) => name === "sample");
  if (!column) return table;
  const { levels, codes } = asText(column);
  const columns = table.columns.filter((other) => other !== column);
  const code = levels.indexOf(sample);
  if (code >= 0)
    return takeRows(
      { ...table, columns },
      filterRowIndices(table.rows, (row) => codes[row] === code),
    );
  return { ...table, columns: [{ ...asText(column), name: "sample_image", role: "key" }, ...columns] };
}

/** Concatenates the parts, each under its sample's name in the sheet. */
async function stackSampleTables(parts: readonly Part<Table>[], param: string): Promise<Table> {
  if (parts.length === 1 && getPartSample(parts[0]) === undefined) return parts[0].load();
  const tables = await Array.fromAsync(parts, async (part) => {
    const sample = getPartSample(part);
    if (sample !== undefined) return selectSampleRows(await part.load(), sample);
    throw new InputError(`"${param}" takes one table, or tables that are gathered over the axis "sample".`);
  });
  const isImageKey = ({ name }: Column) => name === "sample_image";
  const hasSeveralImages = tables.some(({ columns }) =>
    columns.some((column) => isImageKey(column) && asText(column).levels.length > 1),
  );
  return stackTables(
    tables.map((table, index) => ({
      at: parts[index].at,
      load: async () =>
        hasSeveralImages ? table : { ...table, columns: table.columns.filter((column) => !isImageKey(column)) },
    })),
  );
}

/** Returns `column` in the row order of another table, with a missing value in each row that has no match. */
function alignColumn(
  column: Column,
  { left, right }: { left: Uint32Array; right: Uint32Array },
  rowCount: number,
): Column {
  if ("values" in column) {
    const values = new Float64Array(rowCount).fill(Number.NaN);
    for (let match = 0; match < left.length; match++) values[left[match]] = column.values[right[match]];
    return { ...column, values };
  }
  const levels = left.length === rowCount || column.levels.includes("") ? column.levels : [...column.levels, ""];
  const codes = new Uint32Array(rowCount).fill(levels.indexOf(""));
  scatterUint32(codes, left, gatherUint32(column.codes, right));
  return { ...column, levels, codes };
}

/**
 * Joins the cell tables on their keys. The first table lists the cells. The markers of `marker_table` and the column
 * `labelColumn` of `label_table` replace columns of the same name. Returns undefined if there is no table.
 */
export async function joinCellTables(parts: CellTableParts, labelColumn?: string): Promise<Table | undefined> {
  let cells: Table | undefined;
  const notes: string[] = [];
  for (const param of ["table", "marker_table", "label_table"] as const) {
    const table = parts[param] && (await stackSampleTables(parts[param], param));
    if (!table) continue;
    if (!cells) {
      cells = table;
      continue;
    }
    const { rows: rowCount, columns, transform }: Table = cells;
    const matches = requireMatchingRows(cells, table);
    const isPreferred = ({ name, role }: Column) =>
      param === "marker_table" ? role === "marker" : name === labelColumn;
    const isNew = ({ name, role }: Column) => role !== "marker" && !columns.some((column) => column.name === name);
    const addedColumns = table.columns.filter(
      (column) => column.role !== "key" && (isPreferred(column) || isNew(column)),
    );
    cells = {
      rows: rowCount,
      columns: [
        ...columns.filter((column) => !addedColumns.some(({ name }) => name === column.name)),
        ...addedColumns.map((column) => alignColumn(column, matches, rowCount)),
      ],
      transform: param === "marker_table" ? table.transform : transform,
    };
    const unmatchedCount = table.rows - matches.left.length;
    if (unmatchedCount > 0)
      notes.push(`Left out ${formatCount(unmatchedCount, "row")} of ${param} that no cell of the first table matches.`);
  }
  return cells && { ...cells, notes };
}
