import { expect, it } from "vitest";
import { transformMarkers } from "../../../modules/features/transform.ts";
import { createTable, toColumnArrays } from "../../support/tables.ts";

const otherColumns = { cell: [1, 2], DNA1: [-1, 8], area: [30, 40] };

it.each([
  ["log1p", [0, Math.log(4)]],
  ["arcsinh", [0, Math.LN2]],
  ["zscore", [-1, 1]],
] as const)("applies %s to the markers alone", (method, expected) => {
  const cells = transformMarkers(createTable({ ...otherColumns, CD3: [0, 3] }), method, 4);
  expect(toColumnArrays(cells)).toEqual({ ...otherColumns, CD3: expected.map((value) => expect.closeTo(value, 12)) });
  expect(cells.transform).toBe(method);
});

it("returns z-scores of 0 for a constant marker, despite rounding in its mean", () => {
  expect(toColumnArrays(transformMarkers(createTable({ CD3: [0.1, 0.1, 0.1] }), "zscore", 5)).CD3).toEqual([0, 0, 0]);
});

it("rejects negative and missing values by channel, and a second logarithm", () => {
  expect(() => transformMarkers(createTable({ CD3: [1, -0.5] }), "log1p", 5)).toThrow(
    /"CD3" has a negative value, -0.5 in row 2/,
  );
  expect(() => transformMarkers(createTable({ CD3: [NaN] }), "zscore", 5)).toThrow(/"CD3" is missing/);
  expect(() => transformMarkers(createTable({ CD3: [1] }, { transform: "log1p" }), "log1p", 5)).toThrow(
    /already log1p/,
  );
});
