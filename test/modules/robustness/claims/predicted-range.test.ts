import { expect, test } from "vitest";
import { predictRange } from "../../../../modules/robustness/claims/predicted-range.ts";

test.each([
  [3, 3, 3],
  [10, 3, 10],
  [-1, -1, 3],
])("for the reference %i, Student's 95%% prediction margin extends from %i and %i", (reference, from, to) => {
  // The mean is 3, the variance is 2.5, and the 97.5th percentile of t with 4 degrees of freedom is 2.776445.
  const margin = 2.776445 * Math.sqrt(2.5 * 1.2);
  expect(predictRange(reference, [1, 2, Number.NaN, 3, 4, 5])).toEqual({
    low: expect.closeTo(from - margin, 4),
    high: expect.closeTo(to + margin, 4),
  });
});

test("a range needs two replicates", () => {
  expect(predictRange(10, [1])).toEqual({ low: Number.NaN, high: Number.NaN });
});
