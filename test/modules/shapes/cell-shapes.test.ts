import * as fc from "fast-check";
import { expect, test } from "vitest";
import type { Mask } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import {
  computeShapeIou,
  decodeShape,
  forEachShapeRun,
  getShapeRuns,
  type Shapes,
} from "../../../modules/data/shapes.ts";
import { stackShapes } from "../../../modules/ports/shapes.type.ts";
import { extractCellShapes } from "../../../modules/shapes/cell-shapes.ts";
import { traceContour } from "../../../modules/shapes/contour.ts";
import { MAX_SHAPE_BYTES, rasterizeContour } from "../../../modules/shapes/rasterize.ts";
import { toColumnArrays } from "../../support/tables.ts";
import { generateMask, parseMask } from "../masks/fixtures.ts";
import { generateShapes } from "./fixtures.ts";

function getBoundingBox(shapes: Shapes, shape = 0) {
  const box = { left: 128, right: 0, top: 128, bottom: 0 };
  forEachShapeRun(getShapeRuns(shapes, shape), (y, start, end) => {
    if (end === start) return;
    [box.left, box.right] = [Math.min(box.left, start), Math.max(box.right, end)];
    [box.top, box.bottom] = [Math.min(box.top, y), y + 1];
  });
  return box;
}

const verticalCell = parseMask(Array(8).fill("11"));

test("rotates a vertical cell to horizontal, and preserves its aspect ratio", () => {
  expect(getBoundingBox(extractCellShapes(verticalCell))).toEqual({ left: 0, right: 128, top: 48, bottom: 80 });
});

test("stretches a cell to fill the square if stretch is true", () => {
  expect(getBoundingBox(extractCellShapes(verticalCell, true))).toEqual({ left: 0, right: 128, top: 0, bottom: 128 });
});

test("returns the same shape for a wedge at any angle and size, with its narrow end on the right", () => {
  const createWedgeMask = (angle: number, length: number): Mask =>
    generateMask(200, 200, (x, y) => {
      const majorCoordinate = ((x - 100) * Math.cos(angle) + (y - 100) * Math.sin(angle)) / length;
      const minorCoordinate = ((y - 100) * Math.cos(angle) - (x - 100) * Math.sin(angle)) / length;
      return Number(majorCoordinate < 1 && Math.abs(minorCoordinate) < 0.25 * majorCoordinate);
    });
  const pixels = [0, 0.6, 2, 3.3, 5].map((angle, index) =>
    decodeShape(extractCellShapes(createWedgeMask(angle, 50 + 10 * index)), 0),
  );
  for (const shape of pixels) {
    expect([shape[45 * 128 + 10], shape[45 * 128 + 117]]).toEqual([1, 0]);
    expect(shape.filter((pixel, index) => pixel !== pixels[0][index]).length).toBeLessThan(0.035 * shape.length);
  }
});

test("rasterizing an untransformed contour reproduces the cell's pixels, including holes and disconnected components", () => {
  const property = fc.property(fc.array(fc.nat(1), { minLength: 36, maxLength: 36 }), (labels) => {
    const { firstRun, runStart, runEnd } = maskFromLabels(labels, 6);
    const findRunRow = (run: number) => firstRun.findLastIndex((first) => first <= run);
    const cell = Int32Array.from([...runStart.keys()].flatMap((run) => [findRunRow(run), runStart[run], runEnd[run]]));
    const runs = new Uint8Array(MAX_SHAPE_BYTES);
    const actual = labels.map(() => 0);
    forEachShapeRun(runs.subarray(0, rasterizeContour(traceContour(cell), runs, 0)), (y, start, end) => {
      actual.fill(1, 6 * y + start, 6 * y + end);
    });
    expect(actual).toEqual(labels);
  });
  fc.assert(property, { seed: 1 });
});

test("a single pixel, a one-pixel-wide line and a checkerboard all have shapes", () => {
  const masks = [parseMask(["1"]), parseMask(["1".repeat(3000)]), generateMask(150, 150, (x, y) => (x + y) % 2)];
  for (const shapes of masks.map((mask) => extractCellShapes(mask))) {
    const { left, right, top, bottom } = getBoundingBox(shapes);
    expect(right - left).toBeGreaterThan(120);
    expect(bottom - top).toBeGreaterThanOrEqual(2);
  }
});

test("encodes a cell in under 300 bytes", () => {
  expect(generateShapes(50).runs.length).toBeLessThan(50 * 300);
});

test("gathers samples under their keys, including empty samples", async () => {
  const masks = { a: parseMask(["77.3", "77.3", "...3"]), b: parseMask(["...."]), c: parseMask(["555."]) };
  const stacked = await stackShapes(
    Object.entries(masks).map(([name, mask]) => ({
      at: [["sample", name]],
      load: async () => extractCellShapes(mask),
    })),
  );
  expect(toColumnArrays(stacked.cells)).toEqual({ sample: ["a", "a", "c"], cell: [3, 7, 5] });
  expect(computeShapeIou(stacked, 0, 2)).toBeGreaterThan(0.98);
  expect(computeShapeIou(stacked, 1, 2)).toBeLessThan(0.5);
});
