import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { tableRecords } from "../../modules/data/table.ts";
import { median } from "../../modules/numerics/statistics.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { runGatingWithPeer } from "../bench/gates-peer.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath, REPOSITORY_ROOT } from "../support/directories.ts";
import { runPython } from "../support/python.ts";

const readRecords = async (...path: string[]) => tableRecords(await readTable(join(...path)));

const SPLEEN_PIPELINE = `
name: spleen
axes:
  sample: { rows: ${JSON.stringify(getDatasetPath("imc-spleen/samples.csv"))}, key: sample, files: [image, mask] }
  side: [reference, perturbed]
steps:
  gates: { use: gating-tree, with: { gates: ${JSON.stringify(join(REPOSITORY_ROOT, "configs/gates/spleen.yaml"))} } }
  calibrate: { use: calibrate, with: { mask: $sample.mask, f1: 90 } }
  perturb: { use: perturb, with: { mask: $sample.mask, strength: $calibrate.strength } }
  features:
    use: featurize
    with:
      image: $sample.image
      panel: ${JSON.stringify(getDatasetPath("imc-spleen/panel.csv"))}
      mask: { pick: { reference: $sample.mask, perturbed: $perturb.mask }, at: { side: $side } }
  pooled: { use: concat, with: { tables: { gather: $features.cells, over: [sample] } } }
  gate: { use: gmm-gate, with: { cells: $pooled.cells, gates: $gates.gates } }
  compare:
    use: compare-phenotypes
    with: { reference: { pick: $gate.labels, at: { side: reference } }, labels: { pick: $gate.labels, at: { side: perturbed } } }
outputs:
  cells.csv: { pick: $pooled.cells, at: { side: reference } }
  "{side}.csv": $gate.labels
  "{side}-thresholds.csv": $gate.thresholds
  scores.csv: $compare.scores
`;

const SCORE_SCRIPT = `
import sys, pandas as pd
from sklearn.metrics import balanced_accuracy_score
both = pd.read_csv(sys.argv[1]).merge(pd.read_csv(sys.argv[2]), on=["sample", "cell"])
print(balanced_accuracy_score(both.label_x, both.label_y))
`;

describe("gates on the spleen", () => {
  let resultsDirectory: string;
  beforeAll(async () => {
    const directory = createTempDirectory({ "spleen.yaml": SPLEEN_PIPELINE });
    await runPipelineCli(directory, "spleen.yaml");
    resultsDirectory = join(directory, "results");
  });

  it("find types that are each brightest in their defining marker", async () => {
    const [cells, labels] = [
      await readRecords(resultsDirectory, "cells.csv"),
      await readRecords(resultsDirectory, "reference.csv"),
    ];
    const definingMarkers = { "B cell": "CD20", "CD4 T": "CD4", "CD8 T": "CD8a", Myeloid: "CD68" };
    const selectCells = (type: string) => cells.filter((_, row) => labels[row].label === type);
    const computeMedianLevel = (type: string, marker: string) =>
      median(selectCells(type).map((cell) => Number(cell[marker])));
    for (const [type, marker] of Object.entries(definingMarkers)) {
      expect(selectCells(type).length).toBeGreaterThan(100);
      const others = Object.keys(definingMarkers).filter((other) => other !== type);
      for (const other of others)
        expect(computeMedianLevel(type, marker)).toBeGreaterThan(2 * computeMedianLevel(other, marker));
    }
    expect(selectCells("Unknown").length / cells.length).toBeLessThan(0.2);
  });

  it("change by less than 0.15 when the mask is perturbed", async () => {
    const before = await readRecords(resultsDirectory, "reference-thresholds.csv");
    const after = await readRecords(resultsDirectory, "perturbed-thresholds.csv");
    for (const [row, { threshold }] of before.entries()) {
      expect(Math.abs(Number(after[row].threshold) - Number(threshold))).toBeLessThan(0.15);
    }
  });

  it("have the balanced accuracy that scikit-learn computes", async () => {
    const [{ balanced_accuracy }] = await readRecords(resultsDirectory, "scores.csv");
    const peer = await runPython<number>(
      "-c",
      SCORE_SCRIPT,
      join(resultsDirectory, "reference.csv"),
      join(resultsDirectory, "perturbed.csv"),
    );
    expect(balanced_accuracy).toBeCloseTo(peer, 12);
  });

  it("match the likelihood and the positive fraction of scikit-learn's converged mixtures", async () => {
    const peer = await runGatingWithPeer(
      join(resultsDirectory, "cells.csv"),
      ["CD3", "CD4", "CD11b", "CD20", "CD45"],
      "converged",
    );
    const thresholds = await readRecords(peer.results, "thresholds.csv");
    expect(peer.fits).toHaveLength(5);
    for (const [row, { gain, positive }] of peer.fits.entries()) {
      expect(gain).toBeGreaterThan(-1e-5);
      expect(Math.abs(Number(thresholds[row].positive) - positive)).toBeLessThan(0.03);
    }
  });
});

it("mixtures of a CyCIF table have at least the likelihood of scikit-learn's default fits", async () => {
  const markers = ["ELANE", "CD57", "CD45", "CD11B", "SMA", "CD16", "ECAD", "FOXP3", "NCAM"];
  const { fits } = await runGatingWithPeer(
    getDatasetPath("mcmicro-table/exemplar-001--unmicst_cell.csv"),
    markers,
    "default",
  );
  expect(fits.filter(({ gain }) => gain >= 0).map(({ marker }) => marker)).toEqual(markers);
});
