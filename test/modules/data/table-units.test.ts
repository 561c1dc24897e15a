import { expect, it } from "vitest";
import { stackTables } from "../../../modules/data/table-stack.ts";
import { toMcmicroLayout } from "../../../modules/export/mcmicro-table.ts";
import { applyQualityControl } from "../../../modules/features/quality-control.ts";
import { readDelimitedTable } from "../../../modules/io/tables/read-delimited.ts";
import { createTablePart, writeTempFile } from "../../support/tables.ts";

const readCells = (unit: string) =>
  readDelimitedTable(writeTempFile(`cell,CD3,X_centroid,Y_centroid,Cell Area (${unit})\n1,2,3,4,5`));

it("does not use an area in µm² as pixels", async () => {
  const cells = readCells("µm²");
  const limits = { nuclear_mads: 4, min_area_ratio: 0.1, max_area_ratio: 5 };
  expect(applyQualityControl(cells, limits).cells.rows).toBe(1);
  expect(() => applyQualityControl(cells, { ...limits, min_area: 9 })).toThrow(/"area" in pixels.*µm²/);
  expect(() => toMcmicroLayout(cells)).toThrow(/"area" in pixels.*µm²/);
  expect((await stackTables([cells, cells].map((table) => createTablePart(table)))).columns.at(-1)?.unit).toBe("µm");
  const mixedParts = [cells, readCells("pixels")].map((table) => createTablePart(table));
  await expect(stackTables(mixedParts)).rejects.toThrow(/µm² in one table and in pixels/);
});
