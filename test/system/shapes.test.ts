import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Mask } from "../../modules/data/mask.ts";
import { markerMatrix, tableRecords, takeRows } from "../../modules/data/table.ts";
import { selectEvenlySpacedRows } from "../../modules/numerics/distances.ts";
import { mask } from "../../modules/ports/mask.type.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { extractCellShapes } from "../../modules/shapes/cell-shapes.ts";
import { writeMatrixFiles } from "../bench/save-matrix.ts";
import { measureNeighborOverlap } from "../modules/shapes/fixtures.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath, REPOSITORY_ROOT } from "../support/directories.ts";
import { runPython } from "../support/python.ts";

/** Runs a pipeline with the given steps, and returns its output directory. */
async function runSteps(steps: object, outputs: object, ...options: string[]): Promise<string> {
  const directory = createTempDirectory({ "pipeline.yaml": JSON.stringify({ name: "shapes", steps, outputs }) });
  await runPipelineCli(directory, "pipeline.yaml", ...options);
  return join(directory, "results");
}

function learnShapeCodes(path: string): Promise<string> {
  const steps = {
    shapes: { use: "cell-shapes", with: { mask: path } },
    learn: { use: "shape-autoencoder", with: { shapes: "$shapes.shapes" } },
  };
  return runSteps(steps, { "codes.csv": "$learn.codes", "scores.csv": "$learn.scores" });
}

function runShapePipeline(path: string, workerCount: number): Promise<string> {
  const steps = {
    shapes: { use: "cell-shapes", with: { mask: path } },
    learn: { use: "shape-autoencoder", with: { shapes: "$shapes.shapes", epochs: 3 } },
    map: { use: "tsne", with: { cells: "$learn.codes", leave_out: "trained", iterations: 300 } },
    draw: {
      use: "draw-shape-neighbors",
      with: { shapes: "$shapes.shapes", codes: "$learn.codes", embedding: "$map.embedding" },
    },
  };
  const outputs = { "codes.csv": "$learn.codes", "scores.csv": "$learn.scores", "neighbors.svg": "$draw.picture" };
  return runSteps(steps, outputs, "--workers", String(workerCount));
}

test.each([
  ["codex-annotated/masks/deepcell.tif", 0.9],
  ["imc-spleen/masks/multicut/ROI002.tiff", 0.85],
])("in %s, a shape's nearest neighbors by code overlap it", async (name, minOverlap) => {
  const results = await learnShapeCodes(getDatasetPath(name));
  const codes = await readTable(join(results, "codes.csv"));
  const matrix = markerMatrix({ ...codes, columns: codes.columns.filter(({ name }) => name !== "trained") });
  const { nearest, random } = measureNeighborOverlap(
    extractCellShapes((await mask.read?.(getDatasetPath(name))) as Mask),
    matrix,
    200,
  );
  const scores = tableRecords(await readTable(join(results, "scores.csv")));
  expect(nearest).toBeGreaterThan(Math.max(minOverlap, random + 0.1));
  expect(scores[0].explained).toBeGreaterThan(0.65);
});

test("codes and their embedding have the same bytes on one worker and on three", async () => {
  const path = getDatasetPath("codex-annotated/masks/cellpose.tif");
  const [serialDirectory, parallelDirectory] = [await runShapePipeline(path, 1), await runShapePipeline(path, 3)];
  for (const file of ["codes.csv", "scores.csv", "neighbors.svg"]) {
    expect(readFileSync(join(parallelDirectory, file)).equals(readFileSync(join(serialDirectory, file)))).toBe(true);
  }
});

test("t-SNE of real cells has a divergence within 5% of scikit-learn's", async () => {
  const cells = await readTable(getDatasetPath("mcmicro-table", "exemplar-001--unmicst_cell.csv"));
  const matrix = markerMatrix(takeRows(cells, selectEvenlySpacedRows(cells.rows, 1500)));
  const { csv, npy } = writeMatrixFiles({ ...matrix, values: matrix.values.map(Math.log1p) });
  const results = await runSteps({ map: { use: "tsne", with: { cells: csv } } }, { "map.csv": "$map.embedding" });
  const script = `
import sys, numpy as np, pandas as pd
sys.path.insert(0, sys.argv[1])
from tsne import compute_affinities, compute_kl_divergence
embedding = pd.read_csv(sys.argv[3])[["tsne_1", "tsne_2"]].to_numpy()
print(compute_kl_divergence(compute_affinities(np.load(sys.argv[2])), embedding))`;
  const divergence = await runPython<number>(
    "-c",
    script,
    join(REPOSITORY_ROOT, "test/bench/peers"),
    npy,
    join(results, "map.csv"),
  );
  // test/bench/peers/tsne.py reports this value for the same matrix, with scikit-learn 1.9.1.
  const SCIKIT_LEARN_DIVERGENCE = 1.0835;
  expect(divergence).toBeLessThan(1.05 * SCIKIT_LEARN_DIVERGENCE);
});
