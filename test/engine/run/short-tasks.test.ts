import { expect, test } from "vitest";
import { ShortTaskTimer } from "../../../engine/run/short-tasks.ts";
import { Project } from "../../support/project.ts";

test("a step's batch size follows the mean duration of its first 32 or more tasks", () => {
  const timer = new ShortTaskTimer();
  timer.recordBatch("short", 31, 0);
  expect(timer.getBatchSize("short")).toBe(1);
  timer.recordBatch("short", 1, 0);
  timer.recordBatch("medium", 32, 32 * 0.003);
  timer.recordBatch("long", 32, 32);
  expect(["short", "medium", "long", "new"].map((step) => timer.getBatchSize(step))).toEqual([40, 6, 1, 1]);
});

test("short tasks share batches, and each gets the output of its own arguments", async () => {
  const sampleCounts = Array.from({ length: 80 }, (_, index) => (index % 3 === 0 ? 32 : 1));
  const samplesByKey = sampleCounts.map((count, index) => [index + 1, Array(count).fill(`s${index}`)]);
  const project = Project.create(`axes: { n: { count: ${sampleCounts.length} } }
steps:
  classify:
    use: classify-cohort
    with: { samples: { pick: ${JSON.stringify(Object.fromEntries(samplesByKey))}, at: { n: $n } } }
outputs: { sizes.csv: { gather: $classify.size, over: all } }`);
  const { id } = await project.run({ workers: 1 });
  const rows = project.read("results/sizes.csv").trim().split(/\r?\n/).slice(1);
  expect(rows).toEqual(sampleCounts.map((count, index) => `${index + 1},${count}`));
  // The tasks of one batch are recorded with equal shares of its duration.
  const { executed } = JSON.parse(project.read(`.segflow/runs/${id}/run.json`));
  const durations = executed.filter(({ step }) => step === "classify").map(({ seconds }) => seconds);
  expect([durations.length, new Set(durations).size < durations.length]).toEqual([80, true]);
});
