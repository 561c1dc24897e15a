import { defineModule, optional, Type } from "../../../engine/module/index.ts";
import { tableFromRecords } from "../../data/table.ts";
import { CellTypes } from "../../phenotype/cell-types.ts";
import { gates } from "../../ports/gates.type.ts";
import { table } from "../../ports/table.type.ts";
import { assertHasColumns, getColumnNamesByRole } from "../../ports/table-sketch.ts";
import { listExclusivePairs, measureCoexpression, parseMarkerPair } from "./coexpression.ts";

export default defineModule({
  name: "count-coexpression",
  summary: "Counts the cells that are positive for two mutually exclusive markers.",
  inputs: { cells: table, gates: optional(gates) },
  params: {
    pairs: Type.Optional(
      Type.Array(Type.String(), {
        description: 'Rules such as "CD3+ CD20+". By default, the well-known pairs among the markers.',
      }),
    ),
  },
  outputs: { pairs: table },
  check: ({ cells, pairs }) => assertHasColumns(cells, pairs?.flatMap(parseMarkerPair)),
  run({ cells, gates, pairs }) {
    const types = new CellTypes(cells, undefined, gates);
    const markerPairs =
      pairs?.map(parseMarkerPair) ?? listExclusivePairs(getColumnNamesByRole(cells.columns, "marker"));
    const records = markerPairs.map((pair) => measureCoexpression(types, pair));
    return { pairs: tableFromRecords(records, ["pair", "either", "both", "share"]) };
  },
});
