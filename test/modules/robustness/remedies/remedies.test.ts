import { expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import nearestCluster from "../../../../modules/robustness/remedies/nearest-cluster.module.ts";
import { rankRemedies } from "../../../../modules/robustness/remedies/rank-remedies.ts";
import scoreRemedy from "../../../../modules/robustness/remedies/score-remedy.module.ts";
import { createLabelTable, createTable, createTablePart, toColumnArrays } from "../../../support/tables.ts";

const task = { parallel: serial };
const TYPES = "T".repeat(50) + "B".repeat(50);
const replaceRun = (letters: string, from: number, run: string) =>
  letters.slice(0, from) + run + letters.slice(from + run.length);
const createCellTable = (level: number) =>
  createTable({ CD3: Array.from(TYPES, (type) => (type === "T" ? level : 0)) });

/** With no remedy, the errors relabel the first 10 of 100 cells as B cells. */
const BASELINE_LABELS = { before: TYPES, after: replaceRun(TYPES, 0, "B".repeat(10)) };

async function scoreAndRank(remedies: Record<string, { before: string; after?: string; level?: number }>) {
  const records = [];
  for (const [remedy, { before, after = before, level = 100 }] of Object.entries({
    none: { ...BASELINE_LABELS, level: 100 },
    ...remedies,
  })) {
    const remedyInputs = {
      cells: createCellTable(level),
      reference: createLabelTable(before),
      labels: [createTablePart(createLabelTable(after))],
    };
    const baseline = {
      baseline_cells: createCellTable(100),
      baseline_reference: createLabelTable(BASELINE_LABELS.before),
      baseline_labels: [createTablePart(createLabelTable(BASELINE_LABELS.after))],
    };
    const { scores } = await scoreRemedy.run(
      { ...remedyInputs, ...baseline, gates: undefined, truth: createLabelTable(TYPES) },
      task,
    );
    records.push({ remedy, ...tableRecords(scores)[0] });
  }
  return tableRecords(rankRemedies(tableFromRecords(records)));
}

test("a remedy's gains and losses are counted", async () => {
  const [best, baselineRecord] = await scoreAndRank({
    good: { before: TYPES, after: `${replaceRun(TYPES, 0, "BB.")}T` },
  });
  expect(baselineRecord).toMatchObject({ remedy: "none", cost: 0.1, true_cost: 0.1 });
  expect(best).toMatchObject({ remedy: "good", verdict: "helps", changed: 2 / 99, appeared: 0.01 });
  expect([best.cells_lost, best.errors_avoided, best.cost]).toEqual(
    [0.01, 1 - 20 / 99, 0.04].map((value) => expect.closeTo(value, 12)),
  );
});

test.each([
  ["assigns all cells one type", { before: "B".repeat(100) }, "destroys signal"],
  ["removes the marker contrast", { before: TYPES, level: 2 }, "destroys signal"],
  ["relabels stable cells", { before: replaceRun(TYPES, 20, "B".repeat(15)) }, "shifts labels"],
  ["discards more cells than the errors change", { before: replaceRun(TYPES, 0, ".".repeat(15)) }, "loses cells"],
])("a perfectly stable remedy that %s does not rank first", async (_, remedy, verdict) => {
  expect(await scoreAndRank({ remedy })).toMatchObject([{ remedy: "none" }, { changed: 0, verdict }]);
});

test("a remedy under which more cells change is classified as less stable", async () => {
  const [, worse] = await scoreAndRank({ worse: { before: TYPES, after: replaceRun(TYPES, 0, "B".repeat(20)) } });
  expect(worse).toMatchObject({ verdict: "less stable", errors_avoided: -1 });
});

test("rejects scores without a baseline", () => {
  expect(() => rankRemedies(createTable({ remedy: ["erode"], changed: [0] }))).toThrow('Add "none"');
});

test("each cell is assigned the label of the nearest profile", async () => {
  const reference = createTable({ cell: [1, 2], CD3: [100, 0], CD20: [0, 100] });
  const cells = createTable({ cell: [1, 2, 7], CD20: [40, -3, 9], CD3: [20, 5, 10] });
  const { labels } = await nearestCluster.run({ cells, reference, labels: createLabelTable("TB") }, task);
  expect(toColumnArrays(labels)).toEqual({ cell: [1, 2, 7], label: ["B", "T", "T"] });
});
