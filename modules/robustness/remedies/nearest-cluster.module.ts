import { defineModule } from "../../../engine/module/index.ts";
import { finiteValues, keyedLike, numberColumn, numbersNamed } from "../../data/table.ts";
import { assertUntransformedTable } from "../../data/table-markers.ts";
import { table } from "../../ports/table.type.ts";
import { computeMarkerProfiles, type MarkerProfiles } from "../stability/profiles.ts";

/**
 * Returns the index of each cell's nearest group centroid, by Euclidean distance on the arcsinh scale. Ties resolve to
 * the lowest index.
 */
function findNearestProfiles({ arcsinhMeans, sizes }: MarkerProfiles, columns: readonly Float64Array[]): Uint32Array {
  const values = new Float64Array(columns.length);
  return new Uint32Array(columns[0].length).map((_, row) => {
    for (let marker = 0; marker < values.length; marker++) values[marker] = Math.asinh(columns[marker][row]);
    let [nearest, minDistance] = [0, Infinity];
    for (let group = 0; group < arcsinhMeans.length; group++) {
      if (sizes[group] === 0) continue;
      let distance = 0;
      for (let marker = 0; marker < values.length; marker++) {
        const difference = values[marker] - arcsinhMeans[group][marker];
        distance += difference * difference;
      }
      if (distance < minDistance) [nearest, minDistance] = [group, distance];
    }
    return nearest;
  });
}

export default defineModule({
  name: "nearest-cluster",
  summary: "Assigns each cell the label of the nearest cluster centroid in a reference, with no dependence on a seed.",
  inputs: { cells: table, reference: table, labels: table },
  params: {},
  outputs: { labels: table },
  varying: ["cells"],
  runBatch(batch) {
    const profiles = computeMarkerProfiles(batch[0].reference, batch[0].labels);
    return batch.map(({ cells }) => {
      assertUntransformedTable(cells);
      const columns = profiles.markers.map((name) => finiteValues(numberColumn(name, numbersNamed(cells, name))));
      const codes = findNearestProfiles(profiles, columns);
      return { labels: keyedLike(cells, [{ name: "label", role: "value", levels: profiles.names, codes }]) };
    });
  },
});
