import { choice, defineModule, InputError, Type } from "../../../engine/module/index.ts";
import { neighborhoodParams, resolveNeighborCount } from "../../data/neighborhood-params.ts";
import { keyedLike, numberColumn, tableFromRecords } from "../../data/table.ts";
import { seedParam } from "../../numerics/random.ts";
import { neighbors } from "../../ports/neighbors.type.ts";
import { table } from "../../ports/table.type.ts";
import { buildNeighborGraph } from "./graph.ts";
import { type Communities, findCommunities } from "./leiden.ts";
import { allocateLeidenWorkspace, assertGraphFits } from "./workspace.ts";

export default defineModule({
  name: "leiden",
  summary: "Finds connected communities of high modularity in the graph of nearest neighbors.",
  inputs: { neighbors },
  params: {
    ...neighborhoodParams,
    weights: choice(["umap", "none"], {
      default: "umap",
      description: "UMAP's fuzzy union, as in Scanpy, or 1 for every edge.",
    }),
    resolution: Type.Number({
      minimum: 0,
      default: 1,
      description: "Higher values produce more, smaller communities.",
    }),
    iterations: Type.Integer({
      minimum: 1,
      default: 2,
      description: "The number of iterations. Each starts from the communities of the previous one.",
    }),
    seed: seedParam,
  },
  outputs: { labels: table, scores: table },
  check({ neighbors, k, include_self }) {
    if (!neighbors) return;
    const neighborCount = resolveNeighborCount(neighbors.k, k, include_self);
    if (neighbors.exact) assertGraphFits(neighbors.exact.rows, neighborCount);
  },
  varying: ["k", "seed", "resolution", "iterations"],
  runBatch(batch, { parallel }) {
    const [{ neighbors, include_self, weights }] = batch;
    const neighborCounts = batch.map(({ k }) => resolveNeighborCount(neighbors.k, k, include_self));
    if (neighbors.cells.rows === 0) throw new InputError("There are no cells to cluster.");
    if (neighborCounts.includes(0))
      throw new InputError("Each cell is its own only neighbor, so there is no graph. Increase k.");
    const workspace = allocateLeidenWorkspace(neighbors.cells.rows, Math.max(...neighborCounts), parallel.slots);
    const results: Communities[] = [];
    for (const neighborCount of new Set(neighborCounts)) {
      const tasks = [...batch.keys()].filter((task) => neighborCounts[task] === neighborCount);
      const graph = buildNeighborGraph(workspace, neighbors, neighborCount, weights, parallel);
      const settings = tasks.map((task) => batch[task]);
      for (const [run, communities] of findCommunities(workspace, graph, settings, parallel).entries())
        results[tasks[run]] = communities;
    }
    return results.map(({ labels, count, modularity }) => ({
      labels: keyedLike(neighbors.cells, [numberColumn("label", labels)]),
      scores: tableFromRecords([{ modularity, communities: count }]),
    }));
  },
});
