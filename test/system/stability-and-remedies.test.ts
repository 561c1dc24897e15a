import { readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { tableRecords } from "../../modules/data/table.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath, REPOSITORY_ROOT } from "../support/directories.ts";
import { runPython } from "../support/python.ts";

const SMALL_RUN_ARGS = ["robustness", "--param", "f1=[80]", "--param", "replicates=2", "--workers", "1"];
const readResultFile = (directory: string, name: string) => readFileSync(join(directory, "results", name), "utf8");
const readResultTable = async (directory: string, name: string) =>
  tableRecords(await readTable(join(directory, "results", name)));

describe("on a simulated cohort, with merged, split, missed and spurious cells", () => {
  const options = [...SMALL_RUN_ARGS, "--config", "realistic-errors", "--config", "two.yaml"];
  let directory: string;
  beforeAll(async () => {
    directory = createTempDirectory({
      "claims.yaml": "claims: { T cells touch B cells: { contact: [T cell, B cell] } }",
      "two.yaml": `
params: { claims: claims.yaml }
axes: { sample: { default: [{ sample: R1a, patient: R1, group: responder }, { sample: N1, patient: N1, group: non-responder }] } }
outputs: { measured.csv: { pick: $pooled.cells, at: { side: reference } } }`,
    });
    await runPipelineCli(directory, ...options);
  });

  test("the top-ranked remedy has the lowest cost against the ground truth", async () => {
    const [best, ...others] = await readResultTable(directory, "remedies/ranking.csv");
    expect(best.verdict).toBe("helps");
    expect(others).toHaveLength(3);
    for (const { true_cost } of others) expect(true_cost).toBeGreaterThan(Number(best.true_cost));
  });

  test("the AnnData and QuPath files contain the same scores for each cell, and missing cells are counted", async () => {
    const code = `
import anndata, sys
print(anndata.read_h5ad(sys.argv[1]).obs.query("imageid == 'N1'").set_index("CellID").to_json(orient="index"))`;
    const cells = await runPython<Record<string, Record<string, number>>>(
      "-c",
      code,
      join(directory, "results/stability/cells.h5ad"),
    );
    const { features } = JSON.parse(readResultFile(directory, "stability/qupath/N1.geojson"));
    const scored = features.filter(({ properties }) => cells[properties.name]);
    expect(scored).toHaveLength(Object.keys(cells).length);
    for (const { properties } of scored) {
      for (const name of ["type_kept", "type_missing", "cluster_kept", "cluster_kept_reseeded", "cluster_mixed"])
        expect(properties.measurements[name] ?? null).toBe(cells[properties.name][name]);
    }
    expect(new Set(Object.values(cells).map(({ type_missing }) => type_missing))).toEqual(new Set([0, 0.5, 1]));
  });

  test("the table of the least stable cells has the released column names", () => {
    expect(readResultFile(directory, "stability/least_stable_cells.csv").split("\n")[0]).toBe(
      "panel,sample,cell,x,y,area,from,to,kept,replicate,marker,before,after",
    );
  });

  test("the options that the report recommends reproduce best_cells.csv", async () => {
    const best = await readResultTable(directory, "remedies/best_cells.csv");
    const [, recommendedOptions] = readResultFile(directory, "report.html").match(/run with it, add: ([^<]+)/) ?? [];
    await runPipelineCli(
      directory,
      ...options,
      ...recommendedOptions.split(" "),
      "--param",
      "stability=false",
      "--param",
      "remedies=false",
    );
    expect(best).toMatchObject(await readResultTable(directory, "measured.csv"));
  });
});

test("on real spleen, medians are more stable but eliminate a type, and the nucleus remedy is skipped without nuclei", async () => {
  const spleenDirectory = getDatasetPath("imc-spleen");
  const directory = createTempDirectory({
    "samples.csv": `sample,image,mask\nROI002,${spleenDirectory}/images/ROI002,${spleenDirectory}/masks/cellprofiler/ROI002.tiff\n`,
    "panel.csv": readFileSync(join(spleenDirectory, "panel.csv"), "utf8").replaceAll("nuclear", "ignore"),
  });
  const params = [
    "samples=samples.csv",
    "panel=panel.csv",
    `gates=${REPOSITORY_ROOT}/configs/gates/spleen.yaml`,
    "stability=false",
  ];
  await runPipelineCli(directory, ...SMALL_RUN_ARGS, ...params.flatMap((param) => ["--param", param]));
  const ranking = await readResultTable(directory, "remedies/ranking.csv");
  expect(ranking.map(({ remedy }) => remedy).sort()).toEqual(["erode", "median", "none"]);
  const [baseline, medians] = ["none", "median"].map((name) => ranking.find(({ remedy }) => remedy === name));
  expect(medians?.changed).toBeLessThan(Number(baseline?.changed));
  expect(medians).toMatchObject({ verdict: "destroys signal", shrunken: "CD4 T", shrunken_to: 0 });
  expect(medians?.rank).toBeGreaterThan(Number(baseline?.rank));
  expect(readResultFile(directory, "report.html")).toContain("Measuring nuclei only was not tried");
});
