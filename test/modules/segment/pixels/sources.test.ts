import { describe, expect, it } from "vitest";
import { PIXEL_CLASSES, type PixelClass, type TrainingPixels } from "../../../../modules/data/classifier.ts";
import type { Image } from "../../../../modules/data/image.ts";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { splitIntoTiles } from "../../../../modules/segment/pixels/features/tiles.ts";
import maskPixels from "../../../../modules/segment/pixels/mask-pixels.module.ts";
import pickPixels from "../../../../modules/segment/pixels/pick-pixels.module.ts";
import { allocateQuotas } from "../../../../modules/segment/pixels/sources/labeled-pixels.ts";
import { selectTrainingTiles } from "../../../../modules/segment/pixels/sources/tile-sampling.ts";
import {
  CELL_SIZE,
  computeBorderDistance,
  computeCenterDistance,
  createFloatImage,
  createGridImage,
  createPanel,
  GRID_PANEL,
  type PixelFunction,
  readPlanes,
  TISSUE_WIDTH,
  task,
} from "./support.ts";

const defaults = { pixels: 3000, seed: 0 };

/** Returns the minimum and maximum of `measure` over the training pixels of the class `name`. */
function computeClassRange(
  { x, y, classes }: TrainingPixels,
  name: PixelClass,
  measure: PixelFunction,
): [number, number] {
  const values = [...classes.keys()]
    .filter((index) => PIXEL_CLASSES[classes[index]] === name)
    .map((index) => measure(x[index], y[index]));
  expect(values.length, name).toBeGreaterThan(20);
  return [Math.min(...values), Math.max(...values)];
}

describe("pick-pixels", () => {
  const runPickPixels = async (image: Image, panel = GRID_PANEL, overrides = {}) =>
    (await pickPixels.run({ image, panel, ...defaults, ...overrides }, task)).training;

  it("finds the nuclei, the stained outlines, the cytoplasm between them and the background", async () => {
    const training = await runPickPixels(createGridImage());
    expect(computeClassRange(training, "nucleus", computeCenterDistance)[1]).toBeLessThan(7);
    expect(computeClassRange(training, "membrane", computeBorderDistance)[1]).toBeLessThan(3);
    expect(computeClassRange(training, "cytoplasm", computeCenterDistance)[0]).toBeGreaterThan(5);
    expect(computeClassRange(training, "background", (x) => x)[0]).toBeGreaterThan(TISSUE_WIDTH);
  });

  it("puts borders just outside the nuclei where the membrane stain shows none", async () => {
    const image = createFloatImage(
      96,
      96,
      { DAPI: (x, y) => Number(computeCenterDistance(x, y) < 6), CD45: () => 0, noise: () => 0 },
      0.5,
    );
    const [nearest, farthest] = computeClassRange(await runPickPixels(image), "membrane", computeCenterDistance);
    expect(nearest).toBeGreaterThan(6);
    expect(farthest).toBeLessThan(10);
  });

  it("excludes the channels that the panel ignores", async () => {
    const { channels } = await runPickPixels(
      createGridImage(),
      createPanel({ DAPI: "nuclear", CD45: "membrane", noise: "ignore" }),
    );
    expect(channels).toEqual(["DAPI", "CD45"]);
  });

  it.each([
    [{ DAPI: "nuclear", CD45: "marker", noise: "marker" }, /No channel has the role "membrane"/],
    [{ DAPI: "marker", CD45: "membrane", noise: "marker" }, /No channel has the role "nuclear"/],
    [{ DAPI: "ignore", CD45: "membrane", noise: "nuclear" }, /No nuclei were found in "noise"/],
    [{ DAPI: "ignore", CD45: "ignore", noise: "ignore" }, /ignores every channel/],
  ] as const)("reports what the panel lacks (%#)", async (roles, message) => {
    await expect(runPickPixels(createGridImage(), createPanel(roles))).rejects.toThrow(message);
  });

  it.each<[number, PixelFunction, string]>([
    [1, () => 0, '"DAPI" is blank: every pixel is 0'],
    [80, () => Number.NaN, '"DAPI" is blank: it has no finite pixel'],
    [80, () => 255, '"DAPI" is blank or saturated: every pixel is 255'],
    [80, (x) => (x < 8 ? x : 255), '"DAPI" is saturated: 90% of its pixels have its maximum value, 255'],
  ])("rejects a blank or saturated nuclear stain (%#)", async (side, DAPI, message) => {
    const image = createFloatImage(side, side, { DAPI, CD45: () => 0, noise: () => 0 }, 0.5);
    await expect(runPickPixels(image)).rejects.toThrow(message);
  });

  it("extends cells further over a stain that fills the cytoplasm than over unstained stroma", async () => {
    const isNucleus: PixelFunction = (x, y) => Number(computeCenterDistance(x, y) < 6);
    const CD45: PixelFunction = (x, y) => (x < TISSUE_WIDTH ? 1 - 0.3 * isNucleus(x, y) : 0.01);
    const training = await runPickPixels(createFloatImage(192, 96, { DAPI: isNucleus, CD45, noise: () => 0 }, 0.5));
    const findNearestBackground = (isIncluded: (x: number) => boolean) =>
      computeClassRange(training, "background", (x, y) => (isIncluded(x) ? computeCenterDistance(x, y) : Infinity))[0];
    expect(findNearestBackground((x) => x < TISSUE_WIDTH - CELL_SIZE)).toBeGreaterThan(11);
    expect(findNearestBackground((x) => x > TISSUE_WIDTH + CELL_SIZE)).toBeLessThan(10);
  });

  it("labels no border inside large nuclei, and no cell between them, in sparse counts", async () => {
    const random = new Random("counts");
    const drawCount = (rate: number) => Number(random.uniform() < rate) + Number(random.uniform() < rate);
    const computeDistance: PixelFunction = (x, y) => Math.hypot((x % 64) - 31.5, (y % 64) - 31.5);
    const DAPI: PixelFunction = (x, y) => drawCount(computeDistance(x, y) < 15 ? 0.5 : 0.005);
    const training = await runPickPixels(
      createFloatImage(192, 128, { DAPI, CD45: () => drawCount(0.03), noise: () => 0 }, 0.5),
    );
    const [nearest, farthest] = computeClassRange(training, "membrane", computeDistance);
    expect(nearest).toBeGreaterThan(12);
    expect(farthest).toBeLessThan(24);
  });

  it.each([0.325, 1])("finds no nuclei in shot noise, at %d µm", async (pixelSize) => {
    const random = new Random("counts");
    const drawCount = () => Number(random.uniform() < 0.3) + Number(random.uniform() < 0.1);
    await expect(
      runPickPixels(createFloatImage(200, 200, { DAPI: drawCount, CD45: drawCount, noise: drawCount }, pixelSize)),
    ).rejects.toThrow(/No nuclei/);
  });

  it("requires a plausible pixel size", async () => {
    await expect(runPickPixels({ ...createGridImage(), pixelSize: undefined })).rejects.toThrow(/pixel_size/);
    await expect(runPickPixels({ ...createGridImage(), pixelSize: 352 })).rejects.toThrow(/352 µm.*pixel_size/);
  });
});

describe("mask-pixels", () => {
  const image = createFloatImage(
    192,
    288,
    { DAPI: (x, y) => Number(computeCenterDistance(x, y) < 6 && !isHole(x, y)) },
    0.5,
  );
  function isHole(x: number, y: number): boolean {
    return Math.floor(x / CELL_SIZE) === 2 && Math.floor(y / CELL_SIZE) === 1;
  }
  const getLabel: PixelFunction = (x, y) =>
    y >= 3 * CELL_SIZE || isHole(x, y) ? 0 : 1 + Math.floor(x / CELL_SIZE) + 8 * Math.floor(y / CELL_SIZE);
  const createMask = (getValue: PixelFunction, height = 288) =>
    maskFromLabels(readPlanes(createFloatImage(192, height, { shade: getValue }))[0], 192);
  const args = { image, panel: createPanel({ DAPI: "nuclear" }), mask: createMask(getLabel), ...defaults };

  it("takes background only from gaps among the annotated cells", async () => {
    const { training, known } = await maskPixels.run(args, task);
    expect(computeClassRange(training, "background", (x, y) => Number(isHole(x, y)))).toEqual([1, 1]);
    expect(computeClassRange(training, "membrane", computeBorderDistance)).toEqual([0, 0]);
    expect(computeClassRange(training, "nucleus", computeCenterDistance)[1]).toBeLessThan(6);
    expect(computeClassRange(training, "cytoplasm", computeCenterDistance)[0]).toBeGreaterThan(4);
    expect(readPlanes(known)[0].every((value, pixel) => value === (pixel < 192 * 3 * CELL_SIZE ? 255 : 0))).toBe(true);
  });

  it("doesn't label an unannotated nucleus as background", async () => {
    const crowded = createFloatImage(192, 288, { DAPI: (x, y) => Number(computeCenterDistance(x, y) < 6) }, 0.5);
    const { training } = await maskPixels.run({ ...args, image: crowded }, task);
    expect(computeClassRange(training, "background", computeCenterDistance)[0]).toBeGreaterThan(3);
  });

  it("labels only the cells if the annotation is sparse", async () => {
    const isAnnotated: PixelFunction = (x, y) =>
      Number(Math.floor(x / CELL_SIZE) % 3 === 0 && Math.floor(y / CELL_SIZE) % 2 === 0);
    const mask = createMask((x, y) => isAnnotated(x, y) * getLabel(x, y));
    const { training, known } = await maskPixels.run({ ...args, mask }, task);
    expect(training.classes).not.toContain(PIXEL_CLASSES.indexOf("background"));
    expect(readPlanes(known)[0].filter(Boolean).length).toBe(6 * CELL_SIZE * CELL_SIZE);
  });

  it("labels the center of each cell as nucleus if there is no nuclear stain", async () => {
    const { training } = await maskPixels.run({ ...args, panel: undefined }, task);
    const computeInteriorDepth: PixelFunction = (x, y) =>
      x < CELL_SIZE || y < CELL_SIZE || x >= 7 * CELL_SIZE ? CELL_SIZE : computeBorderDistance(x, y);
    expect(computeClassRange(training, "nucleus", computeInteriorDepth)[0]).toBeGreaterThan(4);
  });

  it("rejects an empty mask, and one of another size", () => {
    expect(() => maskPixels.run({ ...args, mask: createMask(() => 0) }, task)).toThrow(/mask is empty/);
    expect(() => maskPixels.run({ ...args, mask: createMask(getLabel, 72) }, task)).toThrow(/192 by 288.*192 by 72/);
  });
});

it("a small class's surplus quota is redistributed", () => {
  expect(allocateQuotas([10, 0, 1000, 1000], [1, 0, 1, 2], 100)).toEqual([10, 0, 30, 60]);
  expect(allocateQuotas([3, 4], [1, 1], 100)).toEqual([3, 4]);
});

it("a large image is sampled in a few tiles with tissue, and an empty one", () => {
  const tiles = splitIntoTiles({ width: 2560, height: 2560 });
  const selectedTiles = selectTrainingTiles(
    tiles,
    tiles.map(({ x }) => (x < 768 ? 50 : 1)),
  );
  expect(selectedTiles).toHaveLength(17);
  expect(selectedTiles.filter(({ x }) => x >= 768)).toHaveLength(1);
});
