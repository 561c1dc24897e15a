import fs, { cpSync, existsSync, linkSync, mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import { afterEach, describe, expect, test, vi } from "vitest";
import { withCache } from "../../../../cache/cache.ts";
import { digestBytes } from "../../../../cache/digest.ts";
import { FileLock } from "../../../../cache/file-lock.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { Project, readDirectoryContents, readOutputFiles } from "../../../support/project.ts";

const MANIFEST = ".segflow-manifest.json";
// The tests share a cache, so that few runs need a worker thread.
const sharedCache = createTempDirectory();

const formatPipeline = (name = "study", template = "cells/{s}.txt") => `
name: ${name}
params: { s: { type: list, default: [a, b] }, word: { type: string, default: old }, failing: { type: string, default: z } }
axes: { s: $params.s }
steps:
  print:
    use: command
    with: { run: [sh, -c, 'test $$1 != $$2 && printf $$0-$$1', $params.word, $s, $params.failing] }
outputs: { "${template}": $print.stdout }`;

const formatReader = (output) => `
name: reader
axes: { row: { rows: sheet.csv, files: [file] } }
steps: { copy: { use: command, with: { run: [cat, in], inputs: { in: $row.file } } } }
outputs: { ${output}: { gather: $copy.stdout, over: all } }`;

function createProject(files = {}) {
  const project = new Project(createTempDirectory({ "p.yaml": formatPipeline(), ...files }));
  return {
    project,
    run: (options = {}) => project.run({ cache: sharedCache, ...options }),
    /** Returns every file in `results`, except for the manifest. */
    readFiles() {
      const { [MANIFEST]: _, ...contents } = readDirectoryContents(project.getPath("results"));
      return contents;
    },
  };
}

const OLD_OUTPUTS = { "cells/a.txt": "old-a", "cells/b.txt": "old-b" };
const NEW_OUTPUTS = { "cells/a.txt": "new-a", "cells/b.txt": "new-b" };
const prefixPaths = (directory, files) =>
  Object.fromEntries(Object.entries(files).map(([path, text]) => [`${directory}/${path}`, text]));

/** Calls `onCall` with the arguments of each call to the `node:fs` function `name`, before that call. */
function interceptCalls(name, onCall) {
  const original = fs[name];
  vi.spyOn(fs, name).mockImplementation((...args) => {
    onCall(...args);
    return original(...args);
  });
  syncBuiltinESMExports();
}

function restoreFileSystem() {
  vi.restoreAllMocks();
  syncBuiltinESMExports();
}
afterEach(restoreFileSystem);

describe("a user's file", () => {
  test("is set aside if it is at an output's path or is an edited output, and otherwise stays", async () => {
    const { project, run, readFiles } = createProject({
      "results/cells/a.txt": "mine",
      "results/cells/c.txt": "notes",
    });
    expect((await run()).outputs.setAside).toEqual([
      { reason: "user file", directory: "segflow-set-aside/user-files-1", paths: ["cells/a.txt"] },
    ]);
    project.write({ "results/cells/a.txt": "edited", "results/cells/b.txt": "edited and stale" });
    await run({ param: ["s=a"] });
    expect(readFiles()).toEqual({
      "cells/a.txt": "old-a",
      "cells/c.txt": "notes",
      "segflow-set-aside/user-files-1/cells/a.txt": "mine",
      "segflow-set-aside/user-files-2/cells/a.txt": "edited",
      "segflow-set-aside/user-files-2/cells/b.txt": "edited and stale",
    });
  });

  test.each(["cells", "cells/a.txt/inner"])("at %s is set aside with the directory in the way", async (path) => {
    const { run, readFiles } = createProject({ [`results/${path}`]: "mine" });
    await run();
    expect(readFiles()).toEqual({ ...OLD_OUTPUTS, [`segflow-set-aside/user-files-1/${path}`]: "mine" });
  });

  test.each([
    ["cells/a.txt", "elsewhere/a.txt", symlinkSync],
    ["cells/a.txt", "elsewhere/a.txt", linkSync],
    ["cells/a.txt", "elsewhere/missing.txt", symlinkSync],
    ["cells", "elsewhere", symlinkSync],
  ])("is not written through a link at %s to %s", async (path, target, createLink) => {
    const { project, run } = createProject({ "elsewhere/a.txt": "mine" });
    mkdirSync(project.getPath(`results/${path}/..`), { recursive: true });
    createLink(project.getPath(target), project.getPath(`results/${path}`));
    expect((await run()).outputs.setAside[0].paths).toEqual([path]);
    expect(project.read("results/cells/a.txt")).toBe("old-a");
    expect(readDirectoryContents(project.getPath("elsewhere"))).toEqual({ "a.txt": "mine" });
    if (createLink === symlinkSync)
      expect(readlinkSync(project.getPath(`results/segflow-set-aside/user-files-1/${path}`))).toBe(
        project.getPath(target),
      );
  });

  test("that is edited while the outputs are staged is set aside", async () => {
    const { project, run, readFiles } = createProject();
    await run();
    interceptCalls("copyFileSync", () => project.write({ "results/cells/a.txt": "edited late" }));
    await run({ param: ["word=new"] });
    expect(readFiles()).toEqual({ ...NEW_OUTPUTS, "segflow-set-aside/user-files-1/cells/a.txt": "edited late" });
  });
});

describe("the manifest", () => {
  test("identifies stale outputs without the cache, and does not depend on earlier runs or locations", async () => {
    const { project, run, readFiles } = createProject();
    await run();
    await run({ param: ["s=a", "word=new"], cache: "empty-cache" });
    expect(readFiles()).toEqual({ "cells/a.txt": "new-a", ".segflow-stale/1/cells/b.txt": "old-b" });
    expect(JSON.parse(project.read(`results/${MANIFEST}`))).toEqual({
      format: 1,
      pipelines: [
        { name: "study", source: digestBytes(formatPipeline()), files: { "cells/a.txt": digestBytes("new-a") } },
      ],
    });
    await run({ param: ["word=new", "s=b,a"] });
    const fresh = createProject();
    await fresh.run({ param: ["word=new"], out: "deep/out" });
    expect(project.read(`results/${MANIFEST}`)).toBe(fresh.project.read(`deep/out/${MANIFEST}`));
  });

  test("lets an edited pipeline replace a directory of its outputs with a file", async () => {
    const { project, run, readFiles } = createProject({ "p.yaml": formatPipeline("study", "{s}/cells.txt") });
    await run({ param: ["s=a"] });
    project.write({ "p.yaml": formatPipeline("study", "{s}") });
    await run({ param: ["s=a"] });
    expect(readFiles()).toEqual({ a: "old-a", ".segflow-stale/1/a/cells.txt": "old-a" });
  });

  test.each(["../outside/x", "@HERE/outside/x", "link/x", "cells/../../outside/x"])(
    "cannot move %s, which is outside the directory",
    async (path) => {
      const { project, run } = createProject({ "outside/x": "mine" });
      await run();
      symlinkSync(project.getPath("outside"), project.getPath("results/link"));
      const entry = `"${path.replace("@HERE", project.directory)}": "${digestBytes("mine")}",`;
      project.edit(`results/${MANIFEST}`, '"files": {', `"files": { ${entry}`);
      expect([(await run()).status, project.read("outside/x")]).toEqual(["done", "mine"]);
    },
  );

  test("causes no loss if it is corrupt, and is rejected if it is from a newer release", async () => {
    const { project, run, readFiles } = createProject({ [`results/${MANIFEST}`]: "{", "results/cells/a.txt": "mine" });
    await run();
    const setAsideFiles = prefixPaths("segflow-set-aside/user-files-1", { [MANIFEST]: "{", "cells/a.txt": "mine" });
    expect(readFiles()).toEqual({ ...OLD_OUTPUTS, ...setAsideFiles });
    project.write({ [`results/${MANIFEST}`]: '{ "format": 2 }' });
    await expect(run()).rejects.toThrow("has format 2, from a newer segflow");
  });

  test("is inferred from the cache index for a directory of an earlier release", async () => {
    const earlierFiles = { "cells/a.txt": "earlier-a", "cells/c.txt": "earlier-c" };
    const { project, run, readFiles } = createProject(
      prefixPaths("results", { ...earlierFiles, "cells/d.txt": "mine", "verdict.txt": "holds" }),
    );
    await withCache(sharedCache, "write", async ({ index }) => {
      const formatKey = (name) => JSON.stringify([name, relative(sharedCache, project.getPath("results"))]);
      const digests = Object.entries({ ...earlierFiles, "cells/d.txt": "" }).map(([path, text]) => [
        path,
        digestBytes(text),
      ]);
      index.set("published", formatKey("study"), Object.fromEntries(digests));
      index.set("published", formatKey("other"), { "verdict.txt": digestBytes("holds") });
    });
    await run();
    expect(readFiles()).toEqual({
      ...OLD_OUTPUTS,
      ...prefixPaths(".segflow-stale/1", earlierFiles),
      "cells/d.txt": "mine",
      "segflow-set-aside/other-1/verdict.txt": "holds",
    });
  });
});

describe("another pipeline", () => {
  test.each(["other", "study"])("named %s sets aside the first one's outputs, and only once", async (name) => {
    const { run, readFiles } = createProject({ "second/p.yaml": `${formatPipeline(name)} # another text` });
    const runSecond = () => run({ pipeline: "second/p.yaml", param: ["word=new", "s=a"] });
    await run();
    await runSecond();
    expect(readFiles()).toEqual({ "cells/a.txt": "new-a", ...prefixPaths("segflow-set-aside/study-1", OLD_OUTPUTS) });
    await run();
    expect((await runSecond()).outputs.setAside).toMatchObject([
      { reason: "other pipeline", pipeline: "study", directory: "segflow-set-aside/study-1" },
    ]);
  });

  test("that reads the first one's outputs shares the directory, until those outputs change", async () => {
    const { run, readFiles } = createProject({
      "reader.yaml": formatReader("copy.txt"),
      "sheet.csv": "row,file\n1,results/cells/a.txt\n",
    });
    await run();
    expect((await run({ pipeline: "reader.yaml" })).outputs.otherPipelines).toEqual(["study"]);
    await run();
    expect(readFiles()).toEqual({ ...OLD_OUTPUTS, "copy.txt": "old-a" });
    await run({ param: ["word=new"] });
    expect(readFiles()).toEqual({ ...NEW_OUTPUTS, "segflow-set-aside/reader-1/copy.txt": "old-a" });
  });

  test("with a conflicting output leaves its inputs and the files that its sheet names in place", async () => {
    const { run, readFiles } = createProject({
      "reader.yaml": formatReader("cells/c.txt"),
      "sheet.csv": "row,file,unread,blank\n1,results/cells/a.txt,results/cells/b.txt,\n",
    });
    await run({ param: ["s=a,b,c,d"] });
    await run({ pipeline: "reader.yaml" });
    expect(readFiles()).toEqual({
      ...OLD_OUTPUTS,
      "cells/c.txt": "old-a",
      ...prefixPaths("segflow-set-aside/study-1", { "cells/c.txt": "old-c", "cells/d.txt": "old-d" }),
    });
  });
});

test("a stale output that the run reads stays, and is reported as left over", async () => {
  const { project, run, readFiles } = createProject({ "sheet.csv": "row,file\n1,results/cells/a.txt\n" });
  await run();
  project.write({ "p.yaml": formatReader("copy.txt").replace("reader", "study") });
  expect((await run()).outputs.leftOver).toEqual(["cells/a.txt"]);
  expect(readFiles()).toEqual({ "cells/a.txt": "old-a", "copy.txt": "old-a", ".segflow-stale/1/cells/b.txt": "old-b" });
});

test("a failed run with keepGoing sets aside the earlier outputs, unless it has none of its own", async () => {
  const { run, readFiles } = createProject();
  await run();
  await run({ param: ["s=b", "failing=b"], keepGoing: true });
  expect(readFiles()).toEqual(OLD_OUTPUTS);
  await run({ param: ["word=new", "failing=b"], keepGoing: true });
  expect(readFiles()).toEqual({
    "cells/a.txt": "new-a",
    "segflow-incomplete.txt": "The last run failed. These outputs are missing:\n\ncells/b.txt\n",
    ...prefixPaths(".segflow-stale/1", OLD_OUTPUTS),
  });
});

describe("a fault while publishing", () => {
  const newOptions = { param: ["word=new", "s=a,c"] };
  const createSystemError = (message) => Object.assign(new Error(message), { syscall: "write" });

  /** Returns a project whose next run replaces one output, sets aside a stale one and a user's file, and adds one. */
  async function createOutdatedProject() {
    const context = createProject({ "results/cells/c.txt": "mine" });
    await context.run({ ...newOptions, out: "fresh" });
    await context.run();
    return context;
  }

  test.each(["renameSync", "copyFileSync", "writeFileSync"])("in any call to %s changes no file", async (name) => {
    const { project, run } = await createOutdatedProject();
    const before = readDirectoryContents(project.getPath("results"));
    let [failingCall, callCount] = [0, 0];
    interceptCalls(name, (...args) => {
      if (args.some((path) => String(path).startsWith(project.getPath("results"))) && ++callCount === failingCall)
        throw createSystemError("ENOSPC: no space left on device");
    });
    for (failingCall = 1; ; failingCall++) {
      callCount = 0;
      const error = await run(newOptions).then(() => undefined, String);
      if (!error) break;
      expect(error).toMatch(/The output directory results can't be written.*: no space left on device\. .* --out\./);
      expect(readDirectoryContents(project.getPath("results"))).toEqual(before);
    }
    expect(failingCall).toBeGreaterThan(2);
  });

  test("that kills the process is detectable, mixes no outputs, and is repaired by the next run", async () => {
    const { project, run, readFiles } = await createOutdatedProject();
    const results = project.getPath("results");
    const snapshots = [];
    interceptCalls("renameSync", (source) => {
      if (!source.startsWith(results)) return;
      snapshots.push(createTempDirectory());
      cpSync(results, snapshots.at(-1), { recursive: true });
    });
    await run(newOptions);
    restoreFileSystem();
    // A kill may leave a numbered directory empty, and its number is then skipped.
    const formatFiles = () => JSON.stringify(readFiles()).replace(/\d+\//g, "N/");
    const expectedFiles = formatFiles();
    expect(snapshots.length).toBeGreaterThan(5);
    for (const snapshot of snapshots.slice(1)) {
      expect(existsSync(`${snapshot}/segflow-incomplete.txt`)).toBe(true);
      expect(Object.values(readOutputFiles(snapshot)).join()).not.toMatch(/old.*new|new.*old/);
      rmSync(results, { recursive: true });
      cpSync(snapshot, results, { recursive: true });
      await run(newOptions);
      expect(formatFiles()).toBe(expectedFiles);
    }
  });

  test.each([
    ["EROFS: read-only file system, open", "the file system is read-only"],
    ["EACCES: permission denied, open", "permission denied"],
    ["ENOSPC: no space left on device, write", "no space left on device"],
    ["EDQUOT: disk quota exceeded, write", "the disk quota is exceeded"],
  ])("of the kind %s is reported before any task", async (message, cause) => {
    const { project, run } = createProject({ "locked/file": "" });
    interceptCalls("writeFileSync", (path) => {
      if (String(path).startsWith(project.getPath("locked"))) throw createSystemError(message);
    });
    const listener = vi.fn();
    await expect(run({ out: "locked/new", listener })).rejects.toThrow(
      `The output directory locked/new can't be written: ${cause}.`,
    );
    await expect(run({ cache: "locked", listener })).rejects.toThrow(`The cache locked can't be written: ${cause}.`);
    expect(listener).not.toHaveBeenCalled();
  });
});

test("a run waits while another holds the directory's lock, and gives up after a timeout", async () => {
  const { project, run, readFiles } = createProject();
  await run();
  const lock = FileLock.tryAcquire(project.getPath("results/.segflow-lock"));
  const tryAcquire = vi.spyOn(FileLock, "tryAcquire");
  const waitForRetry = async () => {
    for (tryAcquire.mockClear(); tryAcquire.mock.calls.length < 2;) await setTimeout(10);
  };

  const refusedRun = run({ param: ["word=new"] });
  await waitForRetry();
  const clock = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 60_000);
  await expect(refusedRun).rejects.toThrow("Another run is writing to results.");
  clock.mockRestore();

  const waitingRun = run({ param: ["word=new"] });
  await waitForRetry();
  expect(readOutputFiles(project.getPath("results"))).toEqual(OLD_OUTPUTS);
  lock.release();
  await waitingRun;
  expect(readFiles()).toEqual(NEW_OUTPUTS);
});
