import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { initProject } from "../../../../modules/project/init/init.ts";
import { limitKValues } from "../../../../modules/project/init/templates.ts";
import { type FixtureFiles, writeFixtureDirectory } from "../../../support/image-fixtures.ts";
import { catalog, Project, readDirectoryContents } from "../../../support/project.ts";
import { buildTiff } from "../../io/tiff/build-tiff.ts";
import { createSquareGridMask, mapLabels } from "../../masks/fixtures.ts";
import { CELL_MASK, createStackImage, PLANE_IMAGE, STACK_IMAGE } from "../fixtures.ts";

async function createInitializedProject(files: FixtureFiles, options = {}) {
  const directory = await writeFixtureDirectory(files);
  const runInit = async (overrides = {}) =>
    (await initProject(directory, { out: join(directory, "study"), ...options, ...overrides }, catalog.pipelines)).join(
      "\n",
    );
  const readOutput = (name: string) => readFileSync(join(directory, "study", name), "utf8");
  const planPipeline = (pipeline: string) =>
    new Project(directory).plan({ pipeline, config: [`study/${pipeline}.yaml`] });
  return { directory, runInit, printed: await runInit(), readOutput, planPipeline };
}

test("limits k by the cell count", () => {
  expect([100_000, 200, 36, 3].map((cellCount) => limitKValues([10, 50, 100], cellCount, 4))).toEqual([
    [10, 50, 100],
    [10, 50],
    [9],
    [2],
  ]);
});

test("writes a sheet, an annotated panel and configs that pass planning, and reports what it omitted", async () => {
  const { readOutput, printed, planPipeline } = await createInitializedProject({
    "images/001.tif": createStackImage(["DAPI", "CD3_Er170", "CD20", "Ki67"]),
    "images/002.tif": createStackImage(["DAPI", "CD3_Er170", "CD20"]),
    "images/003.tif": STACK_IMAGE,
    ...Object.fromEntries(
      ["a/001", "a/002", "a/004", "b/001", "b/002", "nuclei/002"].map((name, index) => [
        `masks/${name}.tif`,
        mapLabels(CELL_MASK, (label) => label + (label && index)),
      ]),
    ),
    "samples.csv": "Sample;Group\n002;late\n001;early\n",
  });
  expect(readOutput("samples.csv").split("\n")).toEqual([
    "sample,patient,group,image,mask,nuclei,a,b",
    "001,,early,../images/001.tif,../masks/a/001.tif,,../masks/a/001.tif,../masks/b/001.tif",
    "002,,late,../images/002.tif,../masks/a/002.tif,../masks/nuclei/002.tif,../masks/a/002.tif,../masks/b/002.tif",
    "",
  ]);
  expect(readOutput("panel.csv")).toContain("CD3_Er170,CD3,membrane,guessed from the name\n");
  expect(readOutput("panel.csv")).toContain("Ki67,Ki67,ignore,some images lack it\n");
  expect(parse(readOutput("gates.yaml")).types).toEqual({ "T cell": ["CD3+"], "B cell": ["CD20+", "CD3-"] });
  expect(Object.values(parse(readOutput("claims.yaml")).claims)).toContainEqual({
    share: "T cell",
    higher_in: "early",
    than: "late",
  });
  expect(parse(readOutput("error-study.yaml")).params).toMatchObject({ leiden_k: [10], kmeans_k: [3], doublet_k: [7] });
  expect(printed).toMatch(/with 72 cells.*No "a" mask for: 003.*Paired with no sample: masks.a.004\.tif/s);
  const pipelines = Array.from(printed.matchAll(/segflow run (\S+)/g), ([, name]) => name);
  expect(pipelines).toEqual(["robustness", "error-study", "compare-segmentations", "segment"]);
  for (const pipeline of pipelines) expect((await planPipeline(pipeline)).problems).toEqual([]);
});

test("overwrites nothing, and writes nothing if an existing file conflicts", async () => {
  const { directory, runInit, printed } = await createInitializedProject({
    "a/a_CD3.tif": PLANE_IMAGE,
    "a/a_DAPI.tif": PLANE_IMAGE,
    "a/mask.tif": CELL_MASK,
  });
  expect(await runInit()).toBe(printed);
  await writeFixtureDirectory({ "other/panel.csv": "mine", "other/miriam.yaml": "mine" }, directory);
  const before = readDirectoryContents(directory);
  await expect(runInit({ out: join(directory, "other") })).rejects.toThrow(
    /other contents in panel.csv, miriam.yaml, so nothing/,
  );
  await expect(runInit({ pixelSize: 2 })).rejects.toThrow(/other contents in robustness.yaml/);
  expect(readDirectoryContents(directory)).toEqual(before);
  expect(before["study/images/a/CD3.tif"]).toBe(before["a/a_CD3.tif"]);
});

test("creates no links in a project's channel directories", async () => {
  const directory = await writeFixtureDirectory({
    "images/a/a_CD3.tif": PLANE_IMAGE,
    "images/a/a_DAPI.tif": PLANE_IMAGE,
    "masks/a.tif": CELL_MASK,
  });
  const before = readDirectoryContents(directory);
  await expect(initProject(directory, { out: directory }, catalog.pipelines)).rejects.toThrow(
    /other contents in images.a.a_CD3/,
  );
  expect(readDirectoryContents(directory)).toEqual(before);
});

test("lists every error that would stop a run", async () => {
  const { printed } = await createInitializedProject({
    "markers.csv": "marker_name\nA\nB\n",
    "registration/a.ome.tif": STACK_IMAGE,
    "registration/b.ome.tif": "II*\0cut short",
    "segmentation/m-a/cell.ome.tif": createSquareGridMask(5),
    "segmentation/m-b/cell.ome.tif": CELL_MASK,
  });
  expect(printed).toMatch(
    /3 problems.*b\.ome\.tif: .*a\.ome\.tif: The image has 3 channels, and the panel lists 2.*35 by 35/s,
  );
});

test("reports samples that are absent from the project's sheet, and unnamed channels", async () => {
  const unnamedStack = buildTiff([{ width: 8, height: 8, samples: 2 }]);
  const { printed } = await createInitializedProject({
    "001.tif": unnamedStack,
    "samples.csv": "sample,group\n1,early\n",
  });
  expect(printed).toMatch(/no patient or group for: 001.*name no channels/s);
});

test("copies the columns of the project's sheet, under their standard names", async () => {
  const { readOutput } = await createInitializedProject({
    "a.tif": STACK_IMAGE,
    "samples.csv": "Sample ID;Patient ID;Area (mm2);Stage;dose\na;P1;1,5;II;0,25\n",
  });
  expect(readOutput("samples.csv")).toBe(
    "sample,patient,group,area_mm2,Stage,dose,image\na,P1,,1.5,II,0.25,../a.tif\n",
  );
});

test("an MCMICRO marker list renames channels in order", async () => {
  const { readOutput, printed } = await createInitializedProject({
    "markers.csv": "channel_number,marker_name\n1,DAPI\n2,CD3\n3,CD20\n",
    "registration/a.ome.tif": createStackImage(["DAPI", "Opal 520", "Opal 570"]),
  });
  expect(readOutput("panel.csv").match(/(?<=\n)[^,]+,[^,]+/g)).toEqual(["1,DAPI", "2,CD3", "3,CD20"]);
  expect(printed).not.toContain("problem");
});

test("stops if no mask can be paired, or if the images share no channel", async () => {
  await expect(createInitializedProject({ "A1.tif": STACK_IMAGE, "A11_mask.tif": CELL_MASK })).rejects.toThrow(
    /samples are: A1\nPaired with no sample: A11_mask.tif\n.*list the pairs in a samples.csv/,
  );
  await expect(
    createInitializedProject({ "a.tif": STACK_IMAGE, "b.tif": createStackImage(["CD4", "CD8"]) }),
  ).rejects.toThrow(/No channel is a marker in every image/);
});

test("without masks it offers segmentation, and asks for the pixel size instead of guessing it", async () => {
  const { printed, runInit, directory } = await createInitializedProject({ "a.tif": STACK_IMAGE });
  expect(printed).toMatch(/First set pixel_size.*\n {2}segflow run miriam/);
  expect(await runInit({ out: join(directory, "it's"), pixelSize: 0.5 })).toMatch(
    /shapes\.\n.*--config '.*it'\\''s\/miriam\.yaml'/,
  );
  await expect(createInitializedProject({ "masks/a.tif": CELL_MASK })).rejects.toThrow(
    /contains no images, only 1 mask/,
  );
  await expect(
    createInitializedProject({ "a.tif": STACK_IMAGE, "mesmer/a.tif": CELL_MASK }, { mask: "mesmr" }),
  ).rejects.toThrow('Did you mean "mesmer"');
});

/** Formats a table of 30 cells for each of `samples`. `formatFields` returns the fields that follow the keys. */
function formatCellTable(header: string, formatFields: (cell: number) => unknown[], samples = [""]) {
  const rows = samples.flatMap((sample) =>
    Array.from({ length: 30 }, (_, index) => `${sample && `${sample},`}${index + 1},${formatFields(index)}`),
  );
  return [header, ...rows].join("\n");
}
const formatPosition = (cell: number) => [(cell % 6) + 0.5, cell / 7];
const formatMarkers = (cell: number) => [Math.sqrt(cell), 2.5 + Math.cos(cell), 3.5 - Math.sin(cell)];

test("with only tables, it joins a table of markers to one of labels, and guesses claims about the labels", async () => {
  const { readOutput, printed } = await createInitializedProject({
    "cells.csv": formatCellTable(
      "sample,cell,x,y,cell_type",
      (cell) => [formatPosition(cell), cell < 20 ? "other" : cell < 27 ? "T" : "B"],
      ["a", "b", "c"],
    ),
    "signal.csv": formatCellTable("sample,cell,DAPI,CD3,CD20", formatMarkers, ["b"]),
    "samples.csv": "sample,group,age\na,early,50\nb,late,60\n",
  });
  expect(readOutput("samples.csv")).toBe("sample,patient,group,age\na,,early,50\nb,,late,60\nc,,,\n");
  expect(parse(readOutput("robustness.yaml")).params).toMatchObject({
    table: "../cells.csv",
    marker_table: "../signal.csv",
    labels: "cell_type",
    ignore: ["DAPI"],
  });
  expect(Object.values(parse(readOutput("claims.yaml")).claims)).toContainEqual({ avoid: ["T", "B"] });
  expect(parse(readOutput("cluster-table.yaml")).params).toMatchObject({ table: "../signal.csv", gates: "gates.yaml" });
  expect(printed).toContain("no patient or group for: c");
});

test("with a table for each sample, the sheet lists them, and the project's own gates are used", async () => {
  const files = ["s1", "s2"].flatMap((sample) => [
    [`regionprops/${sample}.csv`, formatCellTable("Object,centroid-0,centroid-1", formatPosition)],
    [`intensities/${sample}.csv`, formatCellTable("Object,DAPI,CD3,CD20", formatMarkers)],
  ]);
  const { readOutput, planPipeline } = await createInitializedProject({
    ...Object.fromEntries(files),
    "gates.yaml": "types: { Mine: CD3+ }",
  });
  expect(readOutput("samples.csv")).toMatch(
    /^sample,patient,group,table,marker_table\ns1,,,..\/regionprops\/s1.csv,..\/intensities\/s1.csv\n/,
  );
  expect(parse(readOutput("robustness.yaml")).params.gates).toBe("../gates.yaml");
  expect(Object.values(parse(readOutput("claims.yaml")).claims)).toContainEqual({
    patient: "s1",
    share: "Mine",
    above: "5%",
  });
  expect((await planPipeline("robustness")).problems).toEqual([]);
});

test("without masks, robustness segments first, and the sheet's excluded regions are not taken for masks", async () => {
  const { readOutput, planPipeline } = await createInitializedProject({
    "a.tif": createStackImage(["DAPI", "CD3", "CD20"]),
    "folds/a.geojson": '{ "type": "FeatureCollection", "features": [] }',
    "samples.csv": "sample,image,exclude\na,a.tif,folds/a.geojson\n",
  });
  expect(readOutput("samples.csv")).toBe("sample,patient,group,image,exclude\na,,,../a.tif,../folds/a.geojson\n");
  const { problems, steps } = await planPipeline("robustness");
  expect([problems, steps.has("segment/segment"), steps.has("exclude")]).toEqual([[], true, true]);
});
