import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import { expect, it } from "vitest";
import { readDelimitedTable } from "../../../../modules/io/tables/read-delimited.ts";
import { writeCsv, writeTsv } from "../../../../modules/io/tables/write-delimited.ts";
import { createTable, toColumnArrays, writeTempFile } from "../../../support/tables.ts";

it("writes short numbers, blanks for NaN, and formulas as text", async () => {
  const path = writeTempFile("");
  await writeCsv(createTable({ sample: ["=1+1", 'a,"b"'], "-CD3": [-0.1, NaN] }), path);
  expect(readFileSync(path, "utf8")).toBe(`sample,'-CD3\n'=1+1,-0.1\n"a,""b""",\n`);
});

it.each([writeCsv, writeTsv])("reads back what it wrote", async (write) => {
  const path = writeTempFile("");
  const text = fc
    .string({ unit: fc.constantFrom(..."='+-@\",;\t\n 01eµ"), minLength: 1 })
    .filter((value) => value === value.trim());
  const rows = fc.array(
    fc.tuple(
      text,
      fc.double().map((value) => value + 0),
    ),
    { minLength: 1 },
  );
  const property = fc.asyncProperty(rows, async (pairs) => {
    const table = createTable({
      sample: pairs.map(([sample]) => sample),
      cell: pairs.map((_, row) => 2 ** 32 - 1 - row),
      "@CD3": pairs.map(([, value]) => value),
    });
    await write(table, path);
    expect(toColumnArrays(readDelimitedTable(path))).toEqual(toColumnArrays(table));
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
