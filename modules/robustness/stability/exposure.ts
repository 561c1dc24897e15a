import { findFirstOccurrences } from "../../data/key-index.ts";
import { columnNamed, numbersNamed, type Table } from "../../data/table.ts";
import { stackColumns } from "../../data/table-stack.ts";

/** The contact graph in CSR format. The edges of cell row r are at indices `offsets[r]` to `offsets[r + 1]` - 1. */
interface AdjacencyLists {
  readonly offsets: Uint32Array;
  readonly neighborRows: Uint32Array;
  readonly borderLengths: Float64Array;
}

/**
 * Returns, for each contact, the row index in `cells` of the cell in `endpointColumn`, or a value of at least
 * `cells.rows` if that cell is not in `cells`.
 */
function findEndpointRows(cells: Table, contacts: Table, endpointColumn: string): Uint32Array {
  const keys = cells.columns
    .filter(({ role }) => role === "key")
    .map((key) => stackColumns([key, columnNamed(contacts, key.name === "cell" ? endpointColumn : key.name)]));
  return findFirstOccurrences(keys).subarray(cells.rows);
}

/** Builds the adjacency lists of `cells`, omitting contacts with cells that are not in the table. */
export function buildAdjacencyLists(cells: Table, contacts: Table): AdjacencyLists {
  const [firstRows, secondRows] = ["cell", "neighbor"].map((endpointColumn) =>
    findEndpointRows(cells, contacts, endpointColumn),
  );
  const lengths = numbersNamed(contacts, "border");
  const forEachDirectedEdge = (visit: (row: number, neighbor: number, border: number) => void) => {
    for (let pair = 0; pair < firstRows.length; pair++) {
      if (firstRows[pair] >= cells.rows || secondRows[pair] >= cells.rows) continue;
      visit(firstRows[pair], secondRows[pair], lengths[pair]);
      visit(secondRows[pair], firstRows[pair], lengths[pair]);
    }
  };
  const offsets = new Uint32Array(cells.rows + 1);
  forEachDirectedEdge((row) => offsets[row + 1]++);
  for (let row = 0; row < cells.rows; row++) offsets[row + 1] += offsets[row];
  const [nextOffsets, neighborRows, borderLengths] = [
    offsets.slice(),
    new Uint32Array(offsets[cells.rows]),
    new Float64Array(offsets[cells.rows]),
  ];
  forEachDirectedEdge((row, neighbor, border) => {
    neighborRows[nextOffsets[row]] = neighbor;
    borderLengths[nextOffsets[row]++] = border;
  });
  return { offsets, neighborRows, borderLengths };
}

/**
 * Returns, for each of `cells`, the fraction of its shared border length that adjoins cells for which `isDonor` is
 * true. The fractions are sorted in ascending order.
 */
export function computeDonorExposures(
  { offsets, neighborRows, borderLengths }: AdjacencyLists,
  cells: readonly number[],
  isDonor: (row: number) => boolean,
): Float64Array {
  return Float64Array.from(cells, (cell) => {
    let [donorLength, totalLength] = [0, 0];
    for (let edge = offsets[cell]; edge < offsets[cell + 1]; edge++) {
      totalLength += borderLengths[edge];
      if (isDonor(neighborRows[edge])) donorLength += borderLengths[edge];
    }
    return totalLength > 0 ? donorLength / totalLength : 0;
  }).sort();
}

/**
 * Returns the Mann-Whitney AUC: the probability that one of `values` exceeds one of `others`, with ties counted as 1/2.
 * Both arrays must be sorted in ascending order.
 */
export function computeAuc(values: Float64Array, others: Float64Array): number {
  let [lowerCount, lowerOrEqualCount, uStatistic] = [0, 0, 0];
  for (const value of values) {
    while (lowerCount < others.length && others[lowerCount] < value) lowerCount++;
    while (lowerOrEqualCount < others.length && others[lowerOrEqualCount] <= value) lowerOrEqualCount++;
    uStatistic += (lowerCount + lowerOrEqualCount) / 2;
  }
  return uStatistic / (values.length * others.length);
}
