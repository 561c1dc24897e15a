import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { nearestNeighbors } from "../../../modules/cluster/knn/knn.ts";
import { numbersNamed, type Table } from "../../../modules/data/table.ts";
import { computeTsne } from "../../../modules/embed/tsne/tsne.ts";
import tsneModule from "../../../modules/embed/tsne.module.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { simulateCytometry } from "../../bench/cytometry.ts";
import { createTable, listColumnRoles, toColumnArrays } from "../../support/tables.ts";
import { shuffledParallel } from "../cluster/fixtures.ts";

const SETTINGS = { perplexity: 30, iterations: 300, components: 50, seed: 0 };
type Overrides = Partial<Parameters<typeof tsneModule.run>[0]>;
const runTsneModule = async (cells: Table, overrides: Overrides = {}) =>
  (await tsneModule.run({ cells, color_by: undefined, ...SETTINGS, ...overrides }, { parallel: serial })).embedding;

/** Returns whether each point's five nearest neighbors in the embedding are all in the same group as the point. */
function areGroupsSeparated(points: Float32Array, groupCount: number): boolean {
  const { indices } = nearestNeighbors({ rows: points.length / 2, columns: 2, values: new Float64Array(points) }, 5);
  return indices.every((other, entry) => other % groupCount === Math.floor(entry / 5) % groupCount);
}

/** Returns a noisy matrix in which row r has mean 1 in column r % `groupCount`, and mean 0 in the other columns. */
function createGroupedMatrix(rows: number, columns: number, groupCount: number, noise: number) {
  const random = new Random("groups");
  const values = new Float64Array(rows * columns).map(
    (_, index) => Number(index % columns === Math.floor(index / columns) % groupCount) + noise * random.normal(),
  );
  return { rows, columns, values };
}

test.each([
  ["narrow", createGroupedMatrix(400, 6, 6, 0.05), 6],
  ["wide", createGroupedMatrix(400, 256, 6, 0.03), 6],
  ["duplicate-heavy", createGroupedMatrix(600, 3, 3, 0), 3],
  ["one-marker", createGroupedMatrix(100, 1, 2, 0.02), 2],
  ["small", createGroupedMatrix(16, 2, 2, 0.02), 2],
])("separates the groups of a %s table", (_, matrix, groupCount) => {
  expect(areGroupsSeparated(computeTsne(matrix, SETTINGS), groupCount)).toBe(true);
});

test("results do not depend on the threads", () => {
  const matrix = simulateCytometry(1200, 10);
  const settings = { ...SETTINGS, iterations: 80 };
  expect(computeTsne(matrix, settings, shuffledParallel)).toEqual(computeTsne(matrix, settings));
});

test.each([2, 3, 4, 5])("embeds %i cells at distinct points", (rows) => {
  const points = computeTsne(createGroupedMatrix(rows, 3, 3, 0.1), { ...SETTINGS, iterations: 1000 });
  expect(points.every((value) => Math.abs(value) < 1e4)).toBe(true);
  expect(new Set(Array.from({ length: rows }, (_, row) => `${points.subarray(2 * row, 2 * row + 2)}`)).size).toBe(rows);
});

test.each([0, 1, 40])("embeds %i identical cells at the origin", async (rows) => {
  const embedding = await runTsneModule(createTable({ cell: [...Array(rows).keys()], CD3: Array(rows).fill(0.1) }));
  expect(numbersNamed(embedding, "tsne_2")).toEqual(new Float64Array(rows));
});

const cells = createTable({
  cell: [1, 2, 3, 4, 5],
  CD3: [9, 8, 1, 2, 3],
  area: [5, 5, 5, 5, 5],
  flag: [0, 1, 0, 0, 0],
});

test("excludes flagged rows, and copies the marker columns", async () => {
  const embedding = await runTsneModule(cells, { leave_out: "flag" });
  expect(listColumnRoles(embedding)).toEqual(["cell:key", "tsne_1:value", "tsne_2:value", "CD3:marker"]);
  expect(toColumnArrays(embedding)).toMatchObject({ cell: [1, 3, 4, 5], CD3: [9, 1, 2, 3] });
});

test("joins another table's markers by key", async () => {
  const embedding = await runTsneModule(cells, {
    color_by: createTable({ cell: [5, 9, 1, 2, 3], CD8: [50, 90, 10, 20, 30] }),
  });
  expect(listColumnRoles(embedding).slice(3)).toEqual(["CD8:marker"]);
  expect(toColumnArrays(embedding).CD8).toEqual([10, 20, 30, Number.NaN, 50]);
});

test("samples cells by the seed, in the table's order", async () => {
  const largeTable = createTable({ cell: [...Array(200).keys()], CD3: [...Array(200).keys()] });
  const [first, second] = await Promise.all(
    [0, 1].map(async (seed) => toColumnArrays(await runTsneModule(largeTable, { most_cells: 20, seed }))),
  );
  expect(first.cell).toHaveLength(20);
  expect(first.CD3).toEqual(first.cell.toSorted((a, b) => Number(a) - Number(b)));
  expect(second.cell).not.toEqual(first.cell);
});

test.each([
  [cells, { leave_out: "CD3" }, 'needs a column of 0 and 1, and "CD3" has 9 in row 1'],
  [cells, { leave_out: "flog" }, 'Did you mean "flag"?'],
  [createTable({ cell: [1, 2], CD3: [1, Number.NaN] }), {}, '"CD3" is missing or infinite in row 2'],
  [createTable({ cell: [1, 2], CD3: [1, 1e200] }), {}, "rescale the markers"],
])("rejects invalid input: %#", async (table, overrides, message) => {
  await expect(runTsneModule(table, overrides)).rejects.toThrow(message);
});

test("rejects an embedding that exceeds the memory limit before computing it", () => {
  expect(() => computeTsne(createGroupedMatrix(100_000, 1, 2, 0), { ...SETTINGS, perplexity: 5000 })).toThrow(
    'Set "most_cells"',
  );
});
