import { expect, it } from "vitest";
import { invertSymmetric } from "../../../modules/numerics/linear-algebra.ts";

it("inverts a symmetric matrix", () => {
  const { values } = invertSymmetric(
    2,
    (row, column) =>
      [
        [2, 1],
        [1, 3],
      ][row][column],
  );
  expect([...values]).toEqual([0.6, -0.2, -0.2, 0.4].map((value) => expect.closeTo(value, 12)));
});
