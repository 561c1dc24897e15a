import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { createTempDirectory } from "../../support/directories.ts";
import { createModuleSource } from "../../support/inline-module.ts";
import { Project } from "../../support/project.ts";

afterEach(() => vi.unstubAllEnvs());

const SINGLE_STEP = "steps: { a: { use: ./m.ts } }\noutputs: { a.txt: $a.text }";

/** Returns a project with one task for each of `expressions`, whose output file contains the expression's value. */
function createExpressionProject(expressions: Record<string, string>, files = {}, preamble = "") {
  const functions = Object.entries(expressions).map(([name, expression]) => `${name}: async () => ${expression}`);
  const members = `params: { name: Type.String() }, run: async ({ name }) => ({ text: String(await { ${functions} }[name]()) })`;
  return Project.create(
    `axes: { name: [${Object.keys(expressions)}] }
steps: { a: { use: ./m.ts, with: { name: $name } } }
outputs: { "{name}.txt": $a.text }`,
    { "m.ts": createModuleSource(members, preamble), ...files },
  );
}

test("each form of read is an implicit input", async () => {
  const expressions = {
    sync: 'fs.readFileSync("sync.json")',
    callback: 'new Promise((resolve) => fs.readFile("callback.json", (_, bytes) => resolve(bytes)))',
    promise: 'fs.promises.readFile("promise.json")',
    stream: 'fs.createReadStream("stream.json").toArray()',
    sibling: 'fs.readFileSync(new URL("sibling.json", import.meta.url))',
    required: 'process.getBuiltinModule("module").createRequire(import.meta.filename)("./required.json")',
    imported: '(await import(process.cwd() + "/imported.json", { with: { type: "json" } })).default',
    copied:
      '(fs.cpSync("tree", scratch("copy"), { recursive: true }), fs.readFileSync(scratch("copy/deep/copied.json")))',
    listed: 'fs.readdirSync("listing", { recursive: true }).length',
    probed: '1 + fs.existsSync("probed.json")',
    variable: "process.env.SEGFLOW_TEST_VALUE",
  };
  const paths = Object.keys(expressions)
    .slice(0, 7)
    .map((name) => `${name}.json`)
    .concat("tree/deep/copied.json");
  const project = createExpressionProject(
    expressions,
    Object.fromEntries(paths.map((path) => [path, "1"])),
    'let directory; const scratch = (name) => (directory ??= fs.mkdtempSync("scratch")) + "/" + name;',
  );
  mkdirSync(project.getPath("listing/deep"), { recursive: true });
  vi.stubEnv("SEGFLOW_TEST_VALUE", "1");
  expect(new Set(Object.values(await project.runAndReadOutputs()))).toEqual(new Set(["1"]));
  expect(await project.runAndCountTasks()).toEqual({});

  // The changes are in reverse task order. A task inherits the inputs of earlier tasks, which would hide a missed read.
  const changes = [
    ...[...paths, "listing/deep/new", "probed.json"].map((path) => () => project.write({ [path]: "2" })),
    () => vi.stubEnv("SEGFLOW_TEST_VALUE", "2"),
  ];
  for (const [index, applyChange] of changes.reverse().entries()) {
    applyChange();
    expect((await project.plan()).steps.get("a")?.toRun).toBe(index + 1);
  }
  expect(new Set(Object.values(await project.runAndReadOutputs()))).toEqual(new Set(["2"]));
});

test("a file that is read at the top level or in check is an input of every task", async () => {
  const project = Project.create(
    `axes: { n: [1, 2] }\nsteps: { a: { use: ./m.ts, with: { n: $n, text: in.txt } } }\noutputs: { "{n}.txt": $a.text }`,
    {
      "m.ts": createModuleSource(
        `inputs: { text }, params: { n: Type.Number() }, run: ({ n }) => ({ text: prefix + n }),
        check() { if (fs.existsSync("reject")) throw new InputError("Rejected."); }`,
        'const prefix = fs.readFileSync("prefix.txt", "utf8");',
      ),
      "prefix.txt": "a",
      "in.txt": "-",
    },
  );
  await project.runAndCountTasks();
  project.write({ "prefix.txt": "b" });
  expect(await project.runAndReadOutputs()).toEqual({ "1.txt": "b1", "2.txt": "b2" });
  expect((await project.write({ reject: "" }).plan()).steps.get("a")?.toRun).toBe(2);
});

test("identical inputs with different sidecar files give different results", async () => {
  const project = Project.create(
    `steps: { a: { use: ./m.ts, with: { path: a } }, b: { use: ./m.ts, with: { path: b } } }
outputs: { a.txt: $a.text, b.txt: $b.text }`,
    {
      "m.ts": createModuleSource(`inputs: { path: { name: "path", summary: "", inPlace: { open: (path) => path } } },
        run: ({ path }) => ({ text: fs.readFileSync(path + ".sidecar", "utf8") })`),
      ...{ a: "", b: "", "a.sidecar": "A", "b.sidecar": "B" },
    },
  );
  expect(await project.runAndReadOutputs()).toEqual({ "a.txt": "A", "b.txt": "B" });
});

test("a copy of a project reads its own files", async () => {
  const project = createExpressionProject({ a: 'fs.readFileSync(process.cwd() + "/k.txt")' }, { "k.txt": "1" });
  await project.runAndCountTasks();
  const copy = new Project(createTempDirectory());
  cpSync(project.directory, copy.directory, { recursive: true });
  expect(await copy.write({ "k.txt": "2" }).runAndReadOutputs()).toEqual({ "a.txt": "2" });
});

test("a module's own scratch files cause no rerun unless they are modified", async () => {
  const project = createExpressionProject({
    removed:
      '(fs.writeFileSync("scratch", "1", { flush: true }), fs.readFileSync("scratch") + (fs.rmSync("scratch") ?? ""))',
    kept: '(fs.mkdirSync("plugins", { recursive: true }), fs.readdirSync("plugins").length)',
  });
  await project.runAndCountTasks();
  expect(await project.runAndCountTasks()).toEqual({});
  expect(await project.write({ "plugins/new": "" }).runAndReadOutputs()).toEqual({
    "removed.txt": "1",
    "kept.txt": "1",
  });
});

test.each([
  ['process.getBuiltinModule("child_process").execFileSync("true")', "starts a child process"],
  ['new (await import("node:sqlite")).DatabaseSync("k.db").close()', "opens an SQLite database"],
])("the result of %s is not reused", async (expression, action) => {
  const project = createExpressionProject({ a: expression });
  await project.runAndCountTasks();
  expect((await project.plan()).steps.get("a")?.reasons).toEqual([
    `its module ${action}, so its result is never reused`,
  ]);
});

test("a file that only a helper thread reads is an implicit input", async () => {
  const preamble = `const job = defineJob("read", (value, slot) => () => {
    if (slot === 0) return void Atomics.wait(value, 0, 0);
    Atomics.store(value, 0, Number(fs.readFileSync("k.txt")));
    Atomics.notify(value, 0);
  });`;
  const members = `run(_, { parallel }) {
    const value = new Int32Array(new SharedArrayBuffer(4));
    parallel.team(job, value, (runStage) => runStage(2));
    return { text: String(value[0]) };
  }`;
  const project = Project.create(SINGLE_STEP, { "m.ts": createModuleSource(members, preamble), "k.txt": "1" });
  expect(await project.runAndReadOutputs({ workers: 2 })).toEqual({ "a.txt": "1" });
  expect((await project.write({ "k.txt": "2" }).plan()).steps.get("a")?.reasons).toEqual(["file k.txt changed"]);
});

test("editing a package without changing its version reruns its users, and moving it does not", async () => {
  const readData = 'require("fs").readFileSync(__dirname + "/data.txt", "utf8")';
  const project = Project.create(SINGLE_STEP, {
    "m.ts": createModuleSource("run: () => ({ text: outer })", 'import outer from "outer";'),
    "node_modules/outer/package.json":
      '{ "version": "1.0.0", "type": "module", "optionalDependencies": { "inner": "*" } }',
    "node_modules/outer/index.js": 'import inner from "inner"; export default "a" + inner;',
    "node_modules/inner/package.json": '{ "version": "1.0.0" }',
    "node_modules/inner/index.js": `module.exports = ${readData};`,
    "node_modules/inner/data.txt": "1",
  });
  expect(await project.runAndReadOutputs()).toEqual({ "a.txt": "a1" });
  const copy = new Project(createTempDirectory());
  cpSync(project.directory, copy.directory, { recursive: true });
  expect(await copy.runAndCountTasks()).toEqual({});
  expect(await copy.edit("node_modules/outer/index.js", '"a"', '"b"').runAndReadOutputs()).toEqual({ "a.txt": "b1" });
  expect(await copy.write({ "node_modules/inner/data.txt": "2" }).runAndReadOutputs()).toEqual({ "a.txt": "b2" });
});

test("segflow's own readers and writers add only the file that they read as an implicit input", async () => {
  const project = Project.create("steps: { a: { use: ./m.ts } }\noutputs: { a.csv: $a.cells }", {
    "m.ts": `import { defineModule, readTable, table } from "segflow";
      export default defineModule({ name: "m", summary: "", inputs: {}, params: {}, outputs: { cells: table },
        async run() {
          const cells = await readTable("k.csv");
          await table.write[".h5ad"](cells, "scratch");
          process.getBuiltinModule("fs").rmSync("scratch");
          return { cells };
        } });`,
    "k.csv": "cell,CD3\n1,0.5\n2,7.5\n",
  });
  await project.runAndCountTasks();
  vi.stubEnv("SEGFLOW_TEST_VALUE", "1");
  project.write({ "k.csv": "cell,CD3\n1,1.5\n2,7.5\n" });
  expect((await project.plan()).steps.get("a")?.reasons).toEqual(["file k.csv changed"]);
});

test("a linked package reads its own data file", async () => {
  const project = Project.create(SINGLE_STEP, {
    "m.ts": createModuleSource("run: () => ({ text: linked })", 'import linked from "linked";'),
    "lib/index.js": 'module.exports = require("fs").readFileSync(__dirname + "/data.txt", "utf8");',
    "lib/data.txt": "1",
    "node_modules/.keep": "",
  });
  symlinkSync(project.getPath("lib"), project.getPath("node_modules/linked"), "junction");
  await project.runAndCountTasks();
  expect(await project.write({ "lib/data.txt": "2" }).runAndReadOutputs()).toEqual({ "a.txt": "2" });
});
