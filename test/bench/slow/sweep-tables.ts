import type { Matrix } from "../../../modules/numerics/matrix.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { simulateCytometry } from "../cytometry.ts";

function duplicateRows({ rows: rowCount, columns: columnCount, values }: Matrix): Float64Array {
  const random = new Random("duplicates");
  const result = values.slice();
  for (let row = 0; row < rowCount; row += 2) {
    const source = Math.floor(rowCount * random.uniform() ** 8);
    result.set(values.subarray(source * columnCount, (source + 1) * columnCount), row * columnCount);
  }
  return result;
}

const TRANSFORMS = {
  log1p: ({ values }: Matrix) => values,
  raw: ({ values }: Matrix) => values.map((value) => Math.round(1e3 * Math.expm1(value)) / 1e3),
  "half copied from a few cells": duplicateRows,
  "mostly zeros": ({ values }: Matrix) => values.map((value) => (value < 0.7 ? 0 : value)),
};

const TABLE_SPECS: [cells: number, markers: number, kind: keyof typeof TRANSFORMS][] = [
  [2000, 10, "raw"],
  [2000, 80, "log1p"],
  [20_000, 10, "log1p"],
  [20_000, 20, "mostly zeros"],
  [20_000, 40, "half copied from a few cells"],
  [20_000, 80, "raw"],
  [200_000, 10, "half copied from a few cells"],
  [200_000, 40, "raw"],
  [200_000, 40, "mostly zeros"],
  [200_000, 80, "log1p"],
  [1_000_000, 35, "log1p"],
];

/** Yields simulated tables of various sizes and distributions. Set SEGFLOW_MAX_CELLS to skip the larger tables. */
export function* generateSweepTables(): Generator<{ name: string; matrix: Matrix }> {
  for (const [cellCount, markerCount, kind] of TABLE_SPECS) {
    if (cellCount > Number(process.env.SEGFLOW_MAX_CELLS ?? Infinity)) continue;
    const matrix = simulateCytometry(cellCount, markerCount);
    yield { name: `simulated, ${kind}`, matrix: { ...matrix, values: TRANSFORMS[kind](matrix) } };
  }
}
