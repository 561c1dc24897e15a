import { expect, test } from "vitest";
import { tableFromRecords } from "../../../../modules/data/table.ts";
import { parseClaims } from "../../../../modules/io/parse-claims.ts";
import { computeNormalPValue } from "../../../../modules/robustness/claims/inference.ts";
import { fitCoefficient } from "../../../../modules/robustness/claims/linear-model.ts";
import { createCellTables, evaluateClaimsByName } from "../../../support/spatial-cohort.ts";

// The expected values were recorded from SciPy, and from statsmodels' OLS, WLS, survdiff and PHReg with Efron's ties.
const COLUMNS = {
  group: [..."aaaaaabbbbbb"],
  percent: [31, 42, 35, 51, 28, 44, 22, 15, 30, 27, 12, 35],
  age: [61, 55, 70, 48, 66, 52, 58, 73, 45, 50, 64, 49],
  site: [1, 1, 1, 1, 0, 0, 1, 0, 0, 0, 0, 1],
  "OS (months)": [5, 8, 8, 12, 3, 15, 20, 8, 22, 30, 17, 25],
  died: [1, 1, 1, 0, 1, 1, 1, 1, 0, 0, 1, 1],
};
const cellTables = createCellTables(
  COLUMNS.percent.flatMap((percent, index) =>
    Array.from({ length: 100 }, (_, x) => ({ sample: `s${index}`, label: x < percent ? "T" : "M", x, y: 0 })),
  ),
);

/** Tests `claim` with a sheet of text fields, in which `overrides` replaces or adds columns. */
function runClaim(claim, overrides: Record<string, readonly unknown[]> = {}, isReversed = false) {
  const columns = Object.entries({ ...COLUMNS, ...overrides });
  const rows = COLUMNS.group.map((_, index) => ({
    sample: `s${index}`,
    ...Object.fromEntries(columns.map(([name, values]) => [name, String(values[index])])),
  }));
  const samples = tableFromRecords(isReversed ? rows.toReversed() : rows);
  return evaluateClaimsByName(parseClaims({ claims: { it: claim } }), { ...cellTables, samples }).it;
}

const closeTo = (value: number) => expect.closeTo(value, 6);
const MORE_T = { share: "T", higher_in: "a" };
const SHORTER = { survival: "shorter", in: "a" };

test.each([
  [0.5, 0.6170750774519738],
  [2.9, 0.003731626600768075],
  [3.1, 0.0019352064264367126],
  [9, 2.2571768119076647e-19],
])("the normal p-value of %d", (z, p) => {
  expect(computeNormalPValue(z) / p).toBeCloseTo(1, 10);
});

test("weighted least squares has statsmodels' classical and HC2 standard errors", () => {
  const { percent, group, age, site } = COLUMNS;
  const [weights, effect] = [percent.map((_, index) => index + 1), group.map((name) => Number(name === "a"))];
  expect(fitCoefficient(percent, weights, effect, [percent.map(() => 1), age, site])).toMatchObject({
    classical: { estimate: closeTo(16.20155833), standardError: closeTo(2.60481456), degreesOfFreedom: 8 },
    // The degrees of freedom are from the eigenvalues of the variance's quadratic form, in NumPy.
    robust: { standardError: closeTo(2.578087), degreesOfFreedom: closeTo(4.96549767) },
  });
});

test("equally well measured units get Welch's test, and covariates a regression", () => {
  expect(runClaim(MORE_T)).toMatchObject({
    test: "Welch's t-test",
    p: closeTo(0.01432231),
    p_plain: closeTo(0.01432231),
  });
  expect(runClaim({ ...MORE_T, adjust_for: ["age", "site"] })).toMatchObject({
    estimate: closeTo(15.42103687),
    p_plain: closeTo(0.00050408),
    test: expect.stringContaining("adjusted for age and site"),
    holds: 1,
  });
});

test("a batch column is adjusted for by default, and is untestable if it coincides with the groups", () => {
  expect(runClaim(MORE_T, { "Staining batch": COLUMNS.site }).estimate).toBe(
    runClaim({ ...MORE_T, adjust_for: "site" }).estimate,
  );
  const batch = [..."111222333444"];
  expect(runClaim(MORE_T, { batch })).toMatchObject({
    tested: 0,
    holds: 0,
    shortage: "batch coincides with the groups, so their effects cannot be separated",
  });
  expect(runClaim({ ...MORE_T, adjust_for: [] }, { batch })).toEqual(runClaim(MORE_T));
  expect(runClaim(MORE_T, { batch: [..."ABCDEFGHIJKL"] })).toEqual(runClaim(MORE_T));
});

test("a unit with a missing covariate is left out, and text among numbers is an error", () => {
  const claim = { ...MORE_T, adjust_for: "age" };
  const replaceAge = (field: string) => ({ age: [field, ...COLUMNS.age.slice(1)] });
  expect(runClaim(claim, replaceAge("NA"))).toMatchObject({
    units: 11,
    note: "Left out: 1 sample with no value of age.",
  });
  expect(() => runClaim(claim, replaceAge(">89"))).toThrow('"age" column has ">89" for s0. Expected a number');
  expect(() => runClaim({ ...MORE_T, adjust_for: "Age" })).toThrow('no column "Age". Did you mean "age"?');
});

test("survival by group has the log-rank p-value and the Cox estimate, in any row order", () => {
  expect(runClaim(SHORTER)).toMatchObject({
    estimate: closeTo(3.27375611),
    low: closeTo(0.0987571),
    high: closeTo(6.44875512),
    plain_test: "log-rank test",
    p_plain: closeTo(0.01434001),
    holds: 1,
  });
  expect(runClaim({ survival: "longer", in: "a" })).toMatchObject({ agrees: 0, holds: 0 });
  expect(runClaim(SHORTER, { died: COLUMNS.died.map((died) => (died ? "Dead" : "Alive")) }, true)).toEqual(
    runClaim(SHORTER),
  );
});

test("Cox models with a covariate, and of a measure per standard deviation, match statsmodels", () => {
  expect(runClaim({ ...SHORTER, adjust_for: "age" })).toMatchObject({
    estimate: closeTo(3.76463068),
    standard_error: closeTo(1.68902002),
    p_plain: closeTo(0.02582159),
  });
  const expected = { estimate: closeTo(-0.10128803), p_plain: closeTo(0.85518599), agrees: 1, holds: 0 };
  expect(runClaim({ share: "T", survival: "longer" })).toMatchObject(expected);
  expect(runClaim({ column: "percent", survival: "longer" })).toMatchObject(expected);
});

test("a group with no events has a finite estimate, and two events are too few", () => {
  const result = runClaim(SHORTER, { died: [..."111111000000"] });
  expect(result).toMatchObject({ holds: 1, note: expect.stringContaining("one-step estimate") });
  expect(result.estimate).toBeLessThan(5);
  expect(runClaim(SHORTER, { died: [..."110000000000"] }).shortage).toBe("a test needs 3 events, and this has 2");
});

test.each([
  [{}, { died: [..."121212121212"] }, '"died" column has "2" for s1'],
  [{}, { time: COLUMNS.age }, 'column under "time". It has: OS (months), time.'],
  [{ event: "censored" }, { censored: COLUMNS.died }, "1 could mean either an event or censoring"],
  [{ event: "Alive" }, { Alive: [..."YNYNYNYNYNYN"] }, "Y could mean either"],
  [{ event: "survived" }, { survived: COLUMNS.died }, "1 could mean either"],
  [{ event: "CNSR" }, { CNSR: COLUMNS.died }, "1 could mean either"],
  [{ event: "relapse_free" }, { relapse_free: COLUMNS.died }, "1 could mean either"],
  [{}, { patient: [..."ppqrstuvwxyz"] }, 'The samples of p have different values in "OS (months)": 5, 8'],
])("an ambiguous outcome is an error: %j %j", (keys, overrides, message) => {
  expect(() => runClaim({ ...SHORTER, ...keys }, overrides)).toThrow(message);
});

test("an adjusted paired test is the intercept of a regression of the patients' differences", () => {
  // The differences are 9, 27, 5, 24, 16 and 9, and those in site are 0, 1, 1, 1, 0 and -1.
  const result = runClaim({ ...MORE_T, adjust_for: "site" }, { patient: [..."pqrstupqrstu"] });
  const slope = (27 + 5 + 24 - 9 - 6 * (1 / 3) * 15) / (4 - 6 / 9);
  expect(result).toMatchObject({ units: 6, estimate: closeTo(15 - slope / 3) });
});
