import { formatCount, formatInteger } from "../../../engine/common/format.ts";
import { filterRowIndices } from "../../data/join.ts";
import { asText, type Column, type NumberColumn, type TextColumn } from "../../data/table.ts";
import { type ClusterAssignment, computeAdjustedRandIndex } from "../rand-index.ts";
import { getColumnKind } from "./column-kind.ts";

/** The paired rows of two versions of a table. */
export interface PairedRows {
  readonly count: number;
  /** Whether each row is a cell. */
  readonly areCells: boolean;
  /** Returns the keys of a row, such as `sample=a, cell=1`, or "" if they do not distinguish it. */
  formatKey(row: number): string;
  /** Returns the rows of each separate clustering that the table contains, with the keys that identify it. */
  listClusterings(): readonly { readonly key: string; readonly rows: readonly number[] }[];
}

const MAX_TEXT_LENGTH = 40;

const formatNumber = (value: number) => String(Number(value.toPrecision(4)));
/** Truncates instead of rounding, so that only equal clusterings score 1. */
const formatRandIndex = (value: number) => String(Math.trunc(value * 1e4) / 1e4);
const formatText = (text: string) =>
  JSON.stringify(text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}...` : text);
const getText = ({ levels, codes }: TextColumn, row: number) => levels[codes[row]];

function formatChangedRows(changedCount: number, { count, areCells }: PairedRows): string {
  return `${formatInteger(changedCount)} of ${formatCount(count, areCells ? "cell" : "row")}`;
}

function computeFiniteMean(values: Float64Array, isIncluded = (row: number) => Number.isFinite(values[row])): number {
  const rows = filterRowIndices(values.length, isIncluded);
  return rows.reduce((sum, row) => sum + values[row], 0) / rows.length;
}

function describeMeasurements(
  { values: before }: NumberColumn,
  { values: after }: NumberColumn,
  rows: PairedRows,
): string | undefined {
  const changedRows = filterRowIndices(
    rows.count,
    (row) => before[row] !== after[row] && !Object.is(before[row], after[row]),
  );
  if (changedRows.length === 0) return undefined;
  const formatChange = (row: number) =>
    [before, after].map((values) => (Number.isNaN(values[row]) ? "(none)" : formatNumber(values[row]))).join(" -> ");
  if (rows.count === 1) return formatChange(0);
  const getChange = (row: number) => Math.abs(after[row] - before[row]);
  const finiteRows = changedRows.filter((row) => Number.isFinite(getChange(row)));
  if (finiteRows.length === 0)
    return `missing or infinite in one run, in ${formatChangedRows(changedRows.length, rows)}`;
  const largestRow = finiteRows.reduce((maxRow, row) => (getChange(row) > getChange(maxRow) ? row : maxRow));
  const means = [before, after].map((values) =>
    formatNumber(computeFiniteMean(values, (row) => Number.isFinite(getChange(row)))),
  );
  const key = rows.formatKey(largestRow);
  const largestChange = key && `, largest change at ${key}: ${formatChange(largestRow)}`;
  return `mean ${means.join(" -> ")} (${formatChangedRows(changedRows.length, rows)} differ${largestChange})`;
}

/** Returns the labels of `rows`, renumbered from 0. */
function toClusterAssignment({ codes }: TextColumn, rows: readonly number[]): ClusterAssignment {
  const indexByCode = new Map<number, number>();
  const indices = Uint32Array.from(rows, (row) => indexByCode.getOrInsert(codes[row], indexByCode.size));
  return { codes: indices, count: indexByCode.size };
}

/** Returns the adjusted Rand index of each clustering, over the rows that have a label in both runs. */
function describeAgreement(before: TextColumn, after: TextColumn, rows: PairedRows, areNumbers: boolean): string[] {
  const scores = rows.listClusterings().flatMap(({ key, rows: clusteringRows }) => {
    const labeledRows = clusteringRows.filter((row) => getText(before, row) !== "" && getText(after, row) !== "");
    const [first, second] = [before, after].map((column) => toClusterAssignment(column, labeledRows));
    return labeledRows.length > 1 ? { key, first, second, ari: computeAdjustedRandIndex(first, second) } : [];
  });
  if (scores.length === 0) return [];
  const lowest = scores.reduce((minScore, score) => (score.ari < minScore.ari ? score : minScore));
  const [noun, verb] = areNumbers ? ["cluster", "renumbered"] : ["label", "renamed"];
  if (lowest.ari === 1) return [`adjusted Rand index 1: the ${noun}s are only ${verb}`];
  if (scores.length === 1)
    return [
      `adjusted Rand index ${formatRandIndex(lowest.ari)}, ${lowest.first.count} -> ${formatCount(lowest.second.count, noun)}`,
    ];
  const mean = scores.reduce((sum, { ari }) => sum + ari, 0) / scores.length;
  return [
    `mean adjusted Rand index ${formatRandIndex(mean)} over ${formatCount(scores.length, "clustering")}, lowest at ${lowest.key}: ${formatRandIndex(lowest.ari)}`,
  ];
}

/**
 * Describes the labels that changed by their most frequent transition, or by its first row if the rows are not cells.
 */
function describeTransitions(
  before: TextColumn,
  after: TextColumn,
  changedRows: Uint32Array,
  rows: PairedRows,
): string {
  const transitions = Map.groupBy(changedRows, (row) => before.codes[row] * after.levels.length + after.codes[row]);
  const frequentRows = transitions
    .values()
    .reduce((maxRows, group) => (group.length > maxRows.length ? group : maxRows));
  const [row] = frequentRows;
  const transition = [before, after].map((column) => formatText(getText(column, row))).join(" -> ");
  if (rows.count === 1) return transition;
  const key = rows.formatKey(row);
  const example = rows.areCells
    ? `most often ${transition} (${formatInteger(frequentRows.length)})`
    : `such as ${transition}${key && ` at ${key}`}`;
  return `${formatChangedRows(changedRows.length, rows)} differ, ${example}`;
}

/**
 * Describes how a column differs, or returns undefined if it is equal. Both columns have one value per pair of `rows`.
 */
export function describePairedColumn(before: Column, after: Column, rows: PairedRows): string | undefined {
  const kinds = [before, after].map((column) => getColumnKind(column, rows.areCells));
  if ("values" in before && "values" in after && kinds.includes("measurement"))
    return describeMeasurements(before, after, rows);
  const [first, second] = [before, after].map(asText);
  const changedRows = filterRowIndices(rows.count, (row) => getText(first, row) !== getText(second, row));
  if (changedRows.length === 0) return undefined;
  const areNumbers = kinds.includes("cluster");
  const isClustering = areNumbers || (rows.areCells && kinds.every((kind) => kind === "category"));
  if (!isClustering || rows.count === 1) return describeTransitions(first, second, changedRows, rows);

  const relabeledRows = changedRows.filter((row) => getText(first, row) !== "" && getText(second, row) !== "");
  const parts = relabeledRows.length > 0 ? describeAgreement(first, second, rows, areNumbers) : [];
  if (relabeledRows.length > 0 && (!areNumbers || parts.length === 0))
    parts.push(describeTransitions(first, second, relabeledRows, rows));
  const unlabeledCount = changedRows.length - relabeledRows.length;
  if (unlabeledCount > 0) parts.push(`labeled in only one run: ${formatChangedRows(unlabeledCount, rows)}`);
  return parts.join("; ");
}

/** Describes how a column differs in its mean or its number of groups, for tables whose rows cannot be paired. */
export function describeUnpairedColumn(before: Column, after: Column, areCells: boolean): string | undefined {
  const kinds = [before, after].map((column) => getColumnKind(column, areCells));
  if ("values" in before && "values" in after && kinds.includes("measurement")) {
    const means = [before, after].map(({ values }) => formatNumber(computeFiniteMean(values)));
    return means[0] === means[1] ? undefined : `mean ${means.join(" -> ")}`;
  }
  const counts = [before, after]
    .map(asText)
    .map(({ levels, codes }) => [...new Set(codes)].filter((code) => levels[code] !== "").length);
  if (counts[0] === counts[1]) return undefined;
  return `${formatInteger(counts[0])} -> ${formatCount(counts[1], kinds.includes("cluster") ? "cluster" : "distinct value")}`;
}
