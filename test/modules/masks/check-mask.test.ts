import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { imageFromPlanes } from "../../../modules/data/image.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import checkMask from "../../../modules/masks/check-mask.module.ts";
import { createSquareGridMask, createTissueMask, decodeMask, generateMask, mapLabels, parseMask } from "./fixtures.ts";

const runCheckMask = async (mask: Mask, settings = {}) =>
  (await checkMask.run({ mask, background: 0, relabel: false, ...settings }, { parallel: serial })).mask;
const cells = createTissueMask(8, () => 5);
const tile = decodeMask(cells);
const stitched = generateMask(160, 160, (x, y) => tile[(y % 80) * 80 + (x % 80)]);

test.each([
  ["tissue", cells],
  ["tissue with no background", createTissueMask(8, () => 20)],
  ["one big cell", generateMask(40, 40, (x, y) => +(Math.hypot(x - 20, y - 20) < 19))],
  ["two cells that fill the image", generateMask(40, 40, (x) => (x < 30 ? 1 : 2))],
  ["a big cell and a speck", generateMask(40, 40, (x, y) => (x > 1 && y > 1 ? 1 : x + y === 0 ? 2 : 0))],
  ["fragments close together", generateMask(200, 9, (x, y) => (y > 3 ? (x % 12 < 4 ? 1 : 0) : 2 + (x >> 3)))],
  ["a hand-drawn grid", parseMask(["112", "112", "111"])],
])("passes %s unchanged", async (_, mask) => {
  expect(await runCheckMask(mask)).toEqual({ ...mask, checked: true });
  expect(await runCheckMask(mask, { relabel: true })).toEqual({ ...mask, checked: true });
});

test("rejects an empty mask", async () => {
  await expect(runCheckMask(parseMask(["..", ".."]))).rejects.toThrow("empty");
});

test("rejects a binary mask, or labels its components", async () => {
  const binary = mapLabels(createSquareGridMask(5), (label) => (label ? 255 : 0));
  await expect(runCheckMask(binary)).rejects.toThrow(/binary.*255.*"relabel"/);
  expect(decodeMask(await runCheckMask(binary, { relabel: true }))).toEqual(decodeMask(createSquareGridMask(5)));
});

test.each([4, 5, 6])("rejects a background of 1 around cells of radius %d, or clears it", async (radius) => {
  const clean = createTissueMask(8, () => radius);
  const filled = mapLabels(clean, (label) => label || 1);
  await expect(runCheckMask(filled)).rejects.toThrow(/Label 1 covers .*"background" of check-mask to 1/);
  await expect(runCheckMask(filled, { relabel: true })).rejects.toThrow('"background"');
  expect(await runCheckMask(filled, { background: 1 })).toEqual({ ...clean, checked: true });
});

test("finds a background inside a border of zeros, and one around a single cell", async () => {
  const padded = generateMask(120, 120, (x, y) => (x < 80 && y < 80 ? tile[80 * y + x] || 9 : 0));
  await expect(runCheckMask(padded)).rejects.toThrow(/Label 9 covers/);
  await expect(runCheckMask(generateMask(20, 20, (x, y) => (Math.hypot(x - 9, y - 9) < 4 ? 2 : 1)))).rejects.toThrow(
    /Label 1/,
  );
});

test("rejects a background label that is absent", async () => {
  await expect(runCheckMask(cells, { background: 5 })).rejects.toThrow("no pixel");
});

test("rejects tiles stitched without renumbering, or relabels the later fragments", async () => {
  await expect(runCheckMask(stitched)).rejects.toThrow(/distant pieces.*"relabel"/);
  const repaired = await runCheckMask(stitched, { relabel: true });
  expect(repaired.labels).toHaveLength(4 * 64);
  expect(decodeMask(repaired).subarray(800, 880)).toEqual(tile.subarray(400, 480));
  expect(repaired.origin).not.toBe(stitched.origin);
});

test("rejects a single distant fragment", async () => {
  const fragmented = mapLabels(cells, (label) => (label === cells.labels[63] ? cells.labels[0] : label));
  await expect(runCheckMask(fragmented)).rejects.toThrow("Label 70000 is in distant pieces");
});

test("passes an image of borders unvalidated only with allow_borders", async () => {
  const borders = mapLabels(createSquareGridMask(5), Math.sign);
  expect(await runCheckMask(borders, { allow_borders: true })).toEqual(borders);
  await expect(runCheckMask(stitched, { allow_borders: true })).rejects.toThrow("distant pieces");
});

const squares = createSquareGridMask(6);
const clipLabels = (mask: Mask, maximum: number, clippedCount: number) =>
  mapLabels(mask, (label) => label && Math.min(label + maximum - 37 + clippedCount, maximum));
const touchingSquares = generateMask(36, 36, (x, y) => 1 + Math.floor(x / 6) + 6 * Math.floor(y / 6));

test.each([
  ["two cells at 255", clipLabels(squares, 255, 2)],
  ["ten cells at 32767", clipLabels(squares, 32_767, 10)],
  ["most cells at 65535, with no background", clipLabels(touchingSquares, 65_535, 29)],
  ["sparse labels", mapLabels(squares, (label) => Math.min(label * 2000, 65_535))],
])("rejects clipped labels, with no repair on offer: %s", async (_, mask) => {
  const errorPattern = new RegExp(`^The labels were clipped at ${mask.labels.at(-1)}[^#]*32-bit integer labels.$`);
  await expect(runCheckMask(mask)).rejects.toThrow(errorPattern);
  await expect(runCheckMask(mask, { relabel: true })).rejects.toThrow(errorPattern);
});

test("distinguishes clipping from a last label or a background at the type's maximum", async () => {
  expect((await runCheckMask(clipLabels(squares, 255, 1))).labels).toHaveLength(36);
  await expect(runCheckMask(mapLabels(squares, (label) => label || 255))).rejects.toThrow("#background=255");
});

test("rejects labels that passed through float32, and accepts large exact labels", async () => {
  const rounded = mapLabels(squares, (label) => label && Math.fround(2 ** 24 + label));
  await expect(runCheckMask(rounded)).rejects.toThrow("rounded to 32-bit floats");
  expect((await runCheckMask(mapLabels(squares, (label) => label && 2 ** 24 + label))).labels).toHaveLength(36);
});

test.each([
  ["touches two edges", (x: number, y: number) => x + y < 150],
  ["winds between cells", (x: number, y: number) => x > 20 && x < 140 && y > 20 && y < 140 && (x % 20 < 10 || y < 30)],
])("rejects separately labeled background regions if one %s, or clears them", async (_, isBackground) => {
  const getCellLabel = (x: number, y: number) => 3 + 30 * Math.floor(y / 10) + Math.floor(x / 10);
  const getRegionLabel = (x: number, y: number) => (isBackground(x, y) ? 1 : Math.min(x, y) >= 250 ? 2 : 0);
  const mask = generateMask(300, 300, (x, y) => getRegionLabel(x, y) || getCellLabel(x, y));
  await expect(runCheckMask(mask)).rejects.toThrow(/Label 1 covers .* 2 labels have .*#max_area=1000 /);
  const cleared = await runCheckMask(mask, { max_area: 1000 });
  expect(decodeMask(cleared)).toEqual(decodeMask(mask).map((label) => (label < 3 ? 0 : label)));
  expect(cleared.notes).toEqual([expect.stringMatching(/Converted 2 labels .*: 1, 2\./)]);
});

test("passes a convex cell with 150 times the median area", async () => {
  const getLabel = (x: number, y: number) =>
    Math.hypot(x - 150, y - 150) < 70 ? 1 : 2 + 30 * Math.floor(y / 10) + Math.floor(x / 10);
  const mask = generateMask(300, 300, getLabel);
  expect(await runCheckMask(mask)).toEqual({ ...mask, checked: true });
});

test("without a pixel size, rejects outlines in a corner only if the stain does not follow them", async () => {
  const side = 400;
  const createOutlines = (spacing: number) => ({
    ...generateMask(20 * spacing, 20 * spacing, (x, y) => 1 + 20 * Math.floor(y / spacing) + Math.floor(x / spacing)),
    isOpenEnded: true as const,
  });
  const stain = Float32Array.from({ length: side * side }, (_, index) => {
    const [x, y] = [index % side, Math.floor(index / side)];
    return 25 * Number(Math.hypot((x % 14) - 7, (y % 14) - 7) < 4) + 20 * ((Math.sin(index) * 1e4) % 1);
  });
  const check = (spacing: number, plane = stain) =>
    runCheckMask(createOutlines(spacing), {
      image: imageFromPlanes({ width: side, height: side, channels: ["DNA"] }, [plane]),
    });
  await expect(check(9)).rejects.toThrow(/appear to be in µm.*#pixel_size=/);
  expect(await check(14)).toMatchObject({ width: side, checked: true });
  expect(await check(9, new Float32Array(side * side))).toMatchObject({ width: side, checked: true });
});
