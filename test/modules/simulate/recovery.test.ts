import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { type Part, serial } from "../../../engine/module/index.ts";
import { type Table, tableRecords } from "../../../modules/data/table.ts";
import { stackTables } from "../../../modules/data/table-stack.ts";
import featurize from "../../../modules/features/featurize.module.ts";
import qualityControl from "../../../modules/features/quality-control.module.ts";
import { readGates } from "../../../modules/io/gates/gates-file.ts";
import { mean } from "../../../modules/numerics/statistics.ts";
import gmmGate from "../../../modules/phenotype/gmm-gate.module.ts";
import { LIVER_CELL_TYPES } from "../../../modules/simulate/cell-types.ts";
import { REPOSITORY_ROOT } from "../../support/directories.ts";
import { getParamDefaults, runSimulateTissue } from "./support.ts";

const task = { parallel: serial };
let cells: { truth: unknown; gated: unknown }[];

beforeAll(async () => {
  const truth = new Map<string, unknown>();
  const parts: Part<Table>[] = [];
  for (const seed of ["simulated-1", "simulated-2"]) {
    const sample = await runSimulateTissue({ seed });
    for (const { cell, label } of tableRecords(sample.types)) truth.set(`${seed} ${cell}`, label);
    const measured = await featurize.run({ ...getParamDefaults(featurize), ...sample }, task);
    const qualityResult = await qualityControl.run({ ...getParamDefaults(qualityControl), ...measured }, task);
    parts.push({ at: [["sample", seed]], load: async () => qualityResult.cells });
  }
  const gates = await readGates(join(REPOSITORY_ROOT, "configs/gates/liver.yaml"));
  const { labels } = await gmmGate.run({ ...getParamDefaults(gmmGate), cells: await stackTables(parts), gates }, task);
  cells = tableRecords(labels).map(({ sample, cell, label }) => ({
    truth: truth.get(`${sample} ${cell}`),
    gated: label,
  }));
}, 60_000);

const filterByType = (type: string) => cells.filter(({ truth }) => truth === type);
const computeAccuracy = (subset: typeof cells) => mean(subset.map(({ truth, gated }) => Number(truth === gated)));

test("the study's two samples keep over 5,000 cells, with rare types among them", () => {
  expect(cells.length).toBeGreaterThan(5500);
  const counts = LIVER_CELL_TYPES.map((type) => filterByType(type).length);
  expect(Math.min(...counts)).toBeGreaterThan(50);
  expect(Math.min(...counts)).toBeLessThan(0.02 * cells.length);
});

test("gates on the true mask recover the true types, though not perfectly", () => {
  const recalls = LIVER_CELL_TYPES.map((type) => computeAccuracy(filterByType(type)));
  expect(computeAccuracy(cells)).toBeGreaterThan(0.9);
  expect(computeAccuracy(cells)).toBeLessThan(0.97);
  expect(mean(recalls)).toBeGreaterThan(0.85);
  expect(Math.min(...recalls)).toBeGreaterThan(0.6);
});
