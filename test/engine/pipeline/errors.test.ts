import { expect, test } from "vitest";
import { Project } from "../../support/project.ts";

const pipeline = `params:
  cells: { type: file, default: cells.csv }
  weights: { type: enum, values: [umap, none], default: umap }
axes:
  k: [2, 3]
steps:
  graph:
    use: knn
    with: { cells: $params.cells, k: 3 }
  cluster:
    use: leiden
    with: { neighbors: $graph.neighbors, k: $k, weights: $params.weights }
outputs:
  "{k}.csv": $cluster.labels
`;
const createProject = () => Project.create(pipeline, { "cells.csv": "cell,a\n1,1\n" });

test("the unedited pipeline is accepted", async () => {
  expect(await createProject().getPlanError()).toBe("(accepted)");
});

test.each([
  [
    "k: $k,",
    "resolutoin: $k,",
    'p.yaml:12:42  step "cluster" has no parameter "resolutoin". Did you mean "resolution"?',
  ],
  ["outputs:", "output:", 'p.yaml:13:1  the pipeline has no key "output". Did you mean "outputs"?'],
  [
    "    with: { cells",
    "    wiht: { cells",
    'p.yaml:9:5  the pipeline: "steps.graph" has no key "wiht". Did you mean "with"?',
  ],
  ["use: leiden", "use: lieden", 'p.yaml:11:10  there is no module "lieden". Did you mean "leiden"?'],
  [
    "$graph.neighbors",
    "$grpah.neighbors",
    'p.yaml:12:24  there is no step, axis or definition "grpah". Did you mean "graph"?',
  ],
  [
    "$graph.neighbors",
    "$graph.neighbours",
    'p.yaml:12:24  step "graph" has no output "neighbours". Did you mean "neighbors"?',
  ],
  ["$params.cells", "$params.cell", 'p.yaml:9:20  there is no param "cell". Did you mean "cells"?'],
  [
    "$params.cells",
    "$cluster.labels",
    "p.yaml:12:24  steps depend on each other in a cycle: graph -> cluster -> graph.",
  ],
  [
    "k: $k,",
    "k: $graph.neighbors,",
    `p.yaml:12:45  "k" of step "cluster" is a parameter, so it can't take a step's output.`,
  ],
  ["default: cells.csv", "default: cell.csv", 'p.yaml:2:33  cell.csv does not exist. Did you mean "cells.csv"?'],
  ["$params.cells", "nowhere/cells.csv", "p.yaml:9:20  nowhere/cells.csv does not exist."],
  ["default: umap", "default: umpa", `p.yaml:3:57  param "weights" can't be "umpa". Did you mean "umap"?`],
  ["k: 3 }", "k: many }", 'p.yaml:9:38  parameter "k" of step "graph" must be an integer, not "many".'],
  ["[2, 3]", "[2, 2.5]", 'p.yaml:5:10  parameter "k" of step "cluster" must be an integer, not 2.5.'],
  ["[2, 3]", "[2, 2]", 'p.yaml:5:10  axis "k" has "2" twice.'],
  [
    '"{k}.csv"',
    "all.csv",
    'p.yaml:14:3  output "all.csv" varies along "k". Put {k} in its path, or gather over that axis.',
  ],
  ['"{k}.csv"', '"{k}.cvs"', `p.yaml:14:3  type table can't be written as ".cvs". Did you mean ".csv"?`],
  ['"{k}.csv"', '"../{k}.csv"', 'p.yaml:14:3  output "../{k}.csv" would be outside the output directory.'],
  [
    "$cluster.labels",
    "{ gather: $cluster.labels, over: [kk] }",
    'p.yaml:14:48  this value has no axis "kk". Did you mean "k"?',
  ],
  [
    '"{k}.csv": $cluster.labels',
    "a.csv: { pick: $cluster.labels, at: { k: 4 } }",
    'p.yaml:14:10  axis "k" has no value "4". Did you mean "2"?',
  ],
  ["  cluster:\n", "  graph:\n", 'p.yaml:10:3  the key "graph" is repeated.'],
  ["    use: knn", "\tuse: knn", "p.yaml:8:1  Tabs are not allowed as indentation."],
])("%j changed to %j is rejected with its source location", async (from, to, message) => {
  expect(await createProject().edit("p.yaml", from, to).getPlanError()).toBe(message);
});

test("a wrong port type names both types", async () => {
  const editedProject = createProject()
    .edit("p.yaml", "use: leiden", "use: kmeans")
    .edit("p.yaml", "neighbors: $graph.neighbors, k: $k, weights: $params.weights", "cells: $graph.neighbors");
  expect(await editedProject.getPlanError()).toBe(
    'p.yaml:12:20  input "cells" of step "cluster" takes type table, but "$graph.neighbors" has type neighbors.',
  );
});

test("all of a sheet's missing files are listed at once, each with its line", async () => {
  const sheetProject = Project.create(
    `axes: { s: { rows: s.csv, key: id, files: [note] } }
steps: { a: { use: ./wrap.ts, with: { text: $s.note } } }
outputs: { "{s}.txt": $a.text }`,
    { "s.csv": "id,note\none,gone/1.txt\ntwo,s.csv\nthree,gone/3.txt\n" },
  );
  expect(await sheetProject.getPlanError()).toBe(
    "s.csv:2  gone/1.txt does not exist.\ns.csv:4  gone/3.txt does not exist.",
  );
  expect(await sheetProject.write({ "s.csv": "id,note\na,s.csv\nA,s.csv\n" }).getPlanError()).toContain(
    'outputs "a.txt" and "A.txt" would overwrite each other',
  );
  expect(await sheetProject.write({ "s.csv": "id,notes\na,s.csv\n" }).getPlanError()).toBe(
    's.csv  the sheet has no column "note". Did you mean "notes"?',
  );
  expect(await sheetProject.write({ "s.csv": "id,note\na,\n" }).getPlanError()).toBe(
    's.csv:2  column "note" is blank.',
  );
});

test.each(["\r\n", "\r"])(
  "a pipeline saved with a BOM and the line ending %j has the same plan",
  async (lineEnding) => {
    const savedProject = createProject().write({ "p.yaml": `\uFEFF${pipeline.replaceAll("\n", lineEnding)}` });
    expect([...(await savedProject.plan()).steps]).toEqual([...(await createProject().plan()).steps]);
    savedProject.write({ "p.yaml": Buffer.from(`\uFEFF${pipeline}`, "utf16le") });
    expect([...(await savedProject.plan()).steps]).toEqual([...(await createProject().plan()).steps]);
    expect(await savedProject.write({ "p.yaml": Buffer.from(`# µm\n${pipeline}`, "latin1") }).getPlanError()).toContain(
      "not UTF-8 text",
    );
  },
);

test("no-break spaces in indentation and after keys are read as spaces", async () => {
  const pastedProject = createProject().write({
    "p.yaml": pipeline.replaceAll("  ", "\u00a0 ").replaceAll(": ", ":\u00a0"),
  });
  expect(await pastedProject.getPlanError()).toBe("(accepted)");
});

test("an alias bomb, deep nesting, too many tasks and a pipeline that uses itself are rejected", async () => {
  const levels = Array.from({ length: 30 }, (_, level) => `  - &a${level + 1} [*a${level}, *a${level}, *a${level}]`);
  expect(await Project.create(`steps:\n  - &a0 [x]\n${levels.join("\n")}`).getPlanError()).toContain(
    "over the limit of 200,000 values",
  );
  expect(await Project.create("steps: &a { a: *a }").getPlanError()).toContain("over the limit of 64 levels");
  expect(await Project.create(`steps: ${"[".repeat(200)}${"]".repeat(200)}`).getPlanError()).toContain(
    "over the limit of 64 levels",
  );
  const oversizedPipeline =
    "axes: { a: { count: 9999 }, b: { count: 9999 } }\nsteps: { s: { use: ./say.ts, with: { word: [$a, $b] } } }";
  expect(await Project.create(oversizedPipeline).getPlanError()).toContain(
    '99,980,001 tasks, with the largest count in step "s", and the limit is 1,000,000',
  );
  expect(await Project.create("steps: { again: { use: p.yaml } }").getPlanError()).toContain("p.yaml uses itself");
});

test("an output may not overwrite an input", async () => {
  const overwritingProject = createProject().edit(
    "p.yaml",
    '"{k}.csv": $cluster.labels',
    "cells.csv: { gather: $cluster.labels, over: all }",
  );
  await expect(overwritingProject.run({ out: "." })).rejects.toThrow(
    'Output "cells.csv" would change the input cells.csv',
  );
});

test.each([
  "params: { __proto__: { type: map, default: {} } }\nsteps: {}",
  "steps: { __proto__: { use: command, with: { run: [echo] } } }",
  "steps: { a: { use: command, with: { run: [echo], outputs: { __proto__: x } } } }",
])("__proto__ is rejected as a name in %s", async (pipeline) => {
  expect(await Project.create(pipeline).getPlanError()).toContain('"__proto__" is a reserved word');
});

test("a large gather that each of many tasks consumes is rejected before planning", async () => {
  const project = Project.create(`
axes: { n: { count: 10000 } }
steps:
  a: { use: ./say.ts, with: { word: $n } }
  b: { use: ./say.ts, with: { word: $n, after: { gather: $a.text, over: all } } }
outputs: { "{n}.txt": $b.text }`);
  expect(await project.getPlanError()).toContain('100,000,000 gathered parts, with the largest count in step "b"');
});

test.each([
  ["params: {},", "", 'the module needs "params"'],
  ["params: {}", "params: { k: 3 }", '"params.k" must be a schema'],
  ["many(text)", "many(undefined)", '"inputs.texts" must be a type'],
  ["run:", "ran:", 'the module needs "run"'],
])("a user's module with %j changed to %j is rejected", async (from, to, message) => {
  const project = Project.create("steps: { a: { use: ./join.ts, with: { texts: 1 } } }").edit("join.ts", from, to);
  expect(await project.getPlanError()).toContain(`join.ts  ${message}`);
});
