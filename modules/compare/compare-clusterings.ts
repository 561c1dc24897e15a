import { isDeepStrictEqual } from "node:util";
import { InputError } from "../../engine/module/index.ts";
import { requireMatchingRows } from "../data/join.ts";
import { getKeyCodes, type KeyCodes } from "../data/key-index.ts";
import { columnNamed, keyedLike, type Table } from "../data/table.ts";
import { gatherUint32 } from "../numerics/gather.ts";
import { type ClusterAssignment, computeAdjustedRandIndex } from "./rand-index.ts";

/** Clusterings with identical key columns, which can therefore share one join. */
export interface ClusteringGroup {
  readonly keys: Table;
  readonly clusterings: ClusterAssignment[];
}

/** Integer labels below this limit are looked up in an array, which is much faster than a `Map`. */
const LOOKUP_TABLE_SIZE = 1024;

/** Encodes the rows from `row` on, and returns the first row whose label is not in `lookupTable`, or the row count. */
function encodeKnownLabels(labels: KeyCodes, row: number, lookupTable: Int32Array, codes: Uint32Array): number {
  for (const rowCount = codes.length; row < rowCount; row++) {
    const tableIndex = labels[row] & (LOOKUP_TABLE_SIZE - 1);
    if (tableIndex !== labels[row] || lookupTable[tableIndex] < 0) break;
    codes[row] = lookupTable[tableIndex];
  }
  return row;
}

/** Encodes `labels` as consecutive integers in order of first occurrence, and records the mapping in `codeByLabel`. */
function encodeLabels(labels: KeyCodes, codeByLabel: Map<number, number>): Uint32Array {
  const codes = new Uint32Array(labels.length);
  const lookupTable = new Int32Array(LOOKUP_TABLE_SIZE).fill(-1);
  for (let row = 0; row < codes.length; row = encodeKnownLabels(labels, row + 1, lookupTable, codes)) {
    const label = labels[row];
    codes[row] = codeByLabel.getOrInsert(label, codeByLabel.size);
    if ((label & (LOOKUP_TABLE_SIZE - 1)) === label) lookupTable[label & (LOOKUP_TABLE_SIZE - 1)] = codes[row];
  }
  return codes;
}

/** Encodes the numeric or text `label` column of `table` as a clustering. Throws if a label is missing. */
function extractClustering(table: Table): ClusterAssignment {
  const column = columnNamed(table, "label");
  const blank = "values" in column ? Number.NaN : column.levels.indexOf("");
  const codeByLabel = new Map<number, number>();
  const codes = encodeLabels(getKeyCodes(column), codeByLabel);
  const blankCode = codeByLabel.get(blank);
  if (blankCode !== undefined) {
    throw new InputError(
      `Row ${codes.indexOf(blankCode) + 1} of the table has no label. Label such cells, or remove them.`,
    );
  }
  return { codes, count: codeByLabel.size };
}

/** Adds the clustering in `table` to the group with the same keys, or appends a new group to `groups`. */
export function addClustering(groups: ClusteringGroup[], table: Table): void {
  const keys = keyedLike(table);
  const group = groups.find((candidate) => isDeepStrictEqual(candidate.keys, keys));
  if (group) group.clusterings.push(extractClustering(table));
  else groups.push({ keys, clusterings: [extractClustering(table)] });
}

const selectRows = ({ codes, count }: ClusterAssignment, rows: Uint32Array) => ({
  codes: gatherUint32(codes, rows),
  count,
});

/**
 * Returns the maximum adjusted Rand index over all pairs of clusterings, each pair restricted to its common cells. If
 * `countsLost` is true, a reference cell that the other clustering lacks is a cluster of its own there.
 */
export function computeMaxAdjustedRandIndex(
  references: readonly ClusteringGroup[],
  others: readonly ClusteringGroup[],
  countsLost = false,
): number {
  let maxScore = Number.NEGATIVE_INFINITY;
  for (const reference of references) {
    for (const other of others) {
      const { left: referenceRows, right: otherRows } = requireMatchingRows(reference.keys, other.keys);
      const otherClusterings = other.clusterings.map((clustering) => selectRows(clustering, otherRows));
      for (const whole of reference.clusterings) {
        // The reference rows are in ascending order, so if none is missing, they are the identity.
        const first = referenceRows.length === whole.codes.length ? whole : selectRows(whole, referenceRows);
        for (const second of otherClusterings)
          maxScore = Math.max(maxScore, computeAdjustedRandIndex(first, second, countsLost ? whole : first));
      }
    }
  }
  return maxScore;
}
