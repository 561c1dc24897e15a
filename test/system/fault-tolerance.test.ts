import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { Random } from "../../modules/numerics/random.ts";
import { runPipelineCli, spawnSegflow } from "../support/cli.ts";
import { REPOSITORY_ROOT } from "../support/directories.ts";
import { Project, readDirectoryContents, readOutputFiles } from "../support/project.ts";

// The pipeline uses only built-in modules, which need no compilation, so tasks start within a fraction of a second.
const pipeline = `
params: { seeds: { type: integer, default: 12 } }
axes: { seed: { count: $params.seeds }, k: [3, 4] }
steps:
  cluster: { use: kmeans, keep: false, with: { cells: cells.csv, clusters: $k, seed: $seed } }
  lines: { use: command, with: { run: [cksum, in.csv], inputs: { in.csv: $cluster.labels } } }
  score: { use: compare-clusterings, with: { reference: { pick: $cluster.labels, at: { k: 3 } }, labels: $cluster.labels } }
outputs:
  scores.csv: { gather: $score.scores, over: all }
  sums.txt: { gather: $lines.stdout, over: all }
  "labels/{seed}-{k}.csv": $cluster.labels
`;

function createProject() {
  const random = new Random("cells");
  const rows = Array.from({ length: 3000 }, (_, row) => `${row + 1},${random.normal()},${random.normal()}\n`);
  return Project.create(pipeline, { "cells.csv": `cell,a,b\n${rows.join("")}` });
}

test("after 15 SIGKILLs at random times, no output is incorrect, and a rerun produces the same bytes", async () => {
  const reference = createProject();
  const { seconds } = await runPipelineCli(reference.directory, "p.yaml");
  const expected = readDirectoryContents(reference.getPath("results"));
  const random = new Random("kills");
  const faultyProject = createProject();
  let killCount = 0;
  while (killCount < 15) {
    const subprocess = spawnSegflow(
      faultyProject.directory,
      "run",
      "p.yaml",
      "--cache-size",
      killCount % 2 ? "1" : "1GB",
    );
    await Promise.race([subprocess, setTimeout(1000 * seconds * random.uniform(0.2, 0.9))]);
    subprocess.kill("SIGKILL");
    const { exitCode, stderr } = await subprocess;
    const actual = readDirectoryContents(faultyProject.getPath("results"));
    if (exitCode === undefined) {
      killCount++;
      expect(expected).toMatchObject(readOutputFiles(faultyProject.getPath("results")));
    } else {
      expect([exitCode, actual], stderr).toEqual([0, expected]);
      for (const directory of ["results", ".segflow"]) rmSync(faultyProject.getPath(directory), { recursive: true });
    }
  }
  await runPipelineCli(faultyProject.directory, "p.yaml");
  expect(readDirectoryContents(faultyProject.getPath("results"))).toEqual(expected);
  expect((await spawnSegflow(faultyProject.directory, "cache", "verify")).exitCode).toBe(0);
});

test("a full disk causes an error without a stack trace, and the run resumes once space is available", async ({
  skip,
}) => {
  const [reference, faultyProject] = [createProject(), createProject()];
  await runPipelineCli(reference.directory, "p.yaml");
  const disk = faultyProject.getPath("disk");
  mkdirSync(disk);
  const mountResult = await execa("mount", ["-t", "tmpfs", "-o", "size=900k", "tmpfs", disk], { reject: false });
  skip(mountResult.failed, "mounting a small disk needs root");
  onTestFinished(() => execa("umount", [disk]).then(() => {}));

  await runPipelineCli(
    faultyProject.directory,
    "p.yaml",
    "--cache",
    "disk/cache",
    "--param",
    "seeds=1",
    "--out",
    "first",
  );
  const { exitCode, stderr } = await spawnSegflow(faultyProject.directory, "run", "p.yaml", "--cache", "disk/cache");
  expect([exitCode, readDirectoryContents(faultyProject.getPath("results"))]).toEqual([1, {}]);
  expect(stderr).toMatch(/The cache disk.cache can't be written.*: no space left on device\. .* --cache/);
  expect(stderr).not.toMatch(/\n\s+at /);
  await execa("mount", ["-o", "remount,size=100m", disk]);
  expect(
    (await runPipelineCli(faultyProject.directory, "p.yaml", "--cache", "disk/cache")).tasks.cached,
  ).toBeGreaterThanOrEqual(6);
  expect(readDirectoryContents(faultyProject.getPath("results"))).toEqual(
    readDirectoryContents(reference.getPath("results")),
  );
});

test("a worker that runs out of memory fails its own task, and the others finish", async () => {
  const { directory } = Project.create(`
axes: { mode: [leak, none] }
steps: { a: { use: ./inject-fault.ts, with: { mode: $mode } } }
outputs: { "{mode}.txt": $a.text }`);
  const args = [
    "--max-old-space-size=200",
    join(REPOSITORY_ROOT, "dist/cli.js"),
    "run",
    "p.yaml",
    "--keep-going",
    "--workers",
    "1",
  ];
  const { exitCode, stderr } = await execa(process.execPath, args, { cwd: directory, reject: false });
  expect([exitCode, readDirectoryContents(join(directory, "results"))["none.txt"]]).toEqual([1, "ok"]);
  expect(stderr).toMatch(/Step "a" \(mode=leak\) failed: .*memory/);
});
