import { cpSync, renameSync, rmSync, statSync, symlinkSync, utimesSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { beforeAll, describe, expect, test } from "vitest";
import { createTempDirectory } from "../../support/directories.ts";
import { Project } from "../../support/project.ts";

const pipeline = `
axes: { s: { rows: s.csv, key: id, files: [note] } }
steps:
  note: { use: ./say.ts, with: { after: $s.note, word: "!" } }
  pooled: { use: ./wrap.ts, with: { text: { gather: $note.text, over: all } } }
  scan: { use: ./scan.ts, with: { data: directory } }
outputs: { out.txt: $pooled.text, scan.txt: $scan.text }
`;
const files = {
  "s.csv": "id,note,age\na,a.txt,1\nb,b.txt,2\n",
  "a.txt": "A",
  "b.txt": "B",
  "directory/x": "1",
  "directory/y": "2",
};

const cachedProject = Project.create(pipeline, files);
beforeAll(async () => expect(await cachedProject.runAndCountTasks()).toEqual({ note: 2, pooled: 1, scan: 1 }));

type ProjectChange = (project: Project) => unknown;

/** Runs `project`, so that it can record the file's timestamps, and then replaces the file without changing them. */
async function writeWithSameTimestamps(project: Project, name: string, content: string) {
  await project.runAndCountTasks();
  const { atimeMs, mtimeMs } = statSync(project.getPath(name));
  project.write({ [name]: content });
  utimesSync(project.getPath(name), atimeMs / 1000, mtimeMs / 1000);
}

describe("a task runs again after a change to", () => {
  test.each<[string, ProjectChange, Record<string, number>]>([
    ["a parameter", (project) => project.edit("p.yaml", '"!"', '"?"'), { note: 2, pooled: 1 }],
    ["an input's content", (project) => project.write({ "a.txt": "other" }), { note: 1, pooled: 1 }],
    [
      "an input's content, at the same size and time",
      (project) => writeWithSameTimestamps(project, "a.txt", "Z"),
      { note: 1, pooled: 1 },
    ],
    ["a gathered axis's value", (project) => project.edit("s.csv", "a,a.txt", "c,a.txt"), { pooled: 1 }],
    [
      "a gathered axis's column name",
      (project) => project.edit("p.yaml", "key: id", "key: id, column: name"),
      { pooled: 1 },
    ],
    ["the order of a gather", (project) => project.write({ "s.csv": "id,note\nb,b.txt\na,a.txt\n" }), { pooled: 1 }],
    [
      "a name in a directory",
      (project) => renameSync(project.getPath("directory/x"), project.getPath("directory/z")),
      { scan: 1 },
    ],
    ["a file in a directory", (project) => writeWithSameTimestamps(project, "directory/x", "9"), { scan: 1 }],
    ["its module's code", (project) => project.edit("wrap.ts", "+ text +", "+ text + text +"), { pooled: 1 }],
    ["a default", (project) => project.edit("wrap.ts", '"()"', '"<>"'), { pooled: 1 }],
    [
      "code that its module imports",
      (project) => project.edit("text.ts", 'lines.join(" ")', 'lines.join(";")'),
      { note: 2, pooled: 1, scan: 1 },
    ],
    [
      "a parameter that does not affect its result, without rerunning downstream tasks",
      (project) => project.edit("p.yaml", '"!"', '"!", unused: 1'),
      { note: 2 },
    ],
  ])("%s", async (_, applyChange, expectedTaskCounts) => {
    const project = cachedProject.copy();
    await applyChange(project);
    expect(await project.runAndCountTasks()).toEqual(expectedTaskCounts);
    expect(project.readOutputs()).toEqual(await project.runAndReadOutputs({ cache: "fresh", out: "fresh-results" }));
  });

  test("the version of a package that it imports, at any depth", async () => {
    const formatPackageJson = (version, dependencies = {}) =>
      JSON.stringify({ version, type: "module", main: "index.js", dependencies });
    const project = Project.create(pipeline, {
      ...files,
      "node_modules/outer/package.json": formatPackageJson("1.0.0", { inner: "*" }),
      "node_modules/outer/index.js": "export const mark = '';",
      "node_modules/inner/package.json": formatPackageJson("1.0.0"),
    });
    project
      .edit("wrap.ts", "+ text +", "+ text + mark +")
      .edit("wrap.ts", "import { text }", 'import { mark } from "outer";\nimport { text }');
    await project.runAndCountTasks();
    expect(
      await project.write({ "node_modules/inner/package.json": formatPackageJson("1.0.1") }).runAndCountTasks(),
    ).toEqual({
      pooled: 1,
    });
  });

  test.each(["@/mark.js", "linked"])("a helper that it imports as if it were a package, as %s", async (name) => {
    const project = Project.create(pipeline, {
      ...files,
      "tsconfig.json": '{ "compilerOptions": { "paths": { "@/*": ["./lib/*"] } } }',
      "lib/package.json": '{ "version": "1.0.0", "type": "module", "main": "mark.js" }',
      "lib/mark.js": "export const mark = 'old';",
      "node_modules/.keep": "",
    });
    symlinkSync(project.getPath("lib"), project.getPath("node_modules/linked"), "junction");
    project
      .edit("wrap.ts", "+ text +", "+ mark +")
      .edit("wrap.ts", "import { text }", `import { mark } from "${name}";\nimport { text }`);
    await project.runAndCountTasks();
    expect((await project.edit("lib/mark.js", "old", "new").runAndReadOutputs())["out.txt"]).toBe("(new)");
  });

  test("a large file whose digest was cached, at the same size and time", async () => {
    const createLargeContent = (letter) => letter.padEnd(9 << 20, ".");
    const project = Project.create(pipeline.replace("data: directory", "data: large"), {
      ...files,
      large: createLargeContent("a"),
    });
    utimesSync(project.getPath("large"), 1e9, 1e9);
    // A digest is cached only if the file was last modified more than a few seconds earlier.
    await setTimeout(2600);
    await writeWithSameTimestamps(project, "large", createLargeContent("b"));
    await setTimeout(2600);
    expect((await project.runAndReadOutputs())["scan.txt"]).toMatch(/^b/);
  });
});

describe("nothing runs again after", () => {
  test.each<[string, ProjectChange]>([
    ["no change", () => {}],
    ["touching an input", (project) => utimesSync(project.getPath("a.txt"), 1, 1)],
    ["changing an input's bytes but not its parsed value", (project) => project.write({ "a.txt": "A\r\n" })],
    ["renaming an input", (project) => project.write({ "c.txt": "A" }).edit("s.csv", "a.txt", "c.txt")],
    [
      "renaming an input directory",
      (project) =>
        renameSync(
          project.edit("p.yaml", "data: directory", "data: v1.2").getPath("directory"),
          project.getPath("v1.2"),
        ),
    ],
    ["adding a .DS_Store file", (project) => project.write({ "directory/.DS_Store": "junk" })],
    ["editing a column that no task references", (project) => project.edit("s.csv", "a.txt,1", "a.txt,9")],
    [
      "renaming a step",
      (project) => project.write({ "p.yaml": project.read("p.yaml").replaceAll("pooled", "joined") }),
    ],
    ["setting a parameter to its default", (project) => project.edit("p.yaml", 'word: "!"', 'times: 1, word: "!"')],
    [
      "changing resources, retries or keep",
      (project) =>
        project.edit(
          "p.yaml",
          "note: { use",
          "note: { retries: 2, keep: false, resources: { cpus: 2, memory: 1 GB }, use",
        ),
    ],
    ["a comment in a module", (project) => project.edit("wrap.ts", "export default", "// Why.\nexport default")],
    ["removing the outputs", (project) => rmSync(project.getPath("results"), { recursive: true })],
    ["editing an output", (project) => project.write({ "results/out.txt": "modified" })],
    [
      "moving the project",
      (project) => {
        const moved = `${createTempDirectory()}/deeper/still`;
        cpSync(project.directory, moved, { recursive: true });
        rmSync(project.directory, { recursive: true });
        project.directory = moved;
      },
    ],
  ])("%s", async (_, applyChange) => {
    const project = cachedProject.copy();
    await applyChange(project);
    expect(await project.runAndCountTasks({ workers: 2 })).toEqual({});
    expect(project.readOutputs()).toEqual(cachedProject.readOutputs());
  });
});

test("equal tasks in one run are computed once", async () => {
  const project = Project.create(`
steps:
  a: { use: ./inject-fault.ts, with: { mode: delay, log: "@HERE/log" } }
  b: { use: ./inject-fault.ts, with: { mode: delay, log: "@HERE/log" } }
outputs: { a.txt: $a.text, b.txt: $b.text }`);
  expect((await project.run({ workers: 2 })).tasks).toEqual({ total: 2, ran: 1, cached: 1, failed: 0 });
  expect(project.read("log")).toBe("x");
});

test("plan reports what would run and why, and runs nothing", async () => {
  const project = cachedProject.copy();
  project.edit("p.yaml", '"!"', '"?"').write({ "directory/z": "3" });
  expect(Object.fromEntries((await project.plan()).steps)).toEqual({
    note: { total: 2, cached: 0, toRun: 2, reasons: ['parameter "word" changed from "!" to "?"'] },
    pooled: { total: 1, cached: 0, toRun: 1, reasons: ["follows note"] },
    scan: { total: 1, cached: 0, toRun: 1, reasons: ['input "data" changed'] },
  });
  expect(await project.runAndCountTasks()).toEqual({ note: 2, pooled: 1, scan: 1 });
});

test("a module may be in a directory with a * in its name, and have a CommonJS helper", async () => {
  const project = Project.create(
    `steps: { a: { use: "./v*/tell.ts", with: { word: x } } }\noutputs: { a.txt: $a.text }`,
  );
  const source = project
    .read("say.ts")
    .replace("./text.ts", "../text.ts")
    .replace("after + ", "after + helper.mark + ");
  project.write({
    "v*/tell.ts": `import helper from "./helper.cjs";\n${source}`,
    "v*/helper.cjs": 'exports.mark = require("node:path").posix.sep + require("nothing");',
    "node_modules/nothing/package.json": '{ "version": "1.0.0" }',
    "node_modules/nothing/index.js": 'module.exports = "";',
  });
  expect(await project.runAndReadOutputs()).toEqual({ "a.txt": "/x" });
  expect(await project.edit("v*/helper.cjs", "posix", "win32").runAndReadOutputs()).toEqual({ "a.txt": "\\x" });
});
