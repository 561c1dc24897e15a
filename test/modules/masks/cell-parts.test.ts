import * as fc from "fast-check";
import { expect, test } from "vitest";
import { erodeCells, intersectCells } from "../../../modules/masks/cell-parts.ts";
import { createTissueMask, decodeMask, parseMask } from "./fixtures.ts";

test("erosion keeps the pixels with no other label within the depth", () => {
  const property = fc.property(fc.nat(1000), fc.integer({ min: 1, max: 4 }), (seed, depth) => {
    const mask = createTissueMask(3, (row) => 4 + 2 * row, seed);
    const [pixels, side] = [decodeMask(mask), mask.width];
    const computeDistance = (a: number, b: number) =>
      Math.hypot((a % side) - (b % side), Math.floor(a / side) - Math.floor(b / side));
    const expected = pixels.map((label, index) =>
      label &&
      pixels.every((otherLabel, otherIndex) => otherLabel === label || computeDistance(index, otherIndex) > depth)
        ? label
        : 0,
    );
    expect(decodeMask(erodeCells(mask, depth))).toEqual(expected);
  });
  fc.assert(property, { seed: 1, numRuns: 8 });
});

test("parts keep their cells' labels", () => {
  const parts = intersectCells(parseMask(["11122", "33..."]), parseMask([".777.", "...88"]));
  expect(decodeMask(parts)).toEqual(decodeMask(parseMask([".112.", "....."])));
});
