import { expect, test } from "vitest";
import { dot } from "../../../modules/numerics/eigen.ts";
import { fitPca } from "../../../modules/numerics/pca.ts";
import { simulateCytometry } from "../../bench/cytometry.ts";

test("returns the axis of maximum variance first", () => {
  const values = Float64Array.of(13, 4, 7, -4, 9.6, 0.3, 10.4, -0.3);
  const { axes } = fitPca({ rows: 4, columns: 2, values });
  const weights = axes.flatMap((axis) => Array.from(axis, (weight) => Math.abs(weight).toFixed(6)));
  expect(weights).toEqual(["0.600000", "0.800000", "0.800000", "0.600000"]);
});

test.each([200, 3, 1])("returns orthonormal axes for %i rows", (rowCount) => {
  const columnCount = 12;
  const { axes } = fitPca(simulateCytometry(rowCount, columnCount));
  for (let a = 0; a < columnCount; a++) {
    for (let b = 0; b <= a; b++) expect(dot(axes[a], axes[b])).toBeCloseTo(Number(a === b), 12);
  }
});
