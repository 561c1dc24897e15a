import * as fc from "fast-check";
import { expect, test } from "vitest";
import { buildAdjacencyMatrix, computeBruteForceNeighbors } from "./fixtures.ts";

// `expected` is the upper triangle from umap-learn 0.5.12's fuzzy_simplicial_set, with n_neighbors = k + 1.
test.each([
  {
    name: "distinct points",
    points: [0, 1, 3, 7, 12, 20, 33],
    k: 5,
    expected: [
      [1.0, 0.95072, 0.65289, 0.44156, 0.09065, 0.0],
      [1.0, 0.72589, 0.45617, 0.28323, 0.27521],
      [1.0, 0.55374, 0.32449, 0.31525],
      [1.0, 0.53993, 0.41363],
      [1.0, 0.58086],
      [1.0],
    ],
  },
  {
    name: "a duplicate",
    points: [0, 0, 2, 2.5, 6, 11, 18],
    k: 5,
    expected: [
      [1.0, 1.0, 0.80633, 0.22991, 0.21602, 0.2844],
      [1.0, 0.80633, 0.22991, 4e-5, 0.0],
      [1.0, 0.82061, 0.39778, 0.35745],
      [1.0, 0.46161, 0.37847],
      [1.0, 0.56466],
      [1.0],
    ],
  },
  {
    name: "more duplicates than the target weight sum",
    points: [0, 0, 0, 0, 5, 5.5, 9],
    k: 4,
    expected: [
      [1.0, 1.0, 1.0, 1.0, 0.38081, 0.22446],
      [1.0, 1.0, 1.0, 0.38081, 0.22446],
      [1.0, 1.0, 0.0, 0.0],
      [1.0, 0.0, 0.0],
      [1.0, 0.93656],
      [1.0],
    ],
  },
])("weights match umap-learn with $name, in any unit", ({ points, k, expected }) => {
  for (const unit of [1, 2 ** -60, 2 ** 60]) {
    const weights = buildAdjacencyMatrix(
      computeBruteForceNeighbors(
        points.map((point) => point * unit),
        k,
      ),
      "umap",
    );
    const upper = weights.flatMap((row, cell) => row.slice(cell + 1));
    expect(upper).toEqual(expected.flat().map((weight) => expect.closeTo(weight, 4)));
  }
});

test("identical cells are connected with weight 1", () => {
  const neighbors = computeBruteForceNeighbors([4, 4, 4, 4, 4], 2);
  expect(buildAdjacencyMatrix(neighbors, "umap")).toEqual(buildAdjacencyMatrix(neighbors, "none"));
});

test("two cells have one edge if either is among the other's first k, with a symmetric weight", () => {
  const points = fc.array(fc.integer({ min: 0, max: 30 }), { minLength: 9, maxLength: 30 });
  fc.assert(
    fc.property(points, fc.integer({ min: 1, max: 8 }), (points, k) => {
      const neighbors = computeBruteForceNeighbors(points, 8);
      const hasNeighbor = (a: number, b: number) => neighbors.indices.subarray(8 * a, 8 * a + k).includes(b);
      const union = points.map((_, a) => points.map((_, b) => Number(hasNeighbor(a, b) || hasNeighbor(b, a))));
      expect(buildAdjacencyMatrix(neighbors, "none", k)).toEqual(union);
      const fuzzy = buildAdjacencyMatrix(neighbors, "umap", k);
      expect(fuzzy.map((row) => row.map(Math.sign))).toEqual(union);
      expect(fuzzy.map((row, a) => row.map((_, b) => fuzzy[b][a]))).toEqual(fuzzy);
    }),
    { seed: 1, numRuns: 40 },
  );
});
