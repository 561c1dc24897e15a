import * as fc from "fast-check";
import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import { hasCompatibleLabels } from "../../../modules/data/origin.ts";
import { expandScalarStrength } from "../../../modules/data/strength.ts";
import { tableRecords } from "../../../modules/data/table.ts";
import { compareMasks } from "../../../modules/masks/compare-masks.ts";
import { relabelToReference } from "../../../modules/masks/matching.ts";
import { perturbMask } from "../../../modules/perturb/warp/perturb.ts";
import { createTissueMask, decodeMask, mapLabels, parseMask } from "./fixtures.ts";

const computeScores = (reference: Mask, mask: Mask) => tableRecords(compareMasks(reference, mask).scores)[0];
const cells = createTissueMask(20, () => 5);

test("counts an identical, a matched, a mismatched and a missing cell under both rules", () => {
  const reference = parseMask(["1111.2222.3333.44"], "one");
  const tables = compareMasks(reference, parseMask(["1111.222.....33.."], "one"));
  // F1 is 2 * 2 / (4 + 3) under the `matched` rule, and 2 * 2 / (2 * 2 + 1 mismatched + 1 missing) under the `paper`
  // rule.
  expect(tableRecords(tables.scores)).toEqual([{ f1_matched: 400 / 7, f1_paper: 400 / 6, area_ratio: 0.75 }]);
  expect(tableRecords(tables.cells)).toEqual([
    { cell: 1, iou: 1, area_ratio: 1 },
    { cell: 2, iou: 0.75, area_ratio: 0.75 },
    { cell: 3, iou: 0.2, area_ratio: 0.5 },
    { cell: 4, iou: 0, area_ratio: 0 },
  ]);
  expect(tableRecords(tables.curve).slice(2, 4)).toEqual([
    { iou: 0.7, f1_matched: 400 / 7, f1_paper: 400 / 6 },
    { iou: 0.8, f1_matched: 200 / 7, f1_paper: 200 / 5 },
  ]);
  const nonemptyBins = tableRecords(tables.histogram).filter((bin) => bin.cells === 1);
  expect([tables.histogram.rows, nonemptyBins.map((bin) => bin.iou)]).toEqual([50, [0.01, 0.21, 0.75, 0.99]]);
});

test("a cell cut into exact halves matches only one of them", () => {
  const [whole, halves] = [parseMask(["1111"]), parseMask(["2233"])];
  expect([computeScores(whole, halves).f1_matched, computeScores(halves, whole).f1_matched]).toEqual([
    200 / 3,
    200 / 3,
  ]);
});

test("in masks of one origin, swapped cells match but are not each other's counterparts", () => {
  expect(computeScores(parseMask(["11.22"], "one"), parseMask(["22.11"], "one"))).toMatchObject({
    f1_matched: 100,
    f1_paper: 0,
  });
  expect(computeScores(parseMask(["11.22"]), parseMask(["22.11"]))).toMatchObject({ f1_matched: 100, f1_paper: 100 });
});

test("the matched F1 is that of the best of all one-to-one matchings", () => {
  const row = fc.array(fc.nat(3), { minLength: 6, maxLength: 6 });
  const property = fc.property(row, row, (referenceLabels, maskLabels) => {
    const [reference, mask] = [referenceLabels, maskLabels].map((labels) => maskFromLabels(labels, 3));
    fc.pre(reference.labels.length > 0);
    const isMatch = (a: number, b: number) =>
      2 * referenceLabels.filter((label, i) => label === a && maskLabels[i] === b).length >=
      referenceLabels.filter((label, i) => label === a || maskLabels[i] === b).length;
    const countMaxMatches = ([first, ...rest]: number[], unmatched: number[]): number => {
      if (first === undefined) return 0;
      const countWithMatch = (b: number) => 1 + countMaxMatches(rest, unmatched.toSpliced(unmatched.indexOf(b), 1));
      return Math.max(
        countMaxMatches(rest, unmatched),
        ...unmatched.filter((b) => isMatch(first, b)).map(countWithMatch),
      );
    };
    const matchCount = countMaxMatches([...reference.labels], [...mask.labels]);
    expect(computeScores(reference, mask).f1_matched).toBe(
      (200 * matchCount) / (reference.labels.length + mask.labels.length),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each([0.2, 0.6, 0.9])("a copy at strength %d scores the same after it has lost its origin", (s) => {
  const perturbed = perturbMask(cells, expandScalarStrength(s), 0, serial);
  const readBack = mapLabels(perturbed, (label) => label);
  expect(compareMasks(cells, readBack)).toEqual(compareMasks(cells, perturbed));
});

test("labels that correspond only up to a missed cell are not used for matching", () => {
  const missed = cells.labels[380];
  const renumbered = mapLabels(cells, (label) => (label === missed ? 0 : label > missed ? label - 3 : label));
  expect(computeScores(cells, renumbered).f1_paper).toBeCloseTo((200 * 399) / (400 + 399));
});

test("a mask with no cells scores 0", () => {
  expect(computeScores(parseMask(["11."]), parseMask(["..."]))).toEqual({ f1_matched: 0, f1_paper: 0, area_ratio: 0 });
});

test("masks of different sizes are rejected, and the error has both sizes", () => {
  expect(() => computeScores(parseMask(["11."]), parseMask(["1.", "1."]))).toThrow(/3 by 1 .* 2 by 2/);
});

test("matching selects the highest IoU first, and assigns unused labels to unmatched cells", () => {
  const reference = parseMask(["5555.777...9"]);
  const matched = relabelToReference(reference, parseMask(["1222...33.7."]), 0);
  expect([...decodeMask(matched)]).toEqual([10, 5, 5, 5, 0, 0, 0, 7, 7, 0, 11, 0]);
  expect(hasCompatibleLabels([matched.origin], [reference.origin])).toBe(true);
  expect([...relabelToReference(reference, parseMask(["1222...33.7."]), 0.5).labels]).toEqual([5, 10, 11, 12]);
});

test("unused labels stay within 32 bits", () => {
  const reference = maskFromLabels([1, 2 ** 32 - 1, 0], 3);
  expect([...decodeMask(relabelToReference(reference, parseMask(["456"]), 0))]).toEqual([1, 2 ** 32 - 1, 2]);
});
