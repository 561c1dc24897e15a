import { expect, test } from "vitest";
import { Project } from "../../../support/project.ts";

const createPipeline = (sourceStep: string, k: number) => `steps:
  source: ${sourceStep}
  transform: { use: transform, with: { cells: $source.cells, method: raw } }
  knn: { use: knn, with: { cells: $transform.cells, k: ${k} } }
  leiden: { use: leiden, with: { neighbors: $knn.neighbors } }
outputs: { labels.csv: $leiden.labels }`;

const CELLS_CSV = ["cell,CD3", ...Array.from({ length: 25_000 }, (_, row) => `${row + 1},${row}.5`)].join("\n");

test.each([
  [
    "{ use: choose-markers, with: { cells: cells.csv } }",
    16_000,
    [/^Step "leiden".*at most 22\d{3} cells, and there are 25000/],
  ],
  ["{ use: choose-markers, with: { cells: cells.csv } }", 20_000, [/^Step "knn".*Choose a k of at most 19999/]],
  ["{ use: keep-cells, with: { cells: cells.csv, keep: cells.csv } }", 16_000, []],
])("the plan reports a size limit only if the cell count is known: %s, k = %i", async (sourceStep, k, messages) => {
  const { problems } = await Project.create(createPipeline(sourceStep, k), { "cells.csv": CELLS_CSV }).plan();
  expect(problems).toEqual(messages.map((message) => expect.stringMatching(message)));
});

test("a computed table that is too large for Leiden is rejected before the neighbor search starts", async () => {
  const moduleSource = `import { defineModule, numberColumn, table } from "segflow";
export default defineModule({
  name: "generate",
  summary: "",
  inputs: {},
  params: {},
  outputs: { cells: table },
  run: () => ({ cells: { rows: 6e5, columns: [numberColumn("CD3", new Float64Array(6e5).fill(0.5), "marker")] } }),
});`;
  const project = Project.create(createPipeline("{ use: ./generate.ts }", 700), { "generate.ts": moduleSource });
  const startedSteps: unknown[] = [];
  const { status, failures } = await project.run({
    listener: (event) => event.kind === "started" && startedSteps.push(event.task.step),
  });
  expect([status, startedSteps]).toEqual(["bad input", ["source", "transform"]]);
  expect(failures).toEqual([expect.stringMatching(/^Step "leiden".*at most 49\d{4} cells, and there are 600000/)]);
});
