import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { serial } from "../../engine/module/index.ts";
import type { Mask } from "../../modules/data/mask.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { openImage } from "../../modules/io/open-image.ts";
import { writeTiffMask } from "../../modules/io/tiff/mask.ts";
import { writeTiff } from "../../modules/io/tiff/write.ts";
import { createBinaryPlane } from "../../modules/morphology/plane.ts";
import { mean } from "../../modules/numerics/statistics.ts";
import { mask as maskType } from "../../modules/ports/mask.type.ts";
import { createRegionImage, readQuantizedChannel, toLabelPlane } from "../../modules/segment/planes.ts";
import { prepareResegmentation } from "../../modules/segment/resegment/prepare.ts";
import { resegmentMask } from "../../modules/segment/resegment/resegment.ts";
import simulateColon from "../../modules/simulate/simulate-colon.module.ts";
import { createTempDirectory, getDatasetPath } from "../support/directories.ts";
import { runPython } from "../support/python.ts";
import { createScribbleAnnotations } from "./segment/scribbles.ts";
import { runAndScoreStudy, runSegmentationStudy } from "./segment/study.ts";

const readMask = async (file: string) => (await maskType.read?.(getDatasetPath(file))) as Mask;
const formatPanelCsv = (roles: Record<string, string[]>) =>
  `channel,name,role\n${Object.entries(roles)
    .flatMap(([role, names]) => names.map((name) => `${name},${name},${role}\n`))
    .join("")}`;

describe("simulated colon, with broken membranes and nuclei out of plane", () => {
  const [TRAINING_SETTINGS, TEST_SETTINGS] = [
    { seed: 12, cells: 300 },
    { seed: 11, cells: 400 },
  ];
  const defaults = Object.fromEntries(
    Object.entries(simulateColon.params).map(([name, param]) => [name, param.default]),
  );
  const simulateSample = (settings: object) =>
    simulateColon.run({ ...defaults, ...settings } as Parameters<typeof simulateColon.run>[0], { parallel: serial });
  const sample = { image: "$tested.image", panel: "$tested.panel", pixel_size: 0.4 };

  // miriam.test.ts asserts the same minimum score differences without annotations.
  test("with scribbles on another image, resegmentation outperforms the watershed and Voronoi", async () => {
    const directory = createTempDirectory();
    writeTiffMask(createScribbleAnnotations(await simulateSample(TRAINING_SETTINGS)), join(directory, "scribbles.tif"));
    const { voronoi, watershed, resegment } = await runAndScoreStudy("Simulated, scribbles", directory, {
      steps: {
        training: { use: "simulate-colon", with: TRAINING_SETTINGS },
        tested: { use: "simulate-colon", with: TEST_SETTINGS },
      },
      sample,
      pixels: {
        use: "annotate-pixels",
        with: { image: "$training.image", panel: "$training.panel", annotations: "scribbles.tif" },
      },
      truth: { reference: "$tested.mask", leave_out: "$tested.not_epithelium" },
    });
    expect(resegment.f1_matched - watershed.f1_matched).toBeGreaterThanOrEqual(0.1);
    expect(resegment.tile_dice - voronoi.tile_dice).toBeGreaterThanOrEqual(0.2);
  });
});

describe("CODEX, scored against an expert below the top quarter", () => {
  async function scoreBelowTopQuarter(name: string, use: string, inputs: object, trees?: number) {
    const roles = { nuclear: ["DAPI"], membrane: ["ECAD", "CD4", "CD8", "CD11c"], marker: ["CD21", "CD107a", "Ki67"] };
    const directory = createTempDirectory({ "panel.csv": formatPanelCsv(roles) });
    const expert = await readMask("codex-annotated/masks/expert1.tif");
    const top = createBinaryPlane(expert.width * expert.height, (pixel) => pixel < (expert.width * expert.height) / 4);
    const trainingLabels = toLabelPlane(expert).map((label, pixel) => label * top[pixel]);
    writeTiffMask(maskFromLabels(trainingLabels, expert.width), join(directory, "drawn.tif"));
    writeTiff(createRegionImage("top", top, expert), join(directory, "top.tif"));
    const sample = { image: getDatasetPath("codex-annotated/image"), panel: "panel.csv", pixel_size: 0.38 };
    const truth = { reference: getDatasetPath("codex-annotated/masks/expert1.tif"), leave_out: "top.tif" };
    return runAndScoreStudy(name, directory, { sample, truth, pixels: { use, with: { ...sample, ...inputs } }, trees });
  }

  test("trained on the top quarter", async () => {
    const { resegment } = await scoreBelowTopQuarter("CODEX, trained", "mask-pixels", { mask: "drawn.tif" }, 25);
    expect(resegment.border_dice).toBeGreaterThanOrEqual(0.72);
    expect(resegment.f1_matched).toBeGreaterThanOrEqual(0.5);
  });

  test("without annotations", async () => {
    const { resegment } = await scoreBelowTopQuarter("CODEX, no annotations", "pick-pixels", {});
    expect(resegment.border_dice).toBeGreaterThanOrEqual(0.68);
    expect(resegment.f1_matched).toBeGreaterThanOrEqual(0.4);
  });
});

test("on sharp CODEX membranes without annotations, the borders lie on the stain", async () => {
  const roles = { nuclear: ["DAPI"], membrane: ["CD20", "CD3e", "CD45"], marker: ["CD21", "CD4", "CD8", "CD45RO"] };
  const directory = createTempDirectory({ "panel.csv": formatPanelCsv(roles) });
  const sample = { image: getDatasetPath("codex-membranes"), panel: "panel.csv", pixel_size: 0.38 };
  await runSegmentationStudy(directory, { sample, pixels: { use: "pick-pixels", with: sample }, trees: 25 });
  const image = await openImage(sample.image);
  // CD45RO is not used to select the training pixels, so it is an independent check.
  const stain = readQuantizedChannel(image, image.channels.indexOf("CD45RO"));
  const computeBorderContrast = async (method: string) => {
    const cells = toLabelPlane((await maskType.read?.(join(directory, "results", `${method}.tiff`))) as Mask);
    const isBorder = (pixel: number) =>
      cells[pixel] !== cells[pixel + 1] || cells[pixel] !== cells[pixel + image.width];
    const computeMeanIntensity = (onBorder: boolean) =>
      mean(
        Float64Array.from(
          stain.filter((_, pixel) => cells[pixel] !== 0 && isBorder(pixel) === onBorder),
          (level) => level ** 2,
        ),
      );
    return computeMeanIntensity(true) / computeMeanIntensity(false);
  };
  const [voronoi, resegment] = [await computeBorderContrast("voronoi"), await computeBorderContrast("resegment")];
  console.log("CD45RO on the borders, over that within cells:", { voronoi, resegment });
  expect(resegment).toBeGreaterThan(Math.max(voronoi, 1.2));
});

test("on an MxIF colon, resegmentation increases the border overlap with MIRIAM's own program", async () => {
  const directory = createTempDirectory({ "panel.csv": formatPanelCsv({ nuclear: ["nuclei"], membrane: ["BCAT"] }) });
  await runPython(join(import.meta.dirname, "segment/mxif.py"), getDatasetPath("mxif-colon"), directory);
  const sample = { image: "image", panel: "panel.csv", pixel_size: 0.325 };
  const truth = { reference_borders: "borders.tif", leave_out: "unoutlined.tif" };
  const scores = await runAndScoreStudy("MxIF, no annotations", directory, {
    sample,
    truth,
    pixels: { use: "pick-pixels", with: sample },
    trees: 25,
  });
  expect(scores.resegment.border_dice).toBeGreaterThan(scores.watershed.border_dice);
  expect(scores.watershed.border_dice).toBeGreaterThan(scores.voronoi.border_dice);
});

test.each([
  ["codex-annotated/masks/deepcell.tif", "codex-annotated/image", "CD4"],
  ["codex-annotated/masks/expert1.tif", "codex-annotated/image", "ECAD"],
  ["codex-annotated/masks/cellpose.tif", "codex-annotated/image", "DAPI"],
  ["imc-spleen/masks/multicut/ROI004.tiff", "imc-spleen/images/ROI004", "CD45_Sm152"],
])("resegmenting on a raw stain does not oversegment %s", async (maskFile, imageFile, channel) => {
  const [mask, membrane] = [await readMask(maskFile), await openImage(getDatasetPath(imageFile))];
  const cells = resegmentMask(prepareResegmentation({ mask, membrane, channel }), {
    keepWithoutNucleus: true,
    keepDebris: true,
  });
  console.log(`${maskFile} with ${channel}: ${mask.labels.length} cells become ${cells.labels.length}`);
  expect(cells.labels.length).toBeLessThan(1.03 * mask.labels.length);
});
