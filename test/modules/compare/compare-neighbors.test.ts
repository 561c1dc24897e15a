import * as fc from "fast-check";
import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import compareNeighbors from "../../../modules/compare/compare-neighbors.module.ts";
import type { Neighbors } from "../../../modules/data/neighbors.ts";
import { numberColumn, numbersNamed, tableRecords } from "../../../modules/data/table.ts";
import { mean, median } from "../../../modules/numerics/statistics.ts";
import { computeBruteForceNeighbors } from "../cluster/leiden/fixtures.ts";

const task = { parallel: serial };

function createKeyedNeighbors(cells: number[], points: number[], k: number): Neighbors {
  return {
    ...computeBruteForceNeighbors(points, k),
    cells: { rows: cells.length, columns: [numberColumn("cell", cells, "key")] },
  };
}

function getNeighborhood({ cells, indices, k: stride }: Neighbors, cell: number, k: number, includeSelf: boolean) {
  const keys = numbersNamed(cells, "cell");
  const others = Array.from(indices.subarray(keys.indexOf(cell) * stride), (row) => keys[row]);
  return (includeSelf ? [cell, ...others] : others).slice(0, k);
}

test("returns the median, mean and quartiles of the Jaccard indices", async () => {
  // The sets of two nearest neighbors of the four cells change from {2, 3}, {1, 3}, {1, 2}, {2, 3} to {2, 3}, {1, 3},
  // {2, 4}, {2, 3}.
  const args = {
    reference: computeBruteForceNeighbors([0, 1, 2, 9], 2),
    neighbors: computeBruteForceNeighbors([0, 1, 7, 9], 3),
    include_self: false,
  };
  const { scores, spread } = await compareNeighbors.run(args, task);
  expect(tableRecords(scores)).toEqual([{ jaccard: 1 }]);
  expect(tableRecords(spread)).toEqual([
    {
      cells: 4,
      mean: expect.closeTo(5 / 6, 12),
      lower_quartile: expect.closeTo(5 / 6, 12),
      median: 1,
      upper_quartile: 1,
    },
  ]);
});

test("matches a naive set computation at every k, when the inputs differ in their cells and row order", async () => {
  const ids = Array.from({ length: 12 }, (_, index) => index + 1);
  const points = fc.array(fc.nat(50), { minLength: 12, maxLength: 12 });
  const graphArbitrary = fc
    .tuple(fc.shuffledSubarray(ids, { minLength: 7 }), points)
    .map(([cells, points]) => createKeyedNeighbors(cells, points.slice(0, cells.length), 5));
  await fc.assert(
    fc.asyncProperty(graphArbitrary, graphArbitrary, fc.boolean(), async (reference, neighbors, include_self) => {
      const batch = [3, 1, 5].map((k) => ({ reference, neighbors, k, include_self }));
      const results = await compareNeighbors.runBatch(batch, task);
      const common = ids.filter((id) =>
        [reference, neighbors].every(({ cells }) => numbersNamed(cells, "cell").includes(id)),
      );
      for (const [index, { k }] of batch.entries()) {
        const expected = common.map((cell) => {
          const union = new Set(
            [reference, neighbors].flatMap((graph) => getNeighborhood(graph, cell, k, include_self)),
          );
          return (2 * k - union.size) / union.size;
        });
        expect(numbersNamed(results[index].scores, "jaccard")[0]).toBeCloseTo(median(expected), 12);
        expect(numbersNamed(results[index].spread, "mean")[0]).toBeCloseTo(mean(expected), 12);
      }
    }),
    { seed: 1 },
  );
});

test.each([
  ["the same cells", (cells: number[]) => cells],
  ["fewer cells", (cells: number[]) => cells.filter((cell) => cell % 97 > 2)],
  ["the reverse order", (cells: number[]) => cells.toReversed()],
])("matches a naive set computation on long tables with %s", async (_, selectCells) => {
  const ids = Array.from({ length: 300 }, (_, index) => index + 1);
  const createGraph = (cells: number[], period: number) =>
    createKeyedNeighbors(
      cells,
      cells.map((cell) => cell + 5 * (cell % period)),
      9,
    );
  const [reference, neighbors] = [createGraph(ids, 2), createGraph(selectCells(ids), 3)];
  const { spread } = await compareNeighbors.run(
    { reference, neighbors, k: 9, include_self: false, count_lost: true },
    task,
  );
  const expected = selectCells(ids).map((cell) => {
    const union = new Set([reference, neighbors].flatMap((graph) => getNeighborhood(graph, cell, 9, false)));
    return (18 - union.size) / union.size;
  });
  expect(numbersNamed(spread, "mean")[0]).toBeCloseTo((mean(expected) * expected.length) / ids.length, 12);
});

test("rejects a k that exceeds that of either input, and inputs with no cell in common", async () => {
  const reference = computeBruteForceNeighbors([0, 1, 2, 9], 3);
  const runComparison = (neighbors: Neighbors, k: number) =>
    compareNeighbors.run({ reference, neighbors, k, include_self: false }, task);
  await expect(runComparison(computeBruteForceNeighbors([0, 1, 2, 9], 2), 3)).rejects.toThrow("only 2 were found");
  await expect(runComparison(createKeyedNeighbors([7, 8], [0, 1], 1), 1)).rejects.toThrow("no cell in common");
});

test.each([-1, 4])("rejects the neighbor index %i for 4 cells, in either input", async (row) => {
  const [valid, invalid] = [computeBruteForceNeighbors([0, 1, 2, 9], 2), computeBruteForceNeighbors([0, 1, 2, 9], 2)];
  invalid.indices[5] = row;
  for (const [reference, neighbors] of [
    [valid, invalid],
    [invalid, valid],
  ]) {
    const runComparison = async () => compareNeighbors.run({ reference, neighbors, include_self: false }, task);
    await expect(runComparison).rejects.toThrow("cell in row 3 must be rows");
  }
});
