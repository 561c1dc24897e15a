import { expect, it } from "vitest";
import { type Table, tableRecords } from "../../../modules/data/table.ts";
import { applyQualityControl, type QualityControlLimits } from "../../../modules/features/quality-control.ts";
import { createTable, listColumnRoles, toColumnArrays } from "../../support/tables.ts";

const cell = [1, 2, 3, 4, 5, 6, 7];
// The median is 10 and the MAD is 1, so 14 is exactly at the limit of 4 MADs.
const DNA1 = [9, 10, 10, 11, 9, 14, 15];
const runQualityControl = (cells: Table, limits: Partial<QualityControlLimits> = {}) =>
  applyQualityControl(cells, { nuclear_mads: 4, min_area_ratio: 0.1, max_area_ratio: 5, ...limits });
const listPassingCells = (cells: Table, limits?: Partial<QualityControlLimits>) =>
  toColumnArrays(runQualityControl(cells, limits).cells).cell;

it("counts each dropped cell once", () => {
  const { cells, counts } = runQualityControl(createTable({ cell, DNA1, area: [9, 10, 100, 100, 500, 501, 9000] }));
  expect(toColumnArrays(cells).cell).toEqual([2, 3, 4, 5]);
  expect(tableRecords(counts)).toEqual([{ cells: 7, nuclear_outliers: 1, too_small: 1, too_large: 1, kept: 4 }]);
});

it("prefers absolute area limits to those relative to the median", () => {
  const cells = createTable({ cell, area: [1, 39, 40, 100, 100, 2060, 2061] });
  expect(listPassingCells(cells, { min_area: 40, max_area: 2060 })).toEqual([3, 4, 5, 6]);
  expect(() => listPassingCells(cells, { min_area: 600 })).toThrow(/from 600 to 500/);
  expect(() => listPassingCells(createTable({ cell }), { min_area: 40 })).toThrow(/no column "area"/);
});

it("weights dim and bright stains equally", () => {
  const bright = [9000, 10000, 11000, 10000, 9000, 11000, 10000];
  expect(listPassingCells(createTable({ cell, DNA1: bright, DNA2: [9, 10, 11, 10, 9, 11, 90] }))).toEqual([
    1, 2, 3, 4, 5, 6,
  ]);
});

it("drops nothing for a stain whose MAD is 0", () => {
  expect(listPassingCells(createTable({ cell, DNA1: [0, 0, 0, 0, 1, 2, 3] }))).toEqual(cell);
});

it("removes named nuclear columns from the markers", () => {
  const cells = createTable({ cell, DAPI: DNA1 });
  expect(listPassingCells(cells)).toEqual(cell);
  expect(listPassingCells(cells, { nuclear: ["DAPI"] })).toEqual([1, 2, 3, 4, 5, 6]);
  expect(listColumnRoles(runQualityControl(cells, { nuclear: ["DAPI"] }).cells)).toEqual(["cell:key", "DAPI:nuclear"]);
  expect(() => listPassingCells(cells, { nuclear: ["DAPY"] })).toThrow(/Did you mean "DAPI"/);
});

it("accepts an empty table, and rejects a missing value", () => {
  expect(listPassingCells(createTable({ cell: [], DNA1: [], area: [] }))).toEqual([]);
  expect(() => listPassingCells(createTable({ cell: [1, 2], DNA1: [1, NaN] }))).toThrow(
    /"DNA1" is missing or infinite in row 2/,
  );
});
