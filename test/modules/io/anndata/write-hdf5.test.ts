import { join } from "node:path";
import { File, ready } from "h5wasm/node";
import { expect, it } from "vitest";
import { numberColumn, type Table } from "../../../../modules/data/table.ts";
import { writeAnnData } from "../../../../modules/io/anndata/write.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { createTable } from "../../../support/tables.ts";

async function writeAndOpen(table: Table): Promise<File> {
  const path = join(createTempDirectory(), "cells.h5ad");
  writeAnnData(table, path);
  await ready;
  return new File(path, "r");
}

it("writes strings and matrices of many slices, which the HDF5 library reads", async () => {
  const cell = Array.from({ length: 40_000 }, (_, row) => row - 1 + (row % 2) * 2 ** 40);
  const sample = cell.map((_, row) => (row === 7 ? "µ".repeat(300_000) : "a😀".repeat(row % 3)));
  const file = await writeAndOpen(createTable({ sample, cell, CD3: cell.map((id) => id / 3), CD4: cell }));
  expect(file.get("obs/_index").value.join()).toBe(cell.map((id, row) => `${sample[row]}_${id}`).join());
  expect(file.get("obs/CellID").value.join()).toBe(cell.join());
  expect(file.get("X").shape).toEqual([cell.length, 2]);
  expect(file.get("X").value.findIndex((value, index) => value !== cell[index >> 1] / (index % 2 ? 1 : 3))).toBe(-1);
  expect(file.get("obs/imageid/codes").value.subarray(0, 4)).toEqual(Int32Array.of(-1, 0, 1, -1));
  file.close();
});

it("names rows by index if joining their keys is ambiguous", async () => {
  const file = await writeAndOpen(createTable({ sample: ["a_b", "a"], cell: ["c", "b_c"], CD3: [1, 2] }));
  expect(file.get("obs/_index").value).toEqual(["0", "1"]);
  file.close();
});

it("writes 4,000 columns that are not markers, and rejects more than an attribute can list", async () => {
  const createColumns = (count: number) =>
    Array.from({ length: count }, (_, index) => numberColumn(`é${index}`, [index]));
  const file = await writeAndOpen({ rows: 1, columns: createColumns(4000) });
  expect(file.get("obs/é3999").value).toEqual(Float64Array.of(3999));
  file.close();
  await expect(writeAndOpen({ rows: 1, columns: createColumns(4100) })).rejects.toThrow(
    /4,000 columns .* Parquet or CSV/,
  );
});
