import { expect, it } from "vitest";
import { tableFromRecords } from "../../../modules/data/table.ts";
import { stackTables } from "../../../modules/data/table-stack.ts";
import { createTable, createTablePart, listColumnRoles, toColumnArrays } from "../../support/tables.ts";

it("adds leading keys, matches columns by name and merges origins", async () => {
  const stacked = await stackTables([
    createTablePart(createTable({ cell: [1, 2], CD3: [3, 4], CD4: [5, 6] }, { origins: ["x"] }), [
      ["sample", 1],
      ["f1", 70],
    ]),
    createTablePart(createTable({ CD4: [8], CD3: [7], cell: [1] }, { origins: ["y"] }), [
      ["sample", 2],
      ["f1", 70],
    ]),
  ]);
  expect(toColumnArrays(stacked)).toEqual({
    sample: ["1", "1", "2"],
    f1: [70, 70, 70],
    cell: [1, 2, 1],
    CD3: [3, 4, 7],
    CD4: [5, 6, 8],
  });
  expect(listColumnRoles(stacked)).toEqual(["sample:key", "f1:key", "cell:key", "CD3:marker", "CD4:marker"]);
  expect(stacked.origins).toEqual(["x", "y"]);
});

it("preserves an existing axis column, and fills absent columns with missing values", async () => {
  const stacked = await stackTables([
    createTablePart(tableFromRecords([], ["k", "type"]), [["k", 1]]),
    createTablePart(tableFromRecords([{ k: 9, type: "T" }]), [["k", 2]]),
    createTablePart(tableFromRecords([{ k: 3, share: 0.5 }]), [["k", 3]]),
  ]);
  expect(toColumnArrays(stacked)).toEqual({ k: [9, 3], type: ["T", ""], share: [NaN, 0.5] });
});

it.each([
  [createTable({ cell: [1], CD3: [1], CD4: [1] }), /the table for f1 80 has "CD4", and the table for f1 70 does not/],
  [
    createTable({ cell: [1], CD3: [1] }, { transform: "log1p" }),
    /f1 70 has raw values, and the table for f1 80 has log1p/,
  ],
  [createTable({ sample: ["a"], cell: [1], CD3: [1] }), /keys differ/],
])("rejects incompatible parts", async (other, message) => {
  const parts = [
    createTablePart(createTable({ cell: [1], CD3: [1] }), [["f1", 70]]),
    createTablePart(other, [["f1", 80]]),
  ];
  await expect(stackTables(parts)).rejects.toThrow(message);
});
