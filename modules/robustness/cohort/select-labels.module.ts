import { formatInteger } from "../../../engine/common/format.ts";
import { defineModule, InputError, Type } from "../../../engine/module/index.ts";
import { UNKNOWN_LABEL } from "../../data/gates.ts";
import { type MatchedRows, requireMatchingRows } from "../../data/join.ts";
import { asText, columnNamed, keyedLike, numbersNamed, type Table, textColumn } from "../../data/table.ts";
import { table } from "../../ports/table.type.ts";
import { findCentroids } from "./centroids.ts";
import { formatSampleNames } from "./table-samples.ts";

/** Minimum correlation between the coordinates of the same cells in two tables. It holds for any unit or origin. */
const MIN_CENTROID_CORRELATION = 0.99;
const MISSING_LABEL_PATTERN = /^(|NA|NaN|nan|<NA>|#N\/A)$/;

/** Returns Pearson's correlation of the matched values, after centering them within each sample. */
function correlateWithinSamples(
  first: Float64Array,
  second: Float64Array,
  sampleCodes: Uint32Array,
  { left, right }: MatchedRows,
): number {
  let [firstSquares, secondSquares, products] = [0, 0, 0];
  for (const matches of Map.groupBy(left.keys(), (match) => sampleCodes[left[match]]).values()) {
    const firstMean = matches.reduce((sum, match) => sum + first[left[match]], 0) / matches.length;
    const secondMean = matches.reduce((sum, match) => sum + second[right[match]], 0) / matches.length;
    for (const match of matches) {
      const [a, b] = [first[left[match]] - firstMean, second[right[match]] - secondMean];
      firstSquares += a * a;
      secondSquares += b * b;
      products += a * b;
    }
  }
  return products / Math.sqrt(firstSquares * secondSquares);
}

/** Returns the number of cells and the highest cell id of each sample. */
function summarizeIds(cells: Table): Map<string, { count: number; maxId: number }> {
  const { levels, codes } = asText(columnNamed(cells, "sample"));
  const summaries = levels.map(() => ({ count: 0, maxId: 0 }));
  for (const [row, id] of numbersNamed(cells, "cell").entries()) {
    const summary = summaries[codes[row]];
    summary.count++;
    summary.maxId = Math.max(summary.maxId, id);
  }
  return new Map(levels.map((sample, code) => [sample, summaries[code]]));
}

/**
 * Returns whether each sample's ids in `labelTable` are 1 to n, although a mask has a higher label. A table with no id
 * column is numbered by row, so its ids are shifted if any cell was removed from it.
 */
function hasRowNumberIds(cells: Table, labelTable: Table): boolean {
  const listed = summarizeIds(labelTable);
  return (
    listed.values().every(({ count, maxId }) => count === maxId) &&
    summarizeIds(cells)
      .entries()
      .some(([sample, { maxId }]) => maxId > (listed.get(sample)?.maxId ?? Infinity))
  );
}

/** Throws an InputError if most cells have no row in `labelTable`, or if the rows with their ids are other cells. */
function assertSameCells(cells: Table, labelTable: Table, matches: MatchedRows): void {
  const remedy =
    "The table's cell ids must be the labels of the masks. To use only the table, remove the sheet's image and mask columns.";
  if (matches.left.length < cells.rows / 2)
    throw new InputError(
      `Only ${formatInteger(matches.left.length)} of the masks' ${formatInteger(cells.rows)} cells are in the table. ${remedy}`,
    );
  const [measured, listed] = [findCentroids(cells), findCentroids(labelTable)];
  if (!listed && hasRowNumberIds(cells, labelTable))
    throw new InputError(`The table's cells are numbered by row, and the masks have higher labels. ${remedy}`);
  if (!measured || !listed) return;
  const { codes } = asText(columnNamed(cells, "sample"));
  // Tools differ in which axis they call x, and in the direction of y.
  const isConsistent = ({ values }: (typeof measured)[number]) =>
    listed.some(
      (other) => !(Math.abs(correlateWithinSamples(values, other.values, codes, matches)) < MIN_CENTROID_CORRELATION),
    );
  if (!measured.every(isConsistent))
    throw new InputError(`The table's centroids are not those of the masks' cells with the same ids. ${remedy}`);
}

/** Throws an InputError if a sample has cells but no label, because every share in it would be 0. */
function assertSamplesHaveLabels(cells: Table, labels: readonly string[], column: string): void {
  const { levels, codes } = asText(columnNamed(cells, "sample"));
  const labeledCodes = new Set(codes.filter((_, row) => labels[row] !== ""));
  const names = Array.from(new Set(codes).difference(labeledCodes), (code) => levels[code]);
  if (names.length === 0) return;
  throw new InputError(
    `No cell of ${formatSampleNames(names)} has a value in "${column}". Add the labels, or pass a sample sheet that omits those samples.`,
  );
}

export default defineModule({
  name: "select-labels",
  summary:
    "Looks up each cell's label in a column of another table, by sample and cell. A cell with no label is Unknown.",
  inputs: { cells: table, table },
  params: { column: Type.String({ description: "The column of `table` that has the labels." }) },
  outputs: { labels: table },
  run({ cells, table: labelTable, column }) {
    const { levels, codes } = asText(columnNamed(labelTable, column));
    const matches = requireMatchingRows(cells, labelTable);
    assertSameCells(cells, labelTable, matches);
    const names = levels.map((level) => (MISSING_LABEL_PATTERN.test(level) ? "" : level.replaceAll("\u00a0", " ")));
    const labels = new Array<string>(cells.rows).fill("");
    for (const [match, row] of matches.left.entries()) labels[row] = names[codes[matches.right[match]]];
    assertSamplesHaveLabels(cells, labels, column);
    const filledLabels = labels.map((label) => label || UNKNOWN_LABEL);
    return { labels: keyedLike(cells, [textColumn("label", filledLabels)]) };
  },
});
