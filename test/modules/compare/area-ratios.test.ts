import { expect, it } from "vitest";
import { buildAreaRatioTable } from "../../../modules/compare/area-ratios.ts";
import { createTable, createTablePart, toColumnArrays } from "../../support/tables.ts";

it("returns each cell's median over the tables that contain it", async () => {
  const others = [
    createTable({ cell: [1, 3], area: [5, 40] }),
    createTable({ cell: [3, 1], area: [80, 90] }),
    createTable({ cell: [1], area: [20] }),
  ];
  const ratios = await buildAreaRatioTable(
    createTable({ cell: [1, 2, 3], area: [10, 20, 40] }),
    others.map((other) => createTablePart(other)),
  );
  expect(toColumnArrays(ratios)).toEqual({ cell: [1, 3], area_ratio: [2, 1.5] });
});

it("rejects an area of 0", async () => {
  await expect(buildAreaRatioTable(createTable({ cell: [1], area: [0] }), [])).rejects.toThrow(
    /area in row 1 of a table is 0/,
  );
});
