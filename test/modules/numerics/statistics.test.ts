import * as fc from "fast-check";
import { expect, test } from "vitest";
import { median, quantile, selectByRank } from "../../../modules/numerics/statistics.ts";

test("quantiles interpolate as NumPy's do, and do not modify the input", () => {
  const values = new Float64Array([7, 1, 3, 10]);
  expect([0, 0.25, 0.5, 0.9, 1].map((probability) => quantile(values, probability))).toEqual([
    1,
    2.5,
    5,
    expect.closeTo(9.1),
    10,
  ]);
  expect([...values]).toEqual([7, 1, 3, 10]);
  expect(median([])).toBeNaN();
});

test("selection by rank matches sorting, with duplicates and infinities", () => {
  const value = fc.oneof(fc.integer({ min: 1, max: 4 }), fc.double({ min: 1, noNaN: true }), fc.constant(-Infinity));
  const ranksMatch = fc.property(fc.array(value, { minLength: 1, maxLength: 80, size: "max" }), (values) => {
    expect(values.map((_, rank) => selectByRank(values, rank))).toEqual([...new Float64Array(values).sort()]);
  });
  fc.assert(ranksMatch, { seed: 1 });
});

test("selection terminates on long arrays that are sorted, constant or NaN", () => {
  const length = 2 ** 20 + 1;
  expect(median(new Float64Array(length).map((_, index) => index))).toBe(2 ** 19);
  expect(median(new Float64Array(length).fill(3))).toBe(3);
  expect(median(new Float64Array(length).fill(Number.NaN))).toBeNaN();
});
