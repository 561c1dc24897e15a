import { defineModule, optional } from "../../../engine/module/index.ts";
import { getLabelColumn } from "../../data/label-column.ts";
import { keyedLike, numberColumn, type Table, tableFromRecords } from "../../data/table.ts";
import { table } from "../../ports/table.type.ts";
import { computeMarkerProfiles, listEnrichedMarkers } from "./profiles.ts";
import { ReferenceLabels } from "./reference-labels.ts";
import { findSpatialMixtures } from "./spatial-mixtures.ts";

/** Returns the most frequent cell type in each cluster, keyed by cluster name. */
function findMajorityTypes(clusters: Table, types: Table): Map<string, string> {
  const reference = new ReferenceLabels(types);
  const { labelMapping } = reference.matchReplicate(clusters, "overlap");
  return new Map(getLabelColumn(clusters).levels.map((name, code) => [name, reference.names[labelMapping[code]]]));
}

export default defineModule({
  name: "mixed-clusters",
  summary:
    "Finds clusters whose marker profile is a mixture of two other clusters, and whose cells lie where those touch.",
  inputs: { cells: table, labels: table, contacts: table, types: optional(table) },
  params: {},
  outputs: { clusters: table, cells: table },
  run({ cells, labels, contacts, types }) {
    const profiles = computeMarkerProfiles(cells, labels);
    const { names, sizes, codes, markers } = profiles;
    const mixtures = findSpatialMixtures(profiles, contacts);
    const typeByCluster = types && findMajorityTypes(labels, types);
    const records = mixtures.map((mixture, group) => ({
      label: names[group],
      cells: sizes[group],
      markers: listEnrichedMarkers(profiles, group).join(", "),
      ...(typeByCluster && { type: typeByCluster.get(names[group]) ?? "" }),
      mixed: Number(mixture?.isMixed ?? false),
      host: mixture ? names[mixture.host] : "",
      donor: mixture ? names[mixture.donor] : "",
      borrowed: mixture?.markers.map((marker) => markers[marker]).join(", ") ?? "",
      donor_share: mixture?.donorFraction ?? Number.NaN,
      misfit: mixture?.relativeResidual ?? Number.NaN,
      touching: mixture?.contactFraction ?? Number.NaN,
      host_touching: mixture?.hostContactFraction ?? Number.NaN,
      auc: mixture?.auc ?? Number.NaN,
    }));
    const flags = Float64Array.from(codes, (group) => records[group].mixed);
    return {
      clusters: tableFromRecords(records.filter(({ cells }) => cells > 0).sort((a, b) => b.cells - a.cells)),
      cells: keyedLike(profiles.cells, [numberColumn("cluster_mixed", flags)]),
    };
  },
});
