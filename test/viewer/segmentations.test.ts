import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildRunGraph } from "../../engine/records/run-graph.ts";
import { prepareRun } from "../../engine/run/prepare.ts";
import { RecordedRun } from "../../viewer/server/recorded-run.ts";
import {
  findTypeResult,
  formatCoordinates,
  listCellResults,
  listSegmentations,
} from "../../viewer/server/segmentations.ts";
import { createTempDirectory } from "../support/directories.ts";
import { catalog } from "../support/project.ts";

/** Describes what the viewer finds in the graph of a pipeline, which is planned but not run. */
async function describeSegmentations(pipeline, ...param) {
  const cacheDirectory = createTempDirectory({ "runs/1/run.json": "" });
  const { plan } = await prepareRun({ pipeline, param, cache: cacheDirectory, out: createTempDirectory() }, catalog);
  const graph = buildRunGraph(plan, {
    storageDigest: catalog.storageDigest,
    getOutputDigest: () => undefined,
    redactLiteral: (value) => value,
  });
  writeFileSync(join(cacheDirectory, "runs/1/graph.json"), JSON.stringify(graph));
  const run = new RecordedRun({ cacheDirectory, record: { id: "1" } }, catalog.storageDigest);
  return listSegmentations(run).map((segmentation) => {
    const results = listCellResults(run, segmentation);
    return {
      name: `${segmentation.family} ${formatCoordinates(segmentation.coordinates)}`.trim(),
      isMeasured: segmentation.measurements.size > 0,
      types: findTypeResult(results)?.title,
      results: results.map(({ title }) => title),
    };
  });
}

test("robustness has the reference first, with its stability, and then each perturbed copy", async () => {
  const [reference, ...others] = await describeSegmentations("robustness", "replicates=2", "f1=[70]");
  expect(reference).toMatchObject({ name: "reference", isMeasured: true, types: "phenotype" });
  expect(reference.results).toEqual(expect.arrayContaining(["stability/types", "stability/cluster"]));
  expect(reference.results.filter((title) => title.startsWith("remedies"))).toEqual([]);
  expect(others.filter(({ types }) => types).map(({ name }) => name)).toEqual(
    ["own F1", "F1 70"].flatMap((level) => [1, 2].map((replicate) => `perturb ${level}, replicate ${replicate}`)),
  );
});

test.each([
  ["compare-segmentations", { name: "masks sim-careful", isMeasured: true, types: "phenotype" }],
  ["segment", { name: "segment", isMeasured: true, types: undefined }],
  ["miriam", { name: "segment/combine", isMeasured: true }],
  ["fit-errors", { name: "simulate", isMeasured: false }],
])("%s opens on its main segmentation", async (pipeline, expected) => {
  expect((await describeSegmentations(pipeline))[0]).toMatchObject(expected);
});

test("error-study lists each clustering once, without its seeds", async () => {
  const [{ types, results }] = await describeSegmentations("error-study", "replicates=1", "f1=[80]");
  expect(types).toMatch(/^phenotype/);
  expect(results.filter((title) => title.startsWith("leiden")).length).toBeGreaterThan(1);
  expect(results.filter((title) => title.includes("seed"))).toEqual([]);
});

test("a user's pipeline shows its mask file, and the table of a command that analyzes its cells", async () => {
  const steps = {
    measure: { use: "featurize", with: { image: "image.tiff", mask: "mask.tiff" } },
    score: { use: "command", with: { run: ["cat", "cells.csv"], inputs: { "cells.csv": "$measure.cells" } } },
    joined: { use: "join-cells", with: { cells: "$measure.cells", labels: { score: "$score.stdout" } } },
  };
  const directory = createTempDirectory({
    "image.tiff": "",
    "mask.tiff": "",
    "p.yaml": JSON.stringify({ name: "p", steps, outputs: { "cells.csv": "$joined.cells" } }),
  });
  expect(await describeSegmentations(join(directory, "p.yaml"))).toEqual([
    { name: "measure mask", isMeasured: true, types: undefined, results: ["score"] },
  ]);
});
