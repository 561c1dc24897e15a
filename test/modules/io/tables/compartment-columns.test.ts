import { join } from "node:path";
import { expect, test } from "vitest";
import { readTable } from "../../../../modules/ports/table.type.ts";
import { createTempDirectory } from "../../../support/directories.ts";

test("a table of compartments reads back with only the whole-cell values as markers", async () => {
  const directory = createTempDirectory({
    "cells.csv": "cell,CD3,area,nucleus_area,CD3_nucleus,CD3_membrane,Ki67_nucleus\n1,2,3,4,5,6,7\n",
  });
  const { columns } = await readTable(join(directory, "cells.csv"));
  expect(columns.filter(({ role }) => role === "marker").map(({ name }) => name)).toEqual(["CD3", "Ki67_nucleus"]);
});
