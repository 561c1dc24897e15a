import { expect, it } from "vitest";
import { compareCells } from "../../../modules/compare/compare-cells.ts";
import { createTable, toColumnArrays } from "../../support/tables.ts";

const reference = createTable({ cell: [1, 2, 3, 4], A: [1, 2, 3, 99], B: [1, 2, 3, 0], C: [5, 5, 5, 5] });

it("compares cells by key and markers by name", () => {
  // Over cells 1 to 3, the correlation of A with B changes from 1 to -1, and the correlations of the constant marker C
  // remain 0.
  const cells = createTable({ cell: [3, 2, 1], C: [5, 5, 5], B: [1, 2, 3], A: [6, 4, 2] });
  const { markers, scores } = compareCells(reference, cells, "raw", 5);
  expect(toColumnArrays(markers)).toEqual({
    marker: ["A", "B", "C"],
    mean_residual: [2, 0, 0],
    median_residual: [2, 0, 0],
    mean_absolute_residual: [2, 4 / 3, 0],
  });
  expect(toColumnArrays(scores).correlation_error[0]).toBeCloseTo(2 / 3, 12);
});

it("transforms raw tables only", () => {
  const computeResidual = (transform?: string) => {
    const [before, after] = [1, 3].map((value) => createTable({ cell: [1], A: [value] }, { transform }));
    return toColumnArrays(compareCells(before, after, "log1p", 5).markers).mean_residual[0];
  };
  expect(computeResidual()).toBeCloseTo(Math.LN2, 12);
  expect(computeResidual("arcsinh")).toBe(2);
});

it("rejects tables on different scales, or with no cell in common", () => {
  expect(() => compareCells(reference, { ...reference, transform: "log1p" }, "log1p", 5)).toThrow(/transforms differ/);
  expect(() => compareCells(reference, createTable({ cell: [9], A: [1] }), "raw", 5)).toThrow(/no cell in common/);
});
