import { expect, it } from "vitest";
import { computeCorrelations } from "../../../modules/compare/correlations.ts";
import { computeZScores } from "../../../modules/features/transform.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { mean } from "../../../modules/numerics/statistics.ts";

it.each([3, 520, 1201])("equals the mean product of z-scores for %i rows, and 0 for a constant column", (length) => {
  const random = new Random(length);
  const columns = [1e6, -2, 0, 5].map((offset) =>
    Float64Array.from({ length }, (_, row) => offset + (row % 3) + random.normal()),
  );
  columns.splice(2, 0, new Float64Array(length).fill(0.1));
  const scores = columns.map(computeZScores);
  const expected = scores.flatMap((first, index) =>
    scores.slice(0, index).map((second) => mean(first.map((value, row) => value * second[row]))),
  );
  expect(computeCorrelations(columns)).toEqual(expected.map((value) => expect.closeTo(value, 12)));
});
