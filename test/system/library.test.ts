import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../support/directories.ts";
import { Project, readDirectoryContents } from "../support/project.ts";

function copyExamples(files = {}) {
  const directory = createTempDirectory(files);
  cpSync(join(REPOSITORY_ROOT, "docs/examples"), directory, { recursive: true });
  return directory;
}

test("the tutorial's commands produce the documented results", async () => {
  const directory = copyExamples();
  const runAndCountTasks = async (...args) => {
    const { steps } = await runPipelineCli(directory, "cluster-cells.yaml", ...args);
    return Object.fromEntries(Object.entries(steps).flatMap(([name, { ran }]) => (ran > 0 ? [[name, ran]] : [])));
  };
  await runAndCountTasks();
  expect(Object.keys(readDirectoryContents(join(directory, "results")))).toEqual([
    ".segflow-manifest.json",
    "agreement.csv",
    "clusters-0.5.csv",
    "clusters-1.csv",
  ]);
  expect(await runAndCountTasks("--param", "resolutions=0.5,1,2")).toEqual({ cluster: 1, truth: 1 });
  expect(await runAndCountTasks("--use", "cluster=kmeans", "--set", "cluster.cells=$logged.cells")).toEqual({
    cluster: 1,
    truth: 1,
  });
  expect(await runAndCountTasks("--config", "with-filter.yaml")).toEqual({
    large: 2,
    logged: 1,
    graph: 1,
    cluster: 2,
    truth: 2,
  });
});

test("a program can import run and the algorithms, and its own modules are type-checked", async () => {
  const program = `
import { apply, modules, nearestNeighbors, numberColumn, run } from "segflow";
const values = Float64Array.of(0, 1, 10, 12);
const cells = { rows: 4, columns: [numberColumn("cell", [1, 2, 3, 4], "key"), numberColumn("CD3", values, "marker")] };
const { labels } = await apply(modules.kmeans, { cells, clusters: 2 });
const [a, b, c, d] = labels.columns[1].values;
const errorMessage = await apply(modules.kmeans, { cells, clutsers: 2 }).catch((error) => error.message);
const { tasks } = await run({ pipeline: "cluster-cells.yaml", param: ["resolutions=1"] });
const { indices } = nearestNeighbors({ rows: 4, columns: 1, values }, 1);
console.log(JSON.stringify([[...indices], a === b && b !== c && c === d, errorMessage, tasks.ran]));`;
  const directory = copyExamples({ "program.mjs": program, "package.json": '{ "type": "module" }' });
  mkdirSync(join(directory, "node_modules"));
  symlinkSync(REPOSITORY_ROOT, join(directory, "node_modules/segflow"), "junction");
  expect(JSON.parse((await execa(process.execPath, ["program.mjs"], { cwd: directory })).stdout)).toEqual([
    [1, 0, 3, 2],
    true,
    expect.stringContaining('Did you mean "clusters"?'),
    9,
  ]);

  await execa("npm", ["run", "build:types"], { cwd: REPOSITORY_ROOT });
  cpSync(join(directory, "drop-small.ts"), join(directory, "wrong.ts"));
  new Project(directory).edit("wrong.ts", ">= min_area", ">= min_area.length");
  const options = [
    "--noEmit",
    "--strict",
    "--skipLibCheck",
    "--module",
    "nodenext",
    "--target",
    "es2023",
    "drop-small.ts",
    "wrong.ts",
  ];
  const { stdout } = await execa("tsc", options, {
    cwd: directory,
    preferLocal: true,
    localDir: REPOSITORY_ROOT,
    reject: false,
  });
  expect(stdout).toMatch(/^wrong\.ts\(.*Property 'length' does not exist on type 'number'\.$/);
});
