import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serial } from "../../engine/module/index.ts";
import type { Mask } from "../../modules/data/mask.ts";
import { assertValidMask } from "../../modules/data/mask-validation.ts";
import { expandScalarStrength, parseStrength } from "../../modules/data/strength.ts";
import { numbersNamed } from "../../modules/data/table.ts";
import { compareMasks } from "../../modules/masks/compare-masks.ts";
import { mean } from "../../modules/numerics/statistics.ts";
import { StrengthCalibrator } from "../../modules/perturb/calibrate/calibrate.ts";
import { getTrialStrength } from "../../modules/perturb/calibrate/trial-runner.ts";
import { perturbMask } from "../../modules/perturb/warp/perturb.ts";
import { mask as maskType } from "../../modules/ports/mask.type.ts";
import { mapLabels } from "../modules/masks/fixtures.ts";
import { scoreReplicates } from "../modules/perturb/replicates.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath } from "../support/directories.ts";

const readRealMask = async (file: string) => (await maskType.read?.(getDatasetPath(file))) as Mask;
const listMaskFiles = (directory: string) =>
  readdirSync(getDatasetPath(directory), { recursive: true, encoding: "utf8" })
    .filter((name) => /\.tiff?$/.test(name))
    .map((name) => join(directory, name));
const SPLEEN = "imc-spleen/masks/cellprofiler";

test("real masks and their perturbed copies are accepted, and rejected if their background is 1", async () => {
  const directories = [
    "imc-spleen/masks",
    "codex-annotated/masks",
    "steinbock/masks_deepcell",
    "steinbock/masks_ilastik",
  ];
  const files = directories.flatMap(listMaskFiles);
  expect(files).toHaveLength(29);
  for (const file of files) {
    const mask = await readRealMask(file);
    assertValidMask({ ...perturbMask(mask, expandScalarStrength(0.6), 0, serial), checked: false });
    if (file.includes("voronoi")) continue;
    expect(() => assertValidMask(mapLabels(mask, (label) => label + 1)), file).toThrow('"background"');
  }
});

test("a human-made mask is valid after the removal of its two stray fragments", async () => {
  const mask = await readRealMask("tissuenet-epithelium/cells/t1.tif");
  assertValidMask(mask);
  expect([mask.labels.length, mask.notes]).toEqual([751, [expect.stringContaining("Removed 2 stray fragments")]]);
});

test("on the spleen, the paper's levels calibrate to the strengths that an independent run found", async () => {
  const masks = await Promise.all(listMaskFiles(SPLEEN).map(readRealMask));
  const calibrators = masks.map((mask) => new StrengthCalibrator(mask, "paper", serial));
  for (const [f1, s] of [
    [100, 0.18],
    [90, 0.41],
    [80, 0.49],
    [70, 0.59],
  ]) {
    const trials = calibrators.map((calibrator) => calibrator.calibrate(f1, 0.02));
    expect(Math.abs(mean(trials.map((trial) => trial.s)) - s)).toBeLessThan(0.03);
    expect(trials.every(({ correction }) => correction === "size")).toBe(true);
  }
});

test.each([
  ["imc-spleen/masks/multicut/ROI004.tiff", 70],
  ["codex-annotated/masks/expert1.tif", 90],
  ["steinbock/masks_deepcell/20210305_NE_mockData2_002.tiff", 80],
])("%s is calibrated to %d", async (file, f1) => {
  const mask = await readRealMask(file);
  const scores = scoreReplicates(
    mask,
    getTrialStrength(new StrengthCalibrator(mask, "matched", serial).calibrate(f1, 0.02)),
  );
  expect(Math.abs(scores.matched - f1)).toBeLessThan(1);
  expect(Math.abs(scores.areaRatio - 1)).toBeLessThan(0.02);
});

test("the paper's constants erase about three spleen cells in four", async () => {
  const masks = await Promise.all(listMaskFiles(SPLEEN).map(readRealMask));
  const strength = parseStrength({
    ...{ scale: [0.88, 1.08], shift: 5, rotation: 5, shear: 5 },
    ...{ whole_pixels: true, threshold: 0, opening: "octagon", gaps: "always" },
  });
  const remainingCount = masks.reduce((sum, mask) => sum + perturbMask(mask, strength, 0, serial).labels.length, 0);
  expect(remainingCount / 15_562).toBeCloseTo(0.25, 0.7);
});

test("the two experts agree at an F1 of 36", async () => {
  const [first, second] = await Promise.all(
    [1, 2].map((expert) => readRealMask(`codex-annotated/masks/expert${expert}.tif`)),
  );
  expect(numbersNamed(compareMasks(first, second).scores, "f1_matched")[0]).toBeCloseTo(36, -0.3);
});

test("through the command line, an exported mask scores as it did, with one worker or two", async () => {
  const reference = getDatasetPath(SPLEEN, "ROI002.tiff");
  const createScoreStep = (mask: string) => ({ use: "compare-masks", with: { reference, mask } });
  const first = {
    name: "first",
    steps: {
      perturb: { use: "perturb", with: { mask: reference, strength: 0.5 } },
      score: createScoreStep("$perturb.mask"),
    },
    outputs: { "mask.tiff": "$perturb.mask", "scores.csv": "$score.scores" },
  };
  const again = {
    name: "again",
    steps: { score: createScoreStep("one/mask.tiff") },
    outputs: { "scores.csv": "$score.scores" },
  };
  const directory = createTempDirectory({ "first.yaml": JSON.stringify(first), "again.yaml": JSON.stringify(again) });
  await runPipelineCli(directory, "first.yaml", "--out", "one", "--workers", "1");
  await runPipelineCli(directory, "first.yaml", "--out", "two", "--workers", "2", "--cache", "other");
  await runPipelineCli(directory, "again.yaml", "--out", "again");
  const readOutput = (file: string) => readFileSync(join(directory, file), "latin1");
  expect(readOutput("two/mask.tiff") === readOutput("one/mask.tiff")).toBe(true);
  expect(readOutput("again/scores.csv")).toBe(readOutput("one/scores.csv"));
  expect(readOutput("one/scores.csv")).toMatch(/^f1_matched,f1_paper,area_ratio\r?\n6\d\./);
});
