import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { numberColumn } from "../../../../modules/data/table.ts";
import { assertTableSize } from "../../../../modules/io/tables/table-size.ts";
import { readTable, table } from "../../../../modules/ports/table.type.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { createTable, listColumnRoles, toColumnArrays } from "../../../support/tables.ts";

const baseTable = createTable({
  sample: ["001", "1e3", "no"],
  cell: [1, 70_000, 2 ** 32 - 1],
  "=CD3/4": [0.1, NaN, -Infinity],
  x: [1, 2, 3],
  y: [5e-324, 1 / 3, 1e300],
  DNA1: [4, 5, 6],
  area: [7, 8, 9],
  cluster_a: ["10", "", "2"],
  note: ["=1+1", '<script>"µ"', "../a,\nb"],
});
const cells = {
  ...baseTable,
  columns: [...baseTable.columns, numberColumn("stability", [1, 0.5, 0])],
  transform: "arcsinh",
};

async function writeTable(value, extension) {
  const path = join(createTempDirectory(), `cells${extension}`);
  await table.write[extension](value, path);
  return path;
}

describe.each([".parquet", ".h5ad"])("%s", (extension) => {
  it("keeps every value and role, and the transform", async () => {
    const actual = await readTable(await writeTable(cells, extension));
    expect(toColumnArrays(actual)).toEqual(toColumnArrays(cells));
    expect(listColumnRoles(actual)).toEqual(listColumnRoles(cells));
    expect(actual.transform).toBe("arcsinh");
  });

  it("keeps a table of results, and one with no rows", async () => {
    const results = { rows: 2, columns: [numberColumn("k", [5, 9], "key"), numberColumn("score", [0.5, 1])] };
    expect(listColumnRoles(await readTable(await writeTable(results, extension)))).toEqual(["k:key", "score:value"]);
    const actual = await readTable(await writeTable(createTable({ cell: [], CD3: [] }), extension));
    expect(toColumnArrays(actual)).toMatchObject({ cell: [], CD3: [] });
  });

  it("has the same bytes each time", async () => {
    const first = readFileSync(await writeTable(cells, extension));
    vi.setSystemTime(Date.now() + 5000);
    onTestFinished(() => void vi.useRealTimers());
    expect(first.equals(readFileSync(await writeTable(cells, extension)))).toBe(true);
  });
});

it("rejects a table of over 500 million values", () => {
  expect(() => assertTableSize("a.csv", 12_500_000, 40)).not.toThrow();
  expect(() => assertTableSize("a.csv", 12_500_001, 40)).toThrow(/a\.csv .*12,500,001 rows.*500 million/);
});
