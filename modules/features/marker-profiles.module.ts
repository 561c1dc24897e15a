import { defineModule } from "../../engine/module/index.ts";
import { table } from "../ports/table.type.ts";
import { buildMarkerProfileTable } from "./marker-profiles.ts";

export default defineModule({
  name: "marker-profiles",
  summary: "Computes each marker's mean, and mean z-score, in each cluster or cell type.",
  inputs: { cells: table, labels: table },
  params: {},
  outputs: { profiles: table },
  run: ({ cells, labels }) => ({ profiles: buildMarkerProfileTable(cells, labels) }),
});
