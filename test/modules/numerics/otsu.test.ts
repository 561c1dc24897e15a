import * as fc from "fast-check";
import { expect, it } from "vitest";
import { findOtsuSplit } from "../../../modules/numerics/otsu.ts";
import { mean } from "../../../modules/numerics/statistics.ts";

it("finds the split with the least sum of squares within the classes", () => {
  const sumSquares = (values: number[]) => values.reduce((sum, value) => sum + (value - mean(values)) ** 2, 0);
  const property = fc.property(fc.uniqueArray(fc.nat(100), { minLength: 2 }), (values) => {
    values.sort((a, b) => a - b);
    const computeCost = (count: number) => sumSquares(values.slice(0, count)) + sumSquares(values.slice(count));
    const expected = Math.min(...values.map((_, count) => computeCost(count)));
    expect(computeCost(findOtsuSplit(Float64Array.from(values)))).toBeCloseTo(expected, 6);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
