import { defineModule } from "../../engine/module/index.ts";
import { neighborhoodParams, resolveNeighborCount } from "../data/neighborhood-params.ts";
import { tableFromRecords } from "../data/table.ts";
import { sum } from "../numerics/statistics.ts";
import { neighbors } from "../ports/neighbors.type.ts";
import { table } from "../ports/table.type.ts";
import { countLostParam } from "./count-lost.ts";
import { countSharedNeighbors, summarizeJaccardIndices } from "./neighbor-overlap.ts";

export default defineModule({
  name: "compare-neighbors",
  summary: "Computes the median Jaccard index between each cell's two sets of nearest neighbors.",
  inputs: { reference: neighbors, neighbors },
  params: { ...neighborhoodParams, count_lost: countLostParam },
  outputs: { scores: table, spread: table },
  varying: ["k"],
  runBatch(batch) {
    const [{ reference, neighbors, include_self, count_lost }] = batch;
    const sizes = batch.map(({ k }) => resolveNeighborCount(Math.min(reference.k, neighbors.k), k, include_self));
    return countSharedNeighbors(reference, neighbors, sizes).map((histogram) => {
      const lostCount = count_lost ? reference.cells.rows - sum(histogram) : 0;
      const spread = summarizeJaccardIndices(histogram, include_self, lostCount);
      return { scores: tableFromRecords([{ jaccard: spread.median }]), spread: tableFromRecords([spread]) };
    });
  },
});
