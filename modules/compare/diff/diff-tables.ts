import { formatCount, formatInteger, formatTruncatedList } from "../../../engine/common/format.ts";
import { filterRowIndices } from "../../data/join.ts";
import { hasCompatibleLabels } from "../../data/origin.ts";
import { columnNamed, fieldAt, type Table, takeRows } from "../../data/table.ts";
import { KEY_ALIASES } from "../../io/tables/column-names.ts";
import { findColumnsByAlias } from "../../io/tables/key-columns.ts";
import { getColumnKind } from "./column-kind.ts";
import { describePairedColumn, describeUnpairedColumn, type PairedRows } from "./describe-column.ts";
import { findGroups, pairRows, type RowPairs } from "./pair-rows.ts";

const MAX_LISTED_NAMES = 8;
const MAX_COLUMN_LINES = 12;

const listNames = (table: Table) => table.columns.map(({ name }) => name);

/** Renames the keys of a table in another tool's layout, such as MCMICRO's `CellID`, to `cell` and `sample`. */
function standardizeKeyNames(table: Table, axisColumns: readonly string[]): Table {
  const keys = table.columns.filter(({ name, role }) => role === "key" && !axisColumns.includes(name));
  const renamedKeys = Object.entries(KEY_ALIASES).flatMap(([name, aliases]) => {
    const [column] = listNames(table).includes(name) ? [] : findColumnsByAlias(keys, aliases);
    return column ? [[column, { ...column, name }] as const] : [];
  });
  const replacements = new Map(renamedKeys);
  return { ...table, columns: table.columns.map((column) => replacements.get(column) ?? column) };
}

function formatKey(table: Table, keys: readonly string[], row: number): string {
  return keys.map((name) => `${name}=${fieldAt(columnNamed(table, name), row)}`).join(", ");
}

/**
 * Returns whether equal cell numbers mean different cells. The masks' origins decide this if both are known. Otherwise
 * it holds if most paired cells moved by more than the square root of their area.
 */
function hasUnrelatedCells(before: Table, after: Table, { left, right }: RowPairs): boolean {
  if (before.origins && after.origins) {
    // Each table may have samples that the other lacks, so only a mask that is replaced by another one counts.
    const hasOwnMask = (origins: readonly string[], others: readonly string[]) => !hasCompatibleLabels(origins, others);
    return hasOwnMask(before.origins, after.origins) && hasOwnMask(after.origins, before.origins);
  }
  const [first, second] = [before, after].map(({ columns }) =>
    ["centroid_x", "centroid_y", "area"].flatMap((name) => {
      const column = columns.find((candidate) => candidate.name === name);
      return column && "values" in column ? [column.values] : [];
    }),
  );
  if (first.length < 3 || second.length < 3) return false;
  const getOffset = (axis: number, pair: number) => first[axis][left[pair]] - second[axis][right[pair]];
  const hasMoved = (pair: number) => getOffset(0, pair) ** 2 + getOffset(1, pair) ** 2 > first[2][left[pair]];
  return 2 * filterRowIndices(left.length, hasMoved).length > left.length;
}

/** Returns whether the tables have the same rows, in any order, in the columns `names`. */
function hasEqualRows(tables: readonly Table[], names: readonly string[]): boolean {
  const [first, second] = tables.map((table) =>
    Array.from({ length: table.rows }, (_, row) => formatKey(table, names, row)).sort(),
  );
  return first.length === second.length && first.every((row, index) => row === second[index]);
}

/** Returns a line that counts the rows without a partner, if there are any. */
function describeUnpairedRows(before: Table, after: Table, pairs: RowPairs, noun: string): string[] {
  const pairCount = pairs.left.length;
  if (pairCount === before.rows && pairCount === after.rows) return [];
  const counts = `${noun}s: ${formatInteger(before.rows)} -> ${formatInteger(after.rows)}`;
  if (!pairs.hasUniqueKeys || pairs.keys.length === 0)
    return [`${counts}, of which ${formatInteger(pairCount)} can be compared`];
  const sides = [
    [before, pairs.left, "first"],
    [after, pairs.right, "second"],
  ] as const;
  const details = sides.flatMap(([table, pairedRows, ordinal]) => {
    const isPaired = new Uint8Array(table.rows);
    for (const row of pairedRows) isPaired[row] = 1;
    if (table.rows === pairCount) return [];
    return `${formatInteger(table.rows - pairCount)} only in the ${ordinal}, such as ${formatKey(table, pairs.keys, isPaired.indexOf(0))}`;
  });
  return [`${counts} (${details.join("; ")})`];
}

/** Describes the rows of `table`, which has one row for each of `pairs`. */
function createPairedRows(table: Table, { keys, hasUniqueKeys }: RowPairs, axisColumns: readonly string[]): PairedRows {
  const areCells = keys.includes("cell");
  // Samples are clustered together, unless the output gathers a separate result for each.
  const identityKeys = areCells ? ["cell", ...(axisColumns.includes("sample") ? [] : ["sample"])] : [];
  // Without cells, a table with one row for each gathered task is one clustering of those tasks.
  const isOneClustering = hasUniqueKeys && keys.every((name) => axisColumns.includes(name));
  const clusteringKeys = keys.filter((name) =>
    areCells ? !identityKeys.includes(name) : axisColumns.includes(name) && !isOneClustering,
  );
  let clusterings: ReturnType<PairedRows["listClusterings"]> | undefined;
  return {
    count: table.rows,
    areCells,
    formatKey: (row) => formatKey(table, keys, row),
    listClusterings() {
      if (clusterings) return clusterings;
      const groups = findGroups(table, clusteringKeys);
      clusterings = Array.from(
        Map.groupBy(groups.keys(), (row) => groups[row]),
        ([firstRow, rows]) => ({
          key: formatKey(table, clusteringKeys, firstRow),
          rows,
        }),
      );
      return clusterings;
    },
  };
}

/**
 * Returns lines that describe how two versions of a table differ. Rows are paired on their keys, measurements are
 * compared by their means, and clusterings by the adjusted Rand index. `axisColumns` are the columns that a gather
 * added.
 */
export function diffTables(first: Table, second: Table, axisColumns: readonly string[]): string[] {
  const [before, after] = [first, second].map((table) => standardizeKeyNames(table, axisColumns));
  const [beforeNames, afterNames] = [before, after].map((table) => new Set(listNames(table)));
  const sharedNames = [...afterNames].filter((name) => beforeNames.has(name));
  const lines = Object.entries({
    first: beforeNames.difference(afterNames),
    second: afterNames.difference(beforeNames),
  })
    .filter(([, names]) => names.size > 0)
    .map(([ordinal, names]) => `columns only in the ${ordinal}: ${formatTruncatedList([...names], MAX_LISTED_NAMES)}`);

  const pairs = pairRows(before, after, sharedNames, axisColumns);
  const areCells = pairs.keys.includes("cell");
  const clusterKey = areCells
    ? undefined
    : pairs.keys.find((name) => !axisColumns.includes(name) && getColumnKind(columnNamed(after, name)) === "cluster");
  const rowCounts = `${formatInteger(before.rows)} -> ${formatInteger(after.rows)}`;
  let comparedNames = sharedNames.filter((name) => !pairs.keys.includes(name));
  let describeColumn = (name: string) =>
    describeUnpairedColumn(columnNamed(before, name), columnNamed(after, name), areCells);
  if (clusterKey) {
    if (
      hasEqualRows(
        [before, after],
        sharedNames.filter((name) => name !== clusterKey),
      )
    )
      return lines.length > 0 ? lines : [`${clusterKey}: the clusters are only renumbered`];
    lines.push(`rows: ${rowCounts}, not paired, since "${clusterKey}" may number the clusters differently`);
    comparedNames = [clusterKey, ...comparedNames];
  } else if (areCells && hasUnrelatedCells(before, after, pairs)) {
    lines.push(`cells: ${rowCounts}, not paired, since they come from different segmentations`);
  } else {
    lines.push(...describeUnpairedRows(before, after, pairs, areCells ? "cell" : "row"));
    if (pairs.left.length > 0) {
      const takeColumn = (table: Table, name: string, rows: Uint32Array) =>
        takeRows({ rows: table.rows, columns: [columnNamed(table, name)] }, rows).columns[0];
      const keyColumns = pairs.keys.map((name) => takeColumn(before, name, pairs.left));
      const rows = createPairedRows({ rows: pairs.left.length, columns: keyColumns }, pairs, axisColumns);
      describeColumn = (name) =>
        describePairedColumn(takeColumn(before, name, pairs.left), takeColumn(after, name, pairs.right), rows);
    }
  }

  // Labels precede measurements, so that they are not among the omitted columns of a table with many markers.
  const { labels = [], measurements = [] } = Object.groupBy(comparedNames, (name) =>
    getColumnKind(columnNamed(after, name), areCells) === "measurement" ? "measurements" : "labels",
  );
  const columnLines = [...labels, ...measurements].flatMap((name) => {
    const description = describeColumn(name);
    return description ? `${name}: ${description}` : [];
  });
  lines.push(...columnLines.slice(0, MAX_COLUMN_LINES));
  if (columnLines.length > MAX_COLUMN_LINES)
    lines.push(`and ${formatCount(columnLines.length - MAX_COLUMN_LINES, "more column")}`);
  return lines.length > 0 ? lines : ["all values are equal, in another order or format"];
}
