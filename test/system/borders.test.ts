import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { compareBorders } from "../../modules/compare/compare-borders.ts";
import type { Mask } from "../../modules/data/mask.ts";
import { tableRecords } from "../../modules/data/table.ts";
import { mask as maskType } from "../../modules/ports/mask.type.ts";
import { generateMask, toBinaryImage } from "../modules/masks/fixtures.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath } from "../support/directories.ts";
import { runPython } from "../support/python.ts";

const readMask = async (name: string) =>
  (await maskType.read?.(getDatasetPath(`codex-annotated/masks/${name}.tif`))) as Mask;

test.each([
  ["deepcell", 0.741, 0.62],
  ["cellpose", 0.709, 0.57],
  ["voronoi", 0.372, 0.01],
])("%s scores %f and %f against an expert, excluding the top quarter", async (name, dice, f1) => {
  const reference = await readMask("expert1");
  const leaveOut = toBinaryImage(
    generateMask(reference.width, reference.height, (_, y) => Number(y < reference.height / 4)),
  );
  const [scores] = tableRecords(
    compareBorders(reference, await readMask(name), { dilation: 5, tile: 512, leaveOut }).scores,
  );
  expect(scores.border_dice).toBeCloseTo(dice, 3);
  // The expected values are for masks cropped at the exclusion boundary, whereas `compareBorders` includes or excludes
  // each whole cell by its centroid.
  expect(Math.abs(Number(scores.f1_matched) - f1)).toBeLessThan(0.01);
});

const PIPELINE = `
name: baselines
steps:
  colon: { use: simulate-colon, with: { cells: 400 } }
  grown: { use: expand-nuclei, with: { nuclei: $colon.nuclei, distance: 3, pixel_size: 0.4 } }
  voronoi: { use: voronoi, with: { nuclei: $colon.nuclei } }
  measured:
    use: compartments
    with: { image: $colon.image, panel: $colon.panel, mask: $colon.mask, nuclei: $colon.nuclei }
outputs:
  image.tiff: $colon.image
  mask.tiff: $colon.mask
  nuclei.tiff: $colon.nuclei
  grown.tiff: $grown.mask
  voronoi.tiff: $voronoi.mask
  miriam.csv: $measured.miriam
`;

test("baselines and compartments agree with scikit-image and SciPy, and the columns match MIRIAM", async () => {
  const directory = createTempDirectory({ "baselines.yaml": PIPELINE });
  await runPipelineCli(directory, "baselines.yaml", "--out", "out");
  const disagreements = await runPython(join(import.meta.dirname, "borders.py"), join(directory, "out"));
  expect(disagreements).toEqual({ grown: 0, voronoi: 0, medians: 0 });
  const readHeader = (path: string) =>
    readFileSync(path, "utf8")
      .split(",", 12)
      .map((name) => name.replace(/^(Median_\w+?)_.*/, "$1"));
  expect(readHeader(join(directory, "out/miriam.csv"))).toEqual(
    readHeader(getDatasetPath("mxif-colon/PosStats_000.csv")),
  );
});
