import { formatInteger } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { matchRows } from "../../data/join.ts";
import { asText, columnNamed, type Table, takeRows } from "../../data/table.ts";
import { findNumbers, indexCentroids } from "./neighbor-graph.ts";
import { findImageColumn, type SortedCells } from "./sorted-cells.ts";

/** Maximum distance between an example and its cell, as a fraction of the distance from that cell to the next. */
const MAX_RELATIVE_DISTANCE = 0.75;
/** Minimum fraction of the examples that are found by id, for the ids to be those of the cell table. */
const MIN_ID_AGREEMENT = 0.9;
const MISSING_LABEL_PATTERN = /^(|NA|NaN|nan|<NA>|#N\/A)$/;

/** Labeled cells, by their ascending rows in a sorted cell table. */
export interface Examples {
  readonly rows: Uint32Array;
  readonly labels: readonly string[];
}

/** Returns the row of the cell at each example's position, or -1. Returns undefined if a table has no centroids. */
function findRowsByPosition(cells: SortedCells, examples: Table): Int32Array | undefined {
  const [x, y] = [findNumbers(examples, "centroid_x"), findNumbers(examples, "centroid_y")];
  const centroids = x && y && indexCentroids(cells);
  if (!x || !y || !centroids) return undefined;
  const { levels, codes } = findImageColumn(examples);
  const trees = levels.map(
    (name) => centroids.trees[name === "" && cells.samples.length === 1 ? 0 : cells.samples.indexOf(name)],
  );
  return Int32Array.from(codes, (code, example) => {
    const tree = trees[code];
    if (!tree?.ids.length || !Number.isFinite(x[example] + y[example])) return -1;
    tree.findNearest(x[example], y[example], 1);
    const [index, squaredDistance] = [tree.nearestIndices[0], tree.nearestSquaredDistances[0]];
    tree.findNearest(tree.x[index], tree.y[index], 2);
    return squaredDistance <= MAX_RELATIVE_DISTANCE ** 2 * tree.nearestSquaredDistances[1] ? tree.ids[index] : -1;
  });
}

function findRowsById({ table }: SortedCells, examples: Table): Int32Array {
  const rows = new Int32Array(examples.rows).fill(-1);
  const { left, right } = matchRows(examples, table);
  for (const [match, example] of left.entries()) rows[example] = right[match];
  return rows;
}

/** Returns each example's row: that of its id, unless the examples' positions show that the ids are of another mask. */
function findExampleRows(cells: SortedCells, examples: Table): Int32Array {
  const rowsById = findRowsById(cells, examples);
  const rowsByPosition = findRowsByPosition(cells, examples);
  if (!rowsByPosition) return rowsById;
  const located = [...rowsByPosition.keys()].filter((example) => rowsByPosition[example] >= 0);
  const comparable = located.filter((example) => rowsById[example] >= 0);
  const agreementCount = comparable.filter((example) => rowsById[example] === rowsByPosition[example]).length;
  if (agreementCount > 0 && agreementCount >= MIN_ID_AGREEMENT * comparable.length) return rowsById;
  if (located.length >= examples.rows / 2) return rowsByPosition;
  throw new InputError(
    `Only ${formatInteger(located.length)} of the ${formatInteger(examples.rows)} examples are at the position of a cell. Check their sample names and units, or remove their x and y columns to match them by id.`,
  );
}

/**
 * Finds the cells that `examples` labels in its column `columnName`. Examples without a label are skipped, as are those
 * of cells that the table lacks, which quality control may have removed.
 */
export function matchExamples(cells: SortedCells, examples: Table, columnName: string): Examples {
  const { levels, codes } = asText(columnNamed(examples, columnName));
  const names = levels.map((level) => level.trim());
  const labeledRows = [...codes.keys()].filter((row) => !MISSING_LABEL_PATTERN.test(names[codes[row]]));
  const rows = labeledRows.length > 0 ? findExampleRows(cells, takeRows(examples, labeledRows)) : [];
  const labelByRow = new Map<number, string>();
  for (const [example, row] of rows.entries()) {
    const label = names[codes[labeledRows[example]]];
    // Two examples can be in one cell of another mask. The smaller label is kept, so that their order does not matter.
    if (row >= 0 && !((labelByRow.get(row) ?? label) < label)) labelByRow.set(row, label);
  }
  if (labelByRow.size === 0 && labeledRows.length > 0) {
    throw new InputError(
      `None of the ${formatInteger(labeledRows.length)} examples is in the cell table. Check their "sample" and "cell" columns.`,
    );
  }
  const sortedRows = Uint32Array.from(labelByRow.keys()).sort();
  return { rows: sortedRows, labels: Array.from(sortedRows, (row) => labelByRow.get(row) as string) };
}
