import { defineModule, named } from "../../engine/module/index.ts";
import { numberColumn } from "../data/table.ts";
import { mask } from "../ports/mask.type.ts";
import { table } from "../ports/table.type.ts";

export default defineModule({
  name: "count-cells",
  summary: "Counts the cells of several masks, as one row with a column for each.",
  inputs: { masks: named(mask) },
  params: {},
  outputs: { counts: table },
  run: ({ masks }) => ({
    counts: { rows: 1, columns: Array.from(masks, ([name, { labels }]) => numberColumn(name, [labels.length])) },
  }),
});
