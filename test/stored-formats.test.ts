import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CacheIndex } from "../cache/cache-index.ts";
import { runPipelineCli, spawnSegflow } from "./support/cli.ts";
import { writeFiles } from "./support/directories.ts";
import { catalog, readDirectoryContents } from "./support/project.ts";
import { extractReleaseFixture } from "./support/release-fixture.ts";

function openProject() {
  const directory = extractReleaseFixture("project");
  const [runId] = readdirSync(join(directory, ".segflow/runs"));
  const readStdout = async (...args) => {
    const { exitCode, stdout, stderr } = await spawnSegflow(directory, ...args);
    expect(exitCode, stderr).toBe(0);
    return stdout;
  };
  return { directory, runId, readStdout };
}

describe("files that release 0.2.1 stored", () => {
  test("the cache verifies, and its index still maps each task key to stored objects", async () => {
    const { directory, runId, readStdout } = openProject();
    const objects = readDirectoryContents(join(directory, ".segflow/objects"));
    expect(await readStdout("cache", "verify")).toContain("10 files");
    expect(readDirectoryContents(join(directory, ".segflow/objects"))).toEqual(objects);

    const { executed } = JSON.parse(readFileSync(join(directory, ".segflow/runs", runId, "run.json"), "utf8"));
    const index = new CacheIndex(join(directory, ".segflow"), true);
    const digests = executed.flatMap(({ key }) => Object.values(index.get("results", key)));
    index.close();
    expect(new Set(digests)).toEqual(new Set(Object.keys(objects).map((path) => path.replace("/", ""))));
  });

  test("plan explains a rerun from the stored key history", async () => {
    const stdout = await openProject().readStdout("plan", "stored.yaml", "--param", "statistic=median");
    expect(stdout).toContain('parameter "statistic" changed from "mean" to "median"');
  });

  test("runs, why and diff read the run record, and diff reads its cached table", async () => {
    const { directory, runId, readStdout } = openProject();
    expect(await readStdout("runs")).toMatch(new RegExp(`${runId} +done .* 4 +0 +stored.yaml`));
    expect(await readStdout("why", "train")).toContain(runId);

    await runPipelineCli(directory, "stored.yaml", "--param", "statistic=median");
    const diff = await readStdout("diff");
    expect(diff).toContain("statistic: mean -> median");
    expect(diff).toContain("DAPI: mean 1891 -> 1504 (52 of 52 cells differ,");
    expect(diff).not.toContain("data/");
  });

  test("the pixel classifier produces the stored probabilities", async () => {
    const { directory } = openProject();
    const pipeline = `
name: classify
steps:
  classify:
    use: classify-pixels
    with: { image: data/image.tiff, panel: data/panel.csv, classifier: results/pixels.classifier }
outputs:
  probabilities.tiff: $classify.probabilities`;
    writeFiles(directory, { "classify.yaml": pipeline });
    await runPipelineCli(directory, "classify.yaml", "--out", "new");
    const readProbabilities = (name) => readFileSync(join(directory, name, "probabilities.tiff"));
    expect(readProbabilities("new")).toEqual(readProbabilities("results"));
  });
});

test("values have the storage digest of release 0.5.0, without which the viewer refuses that release's runs", () => {
  expect(catalog.storageDigest).toBe("1a38d9f96bb820d82a09dd8feb4e3ce14347e6ecdbbcfd939da2b33ccfbbe7eb");
});
