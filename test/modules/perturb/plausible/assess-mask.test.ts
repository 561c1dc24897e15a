import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { imageFromPlanes } from "../../../../modules/data/image.ts";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import { computeMatchedF1 } from "../../../../modules/masks/f1.ts";
import assessMask from "../../../../modules/perturb/plausible/assess-mask.module.ts";
import { computeErrorRisks } from "../../../../modules/perturb/plausible/error-risks.ts";
import { summarizeOwnF1 } from "../../../../modules/perturb/plausible/own-f1.ts";
import { StainReader } from "../../../../modules/segment/network/stains.ts";
import simulatePatient from "../../../../modules/simulate/cohort/simulate-patient.module.ts";

test.each([0.3, 0.8])(
  "the estimated F1 of a mask with errors of strength %f is within 10 points of the true one",
  async (error) => {
    const { image, panel, mask, true_mask } = await apply(simulatePatient, { cells: 100, error });
    const { f1, source } = summarizeOwnF1((await apply(assessMask, { image, panel, mask })).accuracy);
    expect(source).toBe("estimated");
    expect(Math.abs(f1 - computeMatchedF1(mask, true_mask))).toBeLessThan(10);
  },
);

test("without a nuclear channel, the F1 is assumed unless it is given", async () => {
  const { image, mask } = await apply(simulatePatient, { cells: 25 });
  const { accuracy, fine } = await apply(assessMask, { image, mask });
  expect(tableRecords(accuracy)).toMatchObject([
    { source: "assumed", note: expect.stringContaining("No channel shows nuclei") },
  ]);
  expect(computeMatchedF1(mask, fine)).toBe(100);
  const given = await apply(assessMask, { image, mask, own_f1: 55 });
  expect(summarizeOwnF1(given.accuracy)).toEqual({ f1: 55, source: "given" });
});

test("with accuracy_only, a given F1 needs no pixels", async () => {
  const { image, panel, mask } = await apply(simulatePatient, { cells: 25 });
  const read = () => expect.unreachable("The image was read.");
  const { accuracy } = await apply(assessMask, {
    image: { ...image, read },
    panel,
    mask,
    own_f1: 55,
    accuracy_only: true,
  });
  expect(tableRecords(accuracy)).toEqual([{ cells: mask.labels.length, own_f1: 55, source: "given", note: "" }]);
});

test("a cohort's F1 is weighted by cell count, and is assumed if any sample's is", () => {
  const accuracy = tableFromRecords([
    { cells: 300, own_f1: 90, source: "estimated" },
    { cells: 100, own_f1: 70, source: "assumed" },
  ]);
  expect(summarizeOwnF1(accuracy)).toEqual({ f1: 85, source: "assumed" });
});

test("risks are highest for a dim cell, a cell with two nuclei, and two cells that share a nucleus", () => {
  // Six cells of 20 by 20 pixels are in a row. Cell 1 has two nuclei, one above the other; 3 and 4 share one; 5 is dim.
  const [width, height] = [120, 20];
  const nuclei = [
    { x: 10, y: 10, radius: 4, level: 100 },
    { x: 30, y: 4, radius: 3, level: 100 },
    { x: 30, y: 15, radius: 3, level: 100 },
    { x: 50, y: 10, radius: 4, level: 100 },
    { x: 80, y: 10, radius: 12, level: 100 },
    { x: 110, y: 10, radius: 4, level: 5 },
  ];
  const plane = new Float32Array(width * height).map((_, pixel) => {
    const [column, row] = [pixel % width, Math.floor(pixel / width)];
    return nuclei.find(({ x, y, radius }) => Math.hypot(column - x, row - y) <= radius)?.level ?? 0;
  });
  // The background between the nuclei of cell 1 is brighter than the dim cell.
  for (let row = 7; row < 13; row++) plane.fill(20, row * width + 26, row * width + 34);
  const image = imageFromPlanes({ width, height, channels: ["DNA"] }, [
    plane.map((value, pixel) => value + (pixel % 3)),
  ]);
  const mask = maskFromLabels(
    plane.map((_, pixel) => 1 + Math.floor((pixel % width) / 20)),
    width,
  );
  const risks = computeErrorRisks(mask, new StainReader(image, [{ index: 0, name: "DNA", role: "nuclear" }]), true);
  const findRiskiestCell = (weights: Float64Array) => weights.indexOf(Math.max(...weights));
  expect([risks.miss, risks.split, risks.merge].map(findRiskiestCell)).toEqual([5, 1, 3]);
  expect(risks.split_angle[1]).toBeCloseTo(Math.PI / 2);
  expect(risks.merge_neighbor[3]).toBe(4);
});
