import { choice, defineModule, many, optional, Type } from "../../../engine/module/index.ts";
import { table } from "../../ports/table.type.ts";
import { getReplicateName } from "./parts.ts";
import { ReferenceLabels } from "./reference-labels.ts";
import { buildStabilityTables } from "./stability-tables.ts";

export default defineModule({
  name: "cell-stability",
  summary:
    "Counts how often each cell, and each type or cluster, keeps its label over replicates, and after reseeding alone.",
  inputs: { reference: table, labels: many(table), reseeded: optional(many(table)) },
  params: {
    kind: choice(["type", "cluster"], {
      default: "type",
      description:
        "Types are matched by name, and clusters by the cells that they share. The value also prefixes the column names.",
    }),
    threshold: Type.Number({
      minimum: 0,
      maximum: 1,
      default: 0.6,
      description: "A type or cluster is stable if its mean Jaccard index is at least this.",
    }),
  },
  outputs: { cells: table, groups: table, changes: table, scores: table },
  async run({ reference: table, labels, reseeded, kind, threshold }) {
    const reference = new ReferenceLabels(table);
    const matchMode = kind === "type" ? "name" : "overlap";
    const runs = {
      reference,
      replicateNames: labels.map(getReplicateName),
      perturbed: await reference.matchReplicates(labels, matchMode),
      reseeded: reseeded ? await reference.matchReplicates(reseeded, matchMode) : [],
    };
    return buildStabilityTables(runs, kind, threshold);
  },
});
