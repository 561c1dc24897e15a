import { expect, it } from "vitest";
import { createMatrix } from "../../../../modules/numerics/linear-algebra.ts";
import { findFloors } from "../../../../modules/phenotype/model/floors.ts";
import { fitSoftmaxRegression } from "../../../../modules/phenotype/model/softmax-regression.ts";

it("fits the empirical log odds of each group, less the offsets, without a penalty", () => {
  // The first group has 1 of 4 observations in class 1, and the second has 9 of 10.
  const { values } = fitSoftmaxRegression({
    predictors: { rows: 2, columns: 2, values: Float64Array.of(1, 0, 0, 1) },
    offsets: { ...createMatrix(2, 2), values: Float64Array.of(0, 0, 0, 1) },
    targets: { rows: 2, columns: 2, values: Float64Array.of(0.75, 0.25, 0.1, 0.9) },
    weights: Float64Array.of(4, 10),
    penalty: 1e-9,
  });
  expect(values[2] - values[0]).toBeCloseTo(Math.log(1 / 3), 3);
  expect(values[3] - values[1]).toBeCloseTo(Math.log(9) - 1, 3);
});

it("finds a floor only where values pile up, are offset or are negative", () => {
  const find = (...samples: number[][]) => [...findFloors(samples.map((values) => Float64Array.from(values)))];
  expect(find([3, 6, 9], [5, 9, 12])).toEqual([0, 0]);
  expect(find([1000, 1010, 1500])[0]).toBeCloseTo(1000.2);
  expect(find([1, 1, 9], [2, 2, 7], [200, 200, 200])).toEqual([1, 2, 1]);
  expect(find([-1, -1, 9], [-3, -3, 7], [4, 5, 6])).toEqual([-1, -3, -2]);
});
