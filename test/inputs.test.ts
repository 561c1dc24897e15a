import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openImage } from "../modules/io/open-image.ts";
import { readMask } from "../modules/ports/mask.type.ts";
import { initProject } from "../modules/project/init/init.ts";
import { buildTiff } from "./modules/io/tiff/build-tiff.ts";
import { createSquareGridMask, generateMask, mapLabels } from "./modules/masks/fixtures.ts";
import { CELL_MASK, createStackImage, STACK_IMAGE } from "./modules/project/fixtures.ts";
import { type FixtureFiles, writeFixtureDirectory } from "./support/image-fixtures.ts";
import { catalog, Project, readDirectoryContents } from "./support/project.ts";

// These tests run the built-in pipelines on inputs with the defects that occur in real data sets.

const formatSampleSheet = (rows: string[][]) => ["sample,image,mask", ...rows].join("\n");
const createProject = async (files: FixtureFiles) => new Project(await writeFixtureDirectory(files));
const buildMaskTiff = (page) => buildTiff([{ width: 42, height: 42, ...page }]);

const INVALID_MASKS: [string, FixtureFiles[string], RegExp][] = [
  ["fractional", buildMaskTiff({ type: "Float32", value: (x) => x / 4 }), /fractional value 0.25.*interpolation/],
  ["negative", buildMaskTiff({ type: "Int16", value: () => -1 }), /negative value -1.*overflowed/],
  ["color", buildMaskTiff({ samples: 3, tags: { 262: [2] } }), /RGB/],
  ["jpeg", buildMaskTiff({ tags: { 259: [7] } }), /JPEG compression, which changes labels/],
  ["cut", buildMaskTiff({ value: (x) => x }).subarray(0, 600), /truncated/],
  ["binary", mapLabels(CELL_MASK, Math.sign), /binary.*"relabel"/],
  ["stitched", mapLabels(CELL_MASK, (label) => (label === 36 ? 1 : label)), /Label 1 is in distant pieces.*"relabel"/],
  ["background", mapLabels(CELL_MASK, (label) => label + 1), /Label 1 covers 27%.*"background"/],
  ["empty", generateMask(42, 42, () => 0), /mask is empty/],
  ["small", createSquareGridMask(5), /35 by 35.*42 by 42/],
];

test("every invalid mask and image is reported together with its file, by run and by plan, and no task runs", async () => {
  const rows = INVALID_MASKS.map(([name]) => [name, "a.tif", `${name}.tif`]);
  const project = await createProject({
    ...Object.fromEntries(INVALID_MASKS.map(([name, contents]) => [`${name}.tif`, contents])),
    "a.tif": STACK_IMAGE,
    "two.tif": createStackImage(["channel_1", "channel_2"]),
    "m.tif": CELL_MASK,
    "panel.csv": "name,role,keep\nDAPI,nuclear,1\nCD3,,1\nCD20,,1\nargon,,0\n",
    "gates.yaml": "types: { T: CD3+, B: CD2O+ }",
    "s.csv": formatSampleSheet([...rows, ["two", "two.tif", "m.tif"]]),
  });
  const options = {
    pipeline: "error-study",
    param: ["samples=s.csv", "panel=panel.csv", "gates=gates.yaml", "f1=90", "replicates=1"],
  };
  const { problems } = await project.plan(options);
  for (const [name, , errorPattern] of INVALID_MASKS)
    expect(
      problems.filter((problem) => problem.includes(`${name}.tif`) && errorPattern.test(problem)),
      name,
    ).toHaveLength(1);
  expect(problems).toContainEqual(
    expect.stringMatching(/2 channels, and the panel lists 4 \(3 with keep 1\).*two\.tif.*panel\.csv/s),
  );
  expect(problems).toContainEqual(expect.stringMatching(/"CD2O".*gates\.yaml/s));
  expect(problems).toHaveLength(INVALID_MASKS.length + 2);
  const { status, tasks, failures } = await project.run(options);
  expect([status, tasks.ran, failures.toSorted()]).toEqual(["bad input", 0, problems.toSorted()]);
});

test("errors suggest the closest name for an unknown marker, and state both counts for too few cells", async () => {
  const project = await createProject({
    "a.tif": STACK_IMAGE,
    "m.tif": CELL_MASK,
    "gates.yaml": "types: { T: CD3+, B: CD2O+ }",
    "s.csv": formatSampleSheet([["a", "a.tif", "m.tif"]]),
  });
  const { problems } = await project.plan({
    pipeline: "error-study",
    param: ["samples=s.csv", "gates=gates.yaml", "kmeans_k=40", "f1=90", "replicates=1"],
    set: ["quality.nuclear=[DAPY]"],
  });
  expect(problems.map((problem) => problem.split("\n")[0]).toSorted()).toEqual([
    expect.stringMatching(/"kmeans".*at most 36 cells, too few for 40 clusters/),
    expect.stringMatching(/"knn".*at most 36 cells, and k = 100/),
    expect.stringMatching(/"phenotype".*"CD2O".*Did you mean "CD20"/),
    expect.stringMatching(/"quality".*"DAPY".*Did you mean "DAPI"/),
  ]);
});

test("a nuclear mask of a different size fails preflight validation", async () => {
  const files = { "a.tif": STACK_IMAGE, "m.tif": CELL_MASK, "n.tif": createSquareGridMask(5) };
  const project = await createProject({ ...files, "s.csv": "sample,image,mask,nuclei\na,a.tif,m.tif,n.tif" });
  const { problems } = await project.plan({
    pipeline: "robustness",
    param: ["samples=s.csv", "f1=80", "replicates=1"],
  });
  expect(problems).toEqual([expect.stringMatching(/nuclear mask is 35 by 35.*nuclei comes from n\.tif/s)]);
});

test("miriam validates its reference and other masks before any task, and accepts the repairs that it suggests", async () => {
  const project = await createProject({
    ...Object.fromEntries(INVALID_MASKS.map(([name, contents]) => [`${name}.tif`, contents])),
    "a.tif": STACK_IMAGE,
    "panel.csv": "name,role\nDAPI,nuclear\nCD3,membrane\nCD20,\n",
    "cell.geojson": '{"type": "Polygon", "coordinates": [[[2, 2], [9, 2], [9, 9], [2, 9]]]}',
    "s.csv": [
      "sample,image,reference,other,training_mask",
      "a,a.tif,stitched.tif,background.tif,",
      "b,a.tif,stitched.tif#relabel=true,background.tif#background=1,binary.tif#relabel=true",
      "c,a.tif,binary.tif,cell.geojson,cell.geojson",
    ].join("\n"),
  });
  const { problems } = await project.plan({
    pipeline: "miriam",
    param: ["samples=s.csv", "panel=panel.csv", "compare=other", "pixel_size=1"],
  });
  expect(problems.toSorted()).toEqual([
    expect.stringMatching(/#relabel=true.*stitched\.tif/s),
    expect.stringMatching(/#background=1.*background\.tif/s),
  ]);
});

test("the background and relabel parameters repair invalid masks", async () => {
  const project = await createProject({
    ...Object.fromEntries(INVALID_MASKS.map(([name, contents]) => [`${name}.tif`, contents])),
    "p.yaml": `
steps:
  a: { use: check-mask, with: { mask: background.tif, background: 1 } }
  b: { use: check-mask, with: { mask: stitched.tif, relabel: true } }
outputs: { a.tiff: $a.mask, b.tiff: $b.mask }`,
  });
  await project.runAndCountTasks();
  expect(["a", "b"].map((name) => readMask(project.getPath(`results/${name}.tiff`)).labels.length)).toEqual([36, 36]);
});

test("unusual names stay strings, large labels stay exact, and a constant channel is reported without producing NaN", async () => {
  const names = ["=1+1", `<script>"it's"`, "001", "1e3", "no", "-x"];
  const project = await createProject({
    ...Object.fromEntries(
      names.flatMap((name) => [
        [`img/${name.replace(/[<>"]/g, "")}.tif`, createStackImage(["DAPI", "=cmd", "dead", "../<b>", "twin", "twin"])],
        [`masks/${name.replace(/[<>"]/g, "")}.tif`, mapLabels(CELL_MASK, (label) => label * 100_000_000)],
      ]),
    ),
    "p.yaml": `
axes: { sample: { rows: study/samples.csv, files: [image, mask] } }
steps:
  mask: { use: check-mask, with: { mask: $sample.mask } }
  cells: { use: featurize, with: { image: $sample.image, mask: $mask.mask, panel: study/panel.csv } }
  flat: { use: flat-markers, with: { cells: $cells.cells } }
  scaled: { use: transform, with: { cells: $cells.cells, method: zscore } }
outputs:
  "{sample}.tiff": $mask.mask
  cells.csv: { gather: $scaled.cells, over: all }
  flat.csv: { gather: $flat.markers, over: all }`,
  });
  await initProject(project.directory, { out: project.getPath("study") }, catalog.pipelines);
  expect(readDirectoryContents(project.getPath("study"))["samples.csv"]).not.toMatch(/(^|,)"?[=+@-]/m);
  const options = { pipeline: "robustness", config: ["study/robustness.yaml"], param: ["repeated=image,mask"] };
  expect((await project.plan(options)).problems).toEqual([]);
  project.edit("study/samples.csv", "scriptit's,", `"../<script>""it's""",`);
  const before = readdirSync(project.directory);
  const outputs = await project.runAndReadOutputs();
  expect(readdirSync(project.directory).filter((name) => !before.includes(name))).toEqual([".segflow", "results"]);
  const samples = ["'-x", "001", "1e3", "'=1+1", "no", `"../<script>""it's"""`];
  expect(outputs["flat.csv"].trim().split("\n").slice(1).toSorted()).toEqual(
    samples.map((name) => `${name},dead,0`).toSorted(),
  );
  expect(outputs["cells.csv"]).toMatch(/^sample,cell,DAPI,'=cmd,dead,\.\.\/<b>,twin_1,twin_2,area/);
  expect(outputs["cells.csv"]).not.toMatch(/,,|NaN/);
  expect(outputs["cells.csv"]).toContain("\n001,3600000000,");
  expect(openImage(project.getPath("results/001.tiff")).read(0, { x: 40, y: 40, width: 1, height: 1 })).toEqual(
    Uint32Array.of(3_600_000_000),
  );
});
