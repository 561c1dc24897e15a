import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { apply } from "../../engine/run/apply.ts";
import type { Image, Window } from "../../modules/data/image.ts";
import { labelsInWindow, type Mask } from "../../modules/data/mask.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { cropImage } from "../../modules/data/windows.ts";
import { openImage } from "../../modules/io/open-image.ts";
import { writeTiffMask } from "../../modules/io/tiff/mask.ts";
import { writeTiff } from "../../modules/io/tiff/write.ts";
import { Random } from "../../modules/numerics/random.ts";
import { mask as maskType } from "../../modules/ports/mask.type.ts";
import simulatePatient from "../../modules/simulate/cohort/simulate-patient.module.ts";
import { getDatasetPath } from "../support/directories.ts";

const CORE_CELL_COUNT = 150;
const CORES_PER_PATIENT = 2;

interface CoreLabels {
  readonly sample: string;
  readonly patient: string;
  readonly group: "responder" | "non-responder";
}

/** Returns the image and the mask of one core of a tissue microarray. */
export type CoreSource = (labels: CoreLabels) => Promise<{ image: Image; mask: Mask }>;

export const simulateCore: CoreSource = ({ sample, patient, group }) =>
  apply(simulatePatient, { sample, patient, cells: CORE_CELL_COUNT, cd8_factor: group === "responder" ? 3 : 1 });

/** Returns the smallest square window at a random position of `mask` that has `CORE_CELL_COUNT` cells. */
function selectCoreWindow(mask: Mask, random: Random): Window {
  for (;;) {
    const [x, y] = [mask.width, mask.height].map((size) => Math.floor(random.uniform(0, size)));
    for (let side = 64; x + side <= mask.width && y + side <= mask.height; side += 4) {
      const window = { x, y, width: side, height: side };
      if (new Set(labelsInWindow(mask, window)).size > CORE_CELL_COUNT) return window;
    }
  }
}

/** Returns a source of random crops of the spleen images and their multicut masks. Crops may overlap. */
export async function createSpleenCoreSource(): Promise<CoreSource> {
  const regions = await Promise.all(
    readdirSync(getDatasetPath("imc-spleen/images")).map(async (name) => ({
      image: openImage(getDatasetPath("imc-spleen/images", name)),
      mask: (await maskType.read?.(getDatasetPath("imc-spleen/masks/multicut", `${name}.tiff`))) as Mask,
    })),
  );
  return async ({ sample }) => {
    const random = new Random(sample);
    const { image, mask } = regions[random.below(regions.length)];
    const window = selectCoreWindow(mask, random);
    return { image: cropImage(image, window), mask: maskFromLabels(labelsInWindow(mask, window), window.width) };
  };
}

/** Writes `coreCount` images and masks to `directory`, with the sheet `samples.csv`. */
export async function writeMicroarray(directory: string, coreCount: number, createCore: CoreSource): Promise<void> {
  const rows = ["sample,patient,group,image,mask"];
  for (let index = 0; index < coreCount; index++) {
    const patientIndex = Math.floor(index / CORES_PER_PATIENT);
    const [sample, patient] = [`core${index}`, `patient${patientIndex}`];
    const group = patientIndex % 2 === 0 ? "responder" : "non-responder";
    const { image, mask } = await createCore({ sample, patient, group });
    const [imageName, maskName] = [`${sample}.ome.tiff`, `${sample}_mask.tiff`];
    await writeTiff(image, join(directory, imageName));
    await writeTiffMask(mask, join(directory, maskName));
    rows.push([sample, patient, group, imageName, maskName].join(","));
  }
  writeFileSync(join(directory, "samples.csv"), `${rows.join("\n")}\n`);
}
