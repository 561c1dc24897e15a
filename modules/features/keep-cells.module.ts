import { defineModule } from "../../engine/module/index.ts";
import { requireMatchingRows } from "../data/join.ts";
import { takeRows } from "../data/table.ts";
import { table } from "../ports/table.type.ts";

export default defineModule({
  name: "keep-cells",
  summary: "Keeps the cells that another table lists, in that table's order.",
  inputs: { cells: table, keep: table },
  params: {},
  outputs: { cells: table },
  check: ({ cells }) => ({ cells }),
  run: ({ cells, keep }) => ({ cells: takeRows(cells, requireMatchingRows(keep, cells).right) }),
});
