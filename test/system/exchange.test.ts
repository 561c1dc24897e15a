import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { Random } from "../../modules/numerics/random.ts";
import { mask } from "../../modules/ports/mask.type.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath, writeFiles } from "../support/directories.ts";
import { runPython } from "../support/python.ts";
import { listColumnRoles, toColumnArrays } from "../support/tables.ts";
import { buildWorkbook } from "../support/workbook.ts";

const getScriptPath = (name) => join(import.meta.dirname, name);
const getMarkerNames = (table) => table.columns.filter(({ role }) => role === "marker").map(({ name }) => name);

describe("tables that Python wrote", () => {
  const directory = createTempDirectory();
  const readTableFile = (name) => readTable(join(directory, name));
  let expected: Record<string, unknown[]>;
  beforeAll(async () => {
    expected = await runPython(getScriptPath("exchange-write.py"), directory);
  });

  it("have the same values and markers in every format", async () => {
    const files = readdirSync(directory).filter((name) => name.startsWith("same"));
    expect(files).toHaveLength(13);
    for (const file of files) {
      const table = await readTableFile(file);
      // openpyxl writes only 16 significant digits, so workbook values are compared at float32 precision, which is the
      // precision of the generated values.
      const roundToFormat = (value) =>
        file.endsWith(".xlsx") && typeof value === "number" ? Math.fround(value) : value;
      const columns = Object.entries(toColumnArrays(table)).map(([name, values]) => [
        name,
        values.map((value) => (value === "" || Number.isNaN(value) ? null : roundToFormat(value))),
      ]);
      expect(Object.fromEntries(columns), file).toEqual(expected);
      expect(getMarkerNames(table), file).toEqual(["CD3", "HLA-DR/DP", "µ"]);
    }
  });

  it("keep scanpy's row names and transform, and take no marker from obs", async () => {
    const table = await readTableFile("scanpy.h5ad");
    expect(listColumnRoles(table).slice(4)).toEqual(["CD3_obs:value", "n_counts:value", "obs_name:value"]);
    expect([table.transform, toColumnArrays(table).obs_name[7]]).toEqual(["log1p", "c7"]);
  });

  it("are not treated as log-transformed, or transformed twice, because of scanpy's log1p metadata", async () => {
    for (const name of ["restored.h5ad", "raw-before.h5ad"])
      expect((await readTableFile(name)).transform, name).toBeUndefined();
    await expect(readTableFile("raw-after.h5ad")).rejects.toThrow(/raw may contain intensities or their logarithms/);
  });

  it("have no marker among Parquet's categoricals", async () => {
    const table = await readTableFile("categories.parquet");
    const { niche, subtype } = toColumnArrays(table);
    expect(getMarkerNames(table)).toEqual(["CD3", "HLA-DR/DP", "µ"]);
    expect([niche.slice(0, 3), subtype.slice(0, 2)]).toEqual([
      ["1", "2", ""],
      ["1.1", "1.10"],
    ]);
  });

  it("have steinbock's samples and labels from their row names", async () => {
    const { sample, cell } = toColumnArrays(await readTableFile("steinbock.h5ad"));
    expect([sample.slice(0, 3), cell.slice(0, 3)]).toEqual([
      ["roi_0", "roi_1", "roi_0"],
      [5, 5, 6],
    ]);
  });

  it("are rejected if they have LZF compression or 16-bit floats", async () => {
    await expect(readTableFile("lzf.h5ad")).rejects.toThrow(/lzf\.h5ad .*lzf compression.*gzip/);
    await expect(readTableFile("half.h5ad")).rejects.toThrow(/half\.h5ad .*X .*float32/);
  });

  it("include scimap's own", async () => {
    const table = await readTable(getDatasetPath("formats", "anndata", "myeloma.h5ad"));
    expect([table.rows, getMarkerNames(table).length]).toEqual([2674, 32]);
    expect(listColumnRoles(table)).toEqual(
      expect.arrayContaining(["cell:key", "centroid_x:geometry", "distance_to_bone:value"]),
    );
  });
});

it("exports what scanpy, pyarrow and shapely read as scikit-image measures it, and reads its outlines back", async () => {
  const name = "20210305_NE_mockData2_001.tiff";
  const [image, cells] = ["img", "masks_deepcell"].map((kind) => getDatasetPath("steinbock", kind, name));
  const directory = createTempDirectory({
    "samples.xlsx": buildWorkbook({
      samples: [
        ["sample", "image", "mask"],
        ["001", image, cells],
      ],
    }),
    "panel.xlsx": buildWorkbook({ panel: [["name"], ["Ag"], ["CK/5"], ["=Laminin"], ["YBX1"], ["H3"]] }),
    "export.yaml": `
name: export
axes: { sample: { rows: samples.xlsx, files: [image, mask] } }
steps:
  features: { use: featurize, with: { image: $sample.image, mask: $sample.mask, panel: panel.xlsx } }
  pooled: { use: concat, with: { tables: { gather: $features.cells, over: [sample] } } }
  kmeans: { use: kmeans, with: { cells: $pooled.cells, clusters: 3 } }
  joined: { use: join-cells, with: { cells: $pooled.cells, labels: { phenotype: $kmeans.labels } } }
  flat: { use: mcmicro-table, with: { cells: $joined.cells, mask: ${cells} } }
  drawn: { use: cell-outlines, with: { cells: $joined.cells, mask: ${cells} } }
  noise: { use: cell-outlines, with: { mask: noise.tiff } }
outputs:
  cells: { from: $joined.cells, formats: [h5ad, parquet] }
  mcmicro.csv: $flat.table
  cells.geojson: $drawn.outlines
  noise.geojson: $noise.outlines`,
    "import.yaml": `
name: import
steps:
  sized: { use: check-mask, with: { mask: results/cells.geojson, image: ${image} } }
outputs: { mask.tiff: $sized.mask }`,
  });
  // A random mask has holes, components inside holes, and diagonally adjacent pixels.
  const random = new Random(0);
  const noise = Uint32Array.from({ length: 3600 }, (_, index) =>
    random.below(10) < 4 + (index % 60) / 15 ? 1 + Math.floor(index / 600) : random.below(8),
  );
  await mask.write[".tiff"](maskFromLabels(noise, 60), join(directory, "noise.tiff"));
  await runPipelineCli(directory, "export.yaml");

  const markers = ["Ag", "CK/5", "=Laminin", "YBX1", "H3"];
  const actual = await runPython(
    getScriptPath("exchange-validate.py"),
    join(directory, "results"),
    image,
    cells,
    join(directory, "noise.tiff"),
  );
  expect(actual).toEqual({
    cells: mask.read(cells).labels.length,
    markers,
    allMarkers: markers,
    samples: ["001"],
    dtypes: ["category", "int64", "category"],
    groups: ["0", "1", "2"],
    labelsAgree: true,
    noiseGeometryTypes: expect.arrayContaining(["MultiPolygon"]),
    invalidLabels: [],
  });
  await runPipelineCli(directory, "import.yaml");
  expect(mask.read(join(directory, "results/mask.tiff"))).toEqual(mask.read(cells));
});

it("clusters an MCMICRO table, and gates it with scimap's files", async () => {
  const getDataPath = (name) => getDatasetPath("mcmicro-table", name);
  const directory = createTempDirectory();
  const lines = readFileSync(getDataPath("exemplar-001--unmicst_cell.csv"), "utf8").split("\n");
  writeFiles(directory, { "cells.csv": lines.slice(0, 3001).join("\n") });
  const params = [
    "table=cells.csv",
    "ignore=DNA_6,DNA_7,DNA_8",
    "clusters=4",
    `gates=${getDataPath("phenotype_workflow.csv")}`,
    `manual_gates=${getDataPath("manual_gates.csv")}`,
  ];
  await runPipelineCli(directory, "cluster-table", ...params.flatMap((param) => ["--param", param]));

  const input = await readTable(join(directory, "cells.csv"));
  const result = await readTable(join(directory, "results/cells.h5ad"));
  const cells = toColumnArrays(result);
  expect(cells).toMatchObject(toColumnArrays(input));
  expect(getMarkerNames(result)).toEqual(getMarkerNames(input));
  expect(getMarkerNames(await readTable(join(directory, "results/cells.csv")))).toEqual(getMarkerNames(input));
  expect(new Set(cells.kmeans).size).toBe(4);

  const gates = { CD45: 6.4, ECAD: 7.35, SMA: 7.5, FOXP3: 7.4 };
  const isPositive = (marker, row) => Math.log1p(cells[marker][row]) > gates[marker];
  const misclassified = cells.phenotype.filter(
    (type, row) =>
      (type === "Unknown") === ["CD45", "ECAD", "SMA"].some((marker) => isPositive(marker, row)) ||
      (type === "Treg" && !(isPositive("CD45", row) && isPositive("FOXP3", row))),
  );
  expect(misclassified).toEqual([]);
  expect(cells.phenotype).toEqual(expect.arrayContaining(["Unknown", "Treg", "ECAD+"]));

  const profiles = toColumnArrays(await readTable(join(directory, "results/tables/leiden_profiles.csv")));
  const members = cells.ELANE.filter((_, row) => cells.leiden[row] === String(profiles.label[0]));
  expect([profiles.marker[0], profiles.cells[0]]).toEqual(["ELANE", members.length]);
  expect(profiles.mean[0]).toBeCloseTo(members.reduce((sum, value) => sum + Math.log1p(value), 0) / members.length, 10);
});
