import * as fc from "fast-check";
import { expect, test } from "vitest";
import { InputError, serial } from "../../../../engine/module/index.ts";
import { buildNeighborGraph } from "../../../../modules/cluster/leiden/graph.ts";
import leiden from "../../../../modules/cluster/leiden/leiden.module.ts";
import { findCommunities } from "../../../../modules/cluster/leiden/leiden.ts";
import { allocateLeidenWorkspace } from "../../../../modules/cluster/leiden/workspace.ts";
import type { Neighbors } from "../../../../modules/data/neighbors.ts";
import { numbersNamed, tableRecords } from "../../../../modules/data/table.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { shuffledParallel } from "../fixtures.ts";
import { buildAdjacencyMatrix, computeBruteForceNeighbors } from "./fixtures.ts";

const DEFAULTS = { weights: "umap", resolution: 1, iterations: 2, seed: 0, include_self: false } as const;

async function runLeidenModule(neighbors: Neighbors, settings: Partial<Parameters<typeof leiden.run>[0]> = {}) {
  const { labels, scores } = await leiden.run({ ...DEFAULTS, neighbors, ...settings }, { parallel: serial });
  const [modularity, communities] = ["modularity", "communities"].map((name) => numbersNamed(scores, name)[0]);
  return { labels: [...numbersNamed(labels, "label")], modularity, communities };
}

function computeModularity(weights: number[][], labels: number[], resolution: number): number {
  const strengths = weights.map((row) => row.reduce((sum, weight) => sum + weight));
  const total = strengths.reduce((sum, strength) => sum + strength);
  let sum = 0;
  for (const [a, row] of weights.entries()) {
    for (const [b, weight] of row.entries()) {
      if (labels[a] === labels[b]) sum += weight - (resolution * strengths[a] * strengths[b]) / total;
    }
  }
  return sum / total;
}

function isConnected(weights: number[][], members: number[]): boolean {
  const reached = new Set([members[0]]);
  for (const cell of reached) for (const other of members) if (weights[cell][other] > 0) reached.add(other);
  return reached.size === members.length;
}

const random = new Random("cloud");
const gaussianNeighbors = computeBruteForceNeighbors(
  Array.from({ length: 400 }, () => [random.normal(), random.normal(), random.normal()]),
  12,
);

test("labels each cell by its key, in order of decreasing community size", async () => {
  const neighbors = computeBruteForceNeighbors([0, 1, 2, 50, 51, 52, 53], 2);
  const { labels, scores } = await leiden.run({ ...DEFAULTS, neighbors, weights: "none" }, { parallel: serial });
  expect(tableRecords(labels)).toEqual([1, 1, 1, 0, 0, 0, 0].map((label, row) => ({ cell: row + 1, label })));
  // The graph has two components: a triangle, and four nodes with five edges.
  expect(tableRecords(scores)).toEqual([{ modularity: 1 - (3 / 8) ** 2 - (5 / 8) ** 2, communities: 2 }]);
});

test("communities are connected and ranked by size, and the modularity matches the labels", async () => {
  const point = fc.array(fc.integer({ min: 0, max: 12 }), { minLength: 2, maxLength: 2 });
  const settings = fc.record({
    k: fc.integer({ min: 1, max: 6 }),
    weights: fc.constantFrom("umap", "none"),
    resolution: fc.constantFrom(0, 0.3, 1, 4, 1000),
    iterations: fc.integer({ min: 1, max: 3 }),
    seed: fc.nat(),
  });
  await fc.assert(
    fc.asyncProperty(
      fc.array(point, { minLength: 7, maxLength: 90, size: "max" }),
      settings,
      async (points, settings) => {
        const neighbors = computeBruteForceNeighbors(points, 6);
        const weights = buildAdjacencyMatrix(neighbors, settings.weights, settings.k);
        const { labels, modularity, communities } = await runLeidenModule(neighbors, settings);
        const members = Array.from({ length: communities }, (_, label) =>
          [...labels.keys()].filter((cell) => labels[cell] === label),
        );
        expect(members.flat()).toHaveLength(points.length);
        expect(members.every((cells) => isConnected(weights, cells))).toBe(true);
        expect(members).toEqual(members.toSorted((a, b) => b.length - a.length));
        expect(modularity).toBeCloseTo(computeModularity(weights, labels, settings.resolution), 5);
      },
    ),
    { seed: 1, numRuns: 100 },
  );
});

test("partitions a ring with near-optimal modularity", async () => {
  const angles = Array.from({ length: 400 }, (_, step) => (step * Math.PI) / 200);
  const ring = computeBruteForceNeighbors(
    angles.map((angle) => [Math.cos(angle), Math.sin(angle)]),
    2,
  );
  // A partition into c equal arcs has modularity 1 - c/400 - 1/c, whose maximum is 0.9.
  expect((await runLeidenModule(ring, { weights: "none" })).modularity).toBeGreaterThan(0.895);
});

test("more iterations increase modularity, and higher resolution increases the number of communities", async () => {
  const [oneIteration, twoIterations, tenIterations] = await Promise.all(
    [1, 2, 10].map((iterations) => runLeidenModule(gaussianNeighbors, { iterations })),
  );
  expect(twoIterations.modularity).toBeGreaterThan(oneIteration.modularity);
  expect(tenIterations.modularity).toBeGreaterThanOrEqual(twoIterations.modularity);
  const counts = await Promise.all(
    [0, 3, 1e6].map(async (resolution) => (await runLeidenModule(gaussianNeighbors, { resolution })).communities),
  );
  expect(counts[0]).toBe(1);
  expect(counts[1]).toBeGreaterThan(twoIterations.communities);
  expect(counts[2]).toBe(400);
});

test("a batch on several threads matches separate tasks, and results depend on the seed", async () => {
  const batch = [9, 9, 12, 5, 9].map((k, seed) => ({
    ...DEFAULTS,
    neighbors: gaussianNeighbors,
    k,
    seed,
    resolution: seed || 1,
  }));
  const expected = await Promise.all(batch.map((args) => leiden.run(args, { parallel: serial })));
  expect(await leiden.runBatch(batch, { parallel: shuffledParallel })).toEqual(expected);
  expect(expected[0].labels).not.toEqual(expected[1].labels);
});

test("include_self counts the cell as one of its k neighbors", async () => {
  expect(await runLeidenModule(gaussianNeighbors, { k: 6, include_self: true })).toEqual(
    await runLeidenModule(gaussianNeighbors, { k: 5 }),
  );
  expect(await runLeidenModule(gaussianNeighbors, { include_self: true })).toEqual(
    await runLeidenModule(gaussianNeighbors, { k: 11 }),
  );
});

test("two cells form one community", async () => {
  expect(await runLeidenModule(computeBruteForceNeighbors([0, 1], 1))).toEqual({
    labels: [0, 0],
    modularity: 0,
    communities: 1,
  });
});

test.each([
  [gaussianNeighbors, { k: 13 }, "k = 13 needs 13 neighbors for each cell, and only 12 were found"],
  [gaussianNeighbors, { k: 1, include_self: true }, "no graph"],
  [{ ...gaussianNeighbors, cells: { rows: 2e7, columns: [] } }, {}, /at most 128\d{5} cells/],
  [computeBruteForceNeighbors([], 3), {}, "no cells"],
  [{ ...gaussianNeighbors, indices: gaussianNeighbors.indices.with(25, 400) }, {}, "neighbors of row 3"],
  [{ ...gaussianNeighbors, indices: gaussianNeighbors.indices.with(25, -1) }, {}, "neighbors of row 3"],
  [{ ...gaussianNeighbors, indices: gaussianNeighbors.indices.with(24, 2) }, {}, "neighbors of row 3"],
  [{ ...gaussianNeighbors, distances: gaussianNeighbors.distances.with(30, Number.NaN) }, {}, "distances"],
  [
    { ...gaussianNeighbors, distances: gaussianNeighbors.distances.with(35, Number.POSITIVE_INFINITY) },
    {},
    "distances",
  ],
])("rejects input that defines no valid graph (%#)", async (neighbors, settings, message) => {
  await expect(runLeidenModule(neighbors, settings)).rejects.toThrow(InputError);
  await expect(runLeidenModule(neighbors, settings)).rejects.toThrow(message);
});

/** Returns `groupCount` interleaved rings, in which each cell's neighbors are the next `k` cells of its ring. */
function createRingNeighbors(groupCount: number, groupSize: number, k: number): Neighbors {
  const cellCount = groupCount * groupSize;
  const indices = new Int32Array(cellCount * k).map(
    (_, index) => (Math.floor(index / k) + groupCount * (1 + (index % k))) % cellCount,
  );
  const distances = new Float32Array(cellCount * k).map((_, index) => 1 + (index % k));
  return { cells: { rows: cellCount, columns: [] }, k, indices, distances };
}

test("a graph that is large enough to be visited in sweeps has the same communities at addresses past 2 GiB", () => {
  const neighbors = createRingNeighbors(30, 100, 24);
  const workspace = allocateLeidenWorkspace(neighbors.cells.rows, 35_000, 2);
  const graph = buildNeighborGraph(workspace, neighbors, neighbors.k, "none", serial);
  expect(workspace.threadBuffers[1].setWeights.byteOffset).toBeGreaterThan(2 ** 31);
  for (const buffers of workspace.threadBuffers) {
    const [{ labels }] = findCommunities({ ...workspace, threadBuffers: [buffers] }, graph, [DEFAULTS], serial);
    expect(labels).toEqual(labels.map((_, cell) => cell % 30));
  }
});

test("results are the same if aggregate graphs must overwrite the cell graph", () => {
  const settings = [1, 30, 0.5].map((resolution, seed) => ({ resolution, seed, iterations: 3 }));
  const [separate, aliased] = [gaussianNeighbors.k, 600_000].map((capacity) => {
    const workspace = allocateLeidenWorkspace(gaussianNeighbors.cells.rows, capacity, 2);
    const graph = buildNeighborGraph(workspace, gaussianNeighbors, gaussianNeighbors.k, "umap", serial);
    const isAliased = workspace.threadBuffers[0].aggregateEdges === workspace.edges;
    return { isAliased, communities: findCommunities(workspace, graph, settings, shuffledParallel) };
  });
  expect([separate.isAliased, aliased.isAliased]).toEqual([false, true]);
  expect(aliased.communities).toEqual(separate.communities);
});

test("clusters a graph whose node indices exceed 16 bits", async () => {
  const groupCount = 14_000;
  const { labels, modularity, communities } = await runLeidenModule(createRingNeighbors(groupCount, 5, 3));
  expect(communities).toBe(groupCount);
  expect(labels.findIndex((label, cell) => label !== cell % groupCount)).toBe(-1);
  expect(modularity).toBeCloseTo(1 - 1 / groupCount, 9);
});
