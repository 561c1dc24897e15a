import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { REPOSITORY_ROOT } from "../support/directories.ts";
import { listFiles, Project } from "../support/project.ts";
import { PYTHON_EXECUTABLE } from "../support/python.ts";
import { extractReleaseFixture } from "../support/release-fixture.ts";

// The examples are frozen copies from the manual of release 0.2.1. The input files that they name are simulated.
const INPUTS = `
name: inputs
steps:
  tissue: { use: simulate-tissue, with: { cells: 150, pixel_size: 0.5, seed: 1 } }
  features: { use: featurize, with: { image: $tissue.image, mask: $tissue.mask, panel: $tissue.panel } }
  perturb: { use: perturb, with: { mask: $tissue.mask, strength: 0.3, seed: 1 } }
outputs:
  image.tiff: $tissue.image
  mask.tiff: $tissue.mask
  other.tiff: $perturb.mask
  panel.csv: $tissue.panel
  cells.csv: $features.cells`;
const SAMPLE_AXIS = { sample: { rows: "samples.csv", key: "sample", files: ["image", "mask"] } };
const SCORES = "k,ari,f1,transform,replicate\n10,0.5,70,log1p,1\n50,0.6,70,log1p,2\n10,0.7,80,log1p,1\n";

const project = new Project(extractReleaseFixture("examples"));
const readBlock = (name) => project.read(`blocks/${name}`);

beforeAll(async () => {
  await project.write({ "inputs.yaml": INPUTS }).runAndCountTasks({ pipeline: "inputs.yaml", out: "inputs" });
  cpSync(project.getPath("inputs"), project.directory, { recursive: true });
  for (const name of ["slide.ome.tif", "image.ome.tiff"]) cpSync(project.getPath("image.tiff"), project.getPath(name));
  for (const name of ["cells.tif", "cells.tiff", "mesmer.tiff"])
    cpSync(project.getPath("mask.tiff"), project.getPath(name));
  cpSync(join(REPOSITORY_ROOT, "configs/gates/liver.yaml"), project.getPath("gates.yaml"));
  project.write({
    "samples.csv": "sample,image,mask,reference\na,image.tiff,other.tiff,mask.tiff\n",
    "results/tables/leiden.csv": SCORES,
    "floor.csv": "f1,ari\n70,0.9\n80,0.9\n",
  });
});

/** Runs a pipeline, and checks that it executed tasks and wrote outputs. */
async function expectOutputs(name, options) {
  const { status, failures, tasks } = await project.run({ out: `out/${name}`, ...options });
  expect([status, failures]).toEqual(["done", []]);
  expect(tasks.total).toBeGreaterThan(0);
  expect(listFiles(project.getPath(`out/${name}`))).not.toEqual([]);
}

describe("the manual of release 0.2.1", () => {
  test.each([
    ["cluster-cells.yaml", { set: ["tissue.cells=150"] }],
    ["cluster-cells.yaml", { set: ["tissue.cells=150"], config: ["with-filter.yaml"] }],
    ["simulate-slide.yaml", { param: ["cells=30"] }],
  ])("examples/%s runs with %j", (pipeline, options) => expectOutputs(pipeline, { pipeline, ...options }));

  // This example is only planned, because fitting an error model takes about 30 s at any input size and
  // segmentations.test.ts already runs that step.
  test("examples/predict-shares.yaml passes planning", async () => {
    const param = ["samples=samples.csv", "panel=panel.csv", "gates=gates.yaml"];
    expect((await project.plan({ pipeline: "predict-shares.yaml", param })).steps.get("simulate")?.total).toBe(3);
  });

  const graph = { use: "knn", with: { cells: "$pooled.cells" } };
  const features = { use: "featurize", with: { image: "$sample.image", mask: "$sample.mask", panel: "panel.csv" } };
  const exportSteps = {
    features,
    pooled: { use: "concat", with: { tables: { gather: "$features.cells", over: ["sample"] } } },
    gate: { use: "gmm-gate", with: { cells: "$pooled.cells", gates: "gates.yaml" } },
    graph: { ...graph, with: { ...graph.with, k: "$k" } },
    cluster: { use: "leiden", with: { neighbors: "$graph.neighbors" } },
  };
  const perturb = { use: "perturb", with: { mask: "mask.tiff", strength: 0.3, seed: "$replicate" } };
  const gatherCells = { "cells.csv": { gather: "$features.cells", over: "all" } };

  // A code block that is a partial pipeline is merged with the axes, steps and outputs that its manual page assumes.
  test.each([
    ["images-and-masks-1", {}, {}],
    ["pipelines-1", {}, { param: ["samples=samples.csv", "replicates=1"] }],
    ["pixel-classifier-1", {}, { set: ["train.trees=5", "pick.pixels=1000"] }],
    ["plotting-1", {}, {}],
    ["resegmentation-1", {}, { set: ["repair.channel=CD45"] }],
    ["simulated-tissue-1", {}, { set: ["tissue.cells=100"] }],
    ["tutorial-1", { params: { resolutions: { type: "list", default: [1] } } }, { set: ["tissue.cells=150"] }],
    ["tutorial-2", { outputs: gatherCells }, {}],
    ["perturbation-1", { outputs: { "scores.csv": "$score.scores" } }, {}],
    ["pipelines-2", { steps: { perturb }, outputs: gatherCells }, {}],
    ["pipelines-3", { outputs: { "labels.csv": "$cluster.labels" } }, { param: ["cells=cells.csv"] }],
    ["exports-1", { axes: { ...SAMPLE_AXIS, k: [10] }, steps: exportSteps }, {}],
    [
      "shapes-and-tsne-1",
      { axes: SAMPLE_AXIS, outputs: { "alike.svg": "$alike.picture" } },
      { set: ["learn.epochs=10"] },
    ],
  ])("the block %s runs", async (name, context, options) => {
    const block = parse(readBlock(`${name}.yaml`));
    const pipeline = { name, ...context, ...block, steps: { ...context.steps, ...block.steps } };
    project.write({ [`${name}.yaml`]: JSON.stringify(pipeline) });
    await expectOutputs(name, { pipeline: `${name}.yaml`, ...options });
  });

  test("the plot settings, the gating tree and the claims are accepted", async () => {
    const tables = { scores: "results/tables/leiden.csv", floor: "floor.csv" };
    const steps = {
      figure: { use: "plot", with: { tables, ...parse(readBlock("plotting-2.yaml")) } },
      tree: { use: "draw-gates", with: { gates: "blocks/gating-1.yaml" } },
      claims: { use: "list-claims", with: { claims: "blocks/robustness-1.yaml" } },
    };
    const outputs = { "figure.svg": "$figure.figure", "tree.svg": "$tree.picture", "claims.csv": "$claims.list" };
    project.write({ "settings.yaml": JSON.stringify({ name: "settings", steps, outputs }) });
    await expectOutputs("settings", { pipeline: "settings.yaml" });
  });

  test("the configs of error-study pass planning", async () => {
    project.write({ "command.yaml": readBlock("commands-1.yaml").replaceAll("python3", PYTHON_EXECUTABLE) });
    for (const options of [
      { config: ["ward.yaml"], param: [`python=${PYTHON_EXECUTABLE}`], set: ["kmeans.version=null"] },
      { config: ["command.yaml"] },
      { config: ["slurm", "blocks/slurm-1.yaml", "blocks/slurm-2.yaml"] },
    ]) {
      expect((await project.plan({ pipeline: "error-study", ...options })).steps.has("kmeans")).toBe(true);
    }
  });

  test("the library example runs", async () => {
    mkdirSync(project.getPath("node_modules"));
    symlinkSync(REPOSITORY_ROOT, project.getPath("node_modules/segflow"), "junction");
    // The `error-study` pipeline is tested separately, so this test substitutes the tutorial's `cluster-cells.yaml`.
    const source = readBlock("own-modules-2.ts").replace(
      '"error-study", param: ["replicates=5"]',
      '"cluster-cells.yaml", set: ["tissue.cells=150"]',
    );
    project.write({
      "program.mts": `${source}console.log(indices.length === 15 * cells.rows, labels.rows === cells.rows);`,
    });
    const { stdout } = await execa(process.execPath, ["program.mts"], {
      cwd: project.directory,
      env: { FORCE_COLOR: "0" },
    });
    expect(stdout).toMatch(/^done .*\ntrue true$/s);
  });
});
