import { beforeAll, expect, test } from "vitest";
import { cellAreas, labelsInWindow } from "../../../modules/data/mask.ts";
import { tableRecords } from "../../../modules/data/table.ts";
import { mean, quantile } from "../../../modules/numerics/statistics.ts";
import { getFullWindow, readChannel, runSimulateTissue, type SimulatedSample } from "./support.ts";

const SETTINGS = { cells: 600, noise: 0, specks: 0 };
let sample: SimulatedSample;
let labels: Uint32Array;
let types: unknown[];

beforeAll(async () => {
  sample = await runSimulateTissue(SETTINGS);
  labels = labelsInWindow(sample.mask, getFullWindow(sample));
  types = [undefined, ...tableRecords(sample.types).map(({ label }) => label)];
});

const hasOtherLabel = (pixel: number, distance: number) =>
  [-1, 1, -sample.mask.width, sample.mask.width].some((step) => labels[pixel + distance * step] !== labels[pixel]);
const createOutlinePredicate = (type: string) => (pixel: number) =>
  types[labels[pixel]] === type && hasOtherLabel(pixel, 1);
const createInteriorPredicate = (type: string) => (pixel: number) =>
  types[labels[pixel]] === type && !hasOtherLabel(pixel, 3);
const filterPixels = (plane: Uint16Array, predicate: (pixel: number) => boolean) =>
  plane.filter((_, pixel) => predicate(pixel));
const simulateChannel = async (channel: string, settings: object) =>
  readChannel(await runSimulateTissue({ ...SETTINGS, ...settings }), channel);

test("cells are packed densely, and differ in size", () => {
  const areas = cellAreas(sample.mask);
  expect(areas.reduce((sum, area) => sum + area) / labels.length).toBeGreaterThan(0.8);
  expect(quantile(areas, 0.9) / quantile(areas, 0.1)).toBeGreaterThan(4);
});

test("markers lie in their compartments", () => {
  const computeOutlineRatio = (channel: string, type: string) => {
    const plane = readChannel(sample, channel);
    return (
      mean(filterPixels(plane, createOutlinePredicate(type))) / mean(filterPixels(plane, createInteriorPredicate(type)))
    );
  };
  expect(computeOutlineRatio("CD3", "CD8 T")).toBeGreaterThan(2);
  expect(computeOutlineRatio("NaKATPase", "Hepatocyte/tumour")).toBeGreaterThan(3);
  expect(computeOutlineRatio("FoxP3", "Treg")).toBeLessThan(0.5);
  expect(computeOutlineRatio("HNFalpha", "Hepatocyte/tumour")).toBeLessThan(0.5);
});

test.each([0.15, 0.5])(
  "membrane_gaps of %f removes the stain from about that fraction of the outlines",
  async (membrane_gaps) => {
    const readOutlinePixels = async (gaps: number) =>
      filterPixels(
        await simulateChannel("NaKATPase", { membrane_gaps: gaps }),
        createOutlinePredicate("Hepatocyte/tumour"),
      );
    const [withGaps, withoutGaps] = [await readOutlinePixels(membrane_gaps), await readOutlinePixels(0)];
    expect(mean(Array.from(withGaps, (value, pixel) => Number(value < 0.3 * withoutGaps[pixel])))).toBeCloseTo(
      membrane_gaps,
      1,
    );
  },
);

test("spillover and crosstalk add signal to cells that lack the marker", async () => {
  const measureSignal = async (channel: string, type: string, settings: object) =>
    mean(filterPixels(await simulateChannel(channel, settings), createOutlinePredicate(type)));
  expect(await measureSignal("CD3", "B cell", {})).toBeGreaterThan(
    1.1 * (await measureSignal("CD3", "B cell", { spillover: 0 })),
  );
  // The CD15 channel follows the CD3 channel, so it receives crosstalk from CD3.
  expect(await measureSignal("CD15", "CD4 T", { crosstalk: 0.3 })).toBeGreaterThan(
    2 * (await measureSignal("CD15", "CD4 T", {})),
  );
});

test("the variance of the noise is in proportion to the signal", async () => {
  const [clean, noisy] = [readChannel(sample, "DAPI"), await simulateChannel("DAPI", { noise: 1 })];
  const ratios = Array.from(clean, (value, pixel) => (noisy[pixel] - value) ** 2 / value);
  const [dim, bright] = [
    ratios.filter((_, pixel) => clean[pixel] < 800),
    ratios.filter((_, pixel) => clean[pixel] > 4000),
  ];
  // The simulation has 8 counts per photon, and 1.5 times the standard deviation of Poisson noise.
  for (const ratioSubset of [dim, bright]) expect(mean(ratioSubset) / (8 * 1.5 ** 2)).toBeCloseTo(1, 1);
});

test("tiles join without a seam", async () => {
  const plane = await simulateChannel("NaKATPase", { blur: 1.5 });
  const { width } = sample.image;
  const computeMeanStep = (line: number, lineStride: number, pixelStride: number) =>
    mean(
      Array.from({ length: width }, (_, pixel) =>
        Math.abs(plane[line * lineStride + pixel * pixelStride] - plane[(line - 1) * lineStride + pixel * pixelStride]),
      ),
    );
  expect(computeMeanStep(256, 1, width) / computeMeanStep(255, 1, width)).toBeLessThan(1.2);
  expect(computeMeanStep(256, width, 1) / computeMeanStep(255, width, 1)).toBeLessThan(1.2);
});
