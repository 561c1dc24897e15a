import { expect, it } from "vitest";
import { parseGates } from "../../../modules/io/gates/parse-gates.ts";
import { buildTypeTable, computeSeparation } from "../../../modules/phenotype/type-table.ts";
import { toColumnArrays } from "../../support/tables.ts";

it("computes Ashman's D between the two sides of a threshold", () => {
  // The sides have means of 1 and 13, and variances of 1 and 49.
  expect(computeSeparation(Float64Array.of(0, 2, 6, 20), 2)).toBeCloseTo(12 / 5, 12);
  expect(computeSeparation(Float64Array.of(0, 2), 2)).toBeNaN();
  expect(computeSeparation(Float64Array.of(0, 0, 4, 4), 2)).toBe(100);
});

it("counts subtypes in a type, and ambiguity only with types outside its lineage", () => {
  const { nodes } = parseGates({ types: { T: { rule: "CD3+", types: { Th: "CD4+", Tc: "CD8+" } }, B: "CD20+" } });
  const separations = { CD3: 5, CD4: 6, CD8: 2, CD20: 4 };
  // Cell 1 matches both subtypes of T, and cell 2 matches both T and B.
  const table = buildTypeTable(nodes, {
    codes: Uint32Array.of(2, 2, 2, 3, 1, 4, 0, 0),
    matches: [[], [0, 1, 2, 3, 4], [0, 1, 2], [1, 3], [2, 5]].map((rows) => Uint32Array.from(rows)),
    getSeparation: (_, marker) => separations[marker],
  });
  expect(toColumnArrays(table)).toEqual({
    type: ["Unknown", "T", "Th", "Tc", "B"],
    cells: [2, 5, 3, 1, 1],
    share: [2 / 8, 5 / 8, 3 / 8, 1 / 8, 1 / 8],
    separation: [Number.NaN, 5, 5, 2, 4],
    ambiguous: [0, 1 / 5, 2 / 3, 0, 0],
    status: ["good", "good", "weak", "weak", "good"],
    gates: ["", "", "CD4", "CD8", ""],
  });
});
