import { expect, test } from "vitest";
import { serial } from "../../../../../engine/module/index.ts";
import { type Table, tableRecords } from "../../../../../modules/data/table.ts";
import drawShapeNeighbors from "../../../../../modules/reports/miriam/pictures/draw-shape-neighbors.module.ts";
import { extractCellShapes } from "../../../../../modules/shapes/cell-shapes.ts";
import { createTable } from "../../../../support/tables.ts";
import { generateMask } from "../../../masks/fixtures.ts";

// The mask has six horizontal bars that are 20 pixels wide: three thin and three thick.
const THICKNESS = [2, 3, 5, 14, 15, 17];
const shapes = extractCellShapes(
  generateMask(20, 120, (_, y) => (y % 20 < THICKNESS[Math.floor(y / 20)] ? Math.floor(y / 20) + 1 : 0)),
);
const codes = createTable({ cell: [6, 5, 4, 3, 2, 1], shape_1: THICKNESS.toReversed() });
const createEmbedding = (cell: number[]) =>
  createTable({ cell, tsne_1: cell.map((label) => 10 * label), tsne_2: cell.map(() => 0) });
const drawPicture = async (embedding: Table, examples = 2, neighbors = 2) =>
  (await drawShapeNeighbors.run({ shapes, codes, embedding, examples, neighbors }, { parallel: serial })).picture;

test("selects contrasting cells, and finds their neighbors by key", async () => {
  const { data } = await drawPicture(createEmbedding([2, 1, 3, 4, 5, 6]));
  const records = tableRecords(data as Table);
  expect(records.map(({ cell }) => cell)).toEqual([6, 5, 4, 1, 2, 3]);
  expect(records[2]).toMatchObject({ example: 1, rank: 2, distance: 3, tsne_1: 40, iou: expect.closeTo(14 / 17, 1) });
});

test("draws an embedding with fewer cells than the requested examples", async () => {
  const { data, svg } = await drawPicture(createEmbedding([3]), 4, 10);
  expect(data?.rows).toBe(1);
  expect(svg).not.toContain("NaN");
});

test("rejects an embedding with cells that are not in shapes", async () => {
  await expect(drawPicture(createEmbedding([1, 7]))).rejects.toThrow(
    '1 of the 2 cells in "embedding" are not in "shapes"',
  );
});
