import { beforeAll, expect, test } from "vitest";
import { COHORT_MARKERS, generateCohortCells } from "../../../../modules/simulate/cohort/patient.ts";
import {
  countRunsByClaim,
  createSampleSheet,
  evaluateClaims,
  NULL_CLAIMS,
  stackSampleTables,
} from "../../../support/cohort.ts";
import { createTable } from "../../../support/tables.ts";

// The cells lie on a grid, with their true types and no image, so that 200 cohorts run quickly. The benchmark
// test/bench/verdicts.ts covers cohorts with images.
const [SEED_COUNT, SIDE] = [200, 12];
const sheet = createSampleSheet(8, 3);
const cell = Array.from({ length: SIDE * SIDE }, (_, index) => index);
const pairs = cell.flatMap((index) => [
  ...(index % SIDE > 0 ? [[index - 1, index]] : []),
  ...(index >= SIDE ? [[index - SIDE, index]] : []),
]);
const grid = createTable({
  cell: pairs.map(([first]) => first),
  neighbor: pairs.map(([, second]) => second),
  border: pairs.map(() => 1),
});
const runs = [];
const runsBySample = [];

beforeAll(async () => {
  const contacts = await stackSampleTables(
    sheet,
    sheet.map(() => grid),
  );
  const bySample = sheet.map((row) => ({ ...row, patient: "" }));
  for (let seed = 1; seed <= SEED_COUNT; seed++) {
    const simulatedCells = sheet.map((row) =>
      generateCohortCells({ ...row, seed, cd8_factor: 1, aggregates: false }, SIDE),
    );
    const createMarkerColumns = (sampleCells) =>
      Object.fromEntries(COHORT_MARKERS.map((name, index) => [name, sampleCells.map(({ levels }) => levels[index])]));
    const cells = await stackSampleTables(
      sheet,
      simulatedCells.map((sampleCells) => createTable({ cell, ...createMarkerColumns(sampleCells) })),
    );
    const labels = await stackSampleTables(
      sheet,
      simulatedCells.map((sampleCells) => createTable({ cell, label: sampleCells.map(({ type }) => type) })),
    );
    runs.push(await evaluateClaims(NULL_CLAIMS, sheet, { cells, labels, contacts }));
    runsBySample.push(await evaluateClaims({ claims: [NULL_CLAIMS.claims[2]] }, bySample, { cells, labels, contacts }));
  }
}, 120_000);

// Binomial(200, 0.05) lies within these bounds 99.5% of the time.
const [MIN_REJECTIONS, MAX_REJECTIONS] = [3, 19];

test("under the null hypothesis, each kind of test rejects in about 5% of 200 cohorts", () => {
  const rejected = countRunsByClaim(runs, ({ p }) => p < 0.05);
  for (const [claim, count] of Object.entries(rejected)) {
    expect(count, claim).toBeGreaterThanOrEqual(MIN_REJECTIONS);
    expect(count, claim).toBeLessThanOrEqual(MAX_REJECTIONS);
  }
});

test("Holm's correction controls the family-wise error rate of the six claims", () => {
  expect(runs.filter((rows) => rows.some(({ p_adjusted }) => p_adjusted < 0.05)).length).toBeLessThanOrEqual(
    MAX_REJECTIONS,
  );
});

test("treating samples as independent patients inflates the false positive rate", () => {
  expect(runsBySample.filter(([{ p }]) => p < 0.05).length).toBeGreaterThan(2 * MAX_REJECTIONS);
});
