import { rmSync } from "node:fs";
import { beforeAll, expect, test, vi } from "vitest";
import { explainStep } from "../../../engine/cli/why-command.ts";
import { describePackageChanges } from "../../../engine/run/package-changes.ts";
import { catalog, Project } from "../../support/project.ts";

const PIPELINE = `
params: { word: { type: string, default: a }, samples: { type: list, default: [x, y] } }
axes: { sample: $params.samples, copy: { count: 2 } }
steps:
  start:
    use: ./say.ts
    keep: false
    with:
      after: { pick: { x: x.txt, y: y.txt, z: z.txt }, at: { sample: $sample } }
      word: $params.word
      # The two copies have equal keys, so only one of them runs.
      times: { pick: { 1: 1, 2: 1 }, at: { copy: $copy } }
  middle: { use: ./wrap.ts, with: { text: $start.text } }
  end: { use: ./join.ts, with: { texts: { gather: $middle.text, over: all } } }
outputs: { end.txt: $end.text }
`;
const VIA_START = "    via start -> middle -> end";
const UNCHANGED = "Nothing has changed since: all its tasks are cached.";

let cachedProject: Project;

beforeAll(async () => {
  cachedProject = Project.create(PIPELINE, { "x.txt": "x", "y.txt": "y", "z.txt": "z" });
  await cachedProject.runAndCountTasks();
});

/** Returns the lines that `segflow why` prints, without the first line, which has the run's ID. */
async function captureExplanation(project: Project, step: string): Promise<string[]> {
  const directory = process.cwd();
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    await explainStep(step, { cache: project.getPath(".segflow") }, catalog);
    return log.mock.calls.join("\n").split("\n").slice(1);
  } finally {
    log.mockRestore();
    process.chdir(directory);
  }
}

test("a changed parameter is traced through the steps in between, and through cache hits", async () => {
  const project = cachedProject.copy();
  await project.runAndCountTasks({ param: ["word=b"] });
  expect(await captureExplanation(project, "end")).toEqual([
    '  step "start": parameter "word" changed from "a" to "b" (sample=x, copy=1; sample=x, copy=2 and 2 more tasks)',
    VIA_START,
    "That run differs from run 1 in:",
    "  param word: a -> b",
    UNCHANGED,
  ]);
  // The upstream steps run in one run, and the last step in the next.
  project.write({ "partial.yaml": "outputs: { end.txt: null, m.txt: { gather: $middle.text, over: all } }" });
  await project.runAndCountTasks({ param: ["word=c"], config: ["partial.yaml"] });
  expect(await project.runAndCountTasks({ param: ["word=c"] })).toEqual({ end: 1 });
  expect((await captureExplanation(project, "end"))[0]).toContain('"start": parameter "word" changed from "b" to "c"');
});

test.each([
  ["file", "y.txt", "y", "Y", ['  step "start": input file changed: y.txt', VIA_START]],
  ["path", "p.yaml", "y: y.txt", "y: z.txt", ['  step "start": input file changed: z.txt replaces y.txt', VIA_START]],
  [
    "module",
    "wrap.ts",
    "+ text +",
    '+ text + "!" +',
    ['  step "middle": code changed in wrap', "    via middle -> end"],
  ],
])(
  "a changed %s is the only cause, before and after the run",
  async (_, file, original, replacement, expectedLines) => {
    const project = cachedProject.copy().edit(file, original, replacement);
    expect(await captureExplanation(project, "end")).toEqual([
      "  new",
      "Now up to 1 of its 1 task would run:",
      ...expectedLines,
    ]);
    await project.runAndCountTasks();
    expect(await captureExplanation(project, "end")).toEqual([...expectedLines, UNCHANGED]);
  },
);

test("a longer gather is explained together with a change to one of its earlier values", async () => {
  const project = cachedProject.copy().write({ "y.txt": "Y" });
  await project.runAndCountTasks({ param: ["samples=z,x,y"] });
  const lines = await captureExplanation(project, "end");
  expect(lines.slice(0, 3)).toEqual([
    '  input "texts" changed from 4 to 6 values',
    '  step "start": input file changed: y.txt',
    VIA_START,
  ]);
  expect(lines).toContain("  axis sample: added z");
});

test("tasks with equal keys are traced along their own ancestries", async () => {
  const project = Project.create(
    `
axes: { n: [1, 2] }
steps:
  start: { use: ./say.ts, with: { after: x.txt, word: a, unused: $n } }
  middle: { use: ./wrap.ts, with: { text: $start.text } }
  end: { use: ./wrap.ts, with: { text: { gather: $middle.text, over: all } } }
outputs: { end.txt: $end.text }`,
    { "x.txt": "x" },
  );
  expect(await project.runAndCountTasks()).toEqual({ start: 2, middle: 1, end: 1 });
  await project.write({ "x.txt": "X" }).runAndCountTasks();
  expect(await captureExplanation(project, "end")).toEqual([
    '  step "start": input file changed: x.txt',
    VIA_START,
    UNCHANGED,
  ]);
});

test("a swapped module and a rewired input are root causes", async () => {
  const project = cachedProject.copy();
  await project.runAndCountTasks({ use: ["middle=./say.ts"], set: ["middle.word=w"] });
  expect((await captureExplanation(project, "end"))[0]).toContain('"middle": module changed from wrap to say');
  await project.runAndCountTasks({ set: ["end.texts={ gather: $start.text, over: all }"] });
  expect((await captureExplanation(project, "end"))[0]).toBe(
    '  input "texts" changed from step "middle" to step "start"',
  );
});

test("an evicted result is reported, and is the cause of its recomputation", async () => {
  const project = cachedProject.copy();
  await project.runAndCountTasks({ cacheSize: 1, param: ["word=b"] });
  expect((await captureExplanation(project, "start")).at(-1)).toBe(
    "The results of 4 cached tasks were evicted or deleted, and are recomputed if a run needs them.",
  );
  await project.runAndCountTasks({ param: ["word=b"], set: ['middle.brackets="[]"'] });
  expect((await captureExplanation(project, "start"))[0]).toMatch(/^ {2}its result was evicted from the cache/);
});

test("a step that is not deterministic is the cause of its dependents' reruns", async () => {
  const project = Project.create(`
steps:
  random: { use: ./inject-fault.ts, with: { mode: random } }
  end: { use: ./wrap.ts, with: { text: $random.text } }
outputs: { end.txt: $end.text }`);
  await project.runAndCountTasks();
  for (const path of [...project.listStoredFiles(), project.getPath("results/end.txt")]) rmSync(path);
  await project.runAndCountTasks();
  const cause = "it is not deterministic: the same inputs and parameters produced a different result";
  expect(await captureExplanation(project, "end")).toEqual([
    `  step "random": ${cause}`,
    "    via random -> end",
    UNCHANGED,
  ]);
  expect(await captureExplanation(project, "random")).toEqual([
    "  its stored result was deleted or corrupt, and was needed again",
    `  ${cause}`,
    UNCHANGED,
  ]);
});

test("an implicit input is the cause, and its module is not reported as nondeterministic", async () => {
  const project = cachedProject.copy().write({ "k.txt": "1" });
  project.edit("wrap.ts", "+ text +", '+ text + process.getBuiltinModule("fs").readFileSync("k.txt") +');
  await project.runAndCountTasks();
  await project.write({ "k.txt": "2" }).runAndCountTasks();
  expect(await captureExplanation(project, "end")).toEqual([
    expect.stringContaining('step "middle": file k.txt changed'),
    "    via middle -> end",
    UNCHANGED,
  ]);
});

test("the package whose pin changed is listed first, and a build is shown only if the version is equal", () => {
  const before = {
    specs: ["python", "scanpy=1.11"],
    packages: { anndata: "0.12 a", gone: "1 a", numpy: "2 a", python: "3 a", scanpy: "1.11.4 a" },
  };
  const after = {
    specs: ["python", "scanpy=1.12"],
    packages: { anndata: "0.13 a", numpy: "2 b", python: "3 a", scanpy: "1.12.0 b" },
  };
  expect(describePackageChanges(before, after)).toBe(
    "scanpy 1.11.4 -> 1.12.0, anndata 0.12 -> 0.13, gone 1 -> (none), numpy 2 a -> 2 b",
  );
  expect(describePackageChanges(before, { specs: after.specs })).toBe("scanpy=1.11 -> scanpy=1.12, not solved yet");
});
