import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { readTable } from "../../../../modules/ports/table.type.ts";
import selectLabels from "../../../../modules/robustness/cohort/select-labels.module.ts";
import { toColumnArrays, writeTempFile } from "../../../support/tables.ts";

/** Selects the labels of two samples with two cells each. */
async function selectTypes(types: readonly string[]) {
  const rows = types.map((type, row) => `${"aabb"[row]},${row},${type}\n`);
  const table = await readTable(writeTempFile(`sample,cell,type\n${rows.join("")}`));
  return toColumnArrays((await apply(selectLabels, { cells: table, table, column: "type" })).labels).label;
}

test("a no-break space in a label is an ordinary space", async () => {
  expect(await selectTypes(["T cell", "NA", "T\u00a0cell", ""])).toEqual(["T cell", "Unknown", "T cell", "Unknown"]);
});

test("a sample with no labels is an error", async () => {
  await expect(selectTypes(["T", "B", "NA", ""])).rejects.toThrow('No cell of b has a value in "type".');
});
