import { expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { DEFAULT_ERROR_MODEL, IDENTITY_ERROR_MODEL } from "../../../../modules/data/error-model.ts";
import { matchRows } from "../../../../modules/data/join.ts";
import { cellAreas } from "../../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { tableRecords } from "../../../../modules/data/table.ts";
import { compareMasks } from "../../../../modules/masks/compare-masks.ts";
import { countMatchEvents } from "../../../../modules/masks/match-events.ts";
import { OverlapMatrix } from "../../../../modules/masks/overlap.ts";
import { mean } from "../../../../modules/numerics/statistics.ts";
import realisticErrors from "../../../../modules/perturb/errors/realistic-errors.module.ts";
import { scaleErrorModelToF1 } from "../../../../modules/perturb/errors/scale-to-f1.ts";
import { SimulatedSegmenter } from "../../../../modules/perturb/errors/simulated-segmenter.ts";
import { createTable } from "../../../support/tables.ts";
import { createTissueMask, decodeMask, generateMask, parseMask } from "../../masks/fixtures.ts";

// The upper half of the mask is confluent, and the lower half has background between its cells.
const reference = createTissueMask(40, (row) => (row < 20 ? 8 : 3.5));
const cellCount = reference.labels.length;
const segmenter = new SimulatedSegmenter(reference, serial);
const simulateErrors = (errors) => segmenter.segment({ ...IDENTITY_ERROR_MODEL, ...errors }, 1);
const runReplicates = async (...seeds) =>
  (
    await realisticErrors.runBatch(
      seeds.map((seed) => ({ mask: reference, errors: undefined, strength: undefined, seed })),
      { parallel: serial },
    )
  ).map(({ mask }) => mask);

function countEvents(before, after) {
  const events = countMatchEvents(new OverlapMatrix(before, after));
  const sumCounts = (counts) => counts.reduce((total, count) => total + count, 0);
  return {
    merge: sumCounts(events.mask.extraMatchCounts),
    split: sumCounts(events.reference.extraMatchCounts),
    miss: sumCounts(events.reference.isAbsent),
    invent: sumCounts(events.mask.isAbsent),
  };
}

test("events are counted from overlaps, regardless of labels", () => {
  const [firstMask, secondMask] = [parseMask(["112233.4444.55....66"]), parseMask(["444444.1122....33.55"])];
  expect(countEvents(firstMask, secondMask)).toEqual({ merge: 2, split: 1, miss: 1, invent: 1 });
  expect(countEvents(secondMask, firstMask)).toEqual({ merge: 1, split: 2, miss: 1, invent: 1 });
});

test.each([
  ["merge", -1],
  ["split", 1],
  ["miss", -1],
  ["invent", 1],
])("%s occurs at its rate, with no other error", (kind, change) => {
  const mask = simulateErrors({ [kind]: 0.2 });
  const count = change * (mask.labels.length - cellCount);
  expect(Math.abs(count / cellCount - 0.2)).toBeLessThan(0.03);
  expect(countEvents(reference, mask)).toEqual({ merge: 0, split: 0, miss: 0, invent: 0, [kind]: count });
});

test("size changes isolated cells' areas by its square", () => {
  const sparse = generateMask(400, 400, (x, y) =>
    Math.hypot((x % 40) - 20, (y % 40) - 20) < 12 ? 1 + Math.floor(x / 40) + 10 * Math.floor(y / 40) : 0,
  );
  const computeMeanArea = (size) =>
    mean(cellAreas(new SimulatedSegmenter(sparse, serial).segment({ ...IDENTITY_ERROR_MODEL, size }, 1)));
  expect(computeMeanArea(0.8) / computeMeanArea(1)).toBeCloseTo(0.64, 1);
  expect(computeMeanArea(1.2) / computeMeanArea(1)).toBeCloseTo(1.44, 1);
});

test("a seed produces the same well-formed mask alone and in a batch", async () => {
  const [[first, second], [alone]] = [await runReplicates(1, 2), await runReplicates(2)];
  expect(alone).toEqual(second);
  expect(first.origin).not.toBe(second.origin);
  expect(first).toEqual({ ...maskFromLabels(decodeMask(first), first.width, first.origin), checked: true });
});

test("a shared label means overlapping cells, and the unmatched ones are counted", async () => {
  const [mask] = await runReplicates(1);
  const overlap = new OverlapMatrix(reference, mask);
  const ious = [...overlap.sameLabelCells].flatMap((cell, original) =>
    cell < 0 ? [] : overlap.getIou(original, cell),
  );
  expect(Math.min(...ious)).toBeGreaterThanOrEqual(0.2);
  const [lost, added] = [cellCount - ious.length, mask.labels.length - ious.length];
  expect(Math.min(lost, added)).toBeGreaterThan(0.04 * cellCount);
  expect(tableRecords(compareMasks(reference, mask).counts)).toEqual([{ cells: cellCount, lost, added }]);
});

test("replicates join their reference, but not each other, since their new labels are unrelated", async () => {
  const masks = [reference, ...(await runReplicates(1, 2))];
  const [original, first, second] = masks.map(({ labels, origin }) =>
    createTable({ cell: [...labels] }, { origins: [origin] }),
  );
  expect(matchRows(original, first).left.length).toBeGreaterThan(0.8 * cellCount);
  expect(matchRows(second, original).left.length).toBeGreaterThan(0.8 * cellCount);
  expect(() => matchRows(first, second)).toThrow("different segmentations");
});

test("a model is scaled to a level that is reproduced with other seeds", () => {
  const { model } = scaleErrorModelToF1(segmenter, DEFAULT_ERROR_MODEL, 70, "matched");
  // The F1 estimates of the search and of this assertion each have a standard error of about 0.45 percentage points.
  const computeSeedF1 = (seed) =>
    tableRecords(compareMasks(reference, segmenter.segment(model, seed)).scores)[0].f1_matched;
  expect(Math.abs(mean(Array.from({ length: 12 }, (_, seed) => Number(computeSeedF1(seed)))) - 70)).toBeLessThan(2);
  expect(model.merge / model.miss).toBeCloseTo(DEFAULT_ERROR_MODEL.merge / DEFAULT_ERROR_MODEL.miss);
  expect(() =>
    scaleErrorModelToF1(
      new SimulatedSegmenter(
        createTissueMask(5, () => 8),
        serial,
      ),
      IDENTITY_ERROR_MODEL,
      70,
      "matched",
    ),
  ).toThrow("cannot be scaled");
});
