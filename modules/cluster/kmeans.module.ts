import { defineModule, Type } from "../../engine/module/index.ts";
import { assertMarkersKnown, keyedLike, numberColumn, numberColumnsWithRole, type Table } from "../data/table.ts";
import { seedParam } from "../numerics/random.ts";
import { table } from "../ports/table.type.ts";
import {
  assertEnoughRowsForClusters,
  type Clustering,
  DEFAULT_MAX_LLOYD_ITERATIONS,
  runKMeansBatch,
} from "./kmeans/kmeans.ts";

function buildCentersTable(cells: Table, { centers, sizes }: Clustering): Table {
  const labels = sizes.map((_, label) => label);
  const markers = numberColumnsWithRole(cells, "marker").map(({ name }, marker) =>
    numberColumn(
      name,
      Float64Array.from(labels, (label) => centers.values[label * centers.columns + marker]),
      "marker",
    ),
  );
  const columns = [numberColumn("label", labels, "key"), numberColumn("cells", sizes), ...markers];
  return { rows: centers.rows, columns, transform: cells.transform };
}

export default defineModule({
  name: "kmeans",
  summary: "Clusters cells by their markers with k-means.",
  inputs: { cells: table },
  params: {
    clusters: Type.Integer({ minimum: 1, default: 10, description: "The number of clusters." }),
    seed: seedParam,
    max_iterations: Type.Integer({
      minimum: 1,
      default: DEFAULT_MAX_LLOYD_ITERATIONS,
      description: "The maximum number of iterations, if the centers do not converge sooner.",
    }),
  },
  outputs: { labels: table, centers: table },
  check({ cells, clusters }) {
    if (cells?.columns) assertMarkersKnown(cells.columns);
    if (cells) assertEnoughRowsForClusters(cells.mostRows, clusters, "has at most");
  },
  varying: ["clusters", "seed"],
  runBatch(batch, task) {
    const [{ cells, max_iterations: maxIterations }] = batch;
    const options = batch.map(({ clusters, seed }) => ({ clusters, seed, maxIterations }));
    return runKMeansBatch(cells, options, task.parallel).map((clustering) => ({
      labels: keyedLike(cells, [numberColumn("label", clustering.labels)]),
      centers: buildCentersTable(cells, clustering),
    }));
  },
});
