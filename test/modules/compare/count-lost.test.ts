import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { apply } from "../../../engine/run/apply.ts";
import compareClusterings from "../../../modules/compare/compare-clusterings.module.ts";
import compareNeighbors from "../../../modules/compare/compare-neighbors.module.ts";
import comparePhenotypes from "../../../modules/compare/compare-phenotypes.module.ts";
import { tableRecords } from "../../../modules/data/table.ts";
import { createLabelTable, createTable, createTablePart } from "../../support/tables.ts";

test("a lost cell counts against the recall of its type", async () => {
  const tables = { reference: createLabelTable("aaaabb"), labels: createLabelTable("a..bbb") };
  const { scores, errors, confusion } = await apply(comparePhenotypes, { ...tables, count_lost: true });
  expect(tableRecords(scores)).toEqual([{ balanced_accuracy: (1 / 4 + 1) / 2 }]);
  expect(tableRecords(errors)).toMatchObject([
    { cells: 6, changed: 3 / 6, lineage: 1 / 6, lost: 2 / 6, wu_palmer: 3 / 6 },
  ]);
  expect(tableRecords(confusion)).toContainEqual({ reference: "a", label: "(lost)", cells: 2, share: 0.5 });
});

test("a lost cell lowers the adjusted Rand index as a cluster of its own does", async () => {
  const computeIndex = async (letters: string, count_lost: boolean) => {
    const [reference, labels] = ["aaaabbbb", letters].map((text) => [createTablePart(createLabelTable(text))]);
    return tableRecords(
      (await compareClusterings.run({ reference, labels, count_lost }, { parallel: serial })).scores,
    )[0].ari;
  };
  expect(await computeIndex("aa..bbb.", false)).toBe(1);
  // Of 28 pairs, 12 share a reference cluster, and 4 of those still share one: (4 - 12 * 4 / 28) / (8 - 12 * 4 / 28).
  expect(await computeIndex("aa..bbb.", true)).toBeCloseTo(4 / 11, 12);
  expect(await computeIndex("aaxybbbz", false)).toBeCloseTo(4 / 11, 12);
});

test("a lost cell shares no neighbors", async () => {
  const createGraph = (indices: number[]) => ({
    cells: createTable({ cell: indices.map((_, row) => row + 1) }),
    k: 1,
    indices: Int32Array.from(indices),
    distances: new Float32Array(indices.length),
  });
  const graphs = { reference: createGraph([1, 0, 3, 2, 3]), neighbors: createGraph([1, 0]), k: 1 };
  const { spread } = await apply(compareNeighbors, { ...graphs, count_lost: true });
  expect(tableRecords(spread)).toMatchObject([{ cells: 5, mean: 2 / 5, median: 0 }]);
});
