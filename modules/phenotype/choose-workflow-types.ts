import { type GateNode, groupMarkersByKeyword, type ScimapKeyword } from "../data/gates.ts";
import { createIndexRange } from "./column-scan.ts";

/** The scaled value of a threshold, which is also the minimum score of a matching type. */
const GATE_SCORE = 0.5;
/** The maximum scaled value of a negative cell. It is below `GATE_SCORE`, because a value at the threshold is negative. */
const MAX_NEGATIVE_SCORE = GATE_SCORE - 1e-12;
/** The amount that scimap adds to the score of `allpos` and `allneg`, so that they win ties with other keywords. */
const ALL_KEYWORD_BONUS = 0.01;

/** The marker values and thresholds that a scimap workflow is applied to. */
export interface WorkflowInputs {
  /** Each marker's values for all cells. scimap's scores are linear in log1p values. */
  readonly columns: ReadonlyMap<string, Float64Array>;
  /** The sample index of each cell. Values are scaled to the range of their sample. */
  readonly sampleCodes: Uint32Array;
  /** Returns the threshold of `marker` in the rule of `node`, in the units of `columns`, or undefined if there is none. */
  getThreshold(node: number, marker: string): number | undefined;
}

/** The result of applying a gating tree to cells. */
export interface TypeAssignment {
  /** The node index of each cell's type. */
  readonly codes: Uint32Array;
  /** The rows that match each node, regardless of their final type. */
  readonly matches: readonly Uint32Array[];
}

/** One marker's values, with their minimum and maximum in each sample. */
interface RangedColumn {
  readonly values: Float64Array;
  readonly sampleCodes: Uint32Array;
  readonly minima: Float64Array;
  readonly maxima: Float64Array;
}

/** Returns the values of `marker` at `rows`, scaled to [0, 1] about the threshold in the rule of `node`. */
type MarkerScaler = (node: number, marker: string, rows: Uint32Array) => Float64Array;

/**
 * Assigns types as scimap's `rescale` and `phenotype_cells` do. Starting at the root, a cell moves to the child with
 * the highest score if that score is at least 0.5, and otherwise to the `rest` group, if there is one. Ties go to the
 * first child. A cell that scimap would label `likely-` keeps the type that it has reached.
 */
export function chooseWorkflowTypes(nodes: readonly GateNode[], inputs: WorkflowInputs): TypeAssignment {
  const scaleMarker = createMarkerScaler(inputs);
  const codes = new Uint32Array(inputs.sampleCodes.length);
  const matches: Uint32Array[] = nodes.map(() => new Uint32Array());
  matches[0] = createIndexRange(codes.length);

  const descendFrom = (parent: number, rows: Uint32Array): void => {
    if (nodes[parent].assignable) for (const row of rows) codes[row] = parent;
    const children = [...nodes.keys()].filter((node) => nodes[node].parent === parent);
    if (children.length === 0 || rows.length === 0) return;
    const bestScores = new Float64Array(rows.length);
    const bestChildren = new Int32Array(rows.length).fill(children.findLast((node) => nodes[node].rest) ?? -1);
    for (const child of children.filter((node) => !nodes[node].rest)) {
      const { scores, isPartial } = scoreRule(nodes, child, rows, scaleMarker);
      matches[child] = rows.filter((_, index) => scores[index] >= GATE_SCORE && !isPartial[index]);
      for (let index = 0; index < rows.length; index++) {
        if (scores[index] < GATE_SCORE || scores[index] <= bestScores[index]) continue;
        bestScores[index] = scores[index];
        bestChildren[index] = isPartial[index] ? -1 : child;
      }
    }
    for (const child of children) {
      const childRows = rows.filter((_, index) => bestChildren[index] === child);
      if (nodes[child].rest) matches[child] = childRows;
      descendFrom(child, childRows);
    }
  };
  descendFrom(0, matches[0]);
  return { codes, matches };
}

/**
 * Returns the score of the rule of `node` for each of `rows`, which is the mean of the scores of its keywords.
 * `isPartial` flags the cells that fail one of several `pos` markers, or one of several `neg` markers.
 *
 * In a rule with other keywords, `allneg` is a requirement, as scimap documents it, and is left out of the mean. scimap's
 * code includes it, so that the absence of a marker can outscore a sibling's brighter positive marker.
 */
function scoreRule(nodes: readonly GateNode[], node: number, rows: Uint32Array, scaleMarker: MarkerScaler) {
  const scores = new Float64Array(rows.length);
  const isPartial = new Uint8Array(rows.length);
  const markersByKeyword = groupMarkersByKeyword(nodes[node].conditions);
  const excludedMarkers = markersByKeyword.size > 1 ? markersByKeyword.get("allneg") : undefined;
  if (excludedMarkers) markersByKeyword.delete("allneg");
  for (const [keyword, markers] of markersByKeyword) {
    const columns = markers.map((marker) => scaleMarker(node, marker, rows));
    addKeywordScores(keyword, columns, scores, isPartial);
  }
  for (let index = 0; index < scores.length; index++) scores[index] /= markersByKeyword.size;
  for (const marker of excludedMarkers ?? []) {
    const column = scaleMarker(node, marker, rows);
    for (let index = 0; index < scores.length; index++) if (column[index] >= GATE_SCORE) scores[index] = 0;
  }
  return { scores, isPartial };
}

/** Adds to `scores` the score of one `keyword`, whose markers have the scaled values `columns`. */
function addKeywordScores(
  keyword: ScimapKeyword,
  columns: Float64Array[],
  scores: Float64Array,
  isPartial: Uint8Array,
) {
  const [isPositive, isAny, isAll] = [keyword.endsWith("pos"), keyword.startsWith("any"), keyword.startsWith("all")];
  for (let index = 0; index < scores.length; index++) {
    let sum = 0;
    let minScore = 1;
    let maxScore = 0;
    for (const column of columns) {
      const score = isPositive ? column[index] : 1 - column[index];
      sum += score;
      minScore = Math.min(minScore, score);
      maxScore = Math.max(maxScore, score);
    }
    if (isAny) scores[index] += maxScore;
    else if (isAll) scores[index] += (minScore < GATE_SCORE ? 0 : maxScore) + ALL_KEYWORD_BONUS;
    else {
      scores[index] += sum / columns.length;
      if (columns.length > 1 && minScore < GATE_SCORE) isPartial[index] = 1;
    }
  }
}

function createMarkerScaler({ columns, sampleCodes, getThreshold }: WorkflowInputs): MarkerScaler {
  const sampleCount = sampleCodes.reduce((maxCode, code) => Math.max(maxCode, code), 0) + 1;
  const rangedColumns = new Map<string, RangedColumn>();
  return (node, marker, rows) => {
    const column =
      rangedColumns.get(marker) ?? computeSampleRanges(columns.get(marker) as Float64Array, sampleCodes, sampleCount);
    rangedColumns.set(marker, column);
    return scaleValues(column, getThreshold(node, marker) ?? Number.POSITIVE_INFINITY, rows);
  };
}

function computeSampleRanges(values: Float64Array, sampleCodes: Uint32Array, sampleCount: number): RangedColumn {
  const minima = new Float64Array(sampleCount).fill(Number.POSITIVE_INFINITY);
  const maxima = new Float64Array(sampleCount).fill(Number.NEGATIVE_INFINITY);
  for (let row = 0; row < values.length; row++) {
    const sample = sampleCodes[row];
    if (values[row] < minima[sample]) minima[sample] = values[row];
    if (values[row] > maxima[sample]) maxima[sample] = values[row];
  }
  return { values, sampleCodes, minima, maxima };
}

/**
 * Maps the values at `rows` piecewise linearly, so that their sample's minimum is 0, `threshold` is 0.5, and their
 * sample's maximum is 1. A threshold outside the sample's range is replaced by the nearest end of the range.
 */
function scaleValues({ values, sampleCodes, minima, maxima }: RangedColumn, threshold: number, rows: Uint32Array) {
  const scaled = new Float64Array(rows.length);
  for (let index = 0; index < rows.length; index++) {
    const value = values[rows[index]];
    const minValue = minima[sampleCodes[rows[index]]];
    const maxValue = maxima[sampleCodes[rows[index]]];
    const pivot = Math.min(maxValue, Math.max(minValue, threshold));
    scaled[index] =
      value > threshold
        ? GATE_SCORE + (GATE_SCORE * (value - pivot)) / (maxValue - pivot || 1)
        : (MAX_NEGATIVE_SCORE * (value - minValue)) / (pivot - minValue || 1);
  }
  return scaled;
}
