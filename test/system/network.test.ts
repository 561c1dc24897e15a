import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tableRecords } from "../../modules/data/table.ts";
import { readMask } from "../../modules/ports/mask.type.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath } from "../support/directories.ts";

const getEpitheliumPath = (name: string) => getDatasetPath("tissuenet-epithelium", name);
const formatSheetRow = (name: string, trainingMask = "") =>
  [name, getEpitheliumPath(`images/${name}.ome.tif`), getEpitheliumPath(`cells/${name}.tif`), trainingMask].join();
const createSheet = (...rows: string[]) => ["sample,image,reference,training_mask", ...rows].join("\n");
const readRecords = async (...path: string[]) => tableRecords(await readTable(join(...path)));
const MASKS_ONLY = ["--param", "figures=false", "--param", "exports=false"];

test("the pretrained network matches people's outlines of epithelium that it was not tuned on", async () => {
  const directory = createTempDirectory({ "samples.csv": createSheet(formatSheetRow("t1"), formatSheetRow("t4")) });
  await runPipelineCli(
    directory,
    "segment",
    "--param",
    "samples=samples.csv",
    "--param",
    `panel=${getEpitheliumPath("panel.csv")}`,
  );
  const scores = await readRecords(directory, "results/tables/accuracy.csv");
  expect(scores.map(({ sample }) => sample)).toEqual(["t1", "t4"]);
  for (const { f1_matched } of scores) expect(f1_matched).toBeGreaterThan(0.82);

  const [cells, nuclei] = ["masks", "nuclei"].map((name) => readMask(join(directory, "results", name, "t4.tiff")));
  expect(new Set(nuclei.labels).isSubsetOf(new Set(cells.labels))).toBe(true);
  const rows = await readRecords(directory, "results/exports/cells.h5ad");
  expect(rows.filter(({ sample }) => sample === "t4")).toHaveLength(cells.labels.length);
  expect(readFileSync(join(directory, "results/report.html"), "utf8").match(/yellow square/g)).toHaveLength(2);
});

test("a fine-tuned network is saved, and gives the same mask when it is loaded, at another worker count", async () => {
  const directory = createTempDirectory({
    "train.csv": createSheet(formatSheetRow("t3", getEpitheliumPath("cells/t3.tif"))),
    "apply.csv": createSheet(formatSheetRow("t3")),
  });
  const run = (name: string, ...args: string[]) =>
    runPipelineCli(
      directory,
      "segment",
      ...MASKS_ONLY,
      "--param",
      `samples=${name}.csv`,
      "--param",
      `panel=${getEpitheliumPath("panel.csv")}`,
      "--out",
      name,
      "--cache",
      `${name}-cache`,
      ...args,
    );
  await run("train", "--set", "train.steps=60");
  await run("apply", "--param", "network=train/segment.network", "--workers", "2");
  const [trained, applied] = ["train", "apply"].map((name) => readFileSync(join(directory, name, "masks/t3.tiff")));
  expect(applied.equals(trained)).toBe(true);
  // The training mask covers the whole reference, so the run that trains on it has nothing to score.
  expect(readFileSync(join(directory, "train/tables/accuracy.csv"), "utf8").trim().split("\n")).toHaveLength(1);
  expect((await readRecords(directory, "apply/tables/accuracy.csv"))[0].f1_matched).toBeGreaterThan(0.85);
});

test("the cell count of a MIBI field is within 20% of the published one", async () => {
  const getPath = (name: string) => getDatasetPath("mibi-breast-cohort", name);
  const { sample, Total_cells } = (await readRecords(getPath("published.csv")))[3];
  const directory = createTempDirectory({ "samples.csv": `sample,image\n${sample},${getPath(`images/${sample}`)}\n` });
  await runPipelineCli(
    directory,
    "segment",
    ...MASKS_ONLY,
    "--param",
    "samples=samples.csv",
    "--param",
    `panel=${getPath("panel.csv")}`,
    "--param",
    "pixel_size=0.49",
  );
  const [{ cells }] = await readRecords(directory, "results/tables/summary.csv");
  expect(Math.abs(Number(cells) / Number(Total_cells) - 1)).toBeLessThan(0.2);
});
