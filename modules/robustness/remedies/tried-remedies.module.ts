import { defineModule } from "../../../engine/module/index.ts";
import { filterRowIndices } from "../../data/join.ts";
import { columnNamed, fieldAt, tableRecords, takeRows } from "../../data/table.ts";
import { table } from "../../ports/table.type.ts";

export default defineModule({
  name: "tried-remedies",
  summary: "Drops a table's rows for any remedy that remeasure could not apply to every sample.",
  inputs: { table, settings: table },
  params: {},
  outputs: { table },
  run({ table, settings }) {
    const unappliedRemedies = new Set(tableRecords(settings).flatMap(({ remedy, applied }) => (applied ? [] : remedy)));
    const remedies = columnNamed(table, "remedy");
    const appliedRows = filterRowIndices(table.rows, (row) => !unappliedRemedies.has(fieldAt(remedies, row)));
    return { table: takeRows(table, appliedRows) };
  },
});
