import { expect, test } from "vitest";
import { Project } from "../../support/project.ts";

/** Writes each task's values, and appends a line to the file `$STARTS`. A task with the value 9 fails the process. */
const SCRIPT = String.raw`echo >> "$STARTS"; echo noise
grep -q '"n":9' batch.json && exit 1
for directory in task-*; do sed "s/.*\"$directory\":\({[^}]*}\).*/\1/" batch.json > "$directory/out"; done`;

test("tasks that differ only in batch share a process, and are cached and fail separately", async () => {
  const project = Project.create(
    `
params: { n: { type: list, default: [1, 2] } }
axes: { word: [a, b], n: $params.n }
steps:
  a: { use: command, with: { run: [sh, each.sh, $word], batch: { n: $n }, outputs: { out: out }, env: { STARTS: "@HERE/starts" } } }
outputs: { "{word}{n}": $a.out, stdout: { gather: $a.stdout, over: all } }`,
    { "each.sh": SCRIPT },
  );
  const [one, two] = ['{"n":1}', '{"n":2}'];
  expect(await project.runAndReadOutputs()).toEqual({ a1: one, a2: two, b1: one, b2: two, stdout: "" });
  expect(project.read("starts")).toHaveLength(2);
  const { tasks } = await project.run({ param: ["n=[2, 3, 9]"], keepGoing: true });
  expect(tasks).toEqual({ total: 6, cached: 2, ran: 2, failed: 2 });
});

test("an absolute path in batch is refused, because its content would not be in the key", async () => {
  const project = Project.create(
    `
axes: { model: [/, "@HERE/model.pt"] }
steps: { a: { use: command, with: { run: [echo], batch: { models: [$model] } } } }
outputs: { stdout: { gather: $a.stdout, over: all } }`,
    { "model.pt": "weights" },
  );
  expect(await project.getPlanError()).toMatch(/"batch" can't have the path \S+model.pt, .*"inputs"/);
});

test("a task whose batch is null never runs in the batch of another task", async () => {
  const project = Project.create(
    `
axes: { n: [a, b] }
define: { values: { pick: { a: { k: 1 }, b: null }, at: { n: $n } } }
steps: { a: { use: command, with: { run: [sh, each.sh], batch: $values, outputs: { out: out } } } }
outputs: { "{n}": $a.out }`,
    { "each.sh": "for path in task-*; do [ -d $path ] && echo batch > $path/out; done; echo alone > out" },
  );
  expect(await project.runAndReadOutputs()).toEqual({ a: "batch\n", b: "alone\n" });
});
