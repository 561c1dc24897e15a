import { expect, it } from "vitest";
import { apply } from "../../engine/run/apply.ts";
import { tableRecords } from "../../modules/data/table.ts";
import { readGates } from "../../modules/io/gates/gates-file.ts";
import gmmGate from "../../modules/phenotype/gmm-gate.module.ts";
import phenotype from "../../modules/phenotype/phenotype.module.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { getDatasetPath } from "../support/directories.ts";
import { runPython } from "../support/python.ts";
import { writeTempFile } from "../support/tables.ts";

const READ_ANNOTATIONS_SCRIPT = `
import sys, json, h5py
data = h5py.File(sys.argv[1])
gates, phenotype = data["uns/gates"], data["obs/phenotype"]
[image] = set(gates) - {"markers"}
rows = [("markers", image), *zip(gates["markers"].asstr(), gates[image])]
labels = phenotype["categories"].asstr()[:][phenotype["codes"][:]]
print(json.dumps({"gates": "\\n".join(f"{marker},{gate}" for marker, gate in rows), "labels": list(labels)}))
`;

/** Returns the labels of `gmm-gate`, after checking that `phenotype` assigns the same ones. */
async function assignLabels(tablePath: string, workflowPath: string, manualGatesPath: string): Promise<string[]> {
  const inputs = {
    cells: await readTable(tablePath),
    gates: await readGates(workflowPath),
    manual_gates: await readGates(manualGatesPath),
  };
  const [labels, phenotypeLabels] = [await apply(gmmGate, inputs), await apply(phenotype, inputs)].map((outputs) =>
    tableRecords(outputs.labels).map(({ label }) => String(label)),
  );
  expect(phenotypeLabels).toEqual(labels);
  return labels;
}

it("gives at least 97% of myeloma cells the authors' type, from their gates and workflow", async () => {
  const path = getDatasetPath("formats/anndata/myeloma.h5ad");
  const expected = await runPython<{ gates: string; labels: string[] }>("-c", READ_ANNOTATIONS_SCRIPT, path);
  const workflowPath = getDatasetPath("formats/anndata/myeloma-workflow.csv");
  const labels = await assignLabels(path, workflowPath, writeTempFile(expected.gates, "gates.csv"));
  expect(labels).toHaveLength(expected.labels.length);
  const agreement = labels.filter((label, row) => label === expected.labels[row]).length / labels.length;
  expect(agreement).toBeGreaterThanOrEqual(0.97);
});

it("finds the cell counts of scimap's tutorial in its CyCIF table", async () => {
  const expectedCounts = {
    Immune: 4746,
    "ECAD+": 3015,
    Unknown: 2278,
    "SMA+": 602,
    Treg: 282,
    "Other myeloid cells": 193,
    "NK cells": 66,
    "Dendritic cells": 19,
  };
  const labels = await assignLabels(
    getDatasetPath("mcmicro-table/exemplar-001--unmicst_cell.csv"),
    getDatasetPath("mcmicro-table/phenotype_workflow.csv"),
    getDatasetPath("mcmicro-table/manual_gates.csv"),
  );
  // scimap moves each gate to the nearest cell's value, which changes the type of a few cells.
  for (const [type, expectedCount] of Object.entries(expectedCounts))
    expect(Math.abs(labels.filter((label) => label === type).length - expectedCount), type).toBeLessThanOrEqual(5);
});
