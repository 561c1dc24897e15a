import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Parallel, serial } from "../../../../engine/module/index.ts";
import { cellAreas, type Mask } from "../../../../modules/data/mask.ts";
import { MaskBuilder, maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { computeCellGeometry } from "../../../../modules/data/mask-geometry.ts";
import { parseStrength, type Strength } from "../../../../modules/data/strength.ts";
import type { Seed } from "../../../../modules/numerics/random.ts";
import { mean } from "../../../../modules/numerics/statistics.ts";
import { perturbMask } from "../../../../modules/perturb/warp/perturb.ts";
import { createSquareGridMask, createTissueMask, decodeMask, generateMask, mapLabels } from "../../masks/fixtures.ts";
import {
  computeOctagonOpening,
  countContactPixels,
  OCTAGON_OFFSETS,
  type ShapePredicate,
  sampleScaledShape,
} from "./reference-implementation.ts";

const runPerturb = (mask: Mask, strength: number | Partial<Strength>, seed: Seed = 0, parallel = serial) =>
  perturbMask({ ...mask, checked: true }, parseStrength(strength), seed, parallel);
const countMismatches = (first: Mask, second: Mask) => {
  const expected = decodeMask(second);
  return decodeMask(first).reduce((count, label, index) => count + Number(label !== expected[index]), 0);
};
const cells = createTissueMask(12, () => 5);

const noise = fc
  .tuple(fc.integer({ min: 1, max: 140 }), fc.integer({ min: 1, max: 140 }), fc.integer({ min: 1, max: 999 }))
  .map(([width, height, salt]) => generateMask(width, height, (x, y) => (1 + (((x + 1) * (y + 2) * salt) >> 5)) % 5))
  .filter((mask) => mask.labels.length > 0);

test("strength 0 changes nothing, for any shapes", () => {
  const assertUnchanged = (mask: Mask) => {
    expect(runPerturb(mask, 0)).toEqual({ ...mask, checked: true });
  };
  fc.assert(fc.property(noise, assertUnchanged), { seed: 1, numRuns: 20 });
});

test("any strength produces a well-formed mask of the same origin, with no new label", () => {
  const strength = fc.record({
    scale: fc.constantFrom<[number, number]>([0.5, 2], [2, 2], [1, 1]),
    shift: fc.constantFrom(0, 3, 200),
    rotation: fc.constantFrom(0, 180),
    shear: fc.constantFrom(0, 30),
    halo: fc.constantFrom(1, 2),
    opening: fc.constantFrom<Strength["opening"]>(0, 1, "octagon"),
    gaps: fc.constantFrom<Strength["gaps"]>("always", "never"),
  });
  const property = fc.property(noise, strength, (mask, constants) => {
    const result = runPerturb(mask, constants);
    expect(result).toEqual({ ...maskFromLabels(decodeMask(result), mask.width, mask.origin), checked: true });
    expect([...mask.labels]).toEqual(expect.arrayContaining([...result.labels]));
    if (constants.gaps === "always") expect(countContactPixels(decodeMask(result), mask.width)).toBe(0);
  });
  fc.assert(property, { seed: 2, numRuns: 30 });
});

describe.each([
  ["one patch", 13],
  ["many tiles", 55],
])("a lobed ring of %s", (_, radius) => {
  const side = 4 * radius;
  const isInRing: ShapePredicate = (x, y) => {
    const [dx, dy] = [x - 1.5 * radius, y - 2 * radius];
    const distance = Math.hypot(dx, dy) / radius;
    return distance > 0.1 && distance < 1 + 0.35 * Math.sin(5 * Math.atan2(dy, dx) + 1);
  };
  const mask = generateMask(side, side, (x, y) => +isInRing(x, y));
  const { centerX, centerY } = computeCellGeometry(mask);
  const scaleRing = (scale: number, threshold: number): ShapePredicate => {
    return (x, y) => sampleScaledShape(isInRing, [centerX[0], centerY[0]], scale, x, y) > Math.max(threshold, 1e-4);
  };

  test.each([
    [0.5, 0.5],
    [0.83, 0],
    [1.37, 0.5],
  ])(
    "is scaled by %d at threshold %d, and opened, identically to the per-pixel reference implementation",
    (scale, threshold) => {
      const constants = { scale: [scale, scale] as const, threshold };
      const shape = scaleRing(scale, threshold);
      const opened = computeOctagonOpening(shape);
      const expected = [shape, opened].map((isInside) => generateMask(side, side, (x, y) => +isInside(x, y)));
      expect(countMismatches(runPerturb(mask, constants), expected[0])).toBe(0);
      expect(countMismatches(runPerturb(mask, { ...constants, opening: "octagon" }), expected[1])).toBe(0);
    },
  );
});

test("rotation and shear preserve a bar's area and centroid, and rotate it through the whole range", () => {
  const bar = generateMask(200, 200, (x, y) => +(Math.abs(x - 100) <= 45 && Math.abs(y - 100) <= 5));
  const rotated = Array.from({ length: 40 }, (_, seed) =>
    computeCellGeometry(runPerturb(bar, { rotation: 30, shear: 20 }, seed)),
  );
  for (const { area, centerX, centerY } of rotated) {
    expect(area[0] / (91 * 11)).toBeCloseTo(1, 1);
    expect(Math.hypot(centerX[0] - 100, centerY[0] - 100)).toBeLessThan(0.1);
  }
  // At a rotation of 30 degrees, the bar's height is 91 sin 30° + 11 cos 30° = 55 pixels, plus or minus the effect of
  // the shear.
  const maxHeight = Math.max(...rotated.map(({ top, bottom }) => bottom[0] - top[0]));
  expect(Math.abs(maxHeight - 55)).toBeLessThan(5);
});

describe("shifts", () => {
  const createDotGrid = (side: number) =>
    generateMask(600, 600, (x, y) =>
      (x + 18) % 30 < side && (y + 18) % 30 < side ? 1 + ((x / 30) | 0) + 20 * ((y / 30) | 0) : 0,
    );
  const measureShifts = (mask: Mask, strength: Partial<Strength>) => {
    const before = computeCellGeometry(mask).centerX;
    return [...computeCellGeometry(runPerturb(mask, strength)).centerX].map((x, cell) => x - before[cell]);
  };

  test("in whole pixels take every value in the range", () => {
    expect(new Set(measureShifts(createDotGrid(4), { shift: 2, whole_pixels: true, threshold: 0 }))).toEqual(
      new Set([-2, -1, 0, 1, 2]),
    );
  });

  test("can be relative to the median radius", () => {
    expect(Math.max(...measureShifts(createDotGrid(8), { relative_shift: 1 }))).toBeCloseTo(
      8 / Math.sqrt(Math.PI),
      -0.1,
    );
  });

  test("are unrelated between two masks under one seed", () => {
    const [first, second] = [4, 5].map((side) => measureShifts(createDotGrid(side), { shift: 5 }));
    const correlation = mean(first.map((x, cell) => x * second[cell])) / mean(first.map((x) => x * x));
    expect(Math.abs(correlation)).toBeLessThan(0.15);
  });
});

test("the octagon has 57 pixels and erases smaller cells, but a relative opening erases nothing", () => {
  const square = generateMask(11, 11, (x, y) => +(x < 9 && y < 9));
  expect([OCTAGON_OFFSETS.length, ...cellAreas(runPerturb(square, { opening: "octagon" }))]).toEqual([57, 57]);
  expect(runPerturb(createSquareGridMask(4), { opening: "octagon" }).labels).toHaveLength(0);
  const thinLines = generateMask(100, 20, (_, y) => (y % 2 ? y : 0));
  expect(countMismatches(runPerturb(thinLines, { opening: 1 }), thinLines)).toBe(0);
});

test("gaps are forced only if the reference has them", () => {
  const countPerturbedContacts = (mask: Mask) => countContactPixels(decodeMask(runPerturb(mask, 0.5)), mask.width);
  expect(countPerturbedContacts(createSquareGridMask(20))).toBe(0);
  expect(countPerturbedContacts(cells)).toBeGreaterThan(500);
});

test("either of two cells may win an overlap, and either may lose pixels to a gap", () => {
  const pair = generateMask(60, 30, (x, y) => (y < 10 || y >= 20 || x < 20 || x >= 40 ? 0 : x < 30 ? 1 : 2));
  for (const constants of [{ scale: [1.4, 1.4] as const }, { gaps: "always" as const }]) {
    const areas = Array.from({ length: 100 }, (_, seed) => cellAreas(runPerturb(pair, constants, seed)));
    expect(mean(areas.map(([first, second]) => +(first > second)))).toBeCloseTo(0.5, 0.5);
  }
});

test("halos cover only background", () => {
  const [plain, haloed] = [1, 1.4].map((halo) => decodeMask(runPerturb(cells, { shift: 2, halo })));
  expect(plain.every((label, index) => label === 0 || haloed[index] === label)).toBe(true);
  expect(haloed.filter(Boolean).length).toBeGreaterThan(1.15 * plain.filter(Boolean).length);
});

test("results depend on the seed, and not on the thread count or the order of chunks", () => {
  const reverseOrderParallel: Parallel = {
    slots: 3,
    team(job, args, lead) {
      const workers = [0, 1, 2].map((slot) => job.start(args, slot));
      return lead((chunks, stage = 0) => {
        for (let chunk = chunks - 1; chunk >= 0; chunk--) workers[chunk % 3](chunk, stage);
      });
    },
  };
  const largeMask = createSquareGridMask(135);
  expect(countMismatches(runPerturb(largeMask, 0.4, 1, reverseOrderParallel), runPerturb(largeMask, 0.4, 1))).toBe(0);
  expect(countMismatches(runPerturb(cells, 0.4, 1), runPerturb(cells, 0.4, 2))).toBeGreaterThan(1000);
});

test("the cost of a label that spans a slide depends on its pixels, not its bounding box", () => {
  const builder = new MaskBuilder(30_000);
  for (let y = 0; y < 6000; y++) {
    for (let line = 0; line < 30; line++) builder.addRun(4 * y + 100 * line, 4 * y + 100 * line + 9, line + 1);
    builder.endRow();
  }
  const diagonals = builder.finish();
  const result = runPerturb(diagonals, 0);
  expect(Buffer.compare(Buffer.from(result.runStart.slice().buffer), Buffer.from(diagonals.runStart.buffer))).toBe(0);
});

test("a background is never perturbed as a cell", () => {
  const offset = mapLabels(cells, (label) => label + 1);
  expect(() => perturbMask(offset, parseStrength(0.3), 0, serial)).toThrow('"background"');
});
