import { readFileSync } from "node:fs";
import { join } from "node:path";
import { it } from "vitest";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { writeGeoJson } from "../../../../modules/io/geojson/write-outlines.ts";
import { table } from "../../../../modules/ports/table.type.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../../../support/directories.ts";
import { expectOnlyInputErrors } from "../../../support/fuzz.ts";
import { createTable, writeTempFile } from "../../../support/tables.ts";
import { buildWorkbook } from "../../../support/workbook.ts";

it("reports damaged tables with clear errors", async () => {
  const rows = [
    ["sample", "cell", "CD3"],
    ["a", 1, 0.5],
    ["b", 2, { xml: 's="3"><v>2</v>' }],
  ];
  const longRows = Array.from({ length: 1100 }, (_, row) => `"a";${row};${row},5e-1\r\n`).join("");
  const samples = [
    writeTempFile('Cells\nsample,cell,CD3,note\n001,1,0.5,"a, ""b"""\n001,2,NA,\n'),
    writeTempFile(`sample;cell;CD3\r\n${longRows}`),
    ...[0, 6].map((level) => writeTempFile(buildWorkbook({ cells: rows }, level), "cells.xlsx")),
    join(import.meta.dirname, "../parquet/range-index.parquet"),
    join(import.meta.dirname, "../parquet/page-v2.parquet"),
  ];
  for (const extension of [".parquet", ".h5ad"]) {
    samples.push(join(createTempDirectory(), `cells${extension}`));
    await table.write[extension](createTable({ sample: ["a", "b"], cell: [1, 2], CD3: [0.5, 2] }), samples.at(-1));
  }
  await expectOnlyInputErrors("modules/ports/table.type.ts#readTable", samples, { trials: 60 });
});

it("reports damaged gates with clear errors", async () => {
  await expectOnlyInputErrors("modules/ports/gates.type.ts#gates.read", [
    writeTempFile(readFileSync(join(REPOSITORY_ROOT, "configs/gates/spleen.yaml")), "gates.yaml"),
    writeTempFile(",,CD3,CD4,CD8\nall,T,pos,,\nT,T 2,,anypos,anypos\n", "workflow.csv"),
    writeTempFile("markers,a,b\nCD3,7.5,7\nCD4,6,\n", "manual.csv"),
  ]);
});

it("reports damaged GeoJSON with clear errors", async () => {
  const path = join(createTempDirectory(), "cells.geojson");
  await writeGeoJson({ mask: maskFromLabels([1, 1, 1, 2, 1, 0, 1, 0, 1, 1, 1, 2], 4), measurements: [] }, path);
  await expectOnlyInputErrors("modules/ports/mask.type.ts#mask.read", [path], { trials: 300 });
});
