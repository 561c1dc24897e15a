import { chmodSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { Project, readDirectoryContents } from "../../support/project.ts";

const DATA_FILES = { "data/a.txt": "old\n", "data/b c.txt": "other\n" };

/** Returns a project with one command, whose settings are `settings` with `@HERE` replaced by the project's path. */
function createProject(settings, files = {}) {
  const pipeline = `steps: { a: { use: command, with: ${JSON.stringify(settings)} } }\noutputs: { a.txt: $a.stdout }`;
  return Project.create(pipeline, { ...DATA_FILES, ...files });
}
const createShellSettings = (...run) => ({ shell: true, run });
const readStdout = async (project) => (await project.runAndReadOutputs())["a.txt"];

test.each([
  ["a relative directory", createShellSettings('cat "$1"/a.txt; rm -r "$1"', "data")],
  ["an absolute directory", createShellSettings('cat "$1"a.txt; rm -r "$1"', "@HERE/data/")],
  ["a directory after key=", createShellSettings('cat "$${1#in=}"/a.txt; rm -r "$${1#in=}"', "in=@HERE/data")],
  ["a directory after -I", createShellSettings('cat "$${1#-I}"/a.txt; rm -r "$${1#-I}"', "-I@HERE/data")],
  ["a directory and a file in it", createShellSettings('cat "$1"; rm -r "$2"', "data/a.txt", "data")],
  ["a file in a script", createShellSettings("cat @HERE/data/a.txt; echo x >@HERE/data/a.txt")],
  ["a file on a continuation line", createShellSettings("cat @HERE/data/a.txt; rm \\\n @HERE/data/a.txt")],
  ["a quoted file in a script", createShellSettings(`cat "@HERE/data/a.txt"; rm '@HERE/data/b c.txt'`)],
  ["a file after cd", createShellSettings("mkdir x; cd x; cat '@HERE/data/a.txt'; rm @HERE/data/b\\ c.txt")],
  ["a glob in a script", createShellSettings("cat @HERE/data/a*; rm @HERE/d*/*.txt")],
  ["a directory in a script of sh -c", { run: ["sh", "-ec", "grep -rh -v other @HERE/data; rm -r @HERE/data"] }],
])("%s is in the cache key, and the command receives a copy", async (_, settings) => {
  const project = createProject(settings);
  expect(await readStdout(project)).toBe("old\n");
  expect(readDirectoryContents(project.getPath("data"))).toEqual({ "a.txt": "old\n", "b c.txt": "other\n" });
  expect(await readStdout(project.edit("data/a.txt", "old", "new"))).toBe("new\n");
});

test("a symbolic link in an input directory is replaced by a copy of its target", async () => {
  const project = createProject(createShellSettings("cat links/d/a.txt; echo x > links/d/a.txt", "links"), {
    "links/x": "",
  });
  symlinkSync(project.getPath("data"), project.getPath("links/d"));
  expect([await readStdout(project), project.read("data/a.txt")]).toEqual(["old\n", "old\n"]);
});

test("delimiters, system and scratch directories, environments and new paths are passed unchanged", async () => {
  const args = [".", "./", "..", "/", "/tmp", "/usr/lib", "/dev/null", "results", "@HERE/venv", "@HERE/data/new.txt"];
  const project = createProject({ run: ["echo", ...args] }, { "venv/pyvenv.cfg": "" });
  expect(await readStdout(project)).toBe(`${args.join(" ").replaceAll("@HERE", project.directory)}\n`);
  expect(await project.runAndCountTasks()).toEqual({});
});

test.each([
  ["creates", createShellSettings("mkdir data; ls data; echo ok")],
  ["writes an output to", { ...createShellSettings("ls data; echo ok; touch data/o"), outputs: { o: "data/o" } }],
])("a directory that a command %s is not filled from the project", async (_, settings) => {
  expect(await readStdout(createProject(settings))).toBe("ok\n");
});

test.each([
  ["is the program", { run: ["@HERE/lib/tool.sh"] }],
  ["a shell line executes", createShellSettings("X=1 nice @HERE/lib/tool.sh")],
  ["a shell line interprets", createShellSettings("sh -e @HERE/lib/tool.sh")],
  ["is in a declared directory", { run: ["sh", "@HERE/lib/tool.sh"], inputs: { tools: "lib" } }],
])("a script that %s finds its siblings", async (_, settings) => {
  const project = createProject(settings, { "lib/tool.sh": '#!/bin/sh\ncat "$(dirname "$0")/k"', "lib/k": "1" });
  chmodSync(project.getPath("lib/tool.sh"), 0o755);
  expect(await readStdout(project)).toBe("1");
});

test("the error for a missing helper advises listing it under inputs", async () => {
  const project = createProject({ run: ["sh", "main.sh"] }, { "main.sh": ". ./lib/helper.sh", "lib/helper.sh": "" });
  expect((await project.run()).failures[0]).toContain('list the file or its directory under "inputs"');
});

test("a directory that contains the cache is rejected during planning", async () => {
  expect(await createProject({ run: ["ls", "@HERE"] }).getPlanError()).toContain(
    "can't be an input of a command, since this run writes to .segflow.",
  );
});
