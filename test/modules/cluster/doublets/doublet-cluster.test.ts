import { describe, expect, test } from "vitest";
import { type Parallel, serial } from "../../../../engine/module/index.ts";
import doubletCluster from "../../../../modules/cluster/doublets/doublet-cluster.module.ts";
import kmeans from "../../../../modules/cluster/kmeans.module.ts";
import { numberColumn, numbersNamed, type Table } from "../../../../modules/data/table.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { mean } from "../../../../modules/numerics/statistics.ts";
import { shuffledParallel } from "../fixtures.ts";
import { computeAuc } from "./fixtures.ts";

function createCellTable(markers: number[][], areas?: number[]): Table {
  const columns = [
    numberColumn(
      "cell",
      markers[0].map((_, row) => row + 1),
      "key",
    ),
    ...markers.map((values, marker) => numberColumn(`marker${marker}`, values, "marker")),
    ...(areas ? [numberColumn("area", areas, "geometry")] : []),
  ];
  return { rows: markers[0].length, columns };
}

/** Simulates three cell types, each high in one marker. Every tenth row is a doublet of two random types. */
function simulateCells(rowCount: number) {
  const random = new Random("cells");
  const types = Array.from({ length: rowCount }, (_, row) =>
    row % 10 === 0 ? [random.below(3), random.below(3)] : [row % 3],
  );
  const markers = [0, 1, 2].map((marker) =>
    types.map((rowTypes) => mean(rowTypes.map((type) => (type === marker ? 10 : 0) + random.normal()))),
  );
  const areas = types.map((rowTypes) => rowTypes.reduce((sum) => sum + 100 + 12 * random.normal(), 0));
  return { types, markers, areas, isPair: types.map((rowTypes) => rowTypes.length === 2) };
}

async function runDoubletCluster(cells: Table, clusterCount = 3, parallel: Parallel = serial) {
  const { labels, initial } = await doubletCluster.run({ cells, clusters: clusterCount, seed: 0 }, { parallel });
  return { labels: numbersNamed(labels, "label"), probabilities: numbersNamed(labels, "p_missegmented"), initial };
}

describe("on cells drawn from the model", () => {
  const { types, markers, areas, isPair } = simulateCells(3000);

  test("recovers the types, the doublets and their fraction, starting from the kmeans module's labels", async () => {
    const cells = createCellTable(markers, areas);
    const { labels, probabilities, initial } = await runDoubletCluster(cells);
    const singles = types.flatMap((rowTypes, row) => (isPair[row] ? [] : [`${rowTypes} ${labels[row]}`]));
    expect(new Set(singles).size).toBe(3);
    expect(new Set(labels).size).toBe(3);
    expect(computeAuc(probabilities, isPair)).toBeGreaterThan(0.995);
    expect(Math.abs(mean(probabilities) - 0.1)).toBeLessThan(0.01);
    const expected = await kmeans.run({ cells, clusters: 3, seed: 0, max_iterations: 1000 }, { parallel: serial });
    expect(initial).toEqual(expected.labels);
  });

  test("without areas, detects heterotypic doublets", async () => {
    const { probabilities } = await runDoubletCluster(createCellTable(markers));
    expect(
      computeAuc(
        probabilities,
        types.map((rowTypes) => new Set(rowTypes).size === 2),
      ),
    ).toBeGreaterThan(0.995);
  });

  test("is robust to a constant marker, a sparse marker and outliers", async () => {
    const random = new Random("zeros");
    const sparse = areas.map(() => (random.uniform() < 0.9 ? 0 : random.uniform()));
    const withOutliers = markers[0].map((value, row) => (row % 500 === 1 ? value + 40 : value));
    const { probabilities } = await runDoubletCluster(
      createCellTable([withOutliers, markers[1], markers[2], areas.map(() => 0.1), sparse], areas),
    );
    expect(computeAuc(probabilities, isPair)).toBeGreaterThan(0.99);
    expect(Math.abs(mean(probabilities) - 0.1)).toBeLessThan(0.02);
  });

  test("does not depend on the units, or on the threads", async () => {
    const expected = await runDoubletCluster(createCellTable(markers, areas));
    expect(await runDoubletCluster(createCellTable(markers, areas), 3, shuffledParallel)).toEqual(expected);
    const scaled = markers.map((values) => values.map((value) => value * 2 ** 40));
    expect(
      await runDoubletCluster(
        createCellTable(
          scaled,
          areas.map((area) => area / 4),
        ),
      ),
    ).toEqual(expected);
  });
});

test("a batch returns the same results as separate tasks", async () => {
  const cells = createCellTable(simulateCells(600).markers);
  const batch = [3, 5, 3].map((clusters, seed) => ({ cells, clusters, seed }));
  const expected = await Promise.all(batch.map((args) => doubletCluster.run(args, { parallel: serial })));
  expect(await doubletCluster.runBatch(batch, { parallel: shuffledParallel })).toEqual(expected);
});

test("classifies all cells when their count exceeds the maximum sample size", async () => {
  const { markers, areas, isPair } = simulateCells(70_000);
  const { probabilities } = await runDoubletCluster(createCellTable(markers, areas));
  expect(mean(isPair.map((pair, row) => Number(pair === probabilities[row] > 0.5)))).toBeGreaterThan(0.99);
});

test.each([
  ["one cell", [[1]], [5], 1],
  ["as many cells as clusters", [[1, 2, 3]], [5, 6, 7], 3],
  ["identical cells", [[2, 2, 2, 2]], [5, 5, 5, 5], 3],
  ["two kinds of identical cells", [[0, 0, 0, 1, 1, 1]], undefined, 4],
])("returns probabilities for %s", async (_, markers, areas, clusters) => {
  const { labels, probabilities } = await runDoubletCluster(createCellTable(markers, areas), clusters);
  expect(new Set(labels).size).toBe(new Set(markers[0]).size);
  expect(probabilities.every((probability) => probability >= 0 && probability < 0.5)).toBe(true);
});

test.each([
  [createCellTable([[1, 2]]), "2 cells, too few for 3 clusters"],
  [createCellTable([[1, Number.NaN, 3]]), 'Marker "marker0" is missing or infinite in row 2'],
  [createCellTable([[1, 2, 3]], [5, 0, 5]), "The area in row 2 of the table is 0"],
])("rejects invalid tables (%#)", async (cells, message) => {
  await expect(runDoubletCluster(cells)).rejects.toThrow(message);
});
