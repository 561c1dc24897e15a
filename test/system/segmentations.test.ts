import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { serial } from "../../engine/module/index.ts";
import { IDENTITY_ERROR_MODEL } from "../../modules/data/error-model.ts";
import { labelsInWindow } from "../../modules/data/mask.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { tableRecords } from "../../modules/data/table.ts";
import { writeTiffMask } from "../../modules/io/tiff/mask.ts";
import { SimulatedSegmenter } from "../../modules/perturb/errors/simulated-segmenter.ts";
import { readMask } from "../../modules/ports/mask.type.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { growNuclei } from "../../modules/segment/baselines/grow-nuclei.ts";
import { inspectPageOffline } from "../support/browser.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath } from "../support/directories.ts";

const readResultTable = async (directory, table) =>
  tableRecords(await readTable(join(directory, `results/tables/${table}.csv`)));
const formatCsv = (rows) => [Object.keys(rows[0]), ...rows.map(Object.values)].join("\n");

test("an error model fitted to two spleen segmentations reproduces their F1 curve, merge rate and split rate", async () => {
  const rows = readdirSync(getDatasetPath("imc-spleen/images")).map((sample) => ({
    sample,
    reference: getDatasetPath(`imc-spleen/masks/cellprofiler/${sample}.tiff`),
    mask: getDatasetPath(`imc-spleen/masks/multicut/${sample}.tiff`),
  }));
  const directory = createTempDirectory({ "samples.csv": formatCsv(rows) });
  await runPipelineCli(directory, "fit-errors", "--param", "samples=samples.csv", "--param", "drawn=all");
  const agreement = await readResultTable(directory, "agreement");
  const curve = agreement.filter(({ measure }) => String(measure).startsWith("f1_at_"));
  expect(curve).toHaveLength(5);
  for (const { observed, simulated } of curve) expect(Math.abs(Number(simulated) - Number(observed))).toBeLessThan(3);
  for (const name of ["merged", "split"]) {
    const [{ observed, simulated }] = agreement.filter(({ measure }) => measure === name);
    expect(observed).toBeGreaterThan(0.1);
    expect(Math.abs(Number(simulated) / Number(observed) - 1)).toBeLessThan(0.2);
  }
  // The second mask has more small cells than the error model can generate, and the report must state this limitation.
  expect(readFileSync(join(directory, "results/report.html"), "utf8")).toContain("does not reproduce all");
});

test("without a reference, a human-drawn mask is recommended over its cut, merged, dilated and filled copies", async () => {
  const drawn = readMask(getDatasetPath("tissuenet-epithelium/cells/t4.tif"));
  const { width, height } = drawn;
  const labels = labelsInWindow(drawn, { x: 0, y: 0, width, height });
  const getGridLabel = (pixel) => 10_000 + ((pixel % width) >> 4) + 100 * ((pixel / width) >> 4);
  const segmenter = new SimulatedSegmenter(drawn, serial);
  const masks = {
    cut: segmenter.segment({ ...IDENTITY_ERROR_MODEL, split: 0.5 }, 0),
    merged: segmenter.segment({ ...IDENTITY_ERROR_MODEL, merge: 0.3 }, 0),
    dilated: growNuclei(drawn, 20),
    filled: maskFromLabels(
      labels.map((label, pixel) => label || getGridLabel(pixel)),
      width,
    ),
    drawn,
  };
  const names = Object.keys(masks);
  const paths = Object.fromEntries(names.map((name) => [name, `${name}.tiff`]));
  const directory = createTempDirectory({
    "samples.csv": formatCsv([
      { sample: "t4", image: getDatasetPath("tissuenet-epithelium/images/t4.ome.tif"), ...paths },
    ]),
  });
  for (const name of names) writeTiffMask(masks[name], join(directory, paths[name]));
  const params = ["samples=samples.csv", `masks=${names}`].flatMap((param) => ["--param", param]);
  await runPipelineCli(directory, "compare-segmentations", ...params);
  const ranking = Object.fromEntries(
    (await readResultTable(directory, "ranking")).map((row) => [row.segmentation, row]),
  );
  for (const [name, column] of [
    ["cut", "cut"],
    ["merged", "merged"],
    ["filled", "no_signal"],
  ])
    expect(ranking[name][column]).toBeGreaterThan(3 * ranking.drawn[column]);
  expect(readFileSync(join(directory, "results/report.html"), "utf8")).toContain("Use drawn.");
});

test("with no params, the comparison ranks sim-careful first and reports the claim caused by spillover", async () => {
  const directory = createTempDirectory();
  await runPipelineCli(directory, "compare-segmentations");
  expect((await readResultTable(directory, "ranking"))[0]).toMatchObject({
    segmentation: "sim-careful",
    rank: 1,
    image_rank: 1,
  });
  const { problems, text, figures } = await inspectPageOffline(
    pathToFileURL(join(directory, "results/report.html")).href,
  );
  expect([problems, figures]).toEqual([[], 5]);
  expect(text).toContain("Use sim-careful.");
  expect(text).toMatch(/"T cells carry more CD20 than macrophages do" is shown by .*, but not by .*sim-shrunken/);
  expect(text).not.toMatch(/NaN|undefined/);
});
