import { expect, it } from "vitest";
import { type Parallel, serial } from "../../../engine/module/index.ts";
import { assignFolds, computeTwoSampleAccuracy } from "../../../modules/compare/two-sample-test.ts";
import type { Table } from "../../../modules/data/table.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { createTable } from "../../support/tables.ts";

/** Generates a table of two standard normal markers, and adds `shift` to the first. */
function generateTable(rowCount: number, firstCell: number, shift = 0): Table {
  const random = new Random(firstCell);
  const createColumn = (computeValue: (row: number) => number) =>
    Array.from({ length: rowCount }, (_, row) => computeValue(row));
  return createTable({
    cell: createColumn((row) => firstCell + row),
    A: createColumn(() => shift + random.normal()),
    B: createColumn(() => random.normal()),
  });
}

const computeAccuracy = (reference: Table, cells: Table, parallel = serial) =>
  computeTwoSampleAccuracy(reference, cells, { folds: 5, rounds: 20, seed: 0 }, parallel);

it("is at chance on one population, even if one table is much larger", () => {
  expect(Math.abs(computeAccuracy(generateTable(3000, 0), generateTable(3000, 9000)) - 0.5)).toBeLessThan(0.025);
  expect(Math.abs(computeAccuracy(generateTable(6000, 0), generateTable(1000, 9000)) - 0.5)).toBeLessThan(0.025);
});

it("approaches the Bayes accuracy, at equal and unequal sizes", () => {
  // For unit-variance normal distributions whose means differ by 2, the Bayes accuracy is Φ(1) = 0.8413.
  for (const rowCount of [4001, 801])
    expect(Math.abs(computeAccuracy(generateTable(rowCount, 0), generateTable(4000, 9000, 2)) - 0.8413)).toBeLessThan(
      0.025,
    );
  expect(computeAccuracy(generateTable(100, 0), generateTable(100, 9000, 50))).toBeGreaterThan(0.98);
});

it("returns exactly 0.5 for a table and itself, and for constant markers", () => {
  expect(computeAccuracy(generateTable(500, 0), generateTable(500, 0))).toBe(0.5);
  const constant = createTable({ cell: Array.from({ length: 50 }, (_, row) => row), A: new Float64Array(50) });
  expect(computeAccuracy(constant, constant)).toBe(0.5);
});

it("assigns rows with the same key to one fold, and stratifies the folds by table", () => {
  const folds = assignFolds(generateTable(30, 0), generateTable(45, 17), 5, new Random(0));
  expect(folds.subarray(17, 30)).toEqual(folds.subarray(30, 43));
  const computeFoldSizes = (rowFolds: Uint8Array) =>
    [0, 1, 2, 3, 4].map((fold) => rowFolds.filter((rowFold) => rowFold === fold).length);
  expect(computeFoldSizes(folds.subarray(0, 30))).toEqual([6, 6, 6, 6, 6]);
  expect(computeFoldSizes(folds.subarray(30))).toEqual([9, 9, 9, 9, 9]);
});

it.each([2, 3, 8])("returns the same result with %i threads that process chunks in reverse order", (slots) => {
  const reversed: Parallel = {
    slots,
    team: (job, args, coordinate) =>
      coordinate((chunks, stage = 0) => {
        for (let chunk = chunks - 1; chunk >= 0; chunk--) job.start(args, chunk % slots)(chunk, stage);
      }),
  };
  const tables = [generateTable(701, 0), generateTable(900, 300, 0.5)] as const;
  expect(computeAccuracy(...tables, reversed)).toBe(computeAccuracy(...tables));
});

it("rejects tables too small to split", () => {
  expect(() => computeAccuracy(generateTable(24, 0), generateTable(500, 0))).toThrow(
    /needs 25 cells in each table, and one has 24/,
  );
});
