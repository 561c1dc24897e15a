import { defineModule, InputError, many } from "../../../engine/module/index.ts";
import { tableRecords } from "../../data/table.ts";
import { table } from "../../ports/table.type.ts";

export default defineModule({
  name: "best-remedy",
  summary: "Selects the table of the top-ranked remedy from tables gathered over the remedy axis.",
  inputs: { ranking: table, cells: many(table) },
  params: {},
  outputs: { cells: table },
  async run({ ranking, cells }) {
    const [{ remedy }] = tableRecords(ranking);
    const best = cells.find(({ at: coordinates }) => new Map(coordinates).get("remedy") === remedy);
    if (!best) throw new InputError(`"cells" has no table for "${remedy}". Gather it over the axis "remedy".`);
    return { cells: await best.load() };
  },
});
