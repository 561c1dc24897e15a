import { defineModule, named, optional } from "../../engine/module/index.ts";
import { createDuplicateKeyError } from "../data/join.ts";
import { table } from "../ports/table.type.ts";
import { joinCells } from "./join-cells.ts";

export default defineModule({
  name: "join-cells",
  summary: "Adds other tables' columns, such as types, clusters and scores, to a table of cells.",
  inputs: { cells: table, labels: optional(named(table)) },
  params: {},
  outputs: { cells: table },
  check({ cells }) {
    if (cells?.duplicateKey) throw createDuplicateKeyError(cells.duplicateKey);
  },
  run: ({ cells, labels }) => ({ cells: joinCells(cells, labels ?? new Map()) }),
});
