import { expect, test } from "vitest";
import { isMask, resolveOutlineSource } from "../../../modules/compare/outlines.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";

const SIDE = 40;
const createGridMask = (lineValue: number, interiorValue: number) =>
  maskFromLabels(
    Array.from({ length: SIDE * SIDE }, (_, index) =>
      index % 8 === 0 || Math.floor(index / SIDE) % 8 === 0 ? lineValue : interiorValue,
    ),
    SIDE,
  );

test("detects single-valued grid lines as a border image, and their complement as a mask", () => {
  expect(isMask(resolveOutlineSource(createGridMask(255, 0)))).toBe(false);
  expect(isMask(resolveOutlineSource(createGridMask(0, 255)))).toBe(true);
});
