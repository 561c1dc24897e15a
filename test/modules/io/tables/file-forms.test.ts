import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { readTable } from "../../../../modules/ports/table.type.ts";
import { toColumnArrays, writeTempFile } from "../../../support/tables.ts";

const readColumns = async (contents: string | Uint8Array, name?: string) =>
  toColumnArrays(await readTable(writeTempFile(contents, name)));

describe("R's row names", () => {
  it.each([
    '"CD3"\t"CD20"\n"c1"\t1.5\t2\n"c2"\t3\t4\n',
    '"CD3" "CD20"\n"1" 1.5 2\n"2" 3 4\n',
    '"CD3","CD20"\n"c1",1.5,2\n"c2",3,4',
    "CD3;CD20\nc1;1,5;2\nc2;3;4\n",
    "cell\tCD3\tCD20\n1\t1\t1.5\t2\n2\t2\t3\t4\n",
  ])("are skipped in %j", async (text) => {
    expect(await readColumns(text)).toMatchObject({ cell: [1, 2], CD3: [1.5, 3], CD20: [2, 4] });
  });

  it.each(["cell,CD3\nc1,2,5\nc2,3,5\n", "cell\tCD3\n1\t7\t3\n2\t8\t4\n", "CD3\tCD8\n1.5\t7\t3\n2.5\t8\t4\n"])(
    "are not assumed in %j",
    async (text) => {
      await expect(readColumns(text)).rejects.toThrow(/has 3 fields/);
    },
  );
});

it("joins CellProfiler's two header rows", async () => {
  const text = [
    "Image,Nuclei,Nuclei,Cells,Cells,Cells",
    "ImageNumber,ObjectNumber,Intensity_MeanIntensity_CD3,ObjectNumber,Intensity_MeanIntensity_CD3,AreaShape_Area",
    "1,7,0.1,8,0.2,30",
  ].join("\n");
  expect(await readColumns(text)).toMatchObject({ sample: ["1"], cell: [8], CD3: [0.2], area: [30] });
});

describe("gzip", () => {
  const compressed = gzipSync("cell\tCD3\n5\t1.5\n");

  it("is read, as is a file that a browser has already inflated", async () => {
    expect(await readColumns(compressed, "cells.tsv.gz")).toEqual({ cell: [5], CD3: [1.5] });
    expect(await readColumns("cell,CD3\n5,1.5", "cells.csv.gz")).toEqual({ cell: [5], CD3: [1.5] });
  });

  it.each([
    [/cells\.csv\.gz .*truncated/, compressed.subarray(0, -9)],
    [/cells\.csv\.gz:3 .*"high"/, gzipSync("cell,CD3\n1,2\n2,high\n3,4")],
    [/cells\.csv\.gz .*inflates to over 64/, Buffer.concat(Array(65).fill(gzipSync(Buffer.alloc(2 ** 20))))],
  ])("reports %s", async (message, bytes) => {
    await expect(readColumns(bytes, "cells.csv.gz")).rejects.toThrow(message);
  });
});
