import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { zstdCompressSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { columnNamed, numberColumn, textColumn } from "../../../../modules/data/table.ts";
import {
  createDataFrame,
  createGroup,
  createMatrix,
  createStringArray,
  createStringScalar,
} from "../../../../modules/io/anndata/write-elements.ts";
import { writeHdf5File } from "../../../../modules/io/anndata/write-hdf5.ts";
import { isTablePath } from "../../../../modules/io/tables/table-path.ts";
import { readTable, table } from "../../../../modules/ports/table.type.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { listColumnRoles, toColumnArrays, writeTempFile } from "../../../support/tables.ts";

/** Writes an .h5ad file of two cells, in which each of `variables` has the values 1.5 and 2.5, and reads it. */
function readH5ad(variables: string[], obs, otherElements = {}) {
  const path = join(createTempDirectory(), "cells.h5ad");
  const elements = {
    X: createMatrix(Array(variables.length).fill(Float64Array.of(1.5, 2.5))),
    obs: createDataFrame(createStringArray(2, String), obs),
    var: createDataFrame(
      createStringArray(variables.length, (index) => variables[index]),
      [],
    ),
  };
  writeHdf5File(path, createGroup("anndata", { ...elements, ...otherElements }));
  return readTable(path);
}

it("takes the sample and the cell from SpatialData's keys", async () => {
  const obs = [textColumn("sample", ["p", "p"]), textColumn("area_name", ["a", "b"]), numberColumn("n", [5, 7])];
  const keys = { region_key: createStringScalar("area_name"), instance_key: createStringScalar("n") };
  const cells = await readH5ad(["CD3"], obs, {
    uns: createGroup("dict", { spatialdata_attrs: createGroup("dict", keys) }),
  });
  expect(toColumnArrays(cells)).toEqual({ sample: ["a", "b"], cell: [5, 7], CD3: [1.5, 2.5], sample_obs: ["p", "p"] });
});

it("reads a data frame in obsm/spatial by its column names", async () => {
  const coordinates = [numberColumn("Pos_Y", [1, 2]), numberColumn("Pos_X", [3, 4])];
  const spatial = createDataFrame(createStringArray(2, String), coordinates);
  const cells = await readH5ad(["CD3"], [], { obsm: createGroup("dict", { spatial }) });
  expect(toColumnArrays(cells)).toMatchObject({ centroid_x: [3, 4], centroid_y: [1, 2] });
});

it("takes one intensity for each marker from an X that holds QuPath's measurements", async () => {
  const cells = await readH5ad(["Cell: CD3: Mean", "Nucleus: CD3: Mean", "Cell: Area µm^2"], []);
  expect(listColumnRoles(cells).slice(1, 4)).toEqual(["CD3:marker", "Nucleus: CD3: Mean:value", "area:geometry"]);
});

it.each([".h5ad", ".parquet"])("keeps units and ambiguous columns in %s", async (extension) => {
  const cells = await readTable(writeTempFile("Centroid X µm,Centroid Y µm,CD3_mean,CD8_mean,CD4\n1,2,3,4,5"));
  const path = join(createTempDirectory(), `cells${extension}`);
  await table.write[extension](cells, path);
  const actual = await readTable(path);
  expect(columnNamed(actual, "centroid_y").unit).toBe("µm");
  expect(columnNamed(actual, "CD4").ambiguity).toMatch(/not named like/);
});

function encodeStrings(texts: string[]): Buffer {
  const encodeLength = (length: number) => Buffer.from(Uint32Array.of(length).buffer);
  const items = texts.flatMap((text) => [encodeLength(Buffer.byteLength(text)), Buffer.from(text)]);
  return Buffer.concat([encodeLength(texts.length), ...items]);
}

/** Writes a SpatialData store with a table of three cells, whose `X` has two chunks. Returns the store's directory. */
function writeStore(format: 2 | 3): string {
  const store = createTempDirectory();
  const writeNode = (path: string, files: Record<string, unknown>) => {
    mkdirSync(join(store, "tables/cells", path), { recursive: true });
    for (const [name, contents] of Object.entries(files))
      writeFileSync(
        join(store, "tables/cells", path, name),
        Buffer.isBuffer(contents) ? contents : JSON.stringify(contents),
      );
  };
  const writeGroup = (path: string, attributes: object) =>
    writeNode(path, format === 2 ? { ".zattrs": attributes } : { "zarr.json": { node_type: "group", attributes } });
  const writeArray = (path: string, shape: number[], chunkShape: number[], chunks: (string[] | number[])[]) => {
    const isText = typeof chunks[0][0] === "string";
    const filters = isText ? [{ id: "vlen-utf8" }] : null;
    const v2 = { shape, chunks: chunkShape, dtype: isText ? "|O" : "<f8", filters, compressor: { id: "zstd" } };
    const v3 = {
      ...{ node_type: "array", shape, data_type: isText ? "string" : "float64" },
      chunk_grid: { configuration: { chunk_shape: chunkShape } },
      chunk_key_encoding: { name: "v2" },
      codecs: [{ name: isText ? "vlen-utf8" : "bytes" }, { name: "zstd" }],
    };
    writeNode(path, format === 2 ? { ".zarray": v2 } : { "zarr.json": v3 });
    for (const [index, values] of chunks.entries()) {
      const bytes = isText ? encodeStrings(values as string[]) : Float64Array.from(values as number[]);
      writeNode(path, { [shape.length === 2 ? `${index}.0` : index]: zstdCompressSync(bytes) });
    }
  };
  writeGroup("", { region_key: "region", instance_key: "n" });
  writeGroup("obs", { "column-order": ["region", "n"] });
  writeGroup("var", {});
  writeArray("obs/_index", [3], [3], [["0", "1", "2"]]);
  writeArray("obs/region", [3], [3], [["a", "a", "µ"]]);
  writeArray("obs/n", [3], [3], [[5, 7, 5]]);
  writeArray("var/_index", [2], [2], [["CD3", "CD8"]]);
  writeArray(
    "X",
    [3, 2],
    [2, 2],
    [
      [1, 2, 3, 4],
      [5, 6, 0, 0],
    ],
  );
  return store;
}

describe.each([2, 3] as const)("a table in a Zarr v%i store", (format) => {
  it("is read by its path, or by the store's if it is the only table", async () => {
    const store = writeStore(format);
    const paths = [join(store, "tables/cells"), store];
    const expected = { sample: ["a", "a", "µ"], cell: [5, 7, 5], CD3: [1, 3, 5], CD8: [2, 4, 6] };
    for (const path of paths) expect(toColumnArrays(await readTable(path))).toEqual(expected);
    expect(paths.map(isTablePath)).toEqual([true, false]);
  });

  it("is rejected if a chunk of X is lost", async () => {
    const store = writeStore(format);
    rmSync(join(store, "tables/cells/X/1.0"));
    await expect(readTable(store)).rejects.toThrow(/X .*lacks the chunk for row 3/);
  });
});
