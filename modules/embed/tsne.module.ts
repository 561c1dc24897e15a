import { defineModule, InputError, optional, Type } from "../../engine/module/index.ts";
import { filterRowIndices, requireMatchingRows } from "../data/join.ts";
import {
  keyedLike,
  markerMatrix,
  type NumberColumn,
  numberColumn,
  numberColumnsWithRole,
  numbersNamed,
  type Table,
  takeRows,
} from "../data/table.ts";
import { requireFiniteMarkers } from "../data/table-markers.ts";
import { fillIndices } from "../numerics/gather.ts";
import { Random, type Seed, seedParam } from "../numerics/random.ts";
import { table } from "../ports/table.type.ts";
import { assertHasColumns, type ColumnHeader } from "../ports/table-sketch.ts";
import { computeTsne } from "./tsne/tsne.ts";

function findUnflaggedRows(cells: Table, name: string): Uint32Array {
  const flags = numbersNamed(cells, name);
  const invalidRow = flags.findIndex((flag) => flag !== 0 && flag !== 1);
  if (invalidRow < 0) return filterRowIndices(cells.rows, (row) => flags[row] === 0);
  throw new InputError(
    `"leave_out" needs a column of 0 and 1, and "${name}" has ${flags[invalidRow]} in row ${invalidRow + 1}.`,
  );
}

/** Returns up to `maxCells` rows that `excludeColumn` does not flag, in table order and without that column. */
function selectCellsToEmbed(
  cells: Table,
  excludeColumn: string | undefined,
  maxCells: number | undefined,
  seed: Seed,
): Table {
  let rows =
    excludeColumn === undefined ? fillIndices(new Uint32Array(cells.rows)) : findUnflaggedRows(cells, excludeColumn);
  if (maxCells !== undefined && rows.length > maxCells) {
    const sampledIndices = new Random(["mapped cells", seed]).permutation(rows.length).subarray(0, maxCells);
    rows = sampledIndices.sort().map((index) => rows[index]);
  }
  const withoutFlag = { ...cells, columns: cells.columns.filter(({ name }) => name !== excludeColumn) };
  // The markers are validated before subsetting, so that an error reports the row number of the input table.
  requireFiniteMarkers(withoutFlag);
  return rows.length === cells.rows ? withoutFlag : takeRows(withoutFlag, rows);
}

const getStainColumns = (table: Table) => [
  ...numberColumnsWithRole(table, "marker"),
  ...numberColumnsWithRole(table, "nuclear"),
];

/**
 * Returns the marker and nuclear columns of `colorBy`, joined to `cells` by key with NaN in unmatched rows. If
 * `colorBy` is undefined, returns those of `cells`.
 */
function getColorColumns(cells: Table, colorBy: Table | undefined): NumberColumn[] {
  if (!colorBy) return getStainColumns(cells);
  const { left, right } = cells.rows > 0 ? requireMatchingRows(cells, colorBy) : { left: [], right: [] };
  return getStainColumns(colorBy).map((column) => {
    const values = new Float64Array(cells.rows).fill(Number.NaN);
    for (let pair = 0; pair < left.length; pair++) values[left[pair]] = column.values[right[pair]];
    return { ...column, values };
  });
}

const AXIS_COLUMNS = ["tsne_1", "tsne_2"];

export default defineModule({
  name: "tsne",
  summary: "Embeds cells in two dimensions by t-SNE of their markers.",
  inputs: { cells: table, color_by: optional(table) },
  params: {
    perplexity: Type.Number({
      minimum: 1,
      default: 30,
      description: "The effective number of neighbors per cell. It is limited to a third of the other cells.",
    }),
    iterations: Type.Integer({ minimum: 50, default: 1000, description: "The number of gradient descent steps." }),
    components: Type.Integer({
      minimum: 2,
      default: 50,
      description: "A table with more markers than this is first reduced to this many principal components.",
    }),
    leave_out: Type.Optional(Type.String({ description: "A column of 0 and 1. Rows with 1 are excluded." })),
    most_cells: Type.Optional(
      Type.Integer({ minimum: 1, description: "The maximum number of cells. A larger table is randomly subsampled." }),
    ),
    seed: seedParam,
  },
  outputs: { embedding: table },
  check({ cells, color_by, leave_out }) {
    assertHasColumns(cells, leave_out === undefined ? [] : [leave_out]);
    const colors = (color_by === undefined ? cells : color_by)?.columns;
    if (!cells?.columns || !colors) return;
    const columns = [
      ...cells.columns.filter(({ role }) => role === "key"),
      ...AXIS_COLUMNS.map((name): ColumnHeader => ({ name, role: "value" })),
      ...colors.filter(({ role }) => role === "marker" || role === "nuclear"),
    ];
    return { embedding: { mostRows: cells.mostRows, columns } };
  },
  run({ cells, color_by, leave_out, most_cells, ...settings }, task) {
    const selectedCells = selectCellsToEmbed(cells, leave_out, most_cells, settings.seed);
    const colors = getColorColumns(selectedCells, color_by).filter(({ name }) => !AXIS_COLUMNS.includes(name));
    const points = computeTsne(markerMatrix(selectedCells), settings, task.parallel);
    const axes = AXIS_COLUMNS.map((name, axis) =>
      numberColumn(
        name,
        // Coordinates are single precision, so further digits would represent only rounding error.
        new Float64Array(selectedCells.rows).map((_, row) => Number(points[2 * row + axis].toPrecision(7))),
      ),
    );
    return {
      embedding: { ...keyedLike(selectedCells, [...axes, ...colors]), transform: (color_by ?? cells).transform },
    };
  },
});
