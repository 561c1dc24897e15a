import * as fc from "fast-check";
import { expect, test } from "vitest";
import { computeEigendecomposition, createSymmetricMatrix, dot } from "../../../modules/numerics/eigen.ts";

test("finds the eigenvalues of a path's Laplacian", () => {
  const { values } = computeEigendecomposition(createSymmetricMatrix(3, (row, column) => [2, -1, 0][row - column]));
  expect(values).toEqual([2 + Math.SQRT2, 2, 2 - Math.SQRT2].map((value) => expect.closeTo(value, 12)));
});

test("returns orthonormal eigenvectors, including for repeated or zero eigenvalues", () => {
  const vectorLists = fc.array(fc.array(fc.integer({ min: -1, max: 2 }), { minLength: 4, maxLength: 4 }), {
    minLength: 1,
    maxLength: 12,
  });
  const property = fc.property(vectorLists, fc.integer({ min: -1, max: 1 }), (lists, shift) => {
    const points = lists.map((list) => Float64Array.from(list));
    const buildMatrix = () =>
      createSymmetricMatrix(points.length, (a, b) => dot(points[a], points[b]) + (a === b ? shift : 0));
    const { values, vectors } = computeEigendecomposition(buildMatrix());
    expect(values).toEqual(values.toSorted((a, b) => b - a));
    vectors.forEach((vector, index) => {
      for (const [otherIndex, row] of buildMatrix().entries())
        expect(dot(row, vector)).toBeCloseTo(values[index] * vector[otherIndex], 9);
      for (const [otherIndex, other] of vectors.entries())
        expect(dot(other, vector)).toBeCloseTo(Number(otherIndex === index), 9);
    });
  });
  fc.assert(property, { seed: 1 });
});
