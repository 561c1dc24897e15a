import { existsSync } from "node:fs";
import { Ajv } from "ajv";
import { beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { digestFile } from "../../../cache/digest.ts";
import { buildEditorSchema } from "../../../engine/pipeline/editor-schema.ts";
import { spawnSegflow } from "../../support/cli.ts";
import { REPOSITORY_ROOT } from "../../support/directories.ts";
import { catalog, listFiles, Project } from "../../support/project.ts";

const pipeline = `
name: demo
params: { cofactor: { type: number, default: 1 } }
axes: { name: ["<script>", b] }
steps:
  scale: { use: transform, with: { cells: cells.csv, method: raw, cofactor: $params.cofactor } }
  tag: { use: command, with: { run: [printf, 'cell,score\\n1,%s\\n', 2], env: { NAME: $name } } }
outputs: { cells.csv: $scale.cells, scores.csv: { gather: $tag.stdout, over: all } }
`;
let project: Project;
let getRecordPath: (name: string) => string;

beforeAll(async () => {
  project = Project.create(pipeline, { "cells.csv": "cell,a\n1,0\n2,4\n" });
  await project.run();
  project.edit("p.yaml", "', 2]", "', 3]");
  const { id } = await project.run({ param: ["cofactor=2"], set: ["scale.method=zscore"] });
  getRecordPath = (name) => `.segflow/runs/${id}/${name}`;
});

const captureStdout = async (...args) => (await spawnSegflow(project.directory, ...args)).stdout;

test("a run records its pipeline, versions, input digests, and each task's time and memory", async () => {
  const record = JSON.parse(project.read(getRecordPath("run.json")));
  expect(record).toMatchObject({
    format: 1,
    status: "done",
    versions: { segflow: catalog.version, node: process.versions.node },
    steps: { scale: { module: "transform", with: { method: "zscore", cofactor: "$params.cofactor" }, ran: 1 } },
    pipeline: { settings: { scale: { cofactor: 2 } } },
  });
  expect(record.inputs).toContainEqual({
    path: "cells.csv",
    digest: await digestFile(project.getPath("cells.csv")),
    isFolder: false,
  });
  const task = record.executed.find(({ step }) => step === "scale");
  expect([task.seconds > 0, task.memoryBytes > 1e6, task.ended >= task.started]).toEqual([true, true, true]);
});

test("the timeline has a bar for each task, and escapes HTML in names", () => {
  const page = project.read(getRecordPath("timeline.html"));
  expect(page.match(/<i class="ran"/g)).toHaveLength(
    JSON.parse(project.read(getRecordPath("run.json"))).executed.length,
  );
  expect(page).not.toContain("<script>");
  const { criticalPath, executed, coordinatorSeconds } = JSON.parse(project.read(getRecordPath("run.json")));
  expect(page.match(/<i class="ran" data-critical/g)).toHaveLength(criticalPath.length);
  // Each chain is a task of a step, followed by tasks that convert and write its output.
  expect(criticalPath.map((index) => executed[index].step !== undefined).join()).toMatch(/^true(,false)+$/);
  expect(coordinatorSeconds).toBeGreaterThan(0);
});

test("the graph links each task to its inputs, its axis values and its stored outputs", () => {
  const { axes, operations, tasks } = JSON.parse(project.read(getRecordPath("graph.json")));
  const listStepTasks = (name) => tasks.filter(({ operation }) => operations[operation].step === name);
  const [scale] = listStepTasks("scale");
  expect(tasks[scale.inputs.cells[0].task].inputs.file[0].file).toMatch(/cells\.csv$/);
  const tagTasks = listStepTasks("tag");
  expect(tagTasks.map(({ point: [[axis, index]] }) => axes[axis].values[index])).toEqual(["<script>", "b"]);
  const digest = tagTasks[0].outputs.stdout;
  expect(project.read(`.segflow/objects/${digest.slice(0, 2)}/${digest.slice(2)}`)).toBe("cell,score\n1,3\n");
});

test("the RO-Crate describes the run, and each of its references resolves", () => {
  const graph = JSON.parse(project.read(getRecordPath("ro-crate-metadata.json")))["@graph"];
  const findEntity = (link) => graph.find((candidate) => candidate["@id"] === link["@id"]);
  const root = findEntity({ "@id": "./" });
  expect(root.conformsTo).toContainEqual({ "@id": "https://w3id.org/ro/wfrun/workflow/0.5" });
  expect(project.read(getRecordPath(root.mainEntity["@id"]))).toBe(project.read("p.yaml"));
  const action = findEntity(root.mentions[0]);
  expect(action).toMatchObject({ "@type": "CreateAction", instrument: root.mainEntity });
  expect(action.result.map((link) => findEntity(link).name)).toEqual(["cells.csv", "scores.csv"]);
  expect(action.object.map(findEntity)).toContainEqual(expect.objectContaining({ name: "cofactor", value: "2" }));
  for (const { "@id": id } of root.hasPart)
    expect(existsSync(id.startsWith("file:") ? new URL(id) : project.getPath(getRecordPath(id)))).toBe(true);
});

test("runs lists the recorded runs, and diff reports the settings and scores that differ", async () => {
  expect(await captureStdout("runs")).toMatch(/^2 .* done .* p\.yaml --param cofactor=2 --set scale\.method=zscore$/m);
  const diff = await captureStdout("diff", "1", "2");
  expect(diff).toContain("Params\n  cofactor: 1 -> 2");
  expect(diff).toContain("scale.method: raw -> zscore");
  expect(diff).toContain("a: mean 2 -> 0 (2 of 2 cells differ, largest change at cell=2: 4 -> 1)");
  expect(diff).toContain("score: mean 2 -> 3 (2 of 2 cells differ, largest change at name=<script>, cell=1: 2 -> 3)");
  expect(await captureStdout("diff", "last", "2")).toContain("Nothing differs.");
});

test("why explains why a step last ran, and what has changed since", async () => {
  expect(await captureStdout("why", "scale")).toMatch(
    /run 2 .*\n {2}parameter "method" changed from "raw" to "zscore"\n {2}parameter "cofactor" changed from 1 to 2\nThat run differs from run 1 in:\n {2}param cofactor: 1 -> 2\nNothing has changed/,
  );
  project.write({ "cells.csv": "cell,a\n1,0\n2,5\n" });
  expect(await captureStdout("why", "scale")).toContain("would run:\n  input file changed: cells.csv");
  expect((await spawnSegflow(project.directory, "why", "scael")).stderr).toContain('Did you mean "scale"?');
});

test("why explains the steps of a sub-pipeline that replaced a step, and not the earlier run", async () => {
  const swapped = Project.create(pipeline, {
    "cells.csv": "cell,a\n1,0\n2,4\n",
    "inner.yaml": `
params: { cells: { type: file } }
steps: { logged: { use: transform, with: { cells: $params.cells, method: log1p } } }
results: { cells: $logged.cells }`,
  });
  await swapped.run();
  swapped.edit(
    "p.yaml",
    "transform, with: { cells: cells.csv, method: raw, cofactor: $params.cofactor }",
    "inner.yaml, with: { cells: cells.csv }",
  );
  await swapped.run();
  expect((await spawnSegflow(swapped.directory, "why", "scale")).stdout).toMatch(
    /^Step "scale\/logged" last ran in run 2 /,
  );
});

test.each([
  ["g.dot", '"knn" -> "leiden"'],
  ["g.mmd", "flowchart TD"],
  ["g.svg", ">leiden</text>"],
])("plan --graph %s draws the steps", async (name, content) => {
  await captureStdout("plan", "error-study", "--graph", name);
  expect(project.read(name)).toContain(content);
});

test("the editor schema accepts every built-in pipeline and config, and rejects an unknown key", () => {
  // Generating messages and optimizing the code would take most of the compilation time.
  const options = { strict: false, meta: false, validateSchema: false, messages: false, code: { optimize: false } };
  const compileSchema = (kind) => new Ajv(options).compile(buildEditorSchema(kind, catalog));
  const [isPipeline, isConfig] = [compileSchema("pipeline"), compileSchema("config")];
  const readYamlFile = (name) => parse(new Project(REPOSITORY_ROOT).read(name));
  expect(
    listFiles(`${REPOSITORY_ROOT}/pipelines`).filter((name) => !isPipeline(readYamlFile(`pipelines/${name}`))),
  ).toEqual([]);
  expect([...catalog.configs.keys()].filter((name) => !isConfig(readYamlFile(`configs/${name}.yaml`)))).toEqual([]);
  const acceptsLeidenSettings = (settings) => isPipeline({ steps: { a: { use: "leiden", with: settings } } });
  expect([{ resolution: "$r" }, { resolutoin: 1 }, { weights: "heavy" }].map(acceptsLeidenSettings)).toEqual([
    true,
    false,
    false,
  ]);
});
