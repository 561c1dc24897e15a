import { expect, it } from "vitest";
import { numberColumn } from "../../../modules/data/table.ts";
import { toMcmicroLayout } from "../../../modules/export/mcmicro-table.ts";
import { createTable } from "../../support/tables.ts";

const cells = createTable({ sample: ["a", "a", "b"], cell: [1, 2, 1], CD3: [5, 6, 7], phenotype: ["x", "y", "z"] });

it("puts only channels before MCMICRO's X_centroid", () => {
  const position = ["centroid_y", "centroid_x"].map((name) => numberColumn(name, [1, 2, 3], "geometry"));
  const { columns } = toMcmicroLayout({ ...cells, columns: [...cells.columns, ...position] });
  expect(columns.map(({ name }) => name).join()).toBe("CellID,CD3,X_centroid,Y_centroid,phenotype,imageid");
  expect(() => toMcmicroLayout(cells)).toThrow(/centroid_x/);
});
