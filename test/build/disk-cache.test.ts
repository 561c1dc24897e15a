import { readFileSync, writeFileSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { expect, test } from "vitest";
import { computeWithDiskCache } from "../../build/disk-cache.ts";
import { REPOSITORY_ROOT } from "../../build/sources.ts";
import { createTempDirectory } from "../support/directories.ts";

test("caches a result until an imported file changes, including a change during the build", async () => {
  const directory = createTempDirectory({ "main.ts": "", "used.ts": "old" });
  const [entryPath, dependencyPath] = ["main.ts", "used.ts"].map((name) => join(directory, name));
  const toRelativePath = (path: string) => relative(REPOSITORY_ROOT, path).replaceAll(sep, "/");
  const inputs = {
    [toRelativePath(entryPath)]: { imports: [{ path: toRelativePath(dependencyPath) }] },
    [toRelativePath(dependencyPath)]: { imports: [] },
  };
  const runBuild = async (duringBuild = () => {}) => {
    const values = await computeWithDiskCache({ inputs } as never, [entryPath], async () => {
      duringBuild();
      return [readFileSync(dependencyPath, "utf8")];
    });
    return values[entryPath];
  };

  expect(await runBuild(() => writeFileSync(dependencyPath, "new"))).toBe("new");
  writeFileSync(dependencyPath, "old");
  expect(await runBuild()).toBe("old");
  expect(await runBuild(() => expect.unreachable())).toBe("old");
  writeFileSync(dependencyPath, "newer");
  expect(await runBuild()).toBe("newer");
});
