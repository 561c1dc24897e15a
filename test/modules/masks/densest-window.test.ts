import { expect, test } from "vitest";
import { imageFromPlanes } from "../../../modules/data/image.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import { findDensestWindow } from "../../../modules/masks/densest-window.ts";

const [width, height] = [24, 8];
const createPlane = (getValue: (x: number) => number) =>
  Uint8Array.from({ length: width * height }, (_, index) => getValue(index % width));
// The mask has wide cells on the left, no cells in the middle, and narrow cells on the right.
const mask = maskFromLabels(
  createPlane((x) => (x < 8 ? 1 + (x >> 2) : x < 16 ? 0 : x)),
  width,
);

test("returns the window with the most runs outside the excluded region", () => {
  expect(findDensestWindow(mask, 8)).toEqual({ x: 16, y: 0, width: 8, height: 8 });
  const rightHalf = imageFromPlanes({ width, height, channels: ["avoid"] }, [createPlane((x) => Number(x >= 12))]);
  expect(findDensestWindow(mask, 8, rightHalf).x).toBe(0);
});

test("limits the window to the mask's dimensions", () => {
  expect(findDensestWindow(mask, 100)).toMatchObject({ y: 0, width: 8, height: 8 });
});
