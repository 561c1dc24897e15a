import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { runPipelineCli, spawnSegflow } from "../../support/cli.ts";
import { Project, readDirectoryContents } from "../../support/project.ts";

const pipeline = `
params: { mode: { type: string, default: print } }
steps:
  first: { use: ./say.ts, with: { word: a } }
  second: { use: ./inject-fault.ts, with: { after: $first.text, mode: $params.mode, log: "@HERE/log" } }
outputs: { out.txt: $second.text }
`;

test("--json prints one object, even if modules write to stdout or leave timers running", async () => {
  const project = Project.create(pipeline).edit(
    "text.ts",
    "export const text",
    'process.stdout.write("loaded"); setInterval(() => {}, 1000);\nexport const text',
  );
  const { stdout, stderr, exitCode } = await spawnSegflow(project.directory, "run", "p.yaml", "--json");
  const counts = { ran: 1, cached: 0, seconds: expect.any(Number) };
  expect(JSON.parse(stdout)).toEqual({
    tasks: { total: 2, ran: 2, cached: 0, failed: 0 },
    steps: { first: counts, second: counts },
  });
  expect(stderr).toMatch(/first {2}1\/1[\s\S]*second {2}1\/1/);
  expect(stderr).toContain("console output");
  expect(exitCode).toBe(0);
});

test.each([
  [["run", "p.yaml", "--param", "mode=throw"], 1, "injected error"],
  [["run", "p.yaml", "--param", "mode=reject"], 2, "Injected input error."],
  [["run", "p.yaml", "--param", "mode=unknown"], 2, `can't be "unknown"`],
  [["run", "eror-study"], 2, 'Did you mean "error-study"?'],
  [["run", "p.yaml", "--workers", "0"], 2, "Expected an integer"],
  [["modules", "lieden"], 2, 'Did you mean "leiden"?'],
])("segflow %j exits with %d", async (args, status, message) => {
  const { exitCode, stderr } = await spawnSegflow(Project.create(pipeline).directory, ...args);
  expect([exitCode, stderr]).toEqual([status, expect.stringContaining(message)]);
});

test("the modules and plan commands run no task", async () => {
  const project = Project.create(pipeline);
  expect((await spawnSegflow(project.directory, "modules", "leiden")).stdout).toMatch(
    /neighbors[\s\S]*resolution +number +1[\s\S]*labels/,
  );
  expect((await spawnSegflow(project.directory, "plan", "p.yaml")).stdout).toMatch(/second +1 +0 +1 +follows first/);
  expect(existsSync(project.getPath("log"))).toBe(false);
});

test("Ctrl-C stops a busy worker, exits with 130 and keeps completed results", async () => {
  const project = Project.create(pipeline);
  const subprocess = spawnSegflow(project.directory, "run", "p.yaml", "--param", "mode=hang");
  while (!existsSync(project.getPath("log"))) await setTimeout(20);
  subprocess.kill("SIGINT");
  expect((await subprocess).exitCode).toBe(130);
  expect((await runPipelineCli(project.directory, "p.yaml")).tasks).toMatchObject({ ran: 1, cached: 1 });
});

test("two runs can share a cache", async () => {
  const project = Project.create(`
axes: { n: { count: 60 } }
steps: { a: { use: ./inject-fault.ts, with: { mode: delay, word: $n } } }
outputs: { all.txt: { gather: $a.text, over: all } }`);
  await Promise.all(["one", "two"].map((out) => runPipelineCli(project.directory, "p.yaml", "--out", out)));
  expect(readDirectoryContents(project.getPath("one"))).toEqual(readDirectoryContents(project.getPath("two")));
  expect((await runPipelineCli(project.directory, "p.yaml")).tasks).toMatchObject({ ran: 0, cached: 60 });
});

test("a shown output is printed, also from the cache, and has its control characters replaced", async () => {
  const project = Project.create(`
steps: { say: { use: ./say.ts, with: { word: "one\\e[2J\\ntwo" } } }
outputs: { out.txt: { from: $say.text, show: true } }
`);
  await project.runAndCountTasks();
  expect((await spawnSegflow(project.directory, "run", "p.yaml")).stdout).toMatch(/\n\none \[2J\ntwo$/);
  expect(await project.edit("p.yaml", "out.txt", "out.upper").getPlanError()).toContain(
    "only a .txt output can be shown",
  );
});
