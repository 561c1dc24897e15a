import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { numberColumn, textColumn } from "../../../modules/data/table.ts";
import { decodeNpy } from "../../../modules/io/npy.ts";
import { neighbors } from "../../../modules/ports/neighbors.type.ts";
import { createTempDirectory } from "../../support/directories.ts";

const columns = [textColumn("sample", ["a", "a", "b"], "key"), numberColumn("cell", [4, 9, 4], "key")];
const indices = Int32Array.of(2, 1, 0, 2, 0, 1);
const distances = Float32Array.of(0.1, 2, 2, 2.1, 0.1, 2.1);

async function writeAndRead(extension: string): Promise<Buffer> {
  const path = join(createTempDirectory(), "neighbors");
  await neighbors.write?.[extension]({ cells: { rows: 3, columns }, k: 2, indices, distances }, path);
  return readFileSync(path);
}

test("as .npy, contains k row indices for each cell", async () => {
  expect(decodeNpy(await writeAndRead(".npy"), "neighbors")).toEqual({
    shape: [3, 2],
    values: indices,
    columnMajor: false,
  });
});

test("as .csv, names both cells of each pair by their keys", async () => {
  expect(String(await writeAndRead(".csv")).split("\n")).toEqual([
    "sample,cell,rank,neighbor_sample,neighbor_cell,distance",
    ...["a,4,1,b,4,0.1", "a,4,2,a,9,2", "a,9,1,a,4,2", "a,9,2,b,4,2.1", "b,4,1,a,4,0.1", "b,4,2,a,9,2.1", ""],
  ]);
});
