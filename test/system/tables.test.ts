import { readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { serial } from "../../engine/module/index.ts";
import { apply } from "../../engine/run/apply.ts";
import twoSampleTest from "../../modules/compare/two-sample-test.module.ts";
import { computeTwoSampleAccuracy } from "../../modules/compare/two-sample-test.ts";
import { filterRowIndices } from "../../modules/data/join.ts";
import { numberColumnsWithRole, numbersNamed, type Table, tableRecords, takeRows } from "../../modules/data/table.ts";
import { Random } from "../../modules/numerics/random.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { createTempDirectory, getDatasetPath } from "../support/directories.ts";
import { runPython } from "../support/python.ts";
import { toColumnArrays } from "../support/tables.ts";

const getMcmicroPath = () => getDatasetPath("mcmicro-table", "exemplar-001--unmicst_cell.csv");
const getNamesByRole = (table: Table, role: "marker" | "geometry") =>
  numberColumnsWithRole(table, role).map(({ name }) => name);

async function readMcmicroMarkers(): Promise<Table> {
  const table = await readTable(getMcmicroPath());
  return { ...table, columns: table.columns.filter(({ role }) => role !== "geometry") };
}

/** Multiplies alternate marker columns by `factor`, and adds 3% multiplicative noise to all markers. */
function scaleMarkers(table: Table, factor: number): Table {
  const random = new Random(1);
  const columns = table.columns.map((column, index) =>
    column.role === "marker" && "values" in column
      ? { ...column, values: column.values.map((value) => value * factor ** (index % 2) * random.uniform(0.97, 1.03)) }
      : column,
  );
  return { ...table, columns };
}

describe("other tools' tables", () => {
  it("reads MCMICRO's with the markers of its markers.csv and the values that pandas finds", async () => {
    const table = await readTable(getMcmicroPath());
    const script = `import json, sys, pandas as pd
cells = pd.read_csv(sys.argv[1], float_precision="round_trip")
print(json.dumps({name: cells[name].tolist() for name in pd.read_csv(sys.argv[2]).marker_name}))`;
    const expected = await runPython<Record<string, number[]>>(
      "-c",
      script,
      getMcmicroPath(),
      getDatasetPath("mcmicro-table", "markers.csv"),
    );
    expect(getNamesByRole(table, "marker")).toEqual(Object.keys(expected));
    for (const [name, values] of Object.entries(expected)) expect([...numbersNamed(table, name)]).toEqual(values);
    expect(getNamesByRole(table, "geometry").slice(0, 3)).toEqual(["centroid_x", "centroid_y", "area"]);
  });

  it("reads a SpatialData table as anndata does, in Zarr v2 and v3", async () => {
    const paths = [
      getDatasetPath("formats", "spatialdata-mibitof.zarr/table/table"),
      join(createTempDirectory(), "v3"),
    ];
    const script = `import json, sys, anndata
cells = anndata.read_zarr(sys.argv[1])
cells.X = cells.X.toarray()
anndata.settings.zarr_write_format = 3
cells.write_zarr(sys.argv[2])
columns = cells.to_df().assign(sample=cells.obs.library_id, cell=cells.obs.cell_id, centroid_x=cells.obsm["spatial"][:, 0])
print(json.dumps({name: columns[name].tolist() for name in columns}))`;
    const expected = await runPython<Record<string, unknown[]>>("-c", script, ...paths);
    for (const path of paths) expect(toColumnArrays(await readTable(path))).toMatchObject(expected);
  });

  it("finds no marker among steinbock's region properties", async () => {
    const directory = getDatasetPath("steinbock", "regionprops_deepcell");
    const table = await readTable(join(directory, readdirSync(directory)[0]));
    expect(getNamesByRole(table, "marker")).toEqual([]);
    expect(tableRecords(table)[0]).toMatchObject({ cell: 1, area: 58, centroid_y: 8.517241379310345 });
  });

  it("reads Parquet in each compression, in many row groups and with each kind of index, as it does CSV", async () => {
    const directory = createTempDirectory();
    const script = `import sys, pandas as pd
cells = pd.read_csv(sys.argv[1], float_precision="round_trip")
for codec in ["snappy", "gzip", "zstd", "brotli", "lz4"]:
    cells.to_parquet(f"{sys.argv[2]}/{codec}.parquet", compression=codec, row_group_size=5000)
cells.set_index("CellID").to_parquet(f"{sys.argv[2]}/index.parquet", index=True)
cells.drop(columns="CellID").set_axis(pd.RangeIndex(1, len(cells) + 1, name="CellID")).to_parquet(f"{sys.argv[2]}/range.parquet")
print(0)`;
    await runPython("-c", script, getMcmicroPath(), directory);
    const expected = JSON.stringify(tableRecords(await readTable(getMcmicroPath())));
    expect(readdirSync(directory)).toHaveLength(7);
    for (const file of readdirSync(directory)) {
      expect(JSON.stringify(tableRecords(await readTable(join(directory, file)))) === expected, file).toBe(true);
    }
  });
});

describe("the two-sample test on real cells", () => {
  it("is at chance on two halves of one table", async () => {
    const table = await readMcmicroMarkers();
    const order = new Random(0).permutation(table.rows);
    const [first, second] = [order.subarray(0, 5600), order.subarray(5600)].map((rows) => takeRows(table, rows));
    const accuracy = computeTwoSampleAccuracy(first, second, { folds: 5, rounds: 100, seed: 0 }, serial);
    expect(Math.abs(accuracy - 0.5)).toBeLessThan(0.015);
  });

  // The expected accuracies are from test/bench/peers/boosting.py on the same tables, with scikit-learn 1.9.1.
  it.each([
    { factor: 1.05, every: 1, expected: 0.5974 },
    { factor: 1.1, every: 3, expected: 0.6941 },
  ])(
    "agrees with scikit-learn when markers are scaled by $factor in 1 of $every cells",
    async ({ factor, every, expected }) => {
      const table = await readMcmicroMarkers();
      const cells = takeRows(
        scaleMarkers(table, factor),
        filterRowIndices(table.rows, (row) => row % every === 0),
      );
      const { scores } = await apply(twoSampleTest, { reference: scaleMarkers(table, 1), cells });
      expect(Math.abs(numbersNamed(scores, "accuracy")[0] - expected)).toBeLessThan(0.01);
    },
  );
});
