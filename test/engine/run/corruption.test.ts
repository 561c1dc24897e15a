import { readFileSync, rmSync, statSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { beforeAll, expect, test } from "vitest";
import { modifyFile, Project } from "../../support/project.ts";

const pipeline = `
params: { brackets: { type: string, default: "()" } }
axes: { n: { count: 8 } }
steps:
  each: { use: ./say.ts, with: { after: start.txt, word: $n } }
  joined: { use: ./join.ts, with: { texts: { gather: $each.text, over: all } } }
  scan: { use: ./scan.ts, with: { data: start.txt } }
  again: { use: ./scan.ts, with: { data: $scan.copy, edit: $params.brackets } }
  last: { use: ./wrap.ts, with: { text: $joined.text, brackets: $params.brackets } }
outputs: { last.txt: $last.text, again.txt: $again.text }
`;
const EXPECTED = { "last.txt": "[s1+s2+s3+s4+s5+s6+s7+s8]", "again.txt": "s" };
const replaceLetter = (bytes) => Buffer.from(bytes.toString("latin1").replace("s", "t"), "latin1");

const cachedProject = Project.create(pipeline, { "start.txt": "s" });
beforeAll(async () => void (await cachedProject.runAndCountTasks()));

test("stored files are read-only, and outputs are not", () => {
  expect(new Set(cachedProject.listStoredFiles().map((path) => statSync(path).mode & 0o222))).toEqual(new Set([0]));
  expect(statSync(cachedProject.getPath("results/last.txt")).mode & 0o200).toBe(0o200);
});

test.each([
  ["altered", (path) => modifyFile(path, replaceLetter)],
  ["truncated", (path) => modifyFile(path, (bytes) => bytes.subarray(0, bytes.length >> 1))],
  ["missing", (path) => rmSync(path)],
])("a stored file that is %s is recomputed", async (_, corruptFile) => {
  const project = cachedProject.copy();
  project.listStoredFiles().forEach(corruptFile);
  expect(await project.runAndReadOutputs({ param: ['brackets="[]"'], workers: 2 })).toEqual(EXPECTED);
  project.listStoredFiles().forEach(corruptFile);
  expect(await project.runAndReadOutputs({ param: ['brackets="[]"'], out: "elsewhere" })).toEqual(EXPECTED);
});

test("a missing stored file is recomputed only when a task needs it", async () => {
  const project = cachedProject.copy();
  for (const path of project.listStoredFiles()) if (/"s\d"/.test(readFileSync(path, "latin1"))) rmSync(path);
  expect(await project.runAndCountTasks({ param: ['brackets="[]"'] })).toEqual({ again: 1, last: 1 });
});

test("if a recomputed result differs, all downstream tasks rerun", async () => {
  const project = Project.create(`
params: { word: { type: string, default: "1" } }
steps:
  random: { use: ./inject-fault.ts, with: { mode: random } }
  a: { use: ./wrap.ts, with: { text: $random.text } }
  b: { use: ./say.ts, with: { after: $random.text, word: $params.word } }
outputs: { a.txt: $a.text, b.txt: $b.text }`);
  const first = await project.runAndReadOutputs();
  for (const path of project.listStoredFiles()) rmSync(path);
  const second = await project.runAndReadOutputs({ param: ["word=2"] });
  expect(second["a.txt"]).not.toBe(first["a.txt"]);
  expect(second["a.txt"]).toBe(`(${second["b.txt"].slice(0, -1)})`);
});

test.each([
  ["overwritten", () => Buffer.from("not a database, just some words that fill the space".repeat(99))],
  ["truncated", (bytes) => bytes.subarray(0, 5000)],
  ["scrambled past its first page", (bytes) => bytes.fill(0xa5, 4096)],
])("an index that is %s causes only recomputation", async (_, transform) => {
  const project = cachedProject.copy();
  modifyFile(project.getPath(".segflow/index.sqlite"), transform);
  expect(await project.runAndReadOutputs({ param: ['brackets="[]"'] })).toEqual(EXPECTED);
  expect(await project.runAndCountTasks({ param: ['brackets="[]"'] })).toEqual({});
});

test("an index row that holds another task's result is ignored", async () => {
  const project = cachedProject.copy();
  new Sqlite(project.getPath(".segflow/index.sqlite"))
    .exec("UPDATE results SET value = (SELECT max(value) FROM results)")
    .close();
  expect(await project.runAndReadOutputs({ param: ['brackets="[]"'] })).toEqual(EXPECTED);
});

test("a cache from a newer release is rejected with its path, and is not modified", async () => {
  const project = cachedProject.copy();
  new Sqlite(project.getPath(".segflow/index.sqlite")).exec("PRAGMA user_version = 99").close();
  const before = readFileSync(project.getPath(".segflow/index.sqlite"));
  await expect(project.run()).rejects.toThrow(/\.segflow has format 99, from a newer segflow/);
  expect(readFileSync(project.getPath(".segflow/index.sqlite"))).toEqual(before);
});

test("an input that changes while a task reads it fails the task, and caches no incorrect result", async () => {
  const project = Project.create(
    `steps: { scan: { use: ./scan.ts, with: { data: data, edit: "@HERE/data" } } }\noutputs: { a.txt: $scan.text }`,
    { data: "old" },
  );
  expect((await project.run()).failures[0]).toContain("data changed during the run");
  expect(await project.runAndReadOutputs()).toEqual({ "a.txt": "new" });
  expect((await project.write({ data: "old" }).run()).tasks).toMatchObject({ cached: 0, failed: 1 });
});
