import { existsSync, readFileSync, utimesSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { spawnSegflow } from "../support/cli.ts";
import { modifyFile, Project } from "../support/project.ts";

const pipeline = `
params: { last: { type: string, default: "!" } }
axes: { n: { count: 6 } }
steps:
  large: { use: ./say.ts, keep: false, with: { word: $n, times: 100000 } }
  small: { use: ./say.ts, with: { word: $n, unused: $params.last } }
  size: { use: command, with: { shell: true, run: ["cat a.txt b.txt | wc -c | tr -d ' '", $params.last], inputs: { a.txt: $large.text, b.txt: $small.text } } }
outputs: { sizes.txt: { gather: $size.stdout, over: all } }
`;
const EXPECTED_OUTPUTS = { "sizes.txt": "100001\n".repeat(6) };
const listLargeFiles = (project) => project.listStoredFiles().filter((path) => readFileSync(path).length >= 100_000);
const runCacheCommand = async (project, ...args) =>
  JSON.parse((await spawnSegflow(project.directory, "cache", ...args, "--json")).stdout);

function backdateFiles(paths, days) {
  const timestamp = Date.now() / 1000 - days * 86_400;
  for (const path of paths) utimesSync(path, timestamp, timestamp);
}

describe("keep: false results", () => {
  test("are retained while the cache is within its size limit", async () => {
    const project = Project.create(pipeline);
    await project.runAndCountTasks();
    expect(await project.runAndCountTasks({ param: ["last=?"] })).toEqual({ small: 6, size: 6 });
  });

  test("are evicted after use above the size limit, and recomputed only for a task that must run", async () => {
    const project = Project.create(pipeline);
    let peakFileCount = 0;
    const listener = () => {
      peakFileCount = Math.max(
        peakFileCount,
        existsSync(project.getPath(".segflow/objects")) ? listLargeFiles(project).length : 0,
      );
    };
    expect(await project.runAndCountTasks({ cacheSize: 1, listener })).toEqual({ large: 6, small: 6, size: 6 });
    expect([listLargeFiles(project), peakFileCount <= 3]).toEqual([[], true]);
    expect(await project.runAndCountTasks({ cacheSize: 1 })).toEqual({});
    expect(await project.runAndCountTasks({ cacheSize: 1, param: ["last=?"] })).toEqual({
      large: 6,
      small: 6,
      size: 6,
    });
    expect(listLargeFiles(project)).toEqual([]);
    expect(await project.runAndReadOutputs()).toEqual(EXPECTED_OUTPUTS);
  });

  test("from an earlier run are evicted to free space for a later run", async () => {
    const project = Project.create(pipeline, {
      "other.yaml": "steps: { a: { use: ./say.ts, with: { word: x } } }\noutputs: { x.txt: $a.text }",
    });
    await project.runAndCountTasks();
    await project.runAndCountTasks({ pipeline: "other.yaml", cacheSize: 450_000 });
    expect(listLargeFiles(project)).toHaveLength(4);
  });
});

describe("cache gc", () => {
  test("removes by age, retains recently used and foreign files, and supports a dry run", async () => {
    const project = Project.create(pipeline);
    await project.runAndCountTasks();
    const foreignFiles = {
      ".segflow/notes.txt": "mine",
      ".segflow/tmp/mine": "mine",
      ".segflow/objects/ab/mine": "mine",
      ".segflow/live/mine.json": "{}",
    };
    backdateFiles(
      [
        ...project.write(foreignFiles).listStoredFiles(),
        ...Object.keys(foreignFiles).map((name) => project.getPath(name)),
      ],
      40,
    );
    await project.edit("p.yaml", "count: 6", "count: 2").runAndCountTasks();

    const dryRunResult = await runCacheCommand(project, "gc", "--older-than", "30d", "--dry-run");
    expect(listLargeFiles(project)).toHaveLength(12);
    expect(await runCacheCommand(project, "gc", "--older-than", "30d")).toEqual(dryRunResult);
    expect(listLargeFiles(project)).toHaveLength(4);
    await runCacheCommand(project, "gc", "--max-size", "0");
    expect(Object.keys(foreignFiles).map((name) => project.read(name))).toEqual(Object.values(foreignFiles));
    expect((await runCacheCommand(project, "size")).results.count).toBe(0);
    expect(await project.edit("p.yaml", "count: 2", "count: 6").runAndReadOutputs()).toEqual(EXPECTED_OUTPUTS);
  });

  test("evicts keep: false results first when removing by size", async () => {
    const project = Project.create(pipeline);
    await project.runAndCountTasks();
    const sizeBefore = await runCacheCommand(project, "size");
    backdateFiles(
      project.listStoredFiles().filter((path) => !listLargeFiles(project).includes(path)),
      5,
    );
    await runCacheCommand(project, "gc", "--max-size", "250KB");
    expect([(await runCacheCommand(project, "size")).results, listLargeFiles(project).length]).toEqual([
      sizeBefore.results,
      2,
    ]);
  });

  test("retains every file that a live run needs", async () => {
    const blockingStep = `
  wait: { use: command, with: { shell: true, run: 'touch "$$DIR/begun"; until [ -e "$$DIR/go" ]; do sleep 0.05; done', env: { DIR: "@HERE" }, inputs: { a: { gather: $size.stdout, over: all } } } }
outputs: { wait.txt: $wait.stdout }`;
    const project = Project.create(pipeline.replace(/\noutputs:.*/, blockingStep), { "first.yaml": pipeline });
    await project.runAndCountTasks({ pipeline: "first.yaml" });
    const storedPaths = project.listStoredFiles();
    backdateFiles(storedPaths, 40);
    const runProcess = spawnSegflow(project.directory, "run", "p.yaml");
    while (!existsSync(project.getPath("begun"))) await setTimeout(20);
    await runCacheCommand(project, "gc", "--max-size", "0");
    expect(storedPaths.filter((path) => !existsSync(path))).toEqual([]);
    project.write({ go: "" });
    expect((await runProcess).exitCode).toBe(0);
  });
});

test("cache verify finds and removes corrupt files", async () => {
  const project = Project.create(pipeline);
  await project.runAndCountTasks();
  expect((await spawnSegflow(project.directory, "cache", "verify")).exitCode).toBe(0);
  const [corruptedPath] = listLargeFiles(project);
  modifyFile(corruptedPath, (bytes) => bytes.fill(0, 500, 501));
  const { exitCode, stdout } = await spawnSegflow(project.directory, "cache", "verify");
  expect([exitCode, stdout.includes(corruptedPath.slice(-62)), existsSync(corruptedPath)]).toEqual([1, true, false]);
  modifyFile(project.getPath(".segflow/index.sqlite"), (bytes) => bytes.fill(7, 4096));
  expect(await runCacheCommand(project, "verify")).toMatchObject({ damaged: [], wasIndexSound: false });
});
