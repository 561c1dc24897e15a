import { expect, it } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import commonCells from "../../../modules/features/common-cells.module.ts";
import keepCells from "../../../modules/features/keep-cells.module.ts";
import { createTable, createTablePart, toColumnArrays } from "../../support/tables.ts";

const task = { parallel: serial };
const reference = createTable({ cell: [4, 3, 2, 1], CD3: [40, 30, 20, 10] });
const findCommonCells = async (drop_lost: boolean, ...otherCellIds: number[][]) => {
  const others = otherCellIds.map((cell) => createTablePart(createTable({ cell })));
  return commonCells.run({ reference, others, drop_lost }, task);
};

it("lists all reference cells for any number of tables, and counts the mean loss", async () => {
  const { cells, counts } = await findCommonCells(false, [1, 2, 9], [3, 4], [1, 2, 3], [4]);
  expect(toColumnArrays(cells)).toEqual({ cell: [4, 3, 2, 1] });
  expect(toColumnArrays(counts)).toEqual({ reference: [4], kept: [4], lost: [2] });
});

it("with drop_lost, lists the reference's cells that every table has, and keeps those in that order", async () => {
  const { cells: keep, counts } = await findCommonCells(true, [1, 2, 4, 9], [1, 3, 4]);
  expect(toColumnArrays(keep)).toEqual({ cell: [4, 1] });
  expect(toColumnArrays(counts)).toEqual({ reference: [4], kept: [2], lost: [0] });
  const { cells } = await keepCells.run({ cells: createTable({ cell: [1, 3, 4], CD3: [11, 33, 44] }), keep }, task);
  expect(toColumnArrays(cells)).toEqual({ cell: [4, 1], CD3: [44, 11] });
});

it("throws if no cell is common to all tables", async () => {
  await expect(findCommonCells(true, [1, 2], [3, 4])).rejects.toThrow(/None of the reference's 4 cells/);
});
