import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { apply } from "../../engine/run/apply.ts";
import { imageFromPlanes } from "../../modules/data/image.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { tableRecords } from "../../modules/data/table.ts";
import { readGates } from "../../modules/io/gates/gates-file.ts";
import { parseClaims } from "../../modules/io/parse-claims.ts";
import { Random } from "../../modules/numerics/random.ts";
import gmmGate from "../../modules/phenotype/gmm-gate.module.ts";
import phenotype from "../../modules/phenotype/phenotype.module.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import judgeClaims from "../../modules/robustness/claims/judge-claims.module.ts";
import testClaims from "../../modules/robustness/claims/test-claims.module.ts";
import { inspectPageOffline } from "../support/browser.ts";
import { getDatasetPath, REPOSITORY_ROOT } from "../support/directories.ts";
import { type FixtureFiles, writeFixtureDirectory } from "../support/image-fixtures.ts";
import { measureSpleen } from "../support/measured-cohort.ts";
import { Project } from "../support/project.ts";

const spleen = getDatasetPath("imc-spleen");
const rows = ["ROI002", "ROI004", "ROI006"].map(
  (name, index) =>
    `${name},${spleen}/images/${name},${spleen}/masks/cellprofiler/${name}.tiff,${index ? "late" : "early"}`,
);
const project = Project.create("", { "samples.csv": `sample,image,mask,group\n${rows.join("\n")}\n` });
const COMMON_PARAMS = ["samples=samples.csv", `panel=${spleen}/panel.csv`, "f1=[80]", "replicates=2"];
const GATES = `gates=${join(REPOSITORY_ROOT, "configs/gates/spleen.yaml")}`;
/** The warp needs no alternative masks if the own F1 is given. */
const WARP_PARAMS = ["own_f1=80"];
const createOptions = (...param) => ({
  pipeline: "robustness",
  config: ["warp"],
  param: [...COMMON_PARAMS, ...WARP_PARAMS, "stability=false", "remedies=false", ...param],
});

test("every unknown name in the claims is reported, with its line, before any mask is perturbed", async () => {
  project.write({
    "wrong.yaml": `claims:
  a: { share: B cells, higher_in: late }
  b: { share: B cell, higher_in: Late }
  c: { marker: CD45RO, higher_in: B cell }
  d: { patient: ROI2, share: B cell, above: 5% }
  e: { density: B cell, higher_in: late }
`,
  });
  const { status, failures, steps } = await project.run(createOptions(GATES, "claims=wrong.yaml"));
  expect([status, steps.assess.ran]).toEqual(["bad input", 0]);
  expect(failures.join("\n")).toMatch(
    /line 2: .*"B cell"\?.*\n.*line 3: .*"late"\?\n.*line 4: .*"CD45"\?\n.*line 5: .*"ROI002"\?\n.*line 6: .*pixel_size/,
  );
});

test("with no gates and no claims, the report covers each marker, and error-study reuses its warped masks", async () => {
  await project.runAndCountTasks(createOptions());
  expect(project.read("results/verdict.txt")).toMatch(/each marker's share of positive cells[\s\S]* CD20\+\n/);
  const { steps } = await project.plan({ pipeline: "error-study", param: COMMON_PARAMS });
  for (const step of ["calibrate", "perturb", "features"]) expect(steps.get(step)?.reasons, step).toEqual([]);
});

test("the report opens offline, and too few samples get no verdict", async () => {
  project.write({
    "claims.yaml": `claims:
  <script>alert(1)</script>: { share: B cell, higher_in: late }
  T cells have CD4: { marker: CD4, higher_in: T cell, than: B cell }
`,
  });
  await project.runAndCountTasks(createOptions(GATES, "claims=claims.yaml"));
  const { problems, text, elements } = await inspectPageOffline(
    pathToFileURL(project.getPath("results/report.html")).href,
  );
  expect(problems).toEqual([]);
  expect(elements).not.toContain("script");
  expect(text).toMatch(
    /Not tested\s+<script>alert\(1\)<\/script>[\s\S]*needs 3 samples in each group, and this has 2 and 1/,
  );
  expect(text).toMatch(/Holds\s+T cells have CD4/);
  expect(text).not.toMatch(/NaN|undefined/);
});

const SPLEEN_CLAIMS = {
  artifact: { marker: "CD20", higher_in: "T cell", than: "Myeloid" },
  follicles: { contact: ["B cell", "B cell"] },
  "CD20 in B cells": { marker: "CD20", higher_in: "B cell", than: "T cell" },
  "CD3 in T cells": { marker: "CD3", higher_in: "T cell", than: "B cell" },
  "CD68 in myeloid cells": { marker: "CD68", higher_in: "Myeloid" },
  "CD11b in myeloid cells": { marker: "CD11b", higher_in: "Myeloid", than: "B cell" },
  "double positives": { patient: "ROI002", share: "CD3+ CD20+", above: "0.5%" },
};

test.each(["cellprofiler", "multicut"])(
  "with the spleen's %s masks, CD20 in T cells is spillover, and follicles hold",
  async (segmentation) => {
    const { cells, contacts } = await measureSpleen(segmentation);
    const gates = await readGates(join(REPOSITORY_ROOT, "configs/gates/spleen.yaml"));
    for (const { labels } of [
      await apply(phenotype, { cells, contacts, gates }),
      await apply(gmmGate, { cells, gates }),
    ]) {
      const judge = async (claims: object) => {
        const inputs = { claims: parseClaims({ claims }), cells, labels, contacts, gates, permutations: 0 };
        const reference = (await apply(testClaims, inputs)).results;
        return tableRecords((await apply(judgeClaims, { reference })).verdicts);
      };
      const [artifact, follicles, ...others] = await judge(SPLEEN_CLAIMS);
      const [alone] = await judge({ artifact: SPLEEN_CLAIMS.artifact });
      expect(artifact).toMatchObject({ verdict: "fragile", segmentation: "spillover" });
      expect(alone).toMatchObject({ verdict: "fragile", segmentation_reason: artifact.segmentation_reason });
      expect(follicles.verdict).toBe("holds");
      expect(others.map(({ causes }) => causes)).toEqual(["", "", "", "", "spillover"]);
    }
  },
);

const CHANNELS = ["DAPI", "CD45", "CD3", "CD8", "panCK", "Ki67"];
const MARKERS_BY_TYPE = { CD8: "CD45 CD3 CD8", T: "CD45 CD3", immune: "CD45", tumor: "panCK Ki67" };
const [GRID_SIZE, CELL_SIZE] = [15, 6];

/**
 * Writes images of square cells for 8 patients, who alternate between the groups A and B, and returns a function that
 * runs robustness with a given typing module. `describeGroup` gives a group's brightness and cumulative type fractions.
 */
async function createGridCohort(
  describeGroup: (group: string) => { gain: number; fractions: number[] },
  claims: string,
) {
  const width = GRID_SIZE * CELL_SIZE;
  const labels = new Uint32Array(width * width).map(
    (_, pixel) => 1 + Math.floor(pixel / width / CELL_SIZE) * GRID_SIZE + Math.floor((pixel % width) / CELL_SIZE),
  );
  const files: FixtureFiles = {
    "mask.tif": maskFromLabels(labels, width),
    "panel.csv": `channel,name,role\n${CHANNELS.map((name) => `${name},${name},${name === "DAPI" ? "nuclear" : "marker"}`).join("\n")}`,
    "gates.yaml":
      "types: { Tumor: panCK+, Immune: { rule: CD45+, types: { T cell: { rule: CD3+, types: { CD8 T: CD8+ } } } } }",
    "claims.yaml": `claims:\n${claims}`,
    "tables-only.yaml": "outputs: { report.html: null, verdict.txt: null, figures/claims: null }",
    "samples.csv": "sample,group,image,mask\n",
  };
  for (let index = 0; index < 8; index++) {
    const [group, random] = ["AB"[index % 2], new Random(index)];
    const { gain, fractions } = describeGroup(group);
    const cellMarkers = Array.from({ length: GRID_SIZE ** 2 }, () => {
      const draw = random.uniform();
      return `DAPI ${Object.values(MARKERS_BY_TYPE)[fractions.findIndex((fraction) => draw < fraction)]}`.split(" ");
    });
    const planes = CHANNELS.map((channel) => {
      const levels = cellMarkers.map(
        (markers) => gain * (markers.includes(channel) ? 100 : 8) * Math.exp(0.2 * random.normal()),
      );
      return Uint16Array.from(labels, (label) => levels[label - 1] * random.uniform(0.8, 1.2));
    });
    files[`${index}.tif`] = imageFromPlanes({ width, height: width, channels: CHANNELS }, planes);
    files["samples.csv"] += `P${index + 1},${group},${index}.tif,mask.tif\n`;
  }
  const gridProject = new Project(await writeFixtureDirectory(files));
  const fileParams = ["samples.csv", "panel.csv", "gates.yaml", "claims.yaml"].map(
    (name) => `${name.split(".")[0]}=${name}`,
  );
  const param = [...fileParams, "repeated=mask", "f1=[]", "replicates=1", "stability=false", "remedies=false"];
  const readRecords = async (name: string) =>
    tableRecords(await readTable(gridProject.getPath(`results/tables/${name}.csv`)));
  return async (module: string) => {
    await gridProject.runAndCountTasks({
      pipeline: "robustness",
      param,
      config: ["tables-only.yaml"],
      use: [`phenotype=${module}`],
    });
    const shares = (await readRecords("sample_counts")).map((row) => Number(row["CD8 T"]) / Number(row.cells));
    return { verdicts: await readRecords("verdicts"), shares };
  };
}

test("groups that differ only in brightness have equal shares, and the verdicts name the brightness", async () => {
  const runWith = await createGridCohort(
    (group) => ({ gain: group === "A" ? 2 : 1, fractions: [0.15, 0.3, 0.5, 1] }),
    "  share: { share: CD8 T, higher_in: A }\n  marker: { marker: Ki67, of: Tumor, higher_in: A }",
  );
  const { verdicts, shares } = await runWith("phenotype");
  for (const share of shares) expect(Math.abs(share - 0.15)).toBeLessThan(0.07);
  expect(verdicts.map(({ verdict }) => verdict)).toEqual(["not shown", "not shown"]);
  for (const { effect_reason } of verdicts) expect(effect_reason).toMatch(/(1\.9|2|2\.1) times as bright in A/);
});

test("in tissue where every cell is CD45+, claims get the right answer, or are not tested and name the gate", async () => {
  const runWith = await createGridCohort(
    (group) => ({ gain: 1, fractions: [group === "A" ? 0.35 : 0.1, 0.6, 1] }),
    "  groups: { share: CD8 T, higher_in: A }\n  cutoff: { patient: P1, share: CD8 T, below: 5% }",
  );
  const { verdicts, shares } = await runWith("phenotype");
  expect(Math.abs(shares[0] - 0.35)).toBeLessThan(0.07);
  expect(verdicts.map(({ verdict }) => verdict)).toEqual(["holds", "contradicted"]);
  const expected = { verdict: "not tested", effect_reason: expect.stringContaining("CD45") };
  expect((await runWith("gmm-gate")).verdicts).toMatchObject([expected, expected]);
});
