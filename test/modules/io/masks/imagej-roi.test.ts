import { zipSync } from "fflate";
import { expect, test } from "vitest";
import { cellAreas } from "../../../../modules/data/mask.ts";
import { computeCellGeometry } from "../../../../modules/data/mask-geometry.ts";
import { readMask } from "../../../../modules/ports/mask.type.ts";
import { saveTempFile } from "../tiff/build-tiff.ts";
import { buildRoi } from "./fixtures.ts";

const readRoiSet = (files: Record<string, Uint8Array>) => readMask(saveTempFile(zipSync(files), "RoiSet.zip"));
const SQUARE = [0, 0, 8, 0, 8, 8, 0, 8];
const createRectangle = (left: number) => buildRoi({ type: 1, bounds: [left, 0, left + 2, 2] });

test.each([
  ["a polygon", { type: 0, bounds: [3, 2, 11, 10], points: SQUARE }, [3, 2, 64]],
  [
    "a traced outline beyond column 32,767",
    { type: 8, bounds: [40_000, 2, 40_008, 10], points: SQUARE },
    [40_000, 2, 64],
  ],
  [
    "a freehand outline with subpixel vertices",
    { type: 7, points: [1.6, 1, 5.6, 1, 5.6, 3, 1.6, 3], isSubpixel: true },
    [2, 1, 8],
  ],
  ["a rectangle that crosses the edge", { type: 1, bounds: [-2, 1, 4, 3] }, [0, 1, 8]],
  ["a subpixel rectangle", { type: 1, bounds: [1.6, 1, 4.6, 3], isSubpixel: true }, [2, 1, 6]],
  ["an oval", { type: 2, bounds: [1, 2, 11, 12] }, [1, 2, 80]],
  [
    "a composite with a hole",
    { type: 1, path: [0, 0, 0, 1, 8, 0, 1, 8, 8, 1, 0, 8, 4, 0, 2, 2, 1, 4, 2, 1, 4, 4, 1, 2, 4, 4] },
    [0, 0, 60],
  ],
  [
    "a spline, which bulges beyond its vertices",
    { type: 0, bounds: [3, 3, 11, 11], points: SQUARE, isSpline: true },
    [2, 2, 88],
  ],
  [
    "a chain of boundary pixels",
    { type: 7, bounds: [3, 2, 6, 5], points: [0, 0, 0, 1, 0, 2, 1, 2, 2, 2, 2, 1, 2, 0, 1, 0] },
    [3, 2, 9],
  ],
])("rasterizes %s", (_, spec, leftTopAndArea) => {
  const { left, top, area } = computeCellGeometry(readMask(saveTempFile(buildRoi(spec), "cell.roi")));
  expect([...left, ...top, ...area]).toEqual(leftTopAndArea);
});

test("numbers ROIs by position, and skips lines and the metadata files of macOS", () => {
  const mask = readRoiSet({
    "0001-0009.roi": createRectangle(8),
    "__MACOSX/._0001-0009.roi": new Uint8Array(9),
    "scale.roi": buildRoi({ type: 3 }),
    "0001-0001.roi": createRectangle(0),
  });
  expect([[...mask.labels], [...cellAreas(mask)], mask.runCell[0]]).toEqual([[1, 3], [4, 4], 1]);
  expect(mask.notes).toEqual([expect.stringContaining("Skipped 1 ROI")]);
});

test("uses the names as labels if all are numbers", () => {
  expect([...readRoiSet({ "0007.roi": createRectangle(0), "12.roi": createRectangle(4) }).labels]).toEqual([7, 12]);
});

test.each([
  [{ "a.roi": buildRoi({ type: 3 }) }, /only ImageJ ROIs that enclose no area/],
  [{ "a.roi": buildRoi({ type: 0, points: SQUARE }).subarray(0, 70) }, /ROI 1 is damaged: .*truncated/],
  [{ "cells.geojson": new Uint8Array(9) }, /neither ImageJ ROIs nor NumPy arrays/],
])("rejects an archive without valid outlines (%#)", (files, message) => {
  expect(() => readRoiSet(files)).toThrow(message);
});
