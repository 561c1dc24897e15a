import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { cellAreas, type Mask } from "../../../modules/data/mask.ts";
import { labelPlaneComponents } from "../../../modules/morphology/components.ts";
import { countForeground } from "../../../modules/morphology/plane.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { prepareResegmentation } from "../../../modules/segment/resegment/prepare.ts";
import { computeResegmentationStages } from "../../../modules/segment/resegment/resegment.ts";
import resegmentModule from "../../../modules/segment/resegment.module.ts";
import { decodeMask, generateMask } from "../masks/fixtures.ts";
import {
  createBox,
  createDisk,
  createImage,
  createStroke,
  getLabels,
  type Shape,
  subtractShape,
  toProbability,
  uniteShapes,
} from "./shapes.ts";

type Arguments = Parameters<typeof resegmentModule.run>[0];

const SIZE = [60, 70] as const;
const createMask = (...shapes: Shape[]) =>
  generateMask(...SIZE, (x, y) => 7 * (shapes.findIndex((shape) => shape(x, y)) + 1));
const createMembraneImage = (shape: Shape) => createImage(SIZE, { lines: toProbability(shape) });
/** A cell whose core is 26 by 52 pixels. */
const CELL = createBox(13, 5, 47, 65);
const EMPTY_SHAPE = uniteShapes();
const CENTER_LINE = createStroke(30, 5, 30, 64);

async function runResegment(
  mask: Mask,
  membrane: Arguments["membrane"],
  overrides: Partial<Arguments> = {},
): Promise<Mask> {
  const defaults = { pixel_size: 0.325, share: 0.1, without_nucleus: "keep", clean: true } as const;
  const absentInputs = { nuclei: undefined, image: undefined, panel: undefined };
  return (
    await resegmentModule.run({ mask, membrane, ...absentInputs, ...defaults, ...overrides }, { parallel: serial })
  ).mask;
}
const cutCell = (membrane: Shape, overrides?: Partial<Arguments>) =>
  runResegment(createMask(CELL), createMembraneImage(membrane), overrides);
const getSortedAreas = (mask: Mask) => [...cellAreas(mask).sort()];
const countDistinct = (labels: number[]) => new Set(labels).size;

describe("the rules of a cut", () => {
  test("a partial membrane is extended in a straight line to the opposite border", async () => {
    const cells = await cutCell(createStroke(30, 5, 30, 40));
    expect(getSortedAreas(cells)).toEqual([16 * 60, 18 * 60]);
    expect(countDistinct(getLabels(cells, [28, 62], [32, 62]))).toBe(2);
  });

  test("cytoplasm beside a nucleus is not cut off as a cell, unless it extends far from the nucleus", async () => {
    const nuclei = createMask(createDisk(24, 35, 10));
    const membrane = createMembraneImage(createBox(35, 0, 38, 70));
    const countCells = async (cell: Shape) =>
      (await runResegment(createMask(cell), membrane, { nuclei, share: 0.05 })).labels.length;
    expect([await countCells(createDisk(28, 35, 17)), await countCells(CELL)]).toEqual([1, 2]);
  });

  test("an oblique partial membrane keeps its direction", async () => {
    const [above, below, corner] = getLabels(await cutCell(createStroke(13, 10, 33, 40)), [45, 48], [39, 60], [14, 63]);
    expect(below).toBe(corner);
    expect(above).not.toBe(below);
  });

  test.each([
    ["13 pixels apart", createStroke(26, 5, 26, 30), createStroke(33, 38, 33, 64)],
    ["further apart", createStroke(26, 5, 26, 24), createStroke(33, 46, 33, 64)],
  ])("two facing partial membranes %s make one cut, with no strip between", async (_, upper, lower) => {
    const cells = await cutCell(uniteShapes(upper, lower));
    const [topLeft, bottomLeft, topRight, bottomRight] = getLabels(cells, [15, 8], [30, 62], [30, 8], [45, 62]);
    expect(cells.labels).toHaveLength(2);
    expect([topLeft, topRight]).toEqual([bottomLeft, bottomRight]);
  });

  test("an extension stops at another line", async () => {
    const cells = await cutCell(uniteShapes(createStroke(13, 55, 46, 55), createStroke(30, 5, 30, 35)));
    expect(countDistinct(getLabels(cells, [20, 50], [40, 50], [20, 62]))).toBe(3);
    expect(countDistinct(getLabels(cells, [20, 62], [40, 62]))).toBe(1);
  });

  test("a branch is reduced to its longest path", async () => {
    const membrane = uniteShapes(CENTER_LINE, createStroke(30, 35, 38, 35));
    const stages = computeResegmentationStages(
      prepareResegmentation({ mask: createMask(CELL), membrane: createMembraneImage(membrane), pixel_size: 0.325 }),
      0,
    );
    expect(stages && [stages.thinned, stages.paths, stages.extensions].map(countForeground)).toEqual([58, 53, 8]);
    expect((await cutCell(membrane)).labels).toHaveLength(2);
  });

  test("a forked membrane is extended along its longer branch", async () => {
    const cells = await cutCell(uniteShapes(createStroke(30, 5, 30, 45), createStroke(30, 25, 35, 25)));
    expect(getSortedAreas(cells).map((area) => Math.round(area / 60))).toEqual([16, 18]);
  });

  test("lines that already reach the border are all cut at once", () => {
    const membrane = createMembraneImage(uniteShapes(CENTER_LINE, createStroke(30, 35, 46, 35)));
    const stages = computeResegmentationStages(
      prepareResegmentation({ mask: createMask(CELL), membrane, pixel_size: 0.325 }),
      0,
    );
    expect(new Set(stages?.pieces)).toEqual(new Set([0, 1, 2, 3]));
  });

  test("a branch that exceeds the membrane fraction of its piece is cut in the next round", async () => {
    const membrane = uniteShapes(createStroke(5, 35, 54, 35), createStroke(30, 35, 30, 15));
    const cells = await runResegment(createMask(createBox(5, 10, 55, 60)), createMembraneImage(membrane), {
      share: 0.08,
    });
    expect(countDistinct(getLabels(cells, [10, 15], [50, 15], [10, 55], [50, 55]))).toBe(3);
  });

  test.each([
    ["closed", EMPTY_SHAPE],
    ["broken", createBox(26, 15, 35, 30)],
  ])("a %s ring becomes a cell, and the surrounding piece is not split", async (_, gap) => {
    const cells = await cutCell(subtractShape(createDisk(30, 35, 10), uniteShapes(createDisk(30, 35, 6), gap)));
    expect(cells.labels).toHaveLength(2);
    expect(getLabels(cells, [30, 35], [30, 8], [30, 60], [15, 35], [45, 35])).toEqual([8, 7, 7, 7, 7]);
  });

  test("at the image's edge, the edge is a border", async () => {
    const cells = await runResegment(
      createMask(createBox(0, 0, 34, 70)),
      createMembraneImage(createStroke(17, 69, 17, 25)),
    );
    expect(getSortedAreas(cells)).toEqual([16 * 70, 18 * 70]);
  });

  test.each([
    ["too little membrane", createStroke(30, 5, 30, 25)],
    ["only small membrane components", (x: number, y: number) => x % 8 < 5 && y % 8 < 5],
    ["a thick outline", subtractShape(createBox(6, 0, 54, 70), createBox(20, 12, 40, 58))],
  ])("a cell with %s is unchanged", async (_, membrane) => {
    const mask = createMask(CELL);
    expect(await runResegment(mask, createMembraneImage(membrane))).toBe(mask);
  });

  test("a goblet cell is cut along the outline of its mucin", async () => {
    const image = createImage(
      SIZE,
      { dapi: () => 5, MUC2: (x, y) => (createDisk(30, 15, 15)(x, y) ? 900 : 40) },
      Uint16Array,
    );
    const cells = await cutCell(EMPTY_SHAPE, { image, goblet: "MUC2" });
    expect(getLabels(cells, [30, 12], [30, 27], [30, 33], [30, 60])).toEqual([8, 8, 7, 7]);
    await expect(cutCell(EMPTY_SHAPE, { image, goblet: "Muc-2" })).rejects.toThrow('Did you mean "MUC2"');
  });

  test("a goblet cell keeps its own nucleus", async () => {
    const image = createImage(SIZE, { MUC2: (_, y) => (y < 50 ? 200 : 10) });
    const [mask, nuclei] = [createMask(createBox(20, 5, 40, 65)), createMask(createBox(21, 52, 39, 63))];
    expect(await runResegment(mask, createMembraneImage(EMPTY_SHAPE), { image, nuclei, goblet: "MUC2" })).toBe(mask);
  });
});

describe("nuclei", () => {
  test("a piece with no nucleus is kept, or dropped on request, and the other keeps the label", async () => {
    const nuclei = createMask(createDisk(39, 50, 4));
    expect(getLabels(await cutCell(CENTER_LINE, { nuclei }), [15, 30], [45, 30])).toEqual([8, 7]);
    expect(getLabels(await cutCell(CENTER_LINE, { nuclei, without_nucleus: "drop" }), [15, 30], [45, 30])).toEqual([
      0, 7,
    ]);
    await expect(cutCell(CENTER_LINE, { without_nucleus: "drop" })).rejects.toThrow('"nuclei" input');
  });

  test("two nuclei are separated by a membrane between them, however short", async () => {
    const cells = await cutCell(createStroke(13, 25, 28, 25), {
      nuclei: createMask(createDisk(30, 14, 5), createDisk(30, 56, 5)),
    });
    expect(countDistinct(getLabels(cells, [44, 22], [44, 28]))).toBe(2);
    expect(cells.labels).toHaveLength(2);
  });

  test("with no membrane they are separated at the cell's constriction", async () => {
    const [mask, nuclei] = [
      createMask(uniteShapes(createDisk(30, 14, 11), createDisk(30, 42, 19))),
      createMask(createDisk(30, 14, 5), createDisk(30, 52, 5)),
    ];
    const cells = await runResegment(mask, createMembraneImage(EMPTY_SHAPE), { nuclei });
    expect(getLabels(cells, [30, 14], [30, 21], [30, 28], [30, 52])).toEqual([8, 8, 7, 7]);
  });

  test("a second nucleus of under 18 pixels doesn't count", async () => {
    expect(
      (await cutCell(EMPTY_SHAPE, { nuclei: createMask(createDisk(30, 14, 5), createBox(28, 50, 32, 54)) })).labels,
    ).toHaveLength(1);
  });
});

describe("the result", () => {
  test("other cells keep their labels and pixels, and a cut creates a new origin", async () => {
    const mask = createMask(CELL, createBox(0, 5, 13, 40));
    const cells = await runResegment(mask, createMembraneImage(CENTER_LINE));
    expect([...cells.labels]).toEqual([7, 14, 15]);
    expect(decodeMask(cells).map((label) => (label === 15 ? 7 : label))).toEqual(decodeMask(mask));
    expect(cells.origin).not.toBe(mask.origin);
  });

  test("tiny cells and large cells of low circularity are removed, and the origin is preserved", async () => {
    const isInComb: Shape = (x, y) => y >= 10 && (y < 13 || x % 5 < 4);
    const mask = createMask(createBox(0, 0, 7, 2), createBox(10, 0, 15, 3), isInComb);
    const cells = await runResegment(mask, createMembraneImage(EMPTY_SHAPE));
    expect([[...cells.labels], cells.origin]).toEqual([[14], mask.origin]);
    expect(await runResegment(mask, createMembraneImage(EMPTY_SHAPE), { clean: false })).toBe(mask);
  });

  test.each([1, 0.1, undefined])("has the same cell count with pixels of %s µm", async (pixel_size) => {
    const zoom = 0.325 / (pixel_size ?? 0.08);
    const size = [Math.round(60 * zoom), Math.round(70 * zoom)] as const;
    const mask = generateMask(...size, (x, y) => Number(CELL(x / zoom, y / zoom)));
    const membrane = createImage(size, { lines: (x, y) => Number(createStroke(30, 5, 30, 50)(x / zoom, y / zoom)) });
    expect((await runResegment(mask, membrane, { pixel_size })).labels).toHaveLength(2);
  });

  test("a region of 400 merged cells is split", async () => {
    const mask = generateMask(420, 420, (x, y) => Number(createBox(10, 10, 410, 410)(x, y)));
    const membrane = createImage([420, 420], { lines: (x, y) => Number((x + 11) % 20 < 3 || (y + 11) % 20 < 3) });
    expect((await runResegment(mask, membrane)).labels).toHaveLength(400);
  });

  test("for any membrane, the pieces are connected and cover the cell", async () => {
    const coordinate = fc.integer({ min: 0, max: 69 });
    const strokes = fc.array(fc.tuple(coordinate, coordinate, coordinate, coordinate), { maxLength: 6 });
    const mask = createMask(subtractShape(createDisk(30, 35, 33), createDisk(20, 30, 5)));
    const covered = decodeMask(mask);
    const property = fc.asyncProperty(strokes, async (lines) => {
      const cells = await runResegment(
        mask,
        createMembraneImage(uniteShapes(...lines.map((line) => createStroke(...line)))),
        { clean: false },
      );
      expect(decodeMask(cells).every((label, pixel) => Math.sign(label) === Math.sign(covered[pixel]))).toBe(true);
      expect(labelPlaneComponents(decodeMask(cells), cells.width).areas).toHaveLength(cells.labels.length + 1);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

describe("the membrane input", () => {
  const outline = subtractShape(createBox(11, 3, 49, 67), createBox(15, 7, 45, 63));
  function createStain(shape: Shape, gain: number, offset: number) {
    const random = new Random(3);
    return (x: number, y: number) => offset + gain * ((shape(x, y) ? 150 : 20) + random.uniform(0, 40));
  }

  test.each([
    [Uint8Array, 1, 0],
    [Uint16Array, 200, 9000],
    [Float32Array, 1e-4, -1],
  ])("a raw stain needs no threshold at any bit depth (%#)", async (arrayType, gain, offset) => {
    const countCells = async (shape: Shape) =>
      (await runResegment(createMask(CELL), createImage(SIZE, { CD45: createStain(shape, gain, offset) }, arrayType)))
        .labels.length;
    expect(await countCells(uniteShapes(outline, CENTER_LINE))).toBe(2);
    // A cell outline, pure noise, and a step edge must not cause a cut.
    for (const shape of [outline, EMPTY_SHAPE, createBox(0, 0, 30, 70)]) expect(await countCells(shape)).toBe(1);
  });

  test("a probability map is thresholded at 0.35, or at the threshold given", async () => {
    const createMaps = (level: number) =>
      createImage(SIZE, { nucleus: () => 0, membrane: (x, y) => (CENTER_LINE(x, y) ? level : 9) });
    expect((await runResegment(createMask(CELL), createMaps(89))).labels).toHaveLength(1);
    expect((await runResegment(createMask(CELL), createMaps(90))).labels).toHaveLength(2);
    expect((await runResegment(createMask(CELL), createMaps(60), { threshold: 59 })).labels).toHaveLength(2);
  });

  test("is selected from several channels by name or by the panel", async () => {
    const image = createImage(SIZE, { c1: () => Number.NaN, c2: toProbability(CENTER_LINE) }, Float32Array);
    const rows = [
      { channel: "c1", name: "DAPI", role: "nuclear" },
      { channel: "c2", name: "ECAD", role: "membrane" },
    ] as const;
    for (const overrides of [{ channel: "c2" }, { panel: { rows } }, { panel: { rows }, channel: "ECAD" }]) {
      expect((await runResegment(createMask(CELL), image, overrides)).labels).toHaveLength(2);
    }
    expect((await runResegment(createMask(CELL), image, { channel: "c1" })).labels).toHaveLength(1);
    await expect(runResegment(createMask(CELL), image)).rejects.toThrow(/2 channels \(c1, c2\).*"channel"/);
  });

  test("another size, or an empty mask, is rejected", async () => {
    const small = createImage([6, 7], { lines: () => 0 });
    await expect(runResegment(createMask(CELL), small)).rejects.toThrow(/60 by 70 .* "membrane" is 6 by 7/);
    await expect(runResegment(createMask(), createMembraneImage(CENTER_LINE))).rejects.toThrow("The mask is empty");
  });
});
