import * as fc from "fast-check";
import { expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { tableRecords } from "../../../../modules/data/table.ts";
import cellStability from "../../../../modules/robustness/stability/cell-stability.module.ts";
import {
  computeOutlierScores,
  selectUnstableExamples,
} from "../../../../modules/robustness/stability/label-changes.ts";
import { createLabelTable, createTable, createTablePart, toColumnArrays } from "../../../support/tables.ts";

const runCellStability = (kind, reference: string, replicates: string[], reseeded?: string[]) => {
  const toParts = (labelStrings: string[]) => labelStrings.map((letters) => createTablePart(createLabelTable(letters)));
  const tables = {
    reference: createLabelTable(reference),
    labels: toParts(replicates),
    reseeded: reseeded && toParts(reseeded),
  };
  return cellStability.run({ ...tables, kind, threshold: 0.6 }, { parallel: serial });
};
const getVerdicts = ({ groups }) =>
  Object.fromEntries(tableRecords(groups).map(({ label, verdict }) => [label, verdict]));

test("a cell is scored in the replicates that contain it, and unmatched cells are counted", async () => {
  const { cells, groups, scores, changes } = await runCellStability("type", "TTTB", ["TB.BB", "TBUB", "TU.TB", "TTTB"]);
  expect(toColumnArrays(cells)).toEqual({
    cell: [1, 2, 3, 4],
    type: ["T", "T", "T", "B"],
    type_kept: [1, 0.25, 0.5, 0.75],
    type_becomes: ["", "B", "U", "T"],
    type_missing: [0, 0, 0.5, 0],
  });
  expect(tableRecords(groups)).toMatchObject([
    { label: "T", cells: 3, kept: 0.6, missing: expect.closeTo(2 / 12), appeared: 0 },
    { label: "B", cells: 1, kept: 0.75, missing: 0, appeared: 0.5, jaccard: 0.5, becomes: "T" },
  ]);
  expect(tableRecords(scores)).toMatchObject([
    { kept: 9 / 14, always: 0.25, mostly_changed: 0.25, missing: 0.125, appeared: 0.125 },
  ]);
  expect(toColumnArrays(changes)).toMatchObject({ cell: [2, 3, 4], to: ["B", "U", "T"], example: ["1", "2", "3"] });
});

test("clusters are matched by overlap, and a cluster with only unmatched cells has no match", async () => {
  const { cells, groups } = await runCellStability("cluster", "aaabbb", ["bbbaaazz"]);
  expect(toColumnArrays(cells).cluster_kept).toEqual([1, 1, 1, 1, 1, 1]);
  expect(toColumnArrays(groups)).toMatchObject({ jaccard: [1, 1], appeared: [0, 0] });
});

test("a loss is attributed to errors only if the cluster is stable under reseeding", async () => {
  const result = await runCellStability("cluster", "aaaabbbbcccc", ["aaaabbxxccyy"], ["aaaabbbbccyy"]);
  expect(getVerdicts(result)).toEqual({ a: "stable", b: "lost to errors", c: "lost to reseeding" });
});

test("a type whose cells are mostly missing is not stable, even if the remaining labels are unchanged", async () => {
  expect(getVerdicts(await runCellStability("type", "TTTTBBBB", ["TTTTB..."]))).toEqual({
    T: "stable",
    B: "lost to errors",
  });
});

test("each cluster's Jaccard index is that of its best match, by a naive count", async () => {
  const generateLabels = (units: string) =>
    fc.string({ unit: fc.constantFrom(...units), minLength: 20, maxLength: 20 });
  const property = fc.asyncProperty(generateLabels("abc"), generateLabels("wxyz."), async (before, after) => {
    const matchedPairs = [...before].map((from, cell) => [from, after[cell]]).filter(([, to]) => to !== ".");
    for (const { label, jaccard } of tableRecords((await runCellStability("cluster", before, [after])).groups)) {
      const naiveIndices = [..."wxyz"].map(
        (other) =>
          matchedPairs.filter(([from, to]) => from === label && to === other).length /
          (matchedPairs.filter(([from, to]) => from === label || to === other).length || 1),
      );
      expect(jaccard || 0).toBeCloseTo(Math.max(...naiveIndices), 12);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test("examples are selected round-robin across transitions, and avoid the image boundary", () => {
  const changes = createTable({ from: [..."TTTB"], to: [..."BBBT"], kept: [0, 0, 0.1, 0.9] });
  const cells = createTable({ area: [25, 30, 25, 25], centroid_x: [2, 50, 60, 100], centroid_y: [50, 50, 60, 100] });
  expect(selectUnstableExamples(changes, computeOutlierScores(cells), 2)).toEqual([1, 3]);
});
