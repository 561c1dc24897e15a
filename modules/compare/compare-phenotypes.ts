import { InputError, suggest } from "../../engine/module/index.ts";
import { type GateNode, type Gates, getPathToRoot, ROOT_NODE, UNKNOWN_LABEL } from "../data/gates.ts";
import { requireMatchingRows } from "../data/join.ts";
import { getLabelColumn } from "../data/label-column.ts";
import type { Table, TextColumn } from "../data/table.ts";
import { tableFromRecords } from "../data/table.ts";
import { countCodes, gatherUint32, scatterUint32 } from "../numerics/gather.ts";
import { mean } from "../numerics/statistics.ts";
import { type ClusterAssignment, computeContingencyTable } from "./rand-index.ts";

/** Maximum number of distinct labels. The limit exists because the confusion table has a row for each pair of types. */
const MAX_TYPES = 1000;

/** The pseudo-type of the reference cells that the other table lacks. */
const LOST_NODE: GateNode = { ...ROOT_NODE, name: "(lost)", parent: 0, depth: 1 };

interface ConfusionMatrix {
  readonly nodes: readonly GateNode[];
  /** `counts[from][to]` is the number of cells of reference type `from` that were labeled `to`. */
  readonly counts: readonly Uint32Array[];
}

/**
 * Computes the confusion matrix of the cells common to `reference` and `labels`. If `gates` is undefined, each label is
 * a child of the root node. If `countsLost` is true, the other reference cells change to `LOST_NODE`.
 */
export function computeConfusionMatrix(
  reference: Table,
  labels: Table,
  gates: Gates | undefined,
  countsLost: boolean,
): ConfusionMatrix {
  const { left: referenceRows, right: labelRows } = requireMatchingRows(reference, labels);
  const before = countsLost ? getLabelColumn(reference) : gatherLabels(reference, referenceRows);
  const after = gatherLabels(labels, labelRows);
  const [usedBefore, usedAfter] = [before, after].map(listUsedLevels);
  const types = gates?.nodes ?? buildFlatTree([...new Set([...usedBefore, ...usedAfter])]);
  const nodes = countsLost ? [...types, LOST_NODE] : types;
  let { codes } = mapLabelsToNodes(after, usedAfter, types);
  if (countsLost) {
    const matchedCodes = codes;
    codes = new Uint32Array(reference.rows).fill(types.length);
    scatterUint32(codes, referenceRows, matchedCodes);
  }
  const counts = computeContingencyTable(
    { ...mapLabelsToNodes(before, usedBefore, types), count: nodes.length },
    { codes, count: nodes.length },
  );
  return { nodes, counts: nodes.map((_, from) => counts.subarray(from * nodes.length, (from + 1) * nodes.length)) };
}

function gatherLabels(table: Table, rows: Uint32Array): TextColumn {
  const column = getLabelColumn(table);
  return { ...column, codes: gatherUint32(column.codes, rows) };
}

function listUsedLevels({ levels, codes }: TextColumn): string[] {
  const counts = countCodes(codes, levels.length);
  return levels.filter((_, code) => counts[code] > 0);
}

function buildFlatTree(names: string[]): GateNode[] {
  if (names.length > MAX_TYPES) {
    throw new InputError(`There are ${names.length} different labels, and at most ${MAX_TYPES} can be compared.`);
  }
  const types = names.filter((name) => name !== UNKNOWN_LABEL).sort(compareLabelNames);
  return [ROOT_NODE, ...types.map((name) => ({ ...ROOT_NODE, name, parent: 0, depth: 1 }))];
}

/** Orders numeric labels by value, followed by other labels by code unit, independently of locale and row order. */
function compareLabelNames(a: string, b: string): number {
  const getSortKey = (name: string) => (Number.isFinite(Number(name)) ? Number(name) : Number.MAX_VALUE);
  return getSortKey(a) - getSortKey(b) || (a < b ? -1 : 1);
}

function mapLabelsToNodes(
  { levels, codes }: TextColumn,
  usedLevels: readonly string[],
  nodes: readonly GateNode[],
): ClusterAssignment {
  const nodeByName = new Map(nodes.map(({ name }, index) => [name, index]));
  const unknownLabel = usedLevels.find((name) => !nodeByName.has(name));
  if (unknownLabel !== undefined) {
    throw new InputError(
      `The label "${unknownLabel}" is not a type in the gates. ${suggest(unknownLabel, nodeByName.keys())}`,
    );
  }
  const levelNodes = Uint32Array.from(levels, (name) => nodeByName.get(name) ?? 0);
  return { codes: gatherUint32(levelNodes, codes), count: nodes.length };
}

type ErrorKind = "granularity" | "subtype" | "lineage" | "lost";

/** A non-zero entry of the confusion matrix. `kind` is undefined on the diagonal. */
interface Transition {
  readonly cells: number;
  readonly kind: ErrorKind | undefined;
  readonly distance: number;
}

function classifyTransition(nodes: readonly GateNode[], from: number, to: number): Omit<Transition, "cells"> {
  if (from === to) return { kind: undefined, distance: 0 };
  if (nodes[to] === LOST_NODE) return { kind: "lost", distance: 1 };
  const targetAncestors = getPathToRoot(nodes, to);
  const commonAncestor = getPathToRoot(nodes, from).find((node) => targetAncestors.includes(node)) ?? 0;
  const depthSum = nodes[from].depth + nodes[to].depth;
  // The Wu-Palmer distance is a single division of integers, so equal distances are identical doubles.
  const distance = (depthSum - 2 * nodes[commonAncestor].depth) / depthSum;
  if (commonAncestor === from || commonAncestor === to) return { kind: "granularity", distance };
  return { kind: commonAncestor === 0 ? "lineage" : "subtype", distance };
}

function listTransitions({ nodes, counts }: ConfusionMatrix): Transition[] {
  return counts.flatMap((row, from) =>
    [...row].flatMap((cells, to) => (cells > 0 ? [{ cells, ...classifyTransition(nodes, from, to) }] : [])),
  );
}

const countCells = (transitions: readonly Transition[]) => transitions.reduce((sum, { cells }) => sum + cells, 0);

export function buildErrorKindTable(confusion: ConfusionMatrix) {
  const transitions = listTransitions(confusion);
  const cells = countCells(transitions);
  const computeFraction = (...kinds: (ErrorKind | undefined)[]) =>
    countCells(transitions.filter(({ kind }) => kinds.includes(kind))) / cells;
  return tableFromRecords([
    {
      cells,
      changed: computeFraction("granularity", "subtype", "lineage", "lost"),
      granularity: computeFraction("granularity"),
      subtype: computeFraction("subtype"),
      lineage: computeFraction("lineage"),
      ...(confusion.nodes.includes(LOST_NODE) && { lost: computeFraction("lost") }),
      wu_palmer: transitions.reduce((sum, transition) => sum + transition.cells * transition.distance, 0) / cells,
    },
  ]);
}

export function buildTreeDistanceTable(confusion: ConfusionMatrix) {
  const transitions = listTransitions(confusion);
  const countByDistance = new Map([[0, 0]]);
  for (const { distance, cells } of transitions)
    countByDistance.set(distance, (countByDistance.get(distance) ?? 0) + cells);
  const total = countCells(transitions);
  const sortedCounts = [...countByDistance].sort(([a], [b]) => a - b);
  return tableFromRecords(sortedCounts.map(([distance, cells]) => ({ distance, cells, share: cells / total })));
}

/** Returns the types that occur in the reference, in tree order, with their recall. */
function listReferenceTypes({ nodes, counts }: ConfusionMatrix) {
  return counts
    .map((row, node) => ({ type: nodes[node].name, row, node, cells: row.reduce((sum, count) => sum + count, 0) }))
    .filter(({ cells }) => cells > 0)
    .map((type) => ({ ...type, recall: type.row[type.node] / type.cells }));
}

export function buildBalancedAccuracyTable(confusion: ConfusionMatrix) {
  return tableFromRecords([{ balanced_accuracy: mean(listReferenceTypes(confusion).map(({ recall }) => recall)) }]);
}

export function buildRecallTable(confusion: ConfusionMatrix) {
  return tableFromRecords(listReferenceTypes(confusion).map(({ type, cells, recall }) => ({ type, cells, recall })));
}

export function buildConfusionTable(confusion: ConfusionMatrix) {
  const { nodes } = confusion;
  const types = listReferenceTypes(confusion);
  const presentNodes = [...nodes.keys()].filter((to) => types.some(({ node, row }) => node === to || row[to] > 0));
  return tableFromRecords(
    types.flatMap(({ type, row, cells }) =>
      presentNodes.map((to) => ({ reference: type, label: nodes[to].name, cells: row[to], share: row[to] / cells })),
    ),
  );
}
