import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, statfsSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { InputPool } from "../../../engine/command/input-pool.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { readDirectoryContents } from "../../support/project.ts";

vi.mock("node:fs", async (importOriginal) => {
  const fs = await importOriginal<typeof import("node:fs")>();
  // The type is fixed, because the pool reuses nothing if the temporary directory is on tmpfs.
  return { ...fs, statfsSync: vi.fn((path) => ({ ...fs.statfsSync(path), type: 0 })) };
});
vi.mock("../../../engine/command/file.type.ts", async (importOriginal) => ({
  ...(await importOriginal<object>()),
  tryCloneFile: async () => false,
}));

function createFixture() {
  const tiles = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`tiles/level/${index}`, "raw"]));
  const directory = createTempDirectory({ ...tiles, slide: "raw" });
  const getPath = (name) => join(directory, name);
  mkdirSync(getPath("pool"));
  const pool = new InputPool(getPath("pool"));
  return {
    pool,
    getPath,
    leaseCopy: (source, target) => pool.leaseCopy(getPath(source), getPath(target), new AbortController().signal),
    runScript: (script) => execFileSync("sh", ["-ec", script], { cwd: directory }),
  };
}

test("a later task reuses the unmodified files of a directory, and receives the rest anew", async () => {
  const { pool, getPath, leaseCopy, runScript } = createFixture();
  const expectedFiles = readDirectoryContents(getPath("tiles"));
  const copy = await leaseCopy("tiles", "first");
  const { ctimeMs } = statSync(getPath("first/level/0"));
  runScript(`cd first/level; touch -r 1 time; printf new > 1; touch -r time 1
    rm 2 3; ln -s "$PWD/../../tiles" 3; mkdir extra; touch extra/file`);
  pool.releaseCopy(copy);
  await leaseCopy("tiles", "second");
  expect(statSync(getPath("second/level/0")).ctimeMs).toBe(ctimeMs);
  expect(readDirectoryContents(getPath("second"))).toEqual(expectedFiles);
  expect(readDirectoryContents(getPath("tiles"))).toEqual(expectedFiles);
});

test("a copy that was replaced by a link to the original is discarded without following the link", async () => {
  const { pool, getPath, leaseCopy, runScript } = createFixture();
  const copy = await leaseCopy("tiles", "first");
  runScript("rm -r first; ln -s tiles first");
  pool.releaseCopy(copy);
  await leaseCopy("tiles", "second");
  expect(Object.keys(readDirectoryContents(getPath("tiles")))).toHaveLength(100);
  expect(statSync(getPath("second")).ino).not.toBe(statSync(getPath("tiles")).ino);
});

test("a large file is leased to one task at a time, and is reused until it is modified", async () => {
  const { pool, getPath, leaseCopy, runScript } = createFixture();
  truncateSync(getPath("slide"), 16 << 20);
  const [first, second] = [await leaseCopy("slide", "first"), await leaseCopy("slide", "second")];
  const { ino, mtimeMs } = statSync(getPath("first"));
  runScript("printf new 1<> second");
  pool.releaseCopy(first);
  pool.releaseCopy(second);
  await leaseCopy("slide", "third");
  expect(statSync(getPath("third"))).toMatchObject({ ino, mtimeMs });
  expect(["slide", "third"].map((name) => readFileSync(getPath(name)).toString("latin1", 0, 3))).toEqual([
    "raw",
    "raw",
  ]);
});

test("on a full disk, idle copies are removed, and then the error names the input and its size", async () => {
  const { pool, getPath, leaseCopy } = createFixture();
  pool.releaseCopy(await leaseCopy("tiles", "first"));
  truncateSync(getPath("slide"), 16 << 20);
  const fullDisk = { ...statfsSync(getPath("pool")), bavail: 1 };
  vi.mocked(statfsSync).mockReturnValueOnce(fullDisk).mockReturnValueOnce(fullDisk);
  await expect(leaseCopy("slide", "second")).rejects.toThrow(/private copy of .*slide \(16.0 MB\).* too little space/);
  expect(readDirectoryContents(getPath("pool"))).toEqual({});
});
