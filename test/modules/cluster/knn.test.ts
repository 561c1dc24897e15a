import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Parallel, serial } from "../../../engine/module/index.ts";
import { getAllPairsRoundCount, getGroupPair, getGroupPairCount } from "../../../modules/cluster/knn/all-pairs.ts";
import { KnnStage } from "../../../modules/cluster/knn/job.ts";
import { assertSearchable, nearestNeighbors } from "../../../modules/cluster/knn/knn.ts";
import knn from "../../../modules/cluster/knn.module.ts";
import { numberColumn } from "../../../modules/data/table.ts";
import { computeSquaredDistance } from "../../../modules/numerics/distances.ts";
import type { Matrix } from "../../../modules/numerics/matrix.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { simulateCytometry } from "../../bench/cytometry.ts";
import { createMatrix, shuffledParallel } from "./fixtures.ts";

function searchByBruteForce(matrix: Matrix, row: number, k: number) {
  const squared = new Float64Array(matrix.rows);
  for (let other = 0; other < matrix.rows; other++) {
    squared[other] =
      other === row ? Infinity : computeSquaredDistance(matrix, other, matrix.values, row * matrix.columns);
  }
  const kthSquaredDistance = squared.toSorted()[k - 1];
  const candidates = [...squared.keys()].filter((other) => squared[other] <= kthSquaredDistance);
  const indices = candidates.sort((a, b) => squared[a] - squared[b] || a - b).slice(0, k);
  return { indices, distances: indices.map((other) => Math.fround(Math.sqrt(squared[other]))) };
}

function expectExactNeighbors(matrix: Matrix, k: number, rowStride = 1, parallel = serial) {
  const result = nearestNeighbors(matrix, k, parallel);
  for (let row = 0; row < matrix.rows; row += rowStride) {
    const { indices, distances } = searchByBruteForce(matrix, row, k);
    const formatRow = (values: Int32Array | Float32Array) => values.subarray(row * k, (row + 1) * k).join();
    expect(`${formatRow(result.indices)} at ${formatRow(result.distances)}`, `row ${row}`).toBe(
      `${indices} at ${distances}`,
    );
  }
}

describe("the module", () => {
  const columns = [
    numberColumn("cell", [7, 8, 9, 10], "key"),
    numberColumn("CD3", [0, 3, 0, -3], "marker"),
    numberColumn("CD4", [0, 4, 0, -4], "marker"),
    numberColumn("area", [900, 1, 5, 900], "geometry"),
  ];
  const runKnnModule = (k: number) => knn.run({ cells: { rows: 4, columns }, k, device: "cpu" }, { parallel: serial });

  test("uses only markers, excludes the cell itself, and breaks ties by row", async () => {
    const { neighbors } = await runKnnModule(2);
    expect([...neighbors.indices]).toEqual([2, 1, 0, 2, 0, 1, 0, 2]);
    expect([...neighbors.distances]).toEqual([0, 5, 5, 5, 0, 5, 5, 5]);
    expect(neighbors.cells.columns).toEqual([columns[0]]);
  });

  test("rejects a table with k cells or fewer", async () => {
    await expect(async () => runKnnModule(4)).rejects.toThrow("4 cells, and k = 4 needs at least 5");
  });
});

describe("agrees with brute force", () => {
  const random = new Random("knn");
  const edgeCases: Record<string, (row: number, column: number) => number> = {
    "huge offsets": (_, column) => 1e13 * (column + 1) + random.normal(),
    "tiny values": () => 1e-60 * random.normal(),
    "values whose squares underflow": () => 1e-170 * random.normal(),
    "distant outliers": () => (random.uniform() < 0.005 ? 10 ** random.uniform(1, 25) : 1) * random.normal(),
    "distant clusters": (row, column) => (column === 0 ? 1e7 * (row % 3) : 0) + random.normal(),
    "rows whose scales span three orders of magnitude": (row) => 10 ** ((row % 7) / 2) * random.normal(),
    "columns of very different scale": (_, column) => 100 ** column * random.normal(),
    "16-bit intensities": () => Math.min(65_535, Math.round(Math.exp(5 + 2 * random.normal()))),
    "duplicates and signed zeros": () => (random.uniform() < 0.8 ? 0 : 1) * (random.below(3) - 1),
    "a lattice with many ties": () => 0.1 * random.below(4),
    "differences finer than the grid": () => random.below(3) + 1e-5 * random.normal(),
    "one value": () => 3,
  };
  // 2,048 is the smallest row count at which the grid is rotated.
  test.each(Object.keys(edgeCases))("on %s", (name) =>
    expectExactNeighbors(createMatrix(2048, 6, edgeCases[name]), 10, 7),
  );

  test.each([
    [3000, 1, 5],
    [3000, 2, 1],
    [6000, 35, 15],
    [2000, 20, 300],
    [600, 130, 8],
    [400, 5, 399],
  ])("on %i cells with %i markers at k = %i", (cells, markers, k) => {
    expectExactNeighbors(simulateCytometry(cells, markers), k, 23);
  });

  const noise: Record<string, (row: number, column: number) => number> = {
    noise: () => random.normal(),
    "binary values with many ties": () => random.below(2),
    "noise with many duplicates": (row) => (row % 10 === 0 ? row % 3 : random.normal()),
  };
  test.each(Object.keys(noise))("in the all-pairs search, on %s", (name) => {
    const stages = new Set<number | undefined>();
    const recordingParallel: Parallel = {
      ...shuffledParallel,
      team: (job, args, lead) =>
        shuffledParallel.team(job, args, (runKnnModule) =>
          lead((chunks, stage) => {
            stages.add(stage);
            runKnnModule(chunks, stage);
          }),
        ),
    };
    expectExactNeighbors(createMatrix(4003, 40, noise[name]), 5, 11, recordingParallel);
    expect(stages).toContain(KnnStage.compareGroupPairs);
  });

  test("on a wide table whose sampled covariances underflow", () => {
    // The grid's axes are fitted to the even rows, whose values are all about 1e-84, but the axes must also be valid
    // for the rows with values of about 1.
    const random = new Random("underflow");
    const matrix = createMatrix(4032, 100, (row) => (row % 10 === 9 ? 1 : 1e-84) * random.normal());
    expectExactNeighbors(matrix, 10, 99);
  });

  test("on any small table", () => {
    const value = fc.oneof(fc.integer({ min: -2, max: 2 }), fc.double({ min: -1e20, max: 1e20, noNaN: true }));
    const values = fc.array(value, { minLength: 18, maxLength: 200, size: "max" });
    const property = fc.property(values, fc.integer({ min: 1, max: 9 }), fc.nat(), (values, columns, choice) => {
      const rows = Math.floor(values.length / columns);
      expectExactNeighbors(
        createMatrix(rows, columns, (row, column) => values[row * columns + column]),
        1 + (choice % (rows - 1)),
      );
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

test("does not depend on the assignment of chunks to threads", () => {
  const matrix = simulateCytometry(3000, 12);
  const [serialResult, parallelResult] = [serial, shuffledParallel].map((parallel) =>
    nearestNeighbors(matrix, 20, parallel),
  );
  expect(parallelResult.indices.join()).toBe(serialResult.indices.join());
});

test("rejects a row whose distances exceed single precision", () => {
  expect(() =>
    nearestNeighbors(
      createMatrix(5, 2, (row) => (row === 3 ? 1e200 : row)),
      2,
    ),
  ).toThrow("Row 4 of the table");
});

test.each([1, 2, 7, 8])(
  "the round-robin schedule of %i groups contains each pair once, and no group twice in a round",
  (groupCount) => {
    const rounds = Array.from({ length: getAllPairsRoundCount(groupCount) }, (_, round) =>
      Array.from({ length: getGroupPairCount(round, groupCount) }, (_, pairIndex) =>
        getGroupPair(round, pairIndex, groupCount),
      ),
    );
    for (const round of rounds.slice(1)) expect(new Set(round.flat()).size).toBe(2 * round.length);
    const pairs = rounds
      .flat()
      .filter((pair) => Math.max(...pair) < groupCount)
      .map((pair) => pair.toSorted().join());
    expect([pairs.length, new Set(pairs).size]).toEqual(Array(2).fill((groupCount * (groupCount + 1)) / 2));
  },
);

test("accepts a whole slide at any thread count, and rejects searches that exceed the size limits", () => {
  for (const threadCount of [1, 128]) assertSearchable({ rows: 5e6, columns: 40 }, 50, threadCount);
  assertSearchable({ rows: 8e6, columns: 40 }, 15, 2);
  expect(() => assertSearchable({ rows: 9e6, columns: 40 }, 15, 2)).toThrow("the limit is 4 GiB. Use fewer markers");
  expect(() => assertSearchable({ rows: 5e6, columns: 40 }, 250, 2)).toThrow("Choose a k of at most 99");
});
