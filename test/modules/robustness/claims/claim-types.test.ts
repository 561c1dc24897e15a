import { expect, test } from "vitest";
import { tableFromRecords } from "../../../../modules/data/table.ts";
import { parseClaims } from "../../../../modules/io/parse-claims.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { cohortGates } from "../../../support/cohort.ts";
import { createCellTables, evaluateClaimsByName } from "../../../support/spatial-cohort.ts";

const sheet = Array.from("aaaabbbb", (group, index) => ({ sample: `s${index}`, group, area_mm2: 1 }));

/**
 * Tests `claim` on samples of 200 cells, of which 60 are CD3+. Those have the label `labelInB` in group `b`, and the
 * sample at `unmeasuredIndex` has no CD3 values.
 */
function runClaim(claim, { labelInB = "T cell", unmeasuredIndex = -1, unions = {}, inputs = {} } = {}) {
  const random = new Random(1);
  const cells = sheet.flatMap(({ sample, group }, index) =>
    Array.from({ length: 200 }, (_, x) => {
      const CD3 = index === unmeasuredIndex ? Number.NaN : (x < 60 ? 30 : 1) * Math.exp(0.2 * random.normal());
      const label = x >= 60 ? "Macrophage" : group === "a" ? "T cell" : labelInB;
      return { sample, label, x, y: 0, markers: { CD3, CD8: 1, CD20: 1, CD68: 1 } };
    }),
  );
  const claims = parseClaims({ claims: { it: claim }, types: unions });
  return evaluateClaimsByName(claims, { ...createCellTables(cells), samples: tableFromRecords(sheet), ...inputs }).it;
}

const MORE_T = { share: "T cell", higher_in: "a" };

test.each(["share", "density"])("the %s of a rule excludes a sample that lacks the rule's marker", (measure) => {
  expect(runClaim({ [measure]: "CD3+", higher_in: "a" }, { unmeasuredIndex: 7 })).toMatchObject({
    estimate: 0,
    units: 7,
    note: expect.stringContaining("CD3 has no values in 1 sample."),
  });
});

test("a sample that lacks a marker is excluded for a gated type, but not for an existing label", () => {
  const types = tableFromRecords([{ type: "T cell", status: "good", gates: "" }]);
  expect(runClaim(MORE_T, { unmeasuredIndex: 7, inputs: { gates: cohortGates, types } }).units).toBe(7);
  expect(runClaim(MORE_T, { unmeasuredIndex: 7, inputs: { gates: cohortGates } }).units).toBe(8);
});

test("two spellings of a label are an error, unless a union lists both or a sign distinguishes them", () => {
  expect(() => runClaim(MORE_T, { labelInB: "t_cell" })).toThrow('"T cell" and "t_cell" differ only in letter case');
  expect(runClaim(MORE_T, { labelInB: "t_cell", unions: { "T cell": ["T cell", "t_cell"] } }).estimate).toBe(0);
  expect(runClaim(MORE_T, { labelInB: "T- cell" }).estimate).toBe(30);
});

test("a share of one label among another is not tested", () => {
  const claim = { patient: "s0", share: "T cell", below: "5%" };
  expect(runClaim({ ...claim, of: "Macrophage" })).toMatchObject({
    tested: 0,
    holds: 0,
    shortage: expect.stringContaining("T cell is not part of Macrophage"),
  });
  expect(runClaim({ ...claim, of: "Both" }, { unions: { Both: ["T cell", "Macrophage"] } }).estimate).toBe(30);
  expect(runClaim({ ...claim, share: "CD3+", of: "Macrophage" })).toMatchObject({ estimate: 0, holds: 1 });
});
