import * as fc from "fast-check";
import { expect, test } from "vitest";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { fillRowGaps } from "../../../../modules/segment/network/clean-cells.ts";
import { computeFlowTargets } from "../../../../modules/segment/network/example.ts";
import { applyFilters, createAxisFilter } from "../../../../modules/segment/network/resample.ts";
import { sampleSystematically } from "../../../../modules/segment/network/sample-windows.ts";
import { CellTracer } from "../../../../modules/segment/network/trace-cells.ts";
import { parseMask } from "../../masks/fixtures.ts";

const [WIDTH, HEIGHT] = [64, 512];

/** Returns touching cells of 16 by 20 pixels, with a column of background, at `scale` pixels per network pixel. */
function createBrickLabels(scale: number) {
  return new Uint32Array(WIDTH * HEIGHT * scale ** 2).map((_, pixel) => {
    const [x, y] = [(pixel % (WIDTH * scale)) / scale, Math.floor(pixel / (WIDTH * scale)) / scale];
    return x < 48 ? 1 + 3 * Math.floor(y / 20) + Math.floor(x / 16) : 0;
  });
}

/** Traces the outputs that a perfect network would give, with the flows scaled by `confidence`. */
function traceBricks({ scale = 1, bandHeight = HEIGHT, confidence = 1 }) {
  const cells = createBrickLabels(1);
  const flows = computeFlowTargets({ width: WIDTH, cells });
  const values = new Int8Array(4 * cells.length);
  for (const [pixel, label] of cells.entries()) {
    const logit = label ? 127 : -127;
    values.set([logit, logit, 100 * confidence * flows[3 * pixel], 100 * confidence * flows[3 * pixel + 1]], 4 * pixel);
  }
  const tracer = new CellTracer({ width: WIDTH * scale, height: HEIGHT * scale }, { width: WIDTH, height: HEIGHT });
  for (let y = 0; y < HEIGHT; y += bandHeight)
    tracer.addBand({
      x: 0,
      y,
      width: WIDTH,
      height: bandHeight,
      values: values.subarray(4 * WIDTH * y, 4 * WIDTH * (y + bandHeight)),
    });
  return tracer.finish();
}

test.for([32, 128, HEIGHT])("exact flows give back touching cells, in bands of %i rows", (bandHeight) => {
  const expected = maskFromLabels(createBrickLabels(1), WIDTH);
  expect(traceBricks({ bandHeight })).toEqual({ cells: expected, nuclei: expected });
});

test("cells are traced at the image's own resolution", () => {
  const { cells } = traceBricks({ scale: 2, bandHeight: 128 });
  const expected = maskFromLabels(createBrickLabels(2), 2 * WIDTH);
  expect(cells.labels).toEqual(expected.labels);
  expect(cells).toEqual(traceBricks({ scale: 2 }).cells);
  const countPixels = ({ runStart, runEnd }) => runEnd.reduce((sum, end, run) => sum + end - runStart[run], 0);
  expect(countPixels(cells) / countPixels(expected)).toBeCloseTo(1, 1);
});

test("cells with uncertain flows are dropped", () => {
  expect(traceBricks({ confidence: 0.3 }).cells.labels).toHaveLength(0);
});

test("resampling averages when it reduces, and interpolates when it enlarges", () => {
  const resizeRow = (row, length) => [
    ...applyFilters(Float32Array.from(row), createAxisFilter(row.length, length), createAxisFilter(1, 1)),
  ];
  expect(resizeRow([0, 8], 4)).toEqual([0, 2, 6, 8]);
  expect(resizeRow([0, 0, 8, 0, 16, 0], 3)[1]).toBe(5);
  expect(resizeRow([3, 1, 4], 3)).toEqual([3, 1, 4]);
});

test("a range of resampled values equals that part of the whole", () => {
  const sizes = fc.integer({ min: 1, max: 60 });
  fc.assert(
    fc.property(sizes, sizes, fc.nat(), (inputSize, outputSize, offset) => {
      const row = new Float32Array(inputSize).map((_, index) => Math.sin(index));
      const start = offset % outputSize;
      const [whole, part, identity] = [
        createAxisFilter(inputSize, outputSize),
        createAxisFilter(inputSize, outputSize, start, outputSize - start),
        createAxisFilter(1, 1),
      ];
      const resize = (filter) =>
        applyFilters(row.subarray(filter.inputStart, filter.inputStart + filter.inputLength), filter, identity);
      expect(resize(part)).toEqual(resize(whole).subarray(start));
    }),
    { seed: 1 },
  );
});

test("systematic sampling follows the weights", () => {
  expect(sampleSystematically([0, 1, 0, 0, 3, 0], 4)).toEqual([1, 4]);
  expect(sampleSystematically([1, 1, 1, 1, 1, 1], 3)).toEqual([0, 2, 4]);
  expect(sampleSystematically([0, 0], 3)).toEqual([0]);
});

test("narrow holes in a cell are filled, and wide ones and other cells are not", () => {
  expect(fillRowGaps(parseMask(["1.1...1", "1.2.1.."]), 2)).toEqual(parseMask(["111...1", "1.2.1.."]));
});
