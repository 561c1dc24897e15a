import * as fc from "fast-check";
import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import { parseClaims } from "../../../../modules/io/parse-claims.ts";
import { mean } from "../../../../modules/numerics/statistics.ts";
import { Cohort } from "../../../../modules/robustness/claims/cohort.ts";
import testClaims from "../../../../modules/robustness/claims/test-claims.module.ts";
import { cohortGates as gates, stackSampleTables } from "../../../support/cohort.ts";
import { createTable } from "../../../support/tables.ts";

const TYPES = { T: "T cell", C: "CD8 T", B: "B cell", M: "Macrophage" };

/**
 * Tests `claim` on samples that are each a linear sequence of cells, encoded as one letter per cell. A B cell has a
 * CD20 intensity of 100, and the fraction `leak` of that intensity is divided between the cell's two neighbors.
 */
async function runClaim(claim, rows, leak = 0) {
  const sheet = rows.map(([patient, group], index) => ({ sample: `s${index}`, patient, group, area_mm2: 0.5 }));
  const poolTables = (createColumns) =>
    stackSampleTables(
      sheet,
      rows.map(([, , chain]) =>
        createTable(
          createColumns(
            [...chain],
            [...chain].map((_, index) => index),
          ),
        ),
      ),
    );
  const getTrueCd20 = (letter) => (letter === "B" ? 100 : 0);
  const getMeasuredCd20 = (chain, index) =>
    (1 - leak) * getTrueCd20(chain[index]) +
    (leak * (getTrueCd20(chain[index - 1]) + getTrueCd20(chain[index + 1]))) / 2;
  const createOnes = (cell) => cell.map(() => 1);
  const { results } = await apply(testClaims, {
    claims: parseClaims({ claims: { it: claim } }),
    cells: await poolTables((chain, cell) => ({
      cell,
      CD20: cell.map((index) => getMeasuredCd20(chain, index)),
      CD3: createOnes(cell),
      CD8: createOnes(cell),
      CD68: createOnes(cell),
    })),
    labels: await poolTables((chain, cell) => ({ cell, label: chain.map((letter) => TYPES[letter]) })),
    contacts: await poolTables((_, cell) => ({
      cell: cell.slice(1),
      neighbor: cell.slice(0, -1),
      border: createOnes(cell.slice(1)),
    })),
    samples: tableFromRecords(sheet),
    gates,
  });
  return tableRecords(results)[0];
}

/** Returns a chain of 100 cells, of which `count` are T cells. */
const createChain = (count) => "T".repeat(count).padEnd(100, "M");
const createGroupRows = (name, counts, prefix = name) =>
  counts.map((count, index) => [`${prefix}${index}`, name, createChain(count)]);
const MORE_T = { share: "T cell", higher_in: "a" };

test("a patient's samples are pooled into one value, and a type includes its subtypes", async () => {
  const splitPatientRows = [
    ["x", "a", "C".repeat(20)],
    ["x", "a", "T".repeat(10).padEnd(80, "M")],
  ];
  const rows = [...splitPatientRows, ...createGroupRows("a", [42, 35, 51]), ...createGroupRows("b", [12, 20, 17])];
  expect(await runClaim(MORE_T, rows)).toMatchObject({ units: 7, p: expect.closeTo(0.008795419, 8), holds: 1 });
  expect(await runClaim({ share: "T cell", lower_in: "a" }, rows)).toMatchObject({ agrees: 0, holds: 0 });
  // The pooled patient has twice the area.
  const { estimate } = await runClaim({ density: "T cell", higher_in: "a" }, rows);
  expect(estimate).toBeCloseTo((30 + 84 + 70 + 102) / 4 - (24 + 40 + 34) / 3);
});

test("patients in both groups are compared by a paired test", async () => {
  const rows = [...createGroupRows("a", [30, 42, 35, 99], "p"), ...createGroupRows("b", [12, 20, 17], "p")];
  expect(await runClaim(MORE_T, rows)).toMatchObject({
    units: 3,
    p: expect.closeTo(0.0047225766, 8),
    note: "Left out: 1 patient in only one group.",
  });
});

test("many samples of two patients are too few for a test", async () => {
  const rows = [50, 51, 52].flatMap((count) => [
    ...createGroupRows("a", [count, count]),
    ...createGroupRows("b", [1, 2, 3]),
  ]);
  expect(await runClaim(MORE_T, rows)).toMatchObject({
    tested: 0,
    holds: 0,
    agrees: 1,
    shortage: "a test needs 3 patients in each group, and this has 2 and 3",
  });
});

test("a cutoff claim is evaluated from one sample, and has a confidence interval with three", async () => {
  const claim = { patient: "x", share: "T cell", above: "10%" };
  const createSampleRows = (counts) => counts.map((count) => ["x", "", createChain(count)]);
  expect(await runClaim(claim, createSampleRows([11]))).toMatchObject({
    estimate: 11,
    holds: 1,
    low: Number.NaN,
    p: Number.NaN,
  });
  expect(await runClaim(claim, createSampleRows([10]))).toMatchObject({ tested: 1, holds: 0 });
  expect(await runClaim(claim, createSampleRows([18, 22, 18]))).toMatchObject({
    low: expect.closeTo(13.596463, 5),
    holds: 1,
  });
});

test("leak_needed is the ratio of a type's signal to that of its neighbors, and a circular claim is noted", async () => {
  const rows = ["p", "q", "r"].map((patient) => [
    patient,
    "",
    `${"TBBBBBBBBBBBBBBBBBBT".repeat(3)}TTTT${"M".repeat(9)}`,
  ]);
  const createClaim = (type) => ({ marker: "CD20", higher_in: type, than: "Macrophage" });
  // A T cell gets half of the leak from its one B cell, which keeps the other 95% of its signal.
  expect((await runClaim(createClaim("T cell"), rows, 0.1)).leak_needed).toBeCloseTo(5 / 95, 2);
  expect((await runClaim(createClaim("B cell"), rows, 0.1)).leak_needed).toBeCloseTo(95 / 5, 0);
  expect((await runClaim(createClaim("B cell"), rows)).note).toBe(
    "CD20 helps to define these types, so the gates decide much of the result.",
  );
});

test("an unknown name is rejected with a suggestion", async () => {
  const rows = [...createGroupRows("a", [1]), ...createGroupRows("b", [1])];
  await expect(runClaim({ ...MORE_T, share: "T cells" }, rows)).rejects.toThrow(
    'no cell type "T cells". Did you mean "T cell"?',
  );
  await expect(runClaim({ ...MORE_T, higher_in: "A" }, rows)).rejects.toThrow('group "A". Did you mean "a"?');
  await expect(runClaim({ marker: "CD200", higher_in: "T cell" }, rows)).rejects.toThrow('Did you mean "CD20"?');
});

const listPermutations = (items) =>
  items.length < 2
    ? [items]
    : items.flatMap((item, index) => listPermutations(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));

test("the expected contacts and their variance are those over all permutations, even for types that overlap", () => {
  const cell = [0, 1, 2, 3, 4];
  const cells = createTable({ cell });
  const contacts = createTable({ cell: [0, 0, 0, 1, 3], neighbor: [1, 2, 3, 2, 4], border: [1, 1, 1, 1, 1] });
  const contactGraph = new Cohort({ cells, contacts }).requireGraph();
  const countContacts = (kinds) =>
    contactGraph.countContacts(
      Uint8Array.from(kinds, (kind: number) => kind & 1),
      Uint8Array.from(kinds, (kind: number) => kind >> 1),
    );
  fc.assert(
    fc.property(fc.array(fc.nat(3), { minLength: 5, maxLength: 5 }), (kinds) => {
      const counts = listPermutations(kinds).map((order) => countContacts(order)[0].observed);
      const [{ expected, variance }] = countContacts(kinds);
      expect(expected).toBeCloseTo(mean(counts), 12);
      expect(variance).toBeCloseTo(mean(counts.map((count) => (count - expected) ** 2)), 12);
    }),
    { seed: 1, numRuns: 30 },
  );
});
