import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import countNuclei from "../../../../modules/compare/segmentations/count-nuclei.module.ts";
import detectNuclei from "../../../../modules/compare/segmentations/detect-distinct-nuclei.module.ts";
import { imageFromPlanes } from "../../../../modules/data/image.ts";
import { computeCellGeometry } from "../../../../modules/data/mask-geometry.ts";
import { numbersNamed } from "../../../../modules/data/table.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { sum } from "../../../../modules/numerics/statistics.ts";
import { generateMask } from "../../masks/fixtures.ts";

function createImage(width, height, channels) {
  const planes = Object.values<(x: number, y: number) => number>(channels).map((getPixel) =>
    new Float32Array(width * height).map((_, pixel) => getPixel(pixel % width, Math.floor(pixel / width))),
  );
  return imageFromPlanes({ width, height, channels: Object.keys(channels) }, planes);
}

/** Returns whether a pixel is in one of the disks that are centered in squares of side 4 * `radius`. */
const isInDisk = (x, y, radius) =>
  Math.hypot((x % (4 * radius)) - 2 * radius, (y % (4 * radius)) - 2 * radius) <= radius;

test.each([
  ["small nuclei on a bright background", 3, (isInside, random) => 500 + 100 * isInside + 20 * random.uniform()],
  ["large nuclei of sparse counts", 13, (isInside, random) => Number(random.uniform() < (isInside ? 0.3 : 0.005))],
])("detects %s once each, except at the edge", async (_, radius, getIntensity) => {
  const random = new Random(1);
  const DAPI = (x, y) => getIntensity(isInDisk(x, y, radius), random);
  const { nuclei } = await apply(detectNuclei, { image: createImage(20 * radius, 16 * radius, { DAPI }) });
  const { centerX, centerY } = computeCellGeometry(nuclei);
  expect(nuclei.labels).toHaveLength(6);
  expect(centerX.every((x, index) => isInDisk(x, centerY[index], radius))).toBe(true);
});

test.each([
  [1080, 60],
  [60, 1080],
])("in an image of %i by %i pixels, nuclei on the borders of tiles are whole", async (width, height) => {
  // One row or column of nuclei is centered at 510, which is 2 pixels from a border.
  const { nuclei } = await apply(detectNuclei, {
    image: createImage(width, height, { DAPI: (x, y) => +isInDisk(x, y, 5) }),
  });
  expect(nuclei.labels).toHaveLength(52);
  const { area } = computeCellGeometry(nuclei);
  expect(Math.min(...area)).toBeGreaterThan(0.8 * Math.max(...area));
});

test.each([
  ["a blank nuclear channel", { DAPI: () => 0 }],
  ["a saturated nuclear channel", { DAPI: () => 255 }],
  ["no nuclear channel", { CD3: (x, y) => +isInDisk(x, y, 5) }],
])("%s has no nuclei, and no cell is counted as having no signal", async (_, channels) => {
  const image = createImage(60, 60, channels);
  const { nuclei } = await apply(detectNuclei, { image });
  const mask = generateMask(60, 60, (x, y) => 1 + Math.floor(x / 20) + 3 * Math.floor(y / 20));
  const { counts } = await apply(countNuclei, { image, nuclei, mask });
  expect(["nuclei", "no_signal", "cells"].map((column) => sum(numbersNamed(counts, column)))).toEqual([0, 0, 9]);
});

test("counts each kind of error, and the membrane stain on the outlines", async () => {
  // Of 5 by 4 square cells inside a margin, the last row has no nuclei, and two of those have no membrane stain either.
  const getSquare = (x, y) =>
    x >= 20 && x < 120 && y >= 20 && y < 100 ? Math.floor(x / 20) + 5 * (Math.floor(y / 20) - 1) : 0;
  const image = createImage(140, 120, {
    DAPI: (x, y) => +(getSquare(x, y) > 0 && y < 80 && isInDisk(x, y, 5)),
    ECAD: (x, y) => +(getSquare(x, y) > 0 && getSquare(x, y) < 19 && ((x + 1) % 20 < 2 || (y + 1) % 20 < 2)),
  });
  const { nuclei } = await apply(detectNuclei, { image });
  const measureMask = async (getLabel) => {
    const { counts } = await apply(countNuclei, { image, nuclei, mask: generateMask(140, 120, getLabel) });
    return Object.fromEntries(counts.columns.map(({ name }) => [name, sum(numbersNamed(counts, name))]));
  };
  const totals = await measureMask((x, y) => {
    const square = getSquare(x, y);
    // Square 1 is split, squares 2 and 3 are merged, and squares 6 to 8 are omitted.
    return { 1: x < 30 ? 1 : 21, 3: 2, 6: 0, 7: 0, 8: 0 }[square] ?? square;
  });
  expect(totals).toMatchObject({ nuclei: 15, correct: 9, cut: 1, merged: 2, missed: 3 });
  expect(totals).toMatchObject({ cells: 17, one_nucleus: 10, several_nuclei: 1, no_signal: 5, no_stain: 2 });
  const shiftedTotals = await measureMask((x, y) => getSquare(x + 10, y + 10));
  expect(totals.outline_stain / totals.nearby_stain).toBeGreaterThan(2);
  expect(shiftedTotals.outline_stain / shiftedTotals.nearby_stain).toBeLessThan(1.2);
});
