import { defineModule, Type } from "../../../engine/module/index.ts";
import { keyedLike, numberColumn } from "../../data/table.ts";
import { seedParam } from "../../numerics/random.ts";
import { table } from "../../ports/table.type.ts";
import { assertEnoughRowsForClusters, runKMeansBatch } from "../kmeans/kmeans.ts";
import { clusterWithDoublets } from "./doublets.ts";
import { extractFeatures } from "./features.ts";
import { allocateDoubletWorkspace } from "./workspace.ts";

export default defineModule({
  name: "doublet-cluster",
  summary: "Clusters cells with a mixture model, and estimates each one's probability of being two merged cells.",
  inputs: { cells: table },
  params: {
    clusters: Type.Integer({
      minimum: 1,
      maximum: 50,
      default: 10,
      description: "The number of single-cell clusters. Run time is quadratic in this number.",
    }),
    seed: seedParam,
  },
  outputs: { labels: table, initial: table },
  check({ cells, clusters }) {
    if (cells) assertEnoughRowsForClusters(cells.mostRows, clusters, "has at most");
  },
  varying: ["clusters", "seed"],
  runBatch(batch, { parallel }) {
    const [{ cells }] = batch;
    const initialClusterings = runKMeansBatch(cells, batch, parallel);
    const maxClusters = Math.max(...initialClusterings.map(({ centers }) => centers.rows));
    const workspace = allocateDoubletWorkspace(extractFeatures(cells), maxClusters, parallel.slots);
    return initialClusterings.map((initial, task) => {
      const clustering = clusterWithDoublets(
        workspace,
        initial.labels,
        initial.centers.rows,
        batch[task].seed,
        parallel,
      );
      return {
        labels: keyedLike(cells, [
          numberColumn("label", clustering.labels),
          numberColumn("p_missegmented", clustering.probabilities),
        ]),
        initial: keyedLike(cells, [numberColumn("label", initial.labels)]),
      };
    });
  },
});
