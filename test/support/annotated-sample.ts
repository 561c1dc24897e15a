import { join } from "node:path";
import { labelsInWindow } from "../../modules/data/mask.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { writeTiffMask } from "../../modules/io/tiff/mask.ts";
import { mask } from "../../modules/ports/mask.type.ts";
import { createTempDirectory, getDatasetPath } from "./directories.ts";

export const ANNOTATED_SAMPLE_PIXEL_SIZE = 0.377;

const MARKERS = ["CD4", "CD8", "CD11c", "CD21", "CD107a", "Ki67"];
const PANEL = ["channel,role", "DAPI,nuclear", "ECAD,membrane", ...MARKERS.map((name) => `${name},marker`)].join("\n");

/** Returns the inputs that the pixel classifier modules share, as entries of a YAML flow map. */
export const formatAnnotatedSampleInputs = () =>
  `image: ${JSON.stringify(getDatasetPath("codex-annotated/image"))}, panel: panel.csv, pixel_size: ${ANNOTATED_SAMPLE_PIXEL_SIZE}`;

/**
 * Creates a directory with `files`, the CODEX panel, and the first expert's mask split into `top.tiff` and `rest.tiff`.
 */
export async function createAnnotatedSampleDirectory(files: Record<string, string>): Promise<string> {
  const directory = createTempDirectory({ "panel.csv": PANEL, ...files });
  const expertMask = await mask.read?.(getDatasetPath("codex-annotated/masks/expert1.tif"));
  if (!expertMask) throw new Error("Masks can't be read.");
  const { width, height } = expertMask;
  const labels = labelsInWindow(expertMask, { x: 0, y: 0, width, height });
  const topQuarterEnd = width * Math.floor(height / 4);
  writeTiffMask(maskFromLabels(labels.slice().fill(0, topQuarterEnd), width), join(directory, "top.tiff"));
  writeTiffMask(maskFromLabels(labels.fill(0, 0, topQuarterEnd), width), join(directory, "rest.tiff"));
  return directory;
}
