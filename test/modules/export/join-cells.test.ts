import { expect, it } from "vitest";
import { numberColumn } from "../../../modules/data/table.ts";
import { joinCells } from "../../../modules/export/join-cells.ts";
import { createTable, listColumnRoles, toColumnArrays } from "../../support/tables.ts";

const cells = createTable({ sample: ["a", "a", "b"], cell: [1, 2, 1], CD3: [5, 6, 7], phenotype: ["x", "y", "z"] });
const joinLabels = (labels) => joinCells(cells, new Map(Object.entries(labels)));

it("matches by key, uses missing values for an absent cell, and overwrites nothing", () => {
  const joined = joinLabels({
    phenotype: createTable({ sample: ["b", "a"], cell: [1, 1], label: ["T", "B"] }),
    score: createTable({ sample: ["a", "b"], cell: [2, 1], CD3: [0.5, 1] }),
  });
  expect(toColumnArrays(joined)).toEqual({
    ...toColumnArrays(cells),
    phenotype_label: ["B", "", "T"],
    score: [NaN, 0.5, 1],
  });
  expect(listColumnRoles(joined).at(-1)).toBe("score:value");
});

it("adds a column for each value of a gathered axis", () => {
  const labels = createTable({ sample: ["a", "b", "a"], cell: [1, 1, 1], label: [0, 1, 2] });
  const gathered = { ...labels, columns: [numberColumn("k", [10, 10, 50], "key"), ...labels.columns] };
  expect(toColumnArrays(joinLabels({ leiden: gathered }))).toMatchObject({
    leiden_10: ["0", "", "1"],
    leiden_50: ["2", "", ""],
  });
});

it("rejects labels of other cells", () => {
  expect(() => joinLabels({ type: createTable({ sample: ["c"], cell: [1], label: ["T"] }) })).toThrow(
    /no cell in common/,
  );
});
