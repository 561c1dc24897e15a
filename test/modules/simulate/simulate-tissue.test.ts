import * as fc from "fast-check";
import { expect, test } from "vitest";
import { imageFromPlanes } from "../../../modules/data/image.ts";
import { cellAreas } from "../../../modules/data/mask.ts";
import { numbersNamed } from "../../../modules/data/table.ts";
import { readChannel, runSimulateTissue } from "./support.ts";

const toBuffer = (pixels: ArrayBufferView) => Buffer.from(pixels.buffer, pixels.byteOffset, pixels.byteLength);
const haveEqualBytes = (a: ArrayBufferView, b: ArrayBufferView) => toBuffer(a).equals(toBuffer(b));

test("the seed determines the mask and the pixels", async () => {
  const [first, repeated, differentSeed] = await Promise.all(
    ["a", "a", "b"].map((seed) => runSimulateTissue({ seed, cells: 60 })),
  );
  expect(repeated.mask).toEqual(first.mask);
  expect(haveEqualBytes(readChannel(repeated, "CD3"), readChannel(first, "CD3"))).toBe(true);
  expect(differentSeed.mask.origin).not.toBe(first.mask.origin);
});

test("pixels do not depend on the windows, their order, or the number of channels", async () => {
  const allChannels = await runSimulateTissue({ cells: 300, channels: 37 });
  const { image } = await runSimulateTissue({ cells: 300, channels: 4 });
  const planes = image.channels.map((name) => readChannel(allChannels, name));
  const expected = imageFromPlanes(image, planes);
  const coordinate = fc.nat(image.width - 1);
  fc.assert(
    fc.property(fc.nat(3), coordinate, coordinate, coordinate, coordinate, (channel, x, y, right, bottom) => {
      const [width, height] = [Math.abs(right - x) + 1, Math.abs(bottom - y) + 1];
      const window = { x: Math.min(x, right), y: Math.min(y, bottom), width, height };
      return haveEqualBytes(image.read(channel, window), expected.read(channel, window));
    }),
    { seed: 1, numRuns: 30 },
  );
});

test("the outputs describe the same cells and channels", async () => {
  const { image, mask, types, panel } = await runSimulateTissue({ cells: 400, channels: 37 });
  expect([image.width, image.height, image.pixelSize]).toEqual([mask.width, mask.height, 0.5]);
  expect(types.rows / 400).toBeCloseTo(1.07, 1);
  expect(Array.from(numbersNamed(types, "cell"))).toEqual(Array.from(mask.labels));
  expect(types.origins).toEqual([mask.origin]);
  expect(new Set(image.channels).size).toBe(37);
  expect(panel.rows.map(({ channel }) => channel)).toEqual(image.channels);
  expect(panel.rows.map(({ role }) => role)).toEqual(["nuclear", "membrane", ...Array(35).fill("marker")]);
});

test("the pixel size changes the sampling, not the tissue", async () => {
  const computeCellArea = async (pixel_size: number) =>
    cellAreas((await runSimulateTissue({ cells: 100, pixel_size })).mask).reduce((sum, area) => sum + area) *
    pixel_size ** 2;
  expect((await computeCellArea(1)) / (await computeCellArea(0.25))).toBeCloseTo(1, 1);
});

test.each([
  { pixel_size: 1, blur: 0, noise: 0, spillover: 0, membrane_gaps: 0, out_of_plane: 0, autofluorescence: 0, specks: 0 },
  { pixel_size: 0.2, blur: 2, noise: 10, spillover: 1, membrane_gaps: 1, out_of_plane: 1, crosstalk: 0.5, specks: 300 },
])("extreme settings on the smallest tissue still produce a non-constant image: %o", async (settings) => {
  const sample = await runSimulateTissue({ cells: 10, ...settings });
  expect(sample.types.rows).toBeGreaterThanOrEqual(8);
  for (const name of ["DAPI", "NaKATPase", "CD45"]) expect(new Set(readChannel(sample, name)).size).toBeGreaterThan(20);
});
