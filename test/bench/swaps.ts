// Usage: node test/bench/swaps.ts DIRECTORY [CHECK...]. Runs the configs that swap in Python tools, with real packages
// from conda-forge, and asserts which steps rerun. Each check has its own new subdirectory of DIRECTORY.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { execa } from "execa";
import Papa from "papaparse";
import { runPipelineCli, spawnSegflow } from "../support/cli.ts";
import { REPOSITORY_ROOT, writeFiles } from "../support/directories.ts";

const SMALL_DESIGN = `
params: { f1: [80], replicates: 1, transforms: [log1p], seeds: 2, doublet_seeds: 1, kmeans_k: [3], leiden_k: [10, 30], neighborhood_k: [10] }`;
const SMALL_TISSUE = `
axes: { sample: { default: [{ sample: simulated-1 }] } }
steps: { simulate: { with: { cells: 600 } } }`;

/** Clusters one table with the swapped step, and with scanpy alone, which finds the neighbors itself. */
const SCANPY_COMPARISON = `
steps:
  tissue: { use: simulate-tissue, with: { cells: 1000 } }
  features: { use: featurize, with: { image: $tissue.image, panel: $tissue.panel, mask: $tissue.mask } }
  logged: { use: transform, with: { cells: $features.cells, method: log1p } }
  knn: { use: knn, with: { cells: $logged.cells, k: 30 } }
  leiden: { use: leiden, with: { neighbors: $knn.neighbors, k: 14, seed: 7 } }
  direct:
    use: command
    with:
      conda: leiden.lock
      inputs: { cells.h5ad: $logged.cells }
      outputs: { labels: labels.csv }
      run:
        - python
        - -c
        - |
          import scanpy as sc
          cells = sc.read_h5ad("cells.h5ad")
          sc.pp.neighbors(cells, n_neighbors=15, use_rep="X")
          sc.tl.leiden(cells, flavor="igraph", n_iterations=2, random_state=7)
          cells.obs.rename(columns={"leiden": "label"}).to_csv("labels.csv")
outputs: { swapped.csv: $leiden.labels, direct.csv: $direct.labels }`;

const CELLPOSE_TRAINING = `
params: { conda: { type: string } }
steps:
  training: { use: simulate-colon, with: { seed: 1, cells: 1000 } }
  stains: { use: mix-stains, with: { image: $training.image, panel: $training.panel } }
  train:
    use: command
    with:
      conda: $params.conda
      run: [python, ${JSON.stringify(join(REPOSITORY_ROOT, "test/bench/peers/train-cellpose.py"))}, stains.tiff, mask.tiff, model]
      inputs: { stains.tiff: $stains.image, mask.tiff: $training.mask }
      outputs: { model: model }
  test: { use: simulate-colon, with: { seed: 2, cells: 200 } }
outputs: { model: $train.model, image.tiff: $test.image, mask.tiff: $test.mask, panel.csv: $test.panel }`;

const PIP_PIPELINE = `
steps: { a: { use: command, with: { conda: environment.yml, run: [python, -c, "import tool; print(tool.VALUE)"] } } }
outputs: { a.txt: $a.stdout }`;

/** Runs a pipeline in `directory`, and returns the names of the steps that ran. */
async function listExecutedSteps(directory: string, ...args: string[]): Promise<string[]> {
  const { steps } = await runPipelineCli(directory, ...args, "--workers", "1");
  const names = Object.keys(steps).filter((name) => steps[name].ran > 0);
  console.log(`${args.join(" ")}\n  ran: ${names.join(", ") || "nothing"}`);
  return names;
}

function readColumn(path: string, column: string): string[] {
  const { data } = Papa.parse<Record<string, string>>(readFileSync(path, "utf8"), {
    header: true,
    skipEmptyLines: true,
  });
  return data.map((row) => row[column]);
}

async function checkScanpy(directory: string): Promise<void> {
  writeFiles(directory, { "small.yaml": SMALL_DESIGN + SMALL_TISSUE });
  const study = ["error-study", "--config", "small.yaml"];
  const runSwap = (...args: string[]) => listExecutedSteps(directory, ...study, "--config", "scanpy-leiden", ...args);
  assert((await runSwap()).includes("leiden/scanpy"));
  assert.deepEqual(await runSwap(), []);
  writeFiles(directory, { "leiden.lock": (await spawnSegflow(directory, "env", "lock", "leiden")).stdout });
  assert.deepEqual(await runSwap("--set", "leiden.conda=leiden.lock"), []);
  const [firstStep, ...laterSteps] = await runSwap("--set", "leiden.conda=scanpy=1.11.5 python-igraph");
  assert.equal(firstStep, "leiden/scanpy");
  for (const step of laterSteps) assert.match(step, /^(leiden_scores|export.*|figures\/.*|report)$/);
  writeFiles(directory, { "compare.yaml": SCANPY_COMPARISON });
  await listExecutedSteps(directory, "compare.yaml", "--config", "scanpy-leiden", "--out", "comparison");
  const [swapped, direct] = ["swapped", "direct"].map((name) =>
    readColumn(join(directory, `comparison/${name}.csv`), "label"),
  );
  assert.deepEqual(swapped, direct);
  console.log(`${swapped.length} cells have the same ${new Set(swapped).size} clusters as with scanpy alone.`);
}

async function checkCellpose(directory: string, conda: string): Promise<void> {
  writeFiles(directory, {
    "train.yaml": CELLPOSE_TRAINING,
    "small.yaml": SMALL_DESIGN,
    "samples.csv": "sample,image,reference\ntest,data/image.tiff,data/mask.tiff\n",
  });
  await listExecutedSteps(directory, "train.yaml", "--param", `conda=${conda}`, "--out", "data");
  const params = [
    "samples=samples.csv",
    "panel=data/panel.csv",
    "cellpose_model=data/model",
    `cellpose_conda=${conda}`,
  ];
  const options = params.flatMap((param) => ["--param", param]);
  assert(
    (await listExecutedSteps(directory, "segment", "--config", "cellpose", ...options)).includes("segment/cellpose"),
  );
  const [f1] = readColumn(join(directory, "results/tables/accuracy.csv"), "f1_matched");
  console.log(`F1 on simulated tissue that was not trained on: ${f1}`);
  // Swapped channels or weights that were not loaded find almost no cell.
  assert(Number(f1) > 0.3);
  const runStudy = (pipeline: string, ...args: string[]) =>
    listExecutedSteps(directory, pipeline, ...args, ...options, "--out", pipeline);
  const laterSteps = [
    ...(await runStudy("robustness", "--config", "cellpose", "--param", "replicates=2")),
    ...(await runStudy("error-study", "--config", "cellpose-mask", "--config", "small.yaml")),
  ];
  assert(laterSteps.includes("reference") && !laterSteps.includes("segment/cellpose"));
}

async function checkPip(directory: string): Promise<void> {
  const writeWheel = async (value: number) => {
    writeFiles(directory, {
      "tool.py": `VALUE = ${value}\n`,
      "tool-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tool\nVersion: 1.0\n",
      "tool-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      "tool-1.0.dist-info/RECORD": "",
    });
    await execa({ cwd: directory })`python3 -m zipfile -c tool-1.0-py3-none-any.whl tool.py tool-1.0.dist-info`;
  };
  const readOutput = () => readFileSync(join(directory, "results/a.txt"), "utf8");
  writeFiles(directory, {
    "p.yaml": PIP_PIPELINE,
    "environment.yml": "dependencies: [python=3.12, { pip: [--no-index, -r requirements.txt] }]",
    "requirements.txt": "./tool-1.0-py3-none-any.whl",
  });
  for (const value of [1, 2]) {
    await writeWheel(value);
    assert.deepEqual(await listExecutedSteps(directory, "p.yaml"), ["a"]);
    assert.equal(readOutput(), `${value}\n`);
  }
  writeFiles(directory, { "a.lock": (await spawnSegflow(directory, "env", "lock", "a")).stdout });
  assert.deepEqual(await listExecutedSteps(directory, "p.yaml", "--set", "a.conda=a.lock"), []);
}

const CHECKS: Record<string, (directory: string) => Promise<void>> = {
  scanpy: checkScanpy,
  cellpose3: (directory) => checkCellpose(directory, "cellpose=3.1.1.3"),
  cellpose4: (directory) => checkCellpose(directory, "cellpose=4.1.1"),
  pip: checkPip,
};
const [parent, ...names] = process.argv.slice(2);
for (const name of names.length > 0 ? names : Object.keys(CHECKS)) {
  const directory = resolve(parent, name);
  mkdirSync(directory, { recursive: true });
  await CHECKS[name](directory);
}
