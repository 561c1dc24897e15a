import { defineModule } from "../../../engine/module/index.ts";
import { getClaimMeasure } from "../../data/claims.ts";
import { tableFromRecords } from "../../data/table.ts";
import { claims } from "../../ports/claims.type.ts";
import { table } from "../../ports/table.type.ts";
import { Cohort, cohortInputs } from "./cohort.ts";
import { NEIGHBORHOOD_COLUMNS } from "./neighborhoods.ts";

export default defineModule({
  name: "find-neighborhoods",
  summary:
    "Clusters cells by the labels of their nearest cells, and returns each cluster's composition. The table is empty if no claim is about a neighborhood.",
  inputs: { claims, ...cohortInputs },
  params: {},
  outputs: { neighborhoods: table },
  run: ({ claims, ...tables }) => ({
    neighborhoods: claims.claims.some((claim) => getClaimMeasure(claim)?.kind === "neighborhood")
      ? new Cohort(tables, claims).getNeighborhoods().toTable()
      : tableFromRecords([], NEIGHBORHOOD_COLUMNS),
  }),
});
