import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import comparePhenotypes from "../../../modules/compare/compare-phenotypes.module.ts";
import type { Gates } from "../../../modules/data/gates.ts";
import { numberColumn, type Table, tableFromRecords, tableRecords, takeRows } from "../../../modules/data/table.ts";
import { readGates } from "../../../modules/io/gates/gates-file.ts";
import { REPOSITORY_ROOT } from "../../support/directories.ts";

const liverGates = await readGates(join(REPOSITORY_ROOT, "configs/gates/liver.yaml"));

function createLabelTable(labels: (string | number)[]): Table {
  const { rows, columns } = tableFromRecords(labels.map((label) => ({ label })));
  return { rows, columns: [numberColumn("cell", [...labels.keys()], "key"), ...columns] };
}

async function runComparison(reference: Table, labels: Table, gates?: Gates) {
  const results = await comparePhenotypes.run({ reference, labels, gates }, { parallel: serial });
  return Object.fromEntries(Object.entries(results).map(([name, table]) => [name, tableRecords(table)]));
}

describe("compare-phenotypes", () => {
  it.each([
    ["Treg", "Treg", undefined, 0],
    ["Treg", "T cell", "granularity", 1 / 7],
    ["Unknown", "LSEC", "granularity", 1],
    ["CD4 T", "CD8 T", "subtype", 1 / 4],
    ["B cell", "NK cell", "subtype", 1 / 3],
    ["B cell", "Kupffer", "subtype", 2 / 3],
    ["Kupffer", "LSEC", "lineage", 1],
  ])("classifies the transition from %s to %s", async (from, to, kind, distance) => {
    const { errors } = await runComparison(createLabelTable([from]), createLabelTable([to]), liverGates);
    const noErrors = { cells: 1, changed: 0, granularity: 0, subtype: 0, lineage: 0, wu_palmer: distance };
    expect(errors).toEqual([kind ? { ...noErrors, changed: 1, [kind]: 1 } : noErrors]);
  });

  it("joins by key, and lists types in tree order", async () => {
    const reference = createLabelTable(["LSEC", "LSEC", "LSEC", "LSEC", "T cell", "Treg"]);
    const labels = takeRows(createLabelTable(["LSEC", "LSEC", "LSEC", "Biliary", "T cell"]), [4, 2, 0, 3, 1]);
    const { scores, types, confusion, distances } = await runComparison(reference, labels, liverGates);
    expect(scores).toEqual([{ balanced_accuracy: 0.875 }]);
    expect(types).toEqual([
      { type: "T cell", cells: 1, recall: 1 },
      { type: "LSEC", cells: 4, recall: 0.75 },
    ]);
    expect(confusion.map(Object.values)).toEqual([
      ["T cell", "T cell", 1, 1],
      ["T cell", "Biliary", 0, 0],
      ["T cell", "LSEC", 0, 0],
      ["LSEC", "T cell", 0, 0],
      ["LSEC", "Biliary", 1, 0.25],
      ["LSEC", "LSEC", 3, 0.75],
    ]);
    expect(distances).toEqual([
      { distance: 0, cells: 4, share: 0.8 },
      { distance: 0.5, cells: 1, share: 0.2 },
    ]);
  });

  it("treats each label as a lineage when there are no gates", async () => {
    const { types, errors, distances } = await runComparison(
      createLabelTable([10, 2]),
      createLabelTable(["2", "Unknown"]),
    );
    expect(types.map(({ type }) => type)).toEqual(["2", "10"]);
    expect(errors).toMatchObject([{ changed: 1, lineage: 0.5, granularity: 0.5 }]);
    expect(distances).toEqual([
      { distance: 0, cells: 0, share: 0 },
      { distance: 1, cells: 2, share: 1 },
    ]);
  });

  it("rejects a label that is not in the tree, and tables with no cell in common", async () => {
    await expect(runComparison(createLabelTable(["Treg"]), createLabelTable(["Tregs"]), liverGates)).rejects.toThrow(
      /Did you mean "Treg"/,
    );
    await expect(runComparison(createLabelTable(["a"]), takeRows(createLabelTable(["a", "a"]), [1]))).rejects.toThrow(
      /no cell in common/,
    );
  });
});
