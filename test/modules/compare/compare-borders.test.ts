import * as fc from "fast-check";
import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import module from "../../../modules/compare/compare-borders.module.ts";
import { compareBorders } from "../../../modules/compare/compare-borders.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import { computeCellGeometry } from "../../../modules/data/mask-geometry.ts";
import { numbersNamed, tableRecords } from "../../../modules/data/table.ts";
import { createDiskMaskArbitrary, decodeMask, generateMask, parseMask, toBinaryImage } from "../masks/fixtures.ts";

const NO_DILATION = { dilation: 1, tile: 512 };

test("borders are the inner edge pixels of cells, excluding the image boundary", () => {
  const { scores, cells } = compareBorders(parseMask(["111222...."]), parseMask(["11122222.."]), NO_DILATION);
  expect(tableRecords(scores)[0]).toMatchObject({ border_dice: 2 / 3, border_jaccard: 0.5, f1_matched: 1 });
  expect(tableRecords(cells)).toEqual([
    { cell: 1, dice: 1, jaccard: 1 },
    { cell: 2, dice: 2 / 3, jaccard: 0.5 },
  ]);
});

test("a border image is used unchanged, and is scored per cell of the mask", () => {
  const { scores, cells } = compareBorders(
    toBinaryImage(parseMask(["..11......"])),
    parseMask(["111222...."]),
    NO_DILATION,
  );
  expect(tableRecords(scores)[0]).toMatchObject({ border_dice: 0.8, f1_matched: Number.NaN });
  expect([...numbersNamed(cells, "dice")]).toEqual([1, 2 / 3]);
});

test("tiles without reference borders are not scored, but count toward the overall score", () => {
  const { scores, tiles } = compareBorders(parseMask([".11....."]), parseMask([".11..22."]), { dilation: 1, tile: 4 });
  expect(tableRecords(tiles)).toEqual([{ x: 0, y: 0, dice: 1, jaccard: 1 }]);
  expect(tableRecords(scores)[0]).toMatchObject({ tile_dice: 1, border_dice: 2 / 3 });
});

test("the excluded region affects no score", () => {
  const options = { dilation: 5, tile: 512, leaveOut: toBinaryImage(parseMask(["11111......."])) };
  const { scores, cells } = compareBorders(parseMask(["11.....222.."]), parseMask(["...33..111.."]), options);
  expect(new Set(Object.values(tableRecords(scores)[0]))).toEqual(new Set([1]));
  expect([...numbersNamed(cells, "cell")]).toEqual([2]);
});

test("a mask without cells scores 0", () => {
  const { scores } = compareBorders(parseMask([".11."]), parseMask(["...."]), NO_DILATION);
  expect(new Set(Object.values(tableRecords(scores)[0]))).toEqual(new Set([0]));
});

function findBordersNaively(mask: Mask): Uint32Array {
  const { width, height } = mask;
  const labels = decodeMask(mask);
  const getLabel = (x: number, y: number) =>
    labels[Math.min(Math.max(y, 0), height - 1) * width + Math.min(Math.max(x, 0), width - 1)];
  const isBorder = (x: number, y: number) =>
    x >= 0 &&
    y >= 0 &&
    x < width &&
    y < height &&
    getLabel(x, y) !== 0 &&
    [getLabel(x - 1, y), getLabel(x + 1, y), getLabel(x, y - 1), getLabel(x, y + 1)].some(
      (label) => label !== getLabel(x, y),
    );
  const offsets = [-2, -1, 0, 1, 2];
  return decodeMask(
    generateMask(width, height, (x, y) => +offsets.some((dx) => offsets.some((dy) => isBorder(x + dx, y + dy)))),
  );
}

test("processing in bands matches a naive whole-image computation", () => {
  fc.assert(
    fc.property(createDiskMaskArbitrary(20, 150, 9), createDiskMaskArbitrary(20, 150, 9), (reference, mask) => {
      const [referenceBorders, maskBorders] = [reference, mask].map(findBordersNaively);
      const computeDice = (left: number, right: number, top: number, bottom: number) => {
        const pixelIndices = [...referenceBorders.keys()].filter(
          (index) => index % 20 >= left && index % 20 < right && index >= 20 * top && index < 20 * bottom,
        );
        const sumTerms = (term: (index: number) => number) =>
          pixelIndices.reduce((total, index) => total + term(index), 0);
        return (
          sumTerms((index) => 2 * referenceBorders[index] * maskBorders[index]) /
          sumTerms((index) => referenceBorders[index] + maskBorders[index])
        );
      };
      const { left, right, top, bottom } = computeCellGeometry(reference);
      const { scores, tiles, cells } = compareBorders(reference, mask, { dilation: 5, tile: 50 });
      expect(numbersNamed(scores, "border_dice")[0]).toBe(computeDice(0, 20, 0, 150));
      expect(numbersNamed(tiles, "dice")).toEqual(numbersNamed(tiles, "y").map((y) => computeDice(0, 20, y, y + 50)));
      expect(numbersNamed(cells, "dice")).toEqual(
        Float64Array.from(left, (x, index) => computeDice(x, right[index], top[index], bottom[index])),
      );
    }),
    { seed: 1, numRuns: 20 },
  );
});

test("rejects invalid references", () => {
  const mask = parseMask([".11."]);
  const emptyInputs = { reference: undefined, reference_borders: undefined, leave_out: undefined };
  expect(() => module.run({ ...emptyInputs, mask, ...NO_DILATION }, { parallel: serial })).toThrow(
    "Specify exactly one of",
  );
  expect(() => compareBorders(parseMask([".1."]), mask, NO_DILATION)).toThrow(/3 by 1.*4 by 1/);
  const excludeAll = { ...NO_DILATION, leaveOut: toBinaryImage(parseMask(["1111"])) };
  expect(() => compareBorders(toBinaryImage(mask), mask, excludeAll)).toThrow("no borders");
  expect(Object.values(compareBorders(mask, mask, excludeAll)).map(({ rows }) => rows)).toEqual([0, 0, 0]);
  expect(() => compareBorders({ ...toBinaryImage(mask), channels: ["r", "g"] }, mask, NO_DILATION)).toThrow(
    "2 channels",
  );
});
