import { defineModule, many } from "../../engine/module/index.ts";
import { stackTables } from "../data/table-stack.ts";
import { table } from "../ports/table.type.ts";
import { stackTableSketches } from "../ports/table-sketch.ts";

export default defineModule({
  name: "concat",
  summary: "Concatenates tables of cells, with a key column for each gathered axis.",
  inputs: { tables: many(table) },
  params: {},
  outputs: { cells: table },
  check: ({ tables }) => ({ cells: stackTableSketches(tables) }),
  run: async ({ tables }) => ({ cells: await stackTables(tables) }),
});
