import { type GateNode, getPathToRoot, groupIntoClauses } from "../data/gates.ts";
import { type Table, tableFromRecords } from "../data/table.ts";
import type { TypeAssignment } from "./choose-workflow-types.ts";
import { listLabelNames } from "./type-labels.ts";

/** Minimum separation of a good gate. Cutting one Gaussian at its mean already gives 2.65. */
export const MIN_SEPARATION = 3;
/** Maximum reported separation, which keeps the separation of two constant populations finite. */
const MAX_SEPARATION = 100;
/** Maximum fraction of a good type's cells that also match another type. */
const MAX_AMBIGUOUS_FRACTION = 0.5;
/** The branch depth of a cell that matches no type outside the path to its own. It exceeds the depth of any tree. */
const NO_BRANCH = 255;

/** The cells' types, and the quality of the gates that determined them. */
export interface TypeEvidence extends TypeAssignment {
  /**
   * Returns the separation of the gate of `marker` in the rule of `node`. The result is undefined if the gate could not
   * be set, and NaN if it is set but has no cells on one side.
   */
  getSeparation(node: number, marker: string): number | undefined;
}

/** The quality of the gates in one node's own rule. */
interface RuleQuality {
  readonly separations: number[];
  /** The markers without a threshold, if the rule cannot be evaluated without them. */
  readonly unsetMarkers: string[];
  /** The markers that are poorly separated or have no threshold. */
  readonly weakMarkers: string[];
}

/**
 * Returns Ashman's D between the `values` on the two sides of `threshold`: the difference of their means over the root
 * mean square of their standard deviations. Returns NaN if one side is empty.
 */
export function computeSeparation(values: Float64Array, threshold: number): number {
  // Each side has a count, and a sum and a sum of squares of the offsets from `threshold`.
  const sums = new Float64Array(6);
  for (let index = 0; index < values.length; index++) {
    const offset = values[index] - threshold;
    const side = 3 * Number(offset > 0);
    sums[side]++;
    sums[side + 1] += offset;
    sums[side + 2] += offset * offset;
  }
  const [negativeMean, positiveMean] = [sums[1] / sums[0], sums[4] / sums[3]];
  const varianceSum = sums[2] / sums[0] - negativeMean ** 2 + sums[5] / sums[3] - positiveMean ** 2;
  return Math.min(MAX_SEPARATION, (positiveMean - negativeMean) / Math.sqrt(Math.max(0, varianceSum) / 2));
}

/**
 * Returns the table `types`, with a row for each name in `nodes`. The cells of a type include those of its subtypes,
 * and its status accounts for the gates of its ancestors. The row of the root counts only the cells without a type.
 */
export function buildTypeTable(nodes: readonly GateNode[], evidence: TypeEvidence): Table {
  const paths = nodes.map((_, node) => getPathToRoot(nodes, node));
  const counts = countCellsByNode(nodes, paths, evidence);
  const qualities = nodes.map((_, node) => assessRule(nodes, node, evidence));
  const records = listLabelNames(nodes).map((type) => {
    const typeNodes = [...nodes.keys()].filter((node) => nodes[node].name === type);
    const cells = typeNodes.reduce((sum, node) => sum + counts.cells[node], 0);
    const ambiguous = typeNodes.reduce((sum, node) => sum + counts.ambiguous[node], 0) / Math.max(1, cells);
    const pathQualities = typeNodes.flatMap((node) => paths[node].toReversed().map((ancestor) => qualities[ancestor]));
    const separations = pathQualities.flatMap((quality) => quality.separations);
    const weakMarkers = pathQualities.flatMap((quality) => quality.weakMarkers);
    if (ambiguous > MAX_AMBIGUOUS_FRACTION)
      weakMarkers.push(...typeNodes.flatMap((node) => nodes[node].conditions.map(({ marker }) => marker)));
    // The cells of a top-level type that is not set are labeled with the root's name.
    if (typeNodes[0] === 0)
      weakMarkers.push(...qualities.flatMap((quality, node) => (nodes[node].depth === 1 ? quality.unsetMarkers : [])));
    const unsetMarkers = pathQualities.flatMap((quality) => quality.unsetMarkers);
    const { status, markers } = chooseStatus(cells, unsetMarkers, weakMarkers);
    return {
      type,
      cells,
      share: cells / Math.max(1, evidence.codes.length),
      separation: separations.length > 0 && status !== "not set" ? Math.min(...separations) : Number.NaN,
      ambiguous,
      status,
      gates: [...new Set(markers)].join(", "),
    };
  });
  return tableFromRecords(records);
}

function chooseStatus(cellCount: number, unsetMarkers: string[], weakMarkers: string[]) {
  if (unsetMarkers.length > 0) return { status: "not set", markers: unsetMarkers };
  if (cellCount === 0) return { status: "absent", markers: [] };
  return { status: weakMarkers.length > 0 ? "weak" : "good", markers: weakMarkers };
}

/**
 * Assesses the rule of `node`. The rule is not set if it requires a positive marker that has no threshold, or if none
 * of its markers has one. A missing threshold of any other marker only makes it weak.
 */
function assessRule(nodes: readonly GateNode[], node: number, { getSeparation }: TypeEvidence): RuleQuality {
  const { conditions } = nodes[node];
  const separationByMarker = new Map(conditions.map(({ marker }) => [marker, getSeparation(node, marker)]));
  const isUnset = ({ marker }: { marker: string }) => separationByMarker.get(marker) === undefined;
  const unsetConditions = conditions.every(isUnset)
    ? conditions
    : groupIntoClauses(conditions)
        .filter((clause) => clause.every((condition) => condition.positive && isUnset(condition)))
        .flat();
  return {
    separations: [...separationByMarker.values()].filter((value): value is number => Number.isFinite(value)),
    unsetMarkers: unsetConditions.map(({ marker }) => marker),
    weakMarkers: [...separationByMarker].flatMap(([marker, value]) => ((value ?? 0) < MIN_SEPARATION ? marker : [])),
  };
}

/**
 * Counts the cells in each node's subtree, and those among them that also match a type that is neither an ancestor nor
 * a descendant of the node.
 */
function countCellsByNode(nodes: readonly GateNode[], paths: readonly number[][], { codes, matches }: TypeAssignment) {
  // A cell's branch depth is the minimum depth of the common ancestor of its own type and another matching type.
  const branchDepths = new Uint8Array(codes.length).fill(NO_BRANCH);
  for (const [node, rows] of matches.entries()) {
    if (node === 0 || !nodes[node].assignable) continue;
    const ancestors = new Set(paths[node]);
    const depthByCode = Uint8Array.from(paths, (path, code) => {
      const commonAncestor = path.find((ancestor) => ancestors.has(ancestor)) as number;
      return commonAncestor === node || commonAncestor === code ? NO_BRANCH : nodes[commonAncestor].depth;
    });
    updateBranchDepths(branchDepths, rows, codes, depthByCode);
  }
  const jointCounts = countCodeDepthPairs(codes, branchDepths, nodes.length);
  const [cells, ambiguous] = [new Float64Array(nodes.length), new Float64Array(nodes.length)];
  for (const [code, path] of paths.entries()) {
    for (let depth = 0; depth <= NO_BRANCH; depth++) {
      const cellCount = jointCounts[code * (NO_BRANCH + 1) + depth];
      if (cellCount === 0) continue;
      for (const node of code === 0 ? path : path.slice(0, -1)) {
        cells[node] += cellCount;
        if (depth < nodes[node].depth) ambiguous[node] += cellCount;
      }
    }
  }
  return { cells, ambiguous };
}

function updateBranchDepths(depths: Uint8Array, rows: Uint32Array, codes: Uint32Array, depthByCode: Uint8Array): void {
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index];
    depths[row] = Math.min(depths[row], depthByCode[codes[row]]);
  }
}

function countCodeDepthPairs(codes: Uint32Array, depths: Uint8Array, nodeCount: number): Uint32Array {
  const counts = new Uint32Array(nodeCount * (NO_BRANCH + 1));
  for (let row = 0; row < codes.length; row++) counts[codes[row] * (NO_BRANCH + 1) + depths[row]]++;
  return counts;
}
