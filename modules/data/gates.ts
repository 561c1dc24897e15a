/** The name of every tree's root, and the label of a cell that matches no type. */
export const UNKNOWN_LABEL = "Unknown";

/** The keywords of a scimap phenotype workflow, in the order in which a rule stores its conditions. */
export const SCIMAP_KEYWORDS = ["pos", "neg", "allpos", "allneg", "anypos", "anyneg"] as const;
export type ScimapKeyword = (typeof SCIMAP_KEYWORDS)[number];

/** A requirement that a cell be positive or negative for one marker. */
export interface GateCondition {
  /** The marker's name. */
  readonly marker: string;
  /** True if the value must be above the marker's threshold, and false if it must not be. */
  readonly positive: boolean;
  /** Set if this condition is joined to the previous one by OR instead of AND. */
  readonly or?: true;
  /** The keyword that determines how scimap scores the condition. Either all conditions of a tree have one, or none. */
  readonly keyword?: ScimapKeyword;
}

/** A cell type or a group in a gating tree. */
export interface GateNode {
  /** The name of the cell type or group, which is unique in the tree unless it is a scimap workflow. */
  readonly name: string;
  /** The parent's index in `Gates.nodes`, or -1 for the root. */
  readonly parent: number;
  /** The number of ancestors, including groups. The root has depth 0. */
  readonly depth: number;
  /** The conditions that a cell must satisfy in addition to those of the parent. */
  readonly conditions: readonly GateCondition[];
  /** Whether cells can be labeled with this node's name. False for a group. */
  readonly assignable: boolean;
  /** Set on a group of a scimap workflow that contains the parent's cells that match none of the parent's types. */
  readonly rest?: true;
}

/** A user-specified threshold for one marker. */
export interface FixedThreshold {
  /** The marker's name. */
  readonly marker: string;
  /**
   * The index in `Gates.nodes` of the root of the subtree that the threshold applies to. If this is the tree's root,
   * the threshold applies to all cells.
   */
  readonly parent: number;
  /** The threshold in the image's intensity units. Values above it are positive. */
  readonly value: number;
  /** If the cell table has a sample of this name, the threshold applies only to that sample. */
  readonly sample?: string;
}

/** A user-specified threshold for one marker that applies to all cells of one sample. */
export interface SampleThreshold {
  /** The marker's name. */
  readonly marker: string;
  /** The sample's name. */
  readonly sample: string;
  /** The threshold in the image's intensity units. */
  readonly value: number;
}

/** A gating tree, with any user-specified thresholds. */
export interface Gates {
  /** The nodes in preorder: the root is first, and each node immediately precedes its descendants. */
  readonly nodes: readonly GateNode[];
  /** The thresholds that apply to all samples. */
  readonly thresholds: readonly FixedThreshold[];
  /** The thresholds that apply to one sample each. Other samples use the marker's entry in `thresholds`, or a fit. */
  readonly sampleThresholds?: readonly SampleThreshold[];
}

export const ROOT_NODE: GateNode = { name: UNKNOWN_LABEL, parent: -1, depth: 0, conditions: [], assignable: true };

/** Returns whether the rules of `nodes` use scimap's keywords, so that types are chosen by scimap's scores. */
export function isScimapWorkflow(nodes: readonly GateNode[]): boolean {
  return nodes.some(({ conditions }) => conditions.some(({ keyword }) => keyword));
}

/** Returns the markers of each keyword that `conditions` use. */
export function groupMarkersByKeyword(conditions: readonly GateCondition[]): Map<ScimapKeyword, string[]> {
  const markersByKeyword = new Map<ScimapKeyword, string[]>();
  for (const { keyword, marker } of conditions) {
    if (keyword) markersByKeyword.set(keyword, [...(markersByKeyword.get(keyword) ?? []), marker]);
  }
  return markersByKeyword;
}

/** Groups conditions into clauses in conjunctive normal form: a rule is true if each clause has a true condition. */
export function groupIntoClauses(conditions: readonly GateCondition[]): GateCondition[][] {
  const clauses: GateCondition[][] = [];
  for (const condition of conditions) {
    if (condition.or) clauses[clauses.length - 1].push(condition);
    else clauses.push([condition]);
  }
  return clauses;
}

export function formatGateClause(clause: readonly GateCondition[]): string {
  return clause.map(({ marker, positive }) => `${marker}${positive ? "+" : "-"}`).join("|");
}

export function formatRule(node: GateNode): string {
  return groupIntoClauses(node.conditions).map(formatGateClause).join(" ");
}

/** Returns the distinct markers that the nodes' conditions use, in order of first appearance. */
export function listGatedMarkers(nodes: readonly GateNode[]): string[] {
  return [...new Set(nodes.flatMap((node) => node.conditions.map(({ marker }) => marker)))];
}

/** Returns the node indices on the path from `node` to the root, both inclusive. */
export function getPathToRoot(nodes: readonly GateNode[], node: number): number[] {
  const path = [];
  for (let index = node; index >= 0; index = nodes[index].parent) path.push(index);
  return path;
}

/**
 * Returns the index of the nearest ancestor of `node` that has a rule, or the root's index if there is none. A group
 * without a rule is skipped, because it has the same cells as its parent.
 */
export function findParentPopulation(nodes: readonly GateNode[], node: number): number {
  return getPathToRoot(nodes, nodes[node].parent).find((ancestor) => nodes[ancestor].conditions.length > 0) ?? 0;
}

// The sign may also be U+2212 or an en dash, which occur in rules that are pasted from papers.
const SIGNED_NAME = /^(.*\S)([+\-−–])$/;
// A sign ends a condition only before a space or a comma, so a marker name may contain hyphens and spaces.
const CLAUSE_SEPARATOR = /(?<=[+\-−–])[\s,]+/;
const ALTERNATIVE_SEPARATOR = /(?<=[+\-−–])\s*\|\s*/g;

/** Splits a rule such as `CD3+ CD68+|CD163+` into the text of its clauses. */
export function splitGateRule(rule: string): string[] {
  return rule
    .trim()
    .replace(ALTERNATIVE_SEPARATOR, "|")
    .split(CLAUSE_SEPARATOR)
    .filter((part) => part !== "");
}

/** Parses one condition, or a disjunction such as `CD68+|CD163+`. Returns undefined if the syntax is invalid. */
export function parseGateClause(text: string): GateCondition[] | undefined {
  const conditions = text.split(ALTERNATIVE_SEPARATOR).map(parseCondition);
  if (!conditions.every((condition) => condition !== undefined)) return undefined;
  return conditions.map((condition, index) => (index > 0 ? { ...condition, or: true } : condition));
}

function parseCondition(text: string): GateCondition | undefined {
  const match = SIGNED_NAME.exec(text.trim());
  return match ? { marker: match[1], positive: match[2] === "+" } : undefined;
}
