import type { ErrorModel } from "../../data/error-model.ts";
import type { CellContacts } from "../../masks/contacts.ts";
import { fillIndices } from "../../numerics/gather.ts";
import type { Random } from "../../numerics/random.ts";
import { mean } from "../../numerics/statistics.ts";

const CELL_UNCHANGED = 0;
export const CELL_MISSED = 1;
export const CELL_SPLIT = 2;

/** The error assigned to each cell. A merged cell is never also missed or split. */
export interface CellErrorAssignments {
  /** Each cell's error: `CELL_UNCHANGED`, `CELL_MISSED` or `CELL_SPLIT`. */
  readonly errorKinds: Uint8Array;
  /** For each cell, the index of the cell that it is merged into, or its own index. */
  readonly mergeTargets: Uint32Array;
}

const MAX_CELLS_PER_MERGE = 4;

/**
 * Returns probabilities that are proportional to `weights` and capped by `getMaxProbability`. Their mean is `rate` if
 * the caps allow it.
 */
function computeProbabilities(
  weights: Float64Array,
  rate: number,
  getMaxProbability: (cell: number) => number,
): Float64Array {
  let factor = rate / mean(weights);
  const computeCapped = () => weights.map((weight, cell) => Math.min(factor * weight, getMaxProbability(cell)));
  for (let round = 0; round < 8 && rate > 0; round++) {
    const correction = rate / mean(computeCapped());
    if (!(correction > 1.001 && correction < Infinity)) break;
    factor *= correction;
  }
  return computeCapped();
}

/** Randomly assigns an error to each cell. Small cells are more likely to be missed, and large cells to be split. */
export function sampleCellErrors(
  areas: Float64Array,
  contacts: CellContacts,
  model: ErrorModel,
  random: Random,
): CellErrorAssignments {
  const inverseWidths = areas.map((area) => 1 / Math.sqrt(area));
  const missProbabilities = computeProbabilities(inverseWidths, model.miss, () => 1);
  const splitProbabilities = computeProbabilities(areas, model.split, (cell) => 1 - missProbabilities[cell]);
  const errorKinds = new Uint8Array(areas.length).map((_, cell) => {
    const uniform = random.uniform();
    if (uniform < missProbabilities[cell]) return CELL_MISSED;
    return 1 - uniform < splitProbabilities[cell] ? CELL_SPLIT : CELL_UNCHANGED;
  });
  let mergeCount = 0;
  for (let cell = 0; cell < areas.length; cell++) mergeCount += Number(random.uniform() < model.merge);
  return {
    errorKinds,
    mergeTargets: mergeCells(sampleMergeNeighbors(errorKinds, contacts, random), mergeCount, random),
  };
}

/**
 * Returns, for each unchanged cell, an unchanged neighbor or -1. Neighbors are selected by weighted reservoir sampling,
 * with the shared border length as the weight.
 */
function sampleMergeNeighbors(
  errorKinds: Uint8Array,
  { first, second, border }: CellContacts,
  random: Random,
): Int32Array {
  const selectedNeighbors = new Int32Array(errorKinds.length).fill(-1);
  const cumulativeBorder = new Float64Array(errorKinds.length);
  const addCandidate = (cell: number, neighbor: number, length: number) => {
    const uniform = random.uniform();
    if (errorKinds[cell] !== CELL_UNCHANGED || errorKinds[neighbor] !== CELL_UNCHANGED) return;
    cumulativeBorder[cell] += length;
    if (uniform * cumulativeBorder[cell] < length) selectedNeighbors[cell] = neighbor;
  };
  for (let pair = 0; pair < border.length; pair++) {
    addCandidate(first[pair], second[pair], border[pair]);
    addCandidate(second[pair], first[pair], border[pair]);
  }
  return selectedNeighbors;
}

/**
 * Merges cells with their selected `neighbors` in random order, until `mergeCount` merges are complete or no candidate
 * remains. Returns, for each cell, the index of the root of its merged set.
 */
function mergeCells(neighbors: Int32Array, mergeCount: number, random: Random): Uint32Array {
  const parent = fillIndices(new Uint32Array(neighbors.length));
  const setSizes = new Uint8Array(neighbors.length).fill(1);
  const findRoot = (cell: number): number => (parent[cell] === cell ? cell : findRoot(parent[cell]));
  let remainingCount = mergeCount;
  for (const cell of random.permutation(neighbors.length)) {
    if (remainingCount === 0) break;
    if (neighbors[cell] < 0) continue;
    const cellRoot = findRoot(cell);
    const neighborRoot = findRoot(neighbors[cell]);
    if (cellRoot === neighborRoot || setSizes[cellRoot] + setSizes[neighborRoot] > MAX_CELLS_PER_MERGE) continue;
    parent[cellRoot] = neighborRoot;
    setSizes[neighborRoot] += setSizes[cellRoot];
    remainingCount--;
  }
  return parent.map(findRoot);
}
