import { expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { apply } from "../../../../engine/run/apply.ts";
import type { Mask } from "../../../../modules/data/mask.ts";
import { computeCellGeometry, computeMedianRadius } from "../../../../modules/data/mask-geometry.ts";
import type { F1Rule } from "../../../../modules/masks/f1.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import calibrate from "../../../../modules/perturb/calibrate/calibrate.module.ts";
import classifyCohort from "../../../../modules/perturb/calibrate/classify-cohort.module.ts";
import { sampleMaskWindows } from "../../../../modules/perturb/calibrate/mask-sample.ts";
import { FULL_PRECISION, selectPrecision } from "../../../../modules/perturb/calibrate/precision.ts";
import { drawStratifiedShifts } from "../../../../modules/perturb/calibrate/stratified-shifts.ts";
import { createSquareGridMask, createTissueMask } from "../../masks/fixtures.ts";
import { scoreReplicates } from "../replicates.ts";

const MASKS = {
  loose: createTissueMask(30, () => 4.5),
  confluent: createTissueMask(30, () => 20),
  tiny: createTissueMask(5, () => 4.5),
};

const runCalibrate = async (mask: Mask, f1: number, rule: F1Rule, area_tolerance = 0.02) =>
  apply(calibrate, { mask, f1, rule, area_tolerance });

test.each([
  ["loose", 70, "matched"],
  ["loose", 90, "paper"],
  ["confluent", 70, "paper"],
  ["tiny", 80, "matched"],
] as const)(
  "reaches a %s mask's F1 %d by the %s rule under other seeds, and preserves the area",
  async (name, f1, rule) => {
    const { strength } = await runCalibrate(MASKS[name], f1, rule);
    const scores = scoreReplicates(MASKS[name], strength);
    expect(Math.abs(scores[rule] - f1)).toBeLessThan(1);
    expect(Math.abs(scores.areaRatio - 1)).toBeLessThan(0.02);
    expect(strength.halo > 1).toBe(name === "confluent");
  },
);

test("a level's result is the same alone and after other levels in a batch", async () => {
  const batch = [100, 80].map((f1) => ({ mask: MASKS.tiny, f1, rule: "matched" as const, area_tolerance: 0.02 }));
  const results = await calibrate.runBatch(batch, { parallel: serial });
  expect(results[1]).toEqual(await runCalibrate(MASKS.tiny, 80, "matched"));
});

async function computeCohortSize(sampleCount: number) {
  return (await apply(classifyCohort, { samples: Array.from({ length: sampleCount }, (_, index) => `s${index}`) }))
    .size;
}

test("the cohort size changes only at 32 samples, and lowers the precision only of small masks", async () => {
  expect(await computeCohortSize(1)).toEqual(await computeCohortSize(31));
  expect(await computeCohortSize(32)).toEqual(await computeCohortSize(200));
  expect(await computeCohortSize(31)).not.toEqual(await computeCohortSize(32));
  expect([selectPrecision(150, 31), selectPrecision(1300, 32)]).toEqual([FULL_PRECISION, FULL_PRECISION]);
  expect([20, 150, 1000].map((count) => selectPrecision(count, 32).levelCellCount)).toEqual([3000, 3000, 20_000]);
});

test("in a large cohort, a small mask is near its level, and an unreachable level gives the same error", async () => {
  const args = { mask: createTissueMask(12, () => 4.5), f1: 80, cohort_size: await computeCohortSize(32) };
  const { strength } = await apply(calibrate, args);
  expect(Math.abs(scoreReplicates(args.mask, strength).matched - 80)).toBeLessThan(1.5);
  const packed = createSquareGridMask(12);
  const { message } = await runCalibrate(packed, 80, "matched").catch((thrown) => thrown);
  await expect(async () => apply(calibrate, { ...args, mask: packed })).rejects.toMatchObject({ message });
  expect(message).toContain("cannot be reached");
});

test("stratified shifts are spread evenly for each cell, and are uncorrelated between consecutive cells", () => {
  const [cellCount, replicateCount] = [50, 64];
  const replicates = drawStratifiedShifts(new Float64Array(cellCount).fill(60), replicateCount, new Random(1));
  let productSum = 0;
  for (let cell = 0; cell < cellCount; cell++) {
    // Independent draws would put 16 of the 64 shifts in this quadrant, with a standard deviation of 3.5.
    const quadrantCount = replicates.filter((shifts) => shifts[2 * cell] < 0.5 && shifts[2 * cell + 1] < 0.5).length;
    expect(Math.abs(quadrantCount - 16)).toBeLessThanOrEqual(3);
    for (const shifts of replicates)
      productSum += (shifts[2 * cell] - 0.5) * (shifts[2 * ((cell + 1) % cellCount)] - 0.5);
  }
  expect(Math.abs((12 * productSum) / (cellCount * replicateCount))).toBeLessThan(0.05);
});

test("level 100 rounds to 100, but is not the unchanged mask", async () => {
  const { strength } = await runCalibrate(MASKS.loose, 100, "matched");
  const { matched } = scoreReplicates(MASKS.loose, strength);
  expect(matched).toBeGreaterThanOrEqual(99.5);
  expect(matched).toBeLessThan(99.95);
});

test("an unreachable level names a range, whose lower end can be reached", async () => {
  const calibrateTo = async (f1: number) => runCalibrate(MASKS.loose, f1, "paper");
  const error = await calibrateTo(0.9).catch((thrown) => thrown);
  expect(error.name).toBe("InputError");
  const minLevel = Number(/levels from (\d+) to 100/.exec(error.message)?.[1]);
  expect(minLevel).toBeLessThan(50);
  const { strength } = await calibrateTo(minLevel);
  expect(Math.abs(scoreReplicates(MASKS.loose, strength).paper - minLevel)).toBeLessThan(1);
});

test("if forced gaps prevent preserving the area, level 100 is reachable, and other levels need a larger area_tolerance", async () => {
  const packed = createSquareGridMask(20);
  const topLevelScores = scoreReplicates(packed, (await runCalibrate(packed, 100, "matched")).strength);
  expect([Math.round(topLevelScores.matched), Math.abs(topLevelScores.areaRatio - 1) < 0.02]).toEqual([100, true]);
  await expect(runCalibrate(packed, 80, "matched")).rejects.toThrow(/area ratio is 0.9.*"area_tolerance"/);
  const { strength } = await runCalibrate(packed, 80, "matched", 0.12);
  expect(Math.abs(scoreReplicates(packed, strength).matched - 80)).toBeLessThan(1);
});

test("windows sample whole cells from the entire mask, with their neighbors", () => {
  const mask = createTissueMask(100, () => 3);
  const geometry = computeCellGeometry(mask);
  const sample = sampleMaskWindows(mask, geometry, computeMedianRadius(geometry), 2000);
  const { area, centerY } = computeCellGeometry(sample.mask);
  expect(sample.scoredCells.length / 2000).toBeCloseTo(1, 1);
  expect(area.length).toBeGreaterThan(1.3 * sample.scoredCells.length);
  expect(area.length).toBeLessThan(4000);
  expect(sample.scoredCells.filter((cell) => centerY[cell] < 500).length / 2000).toBeCloseTo(0.5, 0.5);
  expect(area).toEqual(Float64Array.from(sample.mask.labels, (label) => geometry.area[(label - 70_000) / 3]));
});
