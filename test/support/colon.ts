import { join } from "node:path";
import { apply } from "../../engine/run/apply.ts";
import { findBorderPixels } from "../../modules/compare/outlines.ts";
import { imageFromPlanes, type Pixels } from "../../modules/data/image.ts";
import { labelsInWindow } from "../../modules/data/mask.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { writeTiffMask } from "../../modules/io/tiff/mask.ts";
import { writeTiff } from "../../modules/io/tiff/write.ts";
import simulateColon from "../../modules/simulate/simulate-colon.module.ts";
import { writeFiles } from "./directories.ts";

/**
 * Writes a small simulated colon sample: its image, its panel, and its ground truth in each form that MIRIAM accepts.
 */
export async function writeColonFixture(directory: string): Promise<void> {
  const { image, panel, mask, nuclei, epithelium } = await apply(simulateColon, { cells: 200, seed: "test" });
  const { width, height, pixelSize } = image;
  const fullWindow = { x: 0, y: 0, width, height };
  const writePlanes = (name: string, planes: Pixels[], channels = planes.map((_, index) => `${index + 1}`)) =>
    writeTiff(imageFromPlanes({ width, height, pixelSize, channels }, planes), join(directory, name));
  const [cells, nucleusLabels, borders] = [
    labelsInWindow(mask, fullWindow),
    labelsInWindow(nuclei, fullWindow),
    findBorderPixels(mask, fullWindow),
  ];
  // The classes are numbered as in a scribble label image: 1 membrane, 2 nucleus, 3 cytoplasm, 4 background.
  const classes = borders.map((isBorder, index) => (isBorder ? 1 : nucleusLabels[index] ? 2 : cells[index] ? 3 : 4));
  const createClassMap = (targetClass: number) => classes.map((pixelClass) => (pixelClass === targetClass ? 255 : 0));
  const planesWithoutDapi = image.channels.map((name, index) =>
    image.read(index, fullWindow).map((value) => (name === "DAPI" ? 0 : value)),
  );

  await writeTiff(image, join(directory, "image.tiff"));
  await writePlanes("no-nuclei.tiff", planesWithoutDapi, [...image.channels]);
  await writeTiffMask(mask, join(directory, "truth.tiff"));
  const topHalfLabels = cells.map((label, index) => (index < cells.length / 2 ? label : 0));
  await writeTiffMask(maskFromLabels(topHalfLabels, width), join(directory, "top.tiff"));
  await writePlanes("borders.tiff", [borders.map((isBorder) => 255 * isBorder)]);
  await writePlanes("scribbles.tiff", [
    classes.map((pixelClass, index) => (Math.floor(index / width) % 8 === 0 ? pixelClass : 0)),
  ]);
  await writePlanes("mem.tiff", [1, 2, 3].map(createClassMap));
  await writePlanes("mem-no-nuclei.tiff", [1, 0, 3].map(createClassMap));
  await writePlanes("epi.tiff", [Uint8Array.from(epithelium.read(0, fullWindow), (value) => (value ? 255 : 0))]);
  const rows = panel.rows.map(({ channel, name, role }) => `${channel},${name},${role}\n`);
  writeFiles(directory, { "panel.csv": `channel,name,role\n${rows.join("")}` });
}
