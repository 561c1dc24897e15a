import { expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { tableRecords } from "../../../../modules/data/table.ts";
import cellContacts from "../../../../modules/masks/cell-contacts.module.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { computeAuc } from "../../../../modules/robustness/stability/exposure.ts";
import mixedClusters from "../../../../modules/robustness/stability/mixed-clusters.module.ts";
import { removeMutualHosts, type SpatialMixture } from "../../../../modules/robustness/stability/spatial-mixtures.ts";
import { createLabelTable, createTable, toColumnArrays } from "../../../support/tables.ts";
import { generateMask } from "../../masks/fixtures.ts";

const ROW_COUNT = 30;

/**
 * Runs the module on tissue made of stripes one cell wide, with one letter per stripe in `stripes`. `candidateLevels`
 * contains the marker levels of the stripes labeled X.
 */
async function runMixedClusters(stripes: string, candidateLevels: number[]) {
  const levels = { T: [100, 2, 2], B: [2, 100, 2], M: [2, 2, 100], X: [...candidateLevels, 2] };
  const [letters, random, task] = [stripes.repeat(ROW_COUNT), new Random(1), { parallel: serial }];
  const sampleMarker = (index: number) =>
    [...letters].map((letter) => levels[letter][index] * Math.exp(0.2 * random.normal()));
  const cell = Array.from(letters, (_, index) => index + 1);
  const cells = createTable({ cell, CD3: sampleMarker(0), CD20: sampleMarker(1), CD68: sampleMarker(2) });
  const mask = generateMask(stripes.length, ROW_COUNT, (x, y) => 1 + x + y * stripes.length);
  const { contacts } = await cellContacts.run({ mask, gap: 0 }, task);
  const result = await mixedClusters.run(
    { cells, labels: createLabelTable(letters), contacts: { ...contacts, origins: undefined }, types: undefined },
    task,
  );
  return { mixed: tableRecords(result.clusters).filter(({ mixed }) => mixed), flags: toColumnArrays(result.cells) };
}

test("detects T cells with spillover from neighboring B cells, and identifies the host and the donor", async () => {
  const { mixed, flags } = await runMixedClusters("TTTXBBBMMM", [75, 27]);
  expect(mixed).toMatchObject([
    { label: "X", host: "T", donor: "B", borrowed: "CD20", donor_share: expect.closeTo(0.25, 1), touching: 1 },
  ]);
  expect(flags.cluster_mixed.join("")).toBe("0001000000".repeat(ROW_COUNT));
});

test.each([
  ["the same profile, away from any B cell", "TTTXMMMBBB", [75, 27]],
  ["the same profile, in a separate region", "TTTXXXXXBBBMMM", [75, 27]],
  ["cells that fully coexpress both markers, at the same border", "TTTXBBBMMM", [100, 100]],
  ["a mixture at the same border, with a marker that neither side has", "TTTXBBBMMM", [75, 27, 5]],
  ["part of the T cells, at the same border", "TTTXBBBMMM", [100, 2]],
])("%s: no mixture", async (_, stripes, candidateLevels) => {
  expect((await runMixedClusters(stripes, candidateLevels)).mixed).toEqual([]);
});

test("two clusters are not each other's host", () => {
  const [worseFit, betterFit, third] = [
    [1, 0.6],
    [0, 0.2],
    [1, 0.6],
  ].map(([host, relativeResidual]) => ({ host, relativeResidual, isMixed: true }) as SpatialMixture);
  expect(removeMutualHosts([worseFit, betterFit, third])).toEqual([undefined, betterFit, third]);
});

test("the AUC counts ties as 1/2", () => {
  expect(computeAuc(Float64Array.of(0, 1, 2), Float64Array.of(0, 1))).toBe((0.5 + 1.5 + 2) / 6);
});
