import { describe, expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import type { Image } from "../../../modules/data/image.ts";
import { cellAreas } from "../../../modules/data/mask.ts";
import { tableRecords } from "../../../modules/data/table.ts";
import { Random } from "../../../modules/numerics/random.ts";
import combineMasks from "../../../modules/segment/combine-masks.module.ts";
import findRegions from "../../../modules/segment/find-regions.module.ts";
import { readRegionPlane } from "../../../modules/segment/planes.ts";
import stromalCells from "../../../modules/segment/stromal-cells.module.ts";
import watershed from "../../../modules/segment/watershed.module.ts";
import { decodeMask, parseMask } from "../masks/fixtures.ts";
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

const SIZE = [140, 70] as const;
const task = { parallel: serial };
const panel = { rows: [{ channel: "DAPI", name: "DAPI", role: "nuclear" }] } as const;
const NUCLEI = uniteShapes(createDisk(15, 35, 7), createDisk(65, 35, 7), createDisk(120, 35, 7));

function createMaps(shapes: Record<string, Shape>): Image {
  const entries = Object.entries({ membrane: uniteShapes(), cytoplasm: uniteShapes(), nucleus: NUCLEI, ...shapes });
  return {
    ...createImage(SIZE, Object.fromEntries(entries.map(([name, shape]) => [name, toProbability(shape)]))),
    pixelSize: 0.325,
  };
}

async function runFindRegions(probabilities: Image, overrides: Partial<Parameters<typeof findRegions.run>[0]> = {}) {
  const thresholds = {
    membrane_threshold: 0.6,
    nucleus_threshold: 0.6,
    epithelium_threshold: 0.45,
    tumour_threshold: 0.5,
  };
  const defaults = { image: undefined, panel: undefined, split_nuclei: true, check_stain: true };
  return findRegions.run({ probabilities, ...thresholds, ...defaults, ...overrides }, task);
}

function getRegionValues(region: Image, ...points: [x: number, y: number][]): number[] {
  const plane = readRegionPlane(region);
  return points.map(([x, y]) => plane[y * region.width + x]);
}

describe("find-regions", () => {
  test("fills a nucleus's holes, and removes tiny and thin components", async () => {
    const nucleus = uniteShapes(
      subtractShape(createDisk(20, 20, 9), createDisk(20, 20, 3)),
      createBox(50, 10, 52, 12),
      createBox(40, 50, 90, 52),
    );
    const { nuclei } = await runFindRegions(createMaps({ nucleus }));
    expect([nuclei.labels.length, ...getLabels(nuclei, [20, 20])]).toEqual([1, 1]);
  });

  test("splits nuclei that touch, but not a long one", async () => {
    const maps = createMaps({
      nucleus: uniteShapes(createDisk(20, 20, 9), createDisk(35, 20, 9), createBox(60, 40, 120, 52)),
    });
    expect(getLabels((await runFindRegions(maps)).nuclei, [26, 20], [29, 20], [63, 46], [116, 46])).toEqual([
      1, 2, 3, 3,
    ]);
    expect((await runFindRegions(maps, { split_nuclei: false })).nuclei.labels).toHaveLength(2);
  });

  test("does not split large nuclei whose probability is noisy", async () => {
    const random = new Random("probabilities");
    const nuclei = uniteShapes(createDisk(35, 35, 22), createDisk(100, 35, 22));
    const noise = Array.from({ length: SIZE[0] * SIZE[1] }, () => random.below(90));
    const getMembrane = (x: number, y: number) => (nuclei(x, y) ? noise[(y >> 2) * SIZE[0] + (x >> 2)] : 0);
    const maps = createImage(SIZE, {
      nucleus: (x, y) => (nuclei(x, y) ? 255 - getMembrane(x, y) : 0),
      membrane: getMembrane,
    });
    expect((await runFindRegions(maps, { pixel_size: 0.325 })).nuclei.labels).toHaveLength(2);
  });

  test("splits nuclei with no constriction if a faint membrane runs between them", async () => {
    const membrane = (x: number) => (Math.abs(x - 45) < 2 ? 110 : 0);
    const maps = createImage(SIZE, {
      nucleus: (x, y) => (createBox(20, 20, 60, 36)(x, y) ? 255 - membrane(x) : 0),
      membrane,
    });
    expect(getLabels((await runFindRegions(maps, { pixel_size: 0.325 })).nuclei, [43, 28], [47, 28])).toEqual([1, 2]);
  });

  test("a nucleus or a membrane is found with hysteresis thresholds of 0.6 and 0.45", async () => {
    const getLevel = (x: number) => (x < 20 ? 154 : x < 40 ? 115 : x < 60 ? 114 : 153);
    const maps = createImage(SIZE, {
      nucleus: (x, y) => (y < 20 ? getLevel(x) : 0),
      membrane: (x, y) => (y === 50 ? getLevel(x) : 0),
    });
    const { nuclei, membrane } = await runFindRegions(maps, { pixel_size: 0.325 });
    expect(getLabels(nuclei, [10, 9], [30, 9], [50, 9], [90, 9])).toEqual([1, 1, 0, 0]);
    expect(getRegionValues(membrane, [10, 50], [30, 51], [30, 52], [50, 50], [90, 50])).toEqual([1, 1, 0, 0, 0]);
  });

  test("drops nuclei where the stain is blurred", async () => {
    const evaluateSoftDisk = (x: number, y: number, centerX: number, softness: number) =>
      200 / (1 + Math.exp((Math.hypot(x - centerX, y - 35) - 7) / softness));
    const image = createImage(SIZE, {
      DAPI: (x, y) =>
        evaluateSoftDisk(x, y, 15, 0.5) + evaluateSoftDisk(x, y, 65, 0.5) + evaluateSoftDisk(x, y, 120, 9),
    });
    const { nuclei } = await runFindRegions(createMaps({}), { image, panel });
    expect(getLabels(nuclei, [15, 35], [65, 35], [120, 35])).toEqual([1, 2, 0]);
    expect((await runFindRegions(createMaps({}), { image, panel, check_stain: false })).nuclei.labels).toHaveLength(3);
  });

  test("drops a nucleus that the stain doesn't show, but not a dim one on a dark background", async () => {
    const [bright, dim] = [
      uniteShapes(createDisk(15, 15, 7), createDisk(15, 35, 7), createDisk(15, 55, 7)),
      createDisk(65, 35, 7),
    ];
    const image = createImage(SIZE, { DAPI: (x, y) => (bright(x, y) ? 200 : dim(x, y) ? 70 : x > 110 ? 60 : 0) });
    const { nuclei } = await runFindRegions(createMaps({ nucleus: uniteShapes(bright, NUCLEI) }), { image, panel });
    expect(getLabels(nuclei, [15, 35], [65, 35], [120, 35])).toEqual([2, 3, 0]);
  });

  test("drops unstained nuclei even where they outnumber the true ones", async () => {
    const bright = uniteShapes(createDisk(15, 15, 7), createDisk(15, 50, 7));
    const unstained = uniteShapes(createDisk(65, 15, 7), createDisk(65, 50, 7), createDisk(115, 35, 7));
    const image = createImage(SIZE, { DAPI: (x, y) => (bright(x, y) ? 200 : 30) });
    const { nuclei } = await runFindRegions(createMaps({ nucleus: uniteShapes(bright, unstained) }), { image, panel });
    expect(nuclei.labels).toHaveLength(2);
  });

  test("smooths the epithelium and the tumour, and keeps the epithelium's nuclei", async () => {
    const epithelium = uniteShapes(
      subtractShape(createBox(0, 0, 90, 70), createDisk(40, 35, 10)),
      createDisk(120, 35, 11),
    );
    const { limit, tumour, nuclei } = await runFindRegions(createMaps({ epithelium, tumour: createBox(0, 0, 40, 70) }));
    // Two erosions by 3 and a dilation by 4 shrink the region by 2 pixels.
    expect(getRegionValues(limit, [0, 0], [40, 35], [87, 35], [88, 35], [120, 35])).toEqual([1, 1, 1, 0, 0]);
    expect(getRegionValues(tumour, [20, 35], [60, 35])).toEqual([1, 0]);
    expect(nuclei.labels).toHaveLength(2);
  });

  test("with no epithelium class, the limit is all but the background", async () => {
    const { limit } = await runFindRegions(createMaps({ background: createBox(0, 60, 140, 70) }));
    expect(getRegionValues(limit, [5, 59], [5, 60])).toEqual([1, 0]);
    expect(getRegionValues((await runFindRegions(createMaps({}))).limit, [5, 60])).toEqual([1]);
  });

  test.each([
    [createMaps({ nucleus: uniteShapes() }), "No nuclei were found"],
    [createMaps({ epithelium: uniteShapes() }), "No epithelium was found"],
    [createMaps({ epithelium: createBox(0, 0, 140, 22) }), "No sharp nuclei lie in the epithelium"],
    [{ ...createMaps({}), pixelSize: undefined }, '"pixel_size"'],
    [
      { ...createMaps({}), channels: ["membrane", "cytoplasm", "nucleos"] },
      'no channel "nucleus". Did you mean "nucleos"',
    ],
    [{ ...createImage(SIZE, { nucleus: () => 0.9 }, Float32Array), pixelSize: 1 }, "not 8-bit"],
  ])("reports an invalid sample (%#)", async (maps, message) => {
    await expect(runFindRegions(maps)).rejects.toThrow(message);
  });
});

describe("watershed", () => {
  async function runWatershed(probabilities: Image, reach = 30) {
    const { nuclei, limit } = await runFindRegions(probabilities);
    return (await watershed.run({ nuclei, limit, probabilities, reach }, task)).mask;
  }

  test("cells meet on a membrane, or half way if there is none, and stop at the limit", async () => {
    const cells = await runWatershed(
      createMaps({ membrane: createStroke(30, 0, 30, 70), background: createBox(0, 60, 140, 70) }),
    );
    expect(getLabels(cells, [28, 35], [32, 35], [91, 35], [94, 35], [65, 59], [65, 60])).toEqual([1, 2, 2, 3, 2, 0]);
  });

  test("at the tissue's edge a cell ends in the middle of its membrane", async () => {
    const cells = await runWatershed(
      createMaps({ membrane: createBox(0, 53, 140, 60), background: createBox(0, 60, 140, 70) }),
    );
    expect(getLabels(cells, [65, 55], [65, 58])).toEqual([2, 0]);
  });

  test("a cell extends at most `reach` from a nucleus", async () => {
    expect(getLabels(await runWatershed(createMaps({}), 3.3), [65, 19], [65, 16])).toEqual([2, 0]);
  });
});

describe("the stroma", () => {
  async function runStromalCells(probabilities: Image) {
    const { limit } = await runFindRegions(probabilities);
    return (await stromalCells.run({ probabilities, limit, threshold: 0.6 }, task)).mask;
  }

  test("its cells are the nuclei outside the epithelium, 3 pixels wider", async () => {
    const epithelium = createBox(0, 0, 90, 70);
    const cells = await runStromalCells(createMaps({ epithelium }));
    expect([cells.labels.length, ...getLabels(cells, [129, 35], [131, 35])]).toEqual([1, 1, 0]);
    const cellsFromStromalMap = await runStromalCells(
      createMaps({ epithelium, stromal_nucleus: uniteShapes(createDisk(20, 15, 6), createDisk(110, 15, 6)) }),
    );
    expect(getLabels(cellsFromStromalMap, [20, 15], [110, 15], [120, 35])).toEqual([0, 1, 0]);
  });

  test("there is none without an epithelium class", async () => {
    const cells = await runStromalCells(createMaps({}));
    expect([cells.width, cells.height, cellAreas(cells).length]).toEqual([...SIZE, 0]);
  });

  test("its cells are added under new labels, and never over another cell", async () => {
    const inputs = {
      cells: parseMask(["33.5", "...."]),
      stroma: parseMask([".111", "3..."]),
      probabilities: undefined,
    };
    const { mask, regions } = await combineMasks.run(inputs, task);
    expect([...decodeMask(mask)]).toEqual([3, 3, 6, 5, 7, 0, 0, 0]);
    expect(tableRecords(regions).map(({ cell, region }) => `${cell} ${region}`)).toEqual([
      "3 epithelium",
      "5 epithelium",
      "6 stroma",
      "7 stroma",
    ]);
    expect(regions.origins).toEqual([mask.origin]);
  });
});
