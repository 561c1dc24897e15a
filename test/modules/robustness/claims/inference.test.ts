import { expect, test } from "vitest";
import {
  applyHolmCorrection,
  computeCriticalTValue,
  computeTwoSidedPValue,
  estimateMean,
  estimateMeanDifference,
  runTTest,
} from "../../../../modules/robustness/claims/inference.ts";

// The expected values were computed with SciPy.
test.each([
  [0.1, 2, 0.9294654384141402],
  [2.5, 3.7, 0.07182202291182678],
  [1.96, 1000, 0.050273184955748736],
  [12, 7, 6.358310378185098e-6],
  [40, 30, 1.3726045194406417e-27],
])("t = %d with %d degrees of freedom", (t, degreesOfFreedom, p) => {
  expect(computeTwoSidedPValue(t, degreesOfFreedom) / p).toBeCloseTo(1, 9);
  expect(computeCriticalTValue(p, degreesOfFreedom) / t).toBeCloseTo(1, 8);
});

test("Welch's t-test and the paired t-test match SciPy", () => {
  const createExpectedResult = (low, high, p) => ({
    low: expect.closeTo(low, 6),
    high: expect.closeTo(high, 6),
    p: expect.closeTo(p, 9),
  });
  expect(runTTest(estimateMeanDifference([30, 42, 35, 51], [12, 20, 17]), 0, 0.05)).toEqual(
    createExpectedResult(9.3775654, 36.9557679, 0.008795419),
  );
  expect(runTTest(estimateMean([18, 22, 18]), 0, 0.05)).toEqual(
    createExpectedResult(13.596463, 25.0702036, 0.0047225766),
  );
});

test("p is 1 for identical values, and NaN for a group of two values", () => {
  expect(runTTest(estimateMeanDifference([0, 0, 0], [0, 0, 0]), 0, 0.05).p).toBe(1);
  expect(runTTest(estimateMeanDifference([9, 8], [1, 2, 3]), 0, 0.05).p).toBeNaN();
});

test("Holm's adjustment is monotonic, and skips NaN p-values", () => {
  expect(applyHolmCorrection([0.04, Number.NaN, 0.01, 0.03])).toEqual([0.06, Number.NaN, 0.03, 0.06]);
});
