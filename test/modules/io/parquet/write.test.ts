import { join } from "node:path";
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import { expect, it } from "vitest";
import { readParquetTable } from "../../../../modules/io/parquet/read.ts";
import { writeParquet } from "../../../../modules/io/parquet/write.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { createTable } from "../../../support/tables.ts";

it("writes row groups with their own dictionaries, which hyparquet reads", async () => {
  const groupRows = 1 << 17;
  const cell = Float64Array.from({ length: groupRows + 3 }, (_, row) => (row - 1) * 65_537);
  // The first row group has only nulls.
  const note = [...new Array(groupRows).fill(""), "µ", "", "b"];
  const cells = createTable({ cell, CD3: cell.map((id) => id / 3), note });
  const path = join(createTempDirectory(), "cells.parquet");
  await writeParquet(cells, path);
  const file = await asyncBufferFromFile(path);
  for (const [rowStart, rowEnd] of [
    [0, 2],
    [groupRows - 1, groupRows + 3],
  ]) {
    const expected = Array.from(cell.subarray(rowStart, rowEnd), (id, index) => ({
      cell: BigInt(id),
      CD3: id / 3,
      note: note[rowStart + index] || null,
    }));
    expect(await parquetReadObjects({ file, rowStart, rowEnd })).toEqual(expected);
  }
  const { columns } = await readParquetTable(path);
  expect(columns[2]).toMatchObject({ levels: ["", "µ", "b"] });
  expect([...columns[2].codes.subarray(-4)]).toEqual([0, 1, 0, 2]);
});
