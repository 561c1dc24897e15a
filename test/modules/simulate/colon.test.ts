import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { tableRecords } from "../../../modules/data/table.ts";
import { measureCellTables } from "../../../modules/features/featurize/cell-tables.ts";
import { mean, median } from "../../../modules/numerics/statistics.ts";
import simulateColon from "../../../modules/simulate/simulate-colon.module.ts";
import { decodeMask } from "../masks/fixtures.ts";
import { getFullWindow, getParamDefaults, readChannel } from "./support.ts";

const runSimulateColon = (settings: object) =>
  simulateColon.run({ ...getParamDefaults(simulateColon), cells: 500, ...settings }, { parallel: serial });
const sample = await runSimulateColon({});
const [labels, nuclei] = [sample.mask, sample.nuclei].map(decodeMask);
const types = ["", ...tableRecords(sample.types).map(({ label }) => label)];
const cells = tableRecords(measureCellTables({ ...sample, statistic: "mean" }, [sample.mask], serial)[0]);
const filterByType = (type: string) => cells.filter(({ cell }) => types[Number(cell)] === type);

test("many colonocytes are tall columns, and many have no nucleus in the section", () => {
  const colonocytes = filterByType("Colonocyte");
  const aspectRatios = colonocytes.map((cell) => Number(cell.major_axis) / Number(cell.minor_axis));
  // The other colonocytes are cut transversely in grazed crypts, or are clipped by the image border.
  expect(mean(aspectRatios.map((aspectRatio) => Number(aspectRatio > 3)))).toBeGreaterThan(1 / 3);
  const missingFraction = mean(colonocytes.map(({ cell }) => Number(!sample.nuclei.labels.includes(Number(cell)))));
  expect(missingFraction).toBeGreaterThan(0.25);
  expect(missingFraction).toBeLessThan(0.65);
});

test("true nuclei lie in their cells, where the nuclear stain is", () => {
  expect(nuclei.every((label, pixel) => label === 0 || label === labels[pixel])).toBe(true);
  const dapi = readChannel(sample, "DAPI");
  const cytoplasmPixels = dapi.filter((_, pixel) => labels[pixel] > 0 && nuclei[pixel] === 0);
  expect(median(dapi.filter((_, pixel) => nuclei[pixel] > 0))).toBeGreaterThan(3 * median(cytoplasmPixels));
});

test("the true epithelium is the colonocytes and goblet cells", () => {
  const epithelium = sample.epithelium.read(0, getFullWindow(sample));
  const isEpithelial = (label: number) => types[label] === "Colonocyte" || types[label] === "Goblet";
  expect(labels.every((label, pixel) => epithelium[pixel] === (isEpithelial(label) ? 255 : 0))).toBe(true);
});

test.each([
  ["Muc2", "Goblet", "Colonocyte"],
  ["pancytokeratin", "Colonocyte", "Fibroblast"],
  ["Vimentin", "Fibroblast", "Colonocyte"],
  ["CD45", "CD4 T", "Colonocyte"],
])("%s distinguishes %s from %s", (marker, positive, negative) => {
  const computeMedianLevel = (type: string) => median(filterByType(type).map((cell) => Number(cell[marker])));
  expect(computeMedianLevel(positive)).toBeGreaterThan(3 * computeMedianLevel(negative));
});

test("cells fill most of the image at any seed", async () => {
  for (const seed of [1, 2, 3]) {
    const { mask } = await runSimulateColon({ seed, pixel_size: 1 });
    expect(mean(decodeMask(mask).map((label) => Number(label > 0)))).toBeGreaterThan(0.7);
  }
});
