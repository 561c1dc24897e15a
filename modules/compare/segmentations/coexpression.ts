import { InputError } from "../../../engine/module/index.ts";
import { parseGateClause, splitGateRule } from "../../data/gates.ts";
import type { CellTypes } from "../../phenotype/cell-types.ts";
import { inferCellTypes } from "../../phenotype/infer-cell-types.ts";

type MarkerPair = readonly [string, string];

/**
 * Lineages with reliable negative markers. Neutrophils and stromal cells are excluded, because they often share markers
 * with other types.
 */
const EXCLUSIVE_LINEAGES = ["B cell", "Macrophage", "CD8 T", "Epithelial"];

/**
 * Returns the known mutually exclusive pairs among `markers`: each lineage's marker with each of its negative markers.
 */
export function listExclusivePairs(markers: readonly string[]): MarkerPair[] {
  return inferCellTypes(markers)
    .filter(({ name }) => EXCLUSIVE_LINEAGES.includes(name))
    .flatMap(({ marker, negativeMarkers }) => negativeMarkers.map((other) => [other, marker] as const));
}

export function parseMarkerPair(rule: string): MarkerPair {
  const clauses = splitGateRule(rule).map(parseGateClause);
  const [first, second] = clauses.map((clause) => clause?.length === 1 && clause[0].positive && clause[0].marker);
  if (clauses.length === 2 && first && second && first !== second) return [first, second];
  throw new InputError(`"${rule}" is not a pair of distinct positive markers. Use the form "CD3+ CD20+".`);
}

/**
 * Counts the cells that are positive for either and for both markers of `pair`. `share` is NaN if a marker has no
 * threshold, so that a mask that merges two lineages into one population does not score 0.
 */
export function measureCoexpression(types: CellTypes, pair: MarkerPair) {
  const rules = pair.map((marker) => `${marker}+`);
  const [first, second] = rules.map((rule) => types.selectMembers(rule));
  const intersectionCount = first.reduce((count, isPositive, cell) => count + (isPositive & second[cell]), 0);
  const unionCount = first.reduce((count, isPositive, cell) => count + (isPositive | second[cell]), 0);
  const isGated = rules.every((rule) => types.listUngatedMarkers(rule).length === 0);
  return {
    pair: rules.join(" "),
    either: unionCount,
    both: intersectionCount,
    share: isGated ? intersectionCount / unionCount : Number.NaN,
  };
}
