import { findParentPopulation, type GateNode, type Gates, getPathToRoot, groupIntoClauses } from "../data/gates.ts";
import { createIndexRange } from "./column-scan.ts";
import { Population } from "./population.ts";
import type { GateSplit } from "./split.ts";

/** One condition of a type or of its ancestors, with the marker's values and the split that evaluates it. */
interface GatedCondition {
  readonly column: Float64Array;
  readonly split: GateSplit;
  readonly sign: number;
}

/** Returns the population of cells that match each node of `gates`, in tree order. */
export function findPopulations(
  gates: Gates,
  markers: ReadonlyMap<string, Float64Array>,
  cellCount: number,
): Population[] {
  const populations: Population[] = [];
  for (const [index, { name, conditions }] of gates.nodes.entries()) {
    const parent = index > 0 ? populations[findParentPopulation(gates.nodes, index)] : undefined;
    const rows = parent?.findMatchingRows(conditions) ?? createIndexRange(cellCount);
    populations.push(
      new Population({ name, rows, markers, parent, fixedThresholds: resolveFixedThresholds(gates, index) }),
    );
  }
  return populations;
}

/**
 * Returns the fixed threshold of each marker at `node`. A threshold of a deeper node on the path from the root takes
 * precedence.
 */
export function resolveFixedThresholds({ nodes, thresholds }: Gates, node: number): Map<string, number> {
  const applicable = getPathToRoot(nodes, node)
    .reverse()
    .flatMap((ancestor) => thresholds.filter(({ parent }) => parent === ancestor));
  return new Map(applicable.map(({ marker, value }) => [marker, value]));
}

/**
 * Returns the rank of the type at `node`, which increases with the number of assignable nodes on the path to the root.
 * At equal depth, a type with a positive condition outranks a type with only negative conditions, because comparing
 * their posteriors would always favor the shorter rule.
 */
function computeTypeRank(nodes: readonly GateNode[], node: number): number {
  const ancestors = getPathToRoot(nodes, node);
  const types = ancestors.filter((ancestor) => nodes[ancestor].assignable);
  const nodesBelowParentType = ancestors.slice(0, ancestors.indexOf(types[1]));
  const hasPositiveCondition = nodesBelowParentType.some((ancestor) =>
    nodes[ancestor].conditions.some(({ positive }) => positive),
  );
  return 2 * types.length + Number(hasPositiveCondition);
}

/**
 * Returns the node index of each cell's highest-ranked matching type. Ties are broken by posterior probability, and
 * then by tree order.
 */
export function assignTypes(nodes: readonly GateNode[], populations: readonly Population[]): Uint32Array {
  const cellCount = populations[0].source.rows.length;
  const assigned = new Uint32Array(cellCount);
  const ranks = nodes.map((_, node) => computeTypeRank(nodes, node));
  const clauses = nodes.map((_, node) => listGatedClauses(nodes, populations, node));
  for (let node = 1; node < nodes.length; node++) {
    if (!nodes[node].assignable) continue;
    // Posteriors are computed only for cells that match two types of equal rank.
    for (const row of reassignOutrankedRows(populations[node].source.rows, node, ranks, assigned)) {
      if (!(computeLogPosterior(clauses[node], row) <= computeLogPosterior(clauses[assigned[row]], row)))
        assigned[row] = node;
    }
  }
  return assigned;
}

/** Assigns to `node` the `rows` whose current type has a lower rank, and returns those whose type has an equal rank. */
function reassignOutrankedRows(
  rows: Uint32Array,
  node: number,
  ranks: readonly number[],
  assigned: Uint32Array,
): number[] {
  const tiedRows: number[] = [];
  for (let index = 0; index < rows.length; index++) {
    const rankDifference = ranks[node] - ranks[assigned[rows[index]]];
    if (rankDifference > 0) assigned[rows[index]] = node;
    else if (rankDifference === 0) tiedRows.push(rows[index]);
  }
  return tiedRows;
}

/**
 * Returns the clauses of `node` and its ancestors. A clause with a negative condition on a marker that has no threshold
 * is always true, and is omitted.
 */
function listGatedClauses(
  nodes: readonly GateNode[],
  populations: readonly Population[],
  node: number,
): GatedCondition[][] {
  return getPathToRoot(nodes, node).flatMap((ancestor) =>
    groupIntoClauses(nodes[ancestor].conditions).flatMap((clause) => {
      const parent = populations[findParentPopulation(nodes, ancestor)];
      if (clause.some(({ marker, positive }) => !positive && !parent.getGate(marker).split)) return [];
      const alternatives = clause.flatMap(({ marker, positive }) => {
        const { split } = parent.getGate(marker);
        return split ? [{ column: parent.getColumn(marker), split, sign: positive ? 1 : -1 }] : [];
      });
      return [alternatives];
    }),
  );
}

/**
 * Returns the sum of the log posteriors of `clauses` for the cell at `row`. The log scale preserves the ordering of
 * posteriors that would round to 1.
 */
function computeLogPosterior(clauses: readonly GatedCondition[][], row: number): number {
  let sum = 0;
  for (const alternatives of clauses) {
    let maxLogOdds = Number.NEGATIVE_INFINITY;
    for (const { column, split, sign } of alternatives)
      maxLogOdds = Math.max(maxLogOdds, sign * split.computeLogOdds(column[row]));
    sum -= Math.log1p(Math.exp(-maxLogOdds));
  }
  return sum;
}
