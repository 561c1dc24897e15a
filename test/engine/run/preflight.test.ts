import { existsSync, readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { Project } from "../../support/project.ts";

/**
 * The source of a module that returns the first `length` characters of a word. Each `read` call and each `check` call
 * appends a line to log.txt.
 */
const CUT_MODULE_SOURCE = `
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { defineModule, defineType, InputError, Type } from "segflow";
const log = (line) => appendFileSync("@HERE/log.txt", line + "\\n");
const word = defineType({
  name: "word",
  summary: "",
  read(path) {
    log("read");
    const text = readFileSync(path, "utf8");
    if (text === "") throw new InputError(path + " is empty.");
    return text;
  },
  sketch: (text) => ({ letters: text.length }),
  write: { ".txt": (text, path) => writeFileSync(path, text) },
});
export default defineModule({
  name: "cut",
  summary: "",
  inputs: { word },
  params: { length: Type.Integer() },
  outputs: { word },
  check({ word, length }, attempt) {
    log("check");
    if (length === 0) throw new TypeError("a bug in the check");
    attempt(() => {
      if (word && word.letters < length) throw new InputError(word.letters + " letters are fewer than " + length + ".");
    });
    return { word: { letters: length } };
  },
  run: ({ word, length }) => ({ word: word.slice(0, length) }),
});`;

function createProject(words: Record<string, string>): Project {
  const project = Project.create(
    `params: { first: { type: integer, default: 3 }, second: { type: integer, default: 2 } }
axes: { sample: { rows: s.csv, files: [file] } }
steps:
  unrelated: { use: ./say.ts, with: { word: x } }
  a: { use: ./cut.ts, with: { word: $sample.file, length: $params.first } }
  b: { use: ./cut.ts, with: { word: $a.word, length: $params.second } }
outputs: { "{sample}.txt": $b.word, unrelated.txt: $unrelated.text }`,
    { ...words, "s.csv": ["sample,file", ...Object.keys(words).map((name) => `${name},${name}`)].join("\n") },
  );
  return project.write({ "cut.ts": CUT_MODULE_SOURCE.replace("@HERE", project.directory.replaceAll("\\", "/")) });
}

const readLogLines = (project: Project) => project.read("log.txt").trim().split("\n");

test("reports the errors of all files and steps, each error once, and runs no task", async () => {
  const project = createProject({ good: "abcd", empty: "", short: "ab", brief: "cd" });
  const { problems } = await project.plan({ param: ["second=4"] });
  const { status, tasks, failures } = await project.run({ param: ["second=4"] });
  expect([status, tasks.ran]).toEqual(["bad input", 0]);
  expect(failures.toSorted()).toEqual([
    expect.stringMatching(/^Reading empty failed: .*empty is empty/),
    `Step "a" (sample=short) can't run: 2 letters are fewer than 3.\n  word comes from short\n  the same error affects 1 other task, with brief`,
    expect.stringMatching(/^Step "b" \(sample=good\) can't run: 3 letters are fewer than 4.*2 other tasks/s),
  ]);
  expect(problems.toSorted()).toEqual(failures.toSorted());
});

test("with keep-going, the valid samples run", async () => {
  const project = createProject({ good: "abcd", empty: "", short: "ab" });
  const { status, outputs } = await project.run({ keepGoing: true });
  expect([status, outputs.written]).toEqual(["bad input", ["good.txt", "unrelated.txt"]]);
  expect(project.read("results/good.txt")).toBe("ab");
});

test("a file is read once, and an unchanged rerun checks nothing", async () => {
  const project = createProject({ good: "abcd" });
  await project.runAndCountTasks();
  await project.runAndCountTasks();
  await project.plan();
  // Each of the two tasks is checked before the run, and again on its worker to find implicit inputs.
  expect(readLogLines(project)).toEqual(["read", "check", "check", "check", "check"]);
  expect((await project.run({ param: ["first=9"] })).failures).toEqual([expect.stringContaining("4 letters")]);
  expect(readLogLines(project).filter((line) => line === "read")).toHaveLength(1);
});

test("a sketch that is missing from the cache is recomputed", async () => {
  const project = createProject({ good: "abcd" });
  await project.runAndCountTasks();
  rmSync(project.listStoredFiles().find((path) => readFileSync(path).includes("letters")) as string);
  expect((await project.run({ param: ["first=9"] })).failures).toEqual([expect.stringContaining("4 letters")]);
});

test("a check that throws an unexpected error rejects no task, and planning writes no result", async () => {
  const project = createProject({ good: "abcd" });
  expect((await project.plan({ param: ["second=0"] })).problems).toEqual([]);
  expect(existsSync(project.getPath(".segflow/objects"))).toBe(false);
  expect((await project.run({ param: ["second=0"] })).status).toBe("done");
});
