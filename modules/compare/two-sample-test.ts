import { InputError, type Parallel } from "../../engine/module/index.ts";
import { matchRows } from "../data/join.ts";
import type { Table } from "../data/table.ts";
import { alignMarkerColumns } from "../data/table-markers.ts";
import { createSharedArray } from "../numerics/memory.ts";
import { Random, type Seed } from "../numerics/random.ts";
import { computeOutOfFoldScores } from "./boosting/cross-validate.ts";
import { MIN_LEAF_ROWS } from "./boosting/workspace.ts";

interface TwoSampleTestOptions {
  readonly folds: number;
  readonly rounds: number;
  readonly seed: Seed;
}

/**
 * Returns the fold index of each row of `reference` and then of each row of `cells`, stratified by table. Rows with the
 * same key share a fold. Otherwise, a held-out cell's duplicate would be in the training set with the opposite class
 * label, and the accuracy would fall below chance.
 */
export function assignFolds(reference: Table, cells: Table, foldCount: number, random: Random): Uint8Array {
  const { left: referenceRows, right: cellRows } = matchRows(reference, cells);
  const unassigned = foldCount;
  const rowFolds = new Uint8Array(reference.rows + cells.rows).fill(unassigned);
  const tableFolds = [rowFolds.subarray(0, reference.rows), rowFolds.subarray(reference.rows)];
  random.permutation(referenceRows.length).forEach((pair, position) => {
    tableFolds[0][referenceRows[pair]] = position % foldCount;
    tableFolds[1][cellRows[pair]] = position % foldCount;
  });
  for (const folds of tableFolds) {
    let position = referenceRows.length;
    for (const row of random.permutation(folds.length))
      if (folds[row] === unassigned) folds[row] = position++ % foldCount;
  }
  return rowFolds;
}

/** Throws if a table's training rows cannot fill one leaf, in which case any two tables would be indistinguishable. */
function assertEnoughCells(rowCount: number, foldCount: number): void {
  const minRowCount = Math.max(foldCount, Math.ceil((MIN_LEAF_ROWS * foldCount) / (foldCount - 1)));
  if (rowCount >= minRowCount) return;
  throw new InputError(
    `A two-sample test with ${foldCount} folds needs ${minRowCount} cells in each table, and one has ${rowCount}.`,
  );
}

/**
 * Returns the cross-validated balanced accuracy of boosted trees that predict which table a cell is from. The chance
 * level is 0.5 for any table sizes.
 */
export function computeTwoSampleAccuracy(
  reference: Table,
  cells: Table,
  options: TwoSampleTestOptions,
  parallel: Parallel,
): number {
  const { folds: foldCount, rounds: roundCount, seed } = options;
  const [markers, others] = alignMarkerColumns(reference, cells);
  assertEnoughCells(Math.min(reference.rows, cells.rows), foldCount);
  const features = markers.map(({ values }, marker) => {
    const concatenated = createSharedArray(Float64Array, reference.rows + cells.rows);
    concatenated.set(values);
    concatenated.set(others[marker].values, reference.rows);
    return concatenated;
  });
  const random = new Random(seed);
  const rowFolds = assignFolds(reference, cells, foldCount, random);
  const scores = computeOutOfFoldScores(
    { features, firstClassRowCount: reference.rows, foldCount, rowFolds },
    roundCount,
    random,
    parallel,
  );
  const computePositiveFraction = (tableScores: Float32Array) =>
    tableScores.reduce((sum, score) => sum + (score > 0 ? 1 : 0), 0) / tableScores.length;
  return (
    0.5 +
    (computePositiveFraction(scores.subarray(reference.rows)) -
      computePositiveFraction(scores.subarray(0, reference.rows))) /
      2
  );
}
