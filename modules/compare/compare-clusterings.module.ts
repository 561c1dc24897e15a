import { defineModule, InputError, many, type Part } from "../../engine/module/index.ts";
import { type Table, tableFromRecords } from "../data/table.ts";
import { median } from "../numerics/statistics.ts";
import { table } from "../ports/table.type.ts";
import { addClustering, type ClusteringGroup, computeMaxAdjustedRandIndex } from "./compare-clusterings.ts";
import { countLostParam } from "./count-lost.ts";

async function loadGroups(port: string, parts: readonly Part<Table>[]): Promise<ClusteringGroup[]> {
  if (parts.length === 0) throw new InputError(`"${port}" is an empty list. Provide at least one table of labels.`);
  const groups: ClusteringGroup[] = [];
  for (const part of parts) addClustering(groups, await part.load());
  return groups;
}

const computeMedianClusterCount = (groups: readonly ClusteringGroup[]) =>
  median(groups.flatMap(({ clusterings }) => clusterings.map(({ count }) => count)));

export default defineModule({
  name: "compare-clusterings",
  summary: "Computes the maximum adjusted Rand index between any reference clustering and any of the others.",
  inputs: { reference: many(table), labels: many(table) },
  params: { count_lost: countLostParam },
  outputs: { scores: table, counts: table },
  async run({ reference, labels, count_lost }) {
    const references = await loadGroups("reference", reference);
    const others = await loadGroups("labels", labels);
    return {
      scores: tableFromRecords([{ ari: computeMaxAdjustedRandIndex(references, others, count_lost) }]),
      counts: tableFromRecords([
        { reference_found: computeMedianClusterCount(references), found: computeMedianClusterCount(others) },
      ]),
    };
  },
});
