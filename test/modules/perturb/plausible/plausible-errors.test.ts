import { describe, expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { apply } from "../../../../engine/run/apply.ts";
import { cellAreas, labelsInWindow, type Mask } from "../../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import { validateMask } from "../../../../modules/data/validate-mask.ts";
import { erodeCells } from "../../../../modules/masks/cell-parts.ts";
import { compareMasks } from "../../../../modules/masks/compare-masks.ts";
import { computeMatchedF1 } from "../../../../modules/masks/f1.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { mean, median } from "../../../../modules/numerics/statistics.ts";
import { computeErrorRisks } from "../../../../modules/perturb/plausible/error-risks.ts";
import { MaskBlender } from "../../../../modules/perturb/plausible/mask-blender.ts";
import plausibleErrors from "../../../../modules/perturb/plausible/plausible-errors.module.ts";
import { createVoronoiTessellation, GRID_SPACING } from "../../../../modules/simulate/cohort/mosaic.ts";
import { createTable } from "../../../support/tables.ts";

const GRID_SIZE = 16;
const WIDTH = GRID_SIZE * GRID_SPACING;
const createMosaic = (seed: number) =>
  maskFromLabels(createVoronoiTessellation(GRID_SIZE, new Random(seed)).labels, WIDTH);
const decodeMask = (mask: Mask) => [...labelsInWindow(mask, { x: 0, y: 0, width: mask.width, height: mask.height })];
const [mask, coarse, fine] = [1, 2, 3].map(createMosaic);
const risks = createTable({ ...computeErrorRisks(mask, undefined, false) });
const inputs = { mask, coarse, fine, risks };
const REPLICATES = [1, 2, 3, 4, 5, 6];
const perturbReplicates = (args: object) =>
  Promise.all(
    REPLICATES.map(async (replicate) => (await apply(plausibleErrors, { ...inputs, replicate, ...args })).mask),
  );

describe.each([
  ["alternatives", {}],
  ["no alternative", { coarse: mask, fine: mask }],
])("with %s", (_, alternatives) => {
  test.each([40, 70, 90, 100])("each replicate is a valid mask within 1 point of F1 %i", async (f1) => {
    for (const perturbed of await perturbReplicates({ ...alternatives, f1 })) {
      expect(() => validateMask(perturbed)).not.toThrow();
      const [scores] = tableRecords(compareMasks(mask, perturbed).scores);
      expect(Math.abs(Number(scores.f1_matched) - f1)).toBeLessThan(1);
      // The paper rule pairs cells by label, so it scores at least as high only if every match has its reference's label.
      expect(scores.f1_paper).toBeGreaterThanOrEqual(Number(scores.f1_matched));
    }
  });
});

test("the paper rule's level is reached", async () => {
  const masks = await perturbReplicates({ f1: 80, rule: "paper" });
  const scores = masks.map((perturbed) => Number(tableRecords(compareMasks(mask, perturbed).scores)[0].f1_paper));
  expect(Math.abs(mean(scores) - 80)).toBeLessThan(1);
});

test("without f1, the level is the accuracy table's", async () => {
  const accuracy = tableFromRecords([{ cells: 256, own_f1: 62, source: "estimated" }]);
  expect(
    Math.abs(computeMatchedF1(mask, (await apply(plausibleErrors, { ...inputs, accuracy })).mask) - 62),
  ).toBeLessThan(1);
  await expect(apply(plausibleErrors, inputs)).rejects.toThrow(/The F1 level is missing/);
});

test("replicates have systematically more, fewer, larger and smaller cells", async () => {
  // Cells can grow only into background, which a mosaic lacks.
  const spaced = erodeCells(mask, 1);
  const masks = await perturbReplicates({ mask: spaced, coarse: spaced, fine: spaced, f1: 70 });
  const countRatios = masks.map(({ labels }) => labels.length / spaced.labels.length);
  const areaRatios = masks.map((perturbed) => median(cellAreas(perturbed)) / median(cellAreas(spaced)));
  for (const ratios of [countRatios, areaRatios]) {
    expect(Math.min(...ratios)).toBeLessThan(0.95);
    expect(Math.max(...ratios)).toBeGreaterThan(1.02);
  }
});

test("a replicate is the same alone and in a batch", async () => {
  const batch = REPLICATES.map((replicate) => ({ ...inputs, f1: 80, rule: "matched" as const, replicate, seed: 0 }));
  const results = await plausibleErrors.runBatch?.(batch, { parallel: serial });
  expect(results?.map((result) => result.mask)).toEqual(await perturbReplicates({ f1: 80 }));
});

test("risks of another mask are rejected", async () => {
  const args = { ...inputs, mask: maskFromLabels([1, 1, 2, 2], 4), f1: 80 };
  await expect(apply(plausibleErrors, args)).rejects.toThrow(/"risks" has 256 rows, but "mask" has 2 cells/);
});

test("a blend that adopts every cluster has the alternative's outlines, and a partial one has no holes", () => {
  const blender = new MaskBlender(mask, coarse);
  const { mask: whole } = blender.blend(0, new Random(0));
  expect(decodeMask(whole)).toEqual(decodeMask(coarse).map((label) => label + mask.labels.length));
  const { mask: partial } = blender.blend((100 + computeMatchedF1(mask, coarse)) / 2, new Random(0));
  expect(decodeMask(partial)).not.toContain(0);
  expect(computeMatchedF1(mask, partial)).toBeGreaterThan(computeMatchedF1(mask, coarse));
});
