import { defineModule, InputError, many, Type } from "../../engine/module/index.ts";
import { matchRows } from "../data/join.ts";
import { keyedLike, tableFromRecords, takeRows } from "../data/table.ts";
import { table } from "../ports/table.type.ts";

export default defineModule({
  name: "common-cells",
  summary: "Lists the reference's cells on which other tables are to be compared, and counts those that they lose.",
  inputs: { reference: table, others: many(table) },
  params: {
    drop_lost: Type.Boolean({
      default: false,
      description:
        "List only the cells that every table has. Each added table then leaves fewer cells, and the least affected ones.",
    }),
  },
  outputs: { cells: table, counts: table },
  async run({ reference, others, drop_lost }) {
    let cells = keyedLike(reference);
    let lostCount = 0;
    for (const part of others) {
      const { left: sharedRows } = matchRows(cells, await part.load());
      if (sharedRows.length === 0) {
        throw new InputError(
          `None of the reference's ${reference.rows} cells is in all of the other tables. ` +
            "Check that their samples have the same names, or relax the quality control limits.",
        );
      }
      if (drop_lost) cells = takeRows(cells, sharedRows);
      else lostCount += cells.rows - sharedRows.length;
    }
    const counts = { reference: reference.rows, kept: cells.rows, lost: lostCount / Math.max(others.length, 1) };
    return { cells, counts: tableFromRecords([counts]) };
  },
});
