import { expect, test } from "vitest";
import { computeBorderDistances } from "../../../modules/simulate/borders.ts";

test("measures depth from the nearest border, and identifies the cell on its other side", () => {
  const row = [1, 1, 2, 2, 2, 2, 2, 2, 3, 3];
  const { depth, neighbors } = computeBorderDistances(Uint16Array.from(row.flatMap(() => row)), 10);
  expect(Array.from(depth.subarray(51, 59))).toEqual([0, 0, 5, 10, 10, 5, 0, 0]);
  expect(Array.from(neighbors.subarray(51, 59))).toEqual([2, 1, 1, 1, 3, 3, 3, 2]);
});
