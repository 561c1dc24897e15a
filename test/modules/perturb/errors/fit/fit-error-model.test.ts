import { expect, test } from "vitest";
import { serial } from "../../../../../engine/module/index.ts";
import { apply } from "../../../../../engine/run/apply.ts";
import { IDENTITY_ERROR_MODEL } from "../../../../../modules/data/error-model.ts";
import { computeErrorStatistic, sumErrorCounts } from "../../../../../modules/perturb/errors/error-counts.ts";
import alignMasks from "../../../../../modules/perturb/errors/fit/align-masks.module.ts";
import { cropMask } from "../../../../../modules/perturb/errors/fit/align-masks.ts";
import { fitErrorModel } from "../../../../../modules/perturb/errors/fit/fit-error-model.ts";
import { MaskPair } from "../../../../../modules/perturb/errors/fit/mask-pair.ts";
import { SimulatedSegmenter } from "../../../../../modules/perturb/errors/simulated-segmenter.ts";
import { createTissueMask, decodeMask, mapLabels } from "../../../masks/fixtures.ts";

const createMixedDensityMask = (cellsPerSide) => createTissueMask(cellsPerSide, (row) => (row % 20 < 12 ? 8 : 3.5));
const simulateSegmentation = (reference, errors) =>
  new SimulatedSegmenter(reference, serial).segment(errors, "planted");

test("known rates are recovered within 20%", () => {
  const trueModel = { merge: 0.1, split: 0.06, miss: 0.08, invent: 0.05, size: 0.9, size_spread: 0.15, boundary: 0.25 };
  const reference = createMixedDensityMask(70);
  const { model, low, high } = fitErrorModel([
    new MaskPair(reference, simulateSegmentation(reference, trueModel), "auto", serial),
  ]);
  for (const [kind, value] of Object.entries(trueModel)) {
    const baseline = IDENTITY_ERROR_MODEL[kind];
    expect(Math.abs((model[kind] - baseline) / (value - baseline) - 1), kind).toBeLessThan(0.2);
    expect(low[kind], kind).toBeLessThan(model[kind]);
    expect(high[kind], kind).toBeGreaterThan(model[kind]);
  }
});

const fullMask = createMixedDensityMask(40);
const mask = simulateSegmentation(fullMask, { ...IDENTITY_ERROR_MODEL, merge: 0.1 });
const crop = cropMask(fullMask, { x: 155, y: 60, width: 200, height: 180 });

test("cells outside an annotated patch are not counted as spurious", () => {
  const patch = mapLabels(fullMask, (label) => (label < fullMask.labels[500] ? label : 0));
  const computeSpuriousRate = (coverage) =>
    computeErrorStatistic("invented", sumErrorCounts(new MaskPair(patch, mask, coverage, serial).tileCounts));
  expect(computeSpuriousRate("auto")).toBe(0);
  expect(computeSpuriousRate("all")).toBeGreaterThan(1);
});

test("a crop is aligned by its top left corner", async () => {
  const aligned = await apply(alignMasks, { reference: crop, mask, x: 155, y: 60 });
  expect(decodeMask(aligned.mask).map(Math.sign)).toEqual(decodeMask(crop).map(Math.sign));
});

test.each([
  ["a crop with no corner", { reference: crop }, "set x and y"],
  ["a swapped corner", { reference: crop, x: 60, y: 155 }, "no better than chance"],
  ["a corner past the edge", { reference: crop, x: 300, y: 60 }, "past the edge"],
])("%s is rejected", async (_, args, message) => {
  await expect(apply(alignMasks, { mask, ...args })).rejects.toThrow(message);
});

test("too few cells are rejected", () => {
  expect(() =>
    fitErrorModel([new MaskPair(createMixedDensityMask(6), createMixedDensityMask(6), "all", serial)]),
  ).toThrow("50 are needed");
});
