import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serial } from "../../../../engine/module/parallel.ts";
import { apply } from "../../../../engine/run/apply.ts";
import { imageFromPlanes } from "../../../../modules/data/image.ts";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { numbersNamed, tableRecords } from "../../../../modules/data/table.ts";
import { readNetwork, writeNetwork } from "../../../../modules/io/network-file.ts";
import { compareMasks } from "../../../../modules/masks/compare-masks.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { median } from "../../../../modules/numerics/statistics.ts";
import { fineTuneNetwork } from "../../../../modules/segment/network/fine-tune.ts";
import maskPatches from "../../../../modules/segment/network/mask-patches.module.ts";
import { loadPretrainedNetwork } from "../../../../modules/segment/network/pretrained.ts";
import { selectSampleWindows } from "../../../../modules/segment/network/sample-windows.ts";
import segment from "../../../../modules/segment/network/segment.module.ts";
import { createSegmenter, segmentImage } from "../../../../modules/segment/network/segmenter.ts";
import { dropUnstainedNuclei } from "../../../../modules/segment/network/unstained-nuclei.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { reverseOrderParallel } from "../pixels/support.ts";

const PANEL = {
  rows: [
    { channel: "DNA", name: "DNA", role: "nuclear" },
    { channel: "CD45", name: "CD45", role: "membrane" },
  ],
} as const;

/**
 * Returns a grid of square cells with round nuclei of `diameter` pixels, in photon noise, beside an empty margin. The
 * pretraining simulator makes nothing like it.
 */
function createGrid(diameter: number, columnCount = 6, rowCount = 6) {
  const pitch = Math.round(1.6 * diameter);
  const [width, height] = [(columnCount + 1) * pitch, rowCount * pitch];
  const random = new Random(diameter);
  const labels = new Uint32Array(width * height);
  const [nuclear, membrane] = [new Float32Array(labels.length), new Float32Array(labels.length)];
  const addNoise = (mean: number) => mean + Math.sqrt(mean) * random.normal();
  for (let pixel = 0; pixel < labels.length; pixel++) {
    const [x, y] = [pixel % width, Math.floor(pixel / width)];
    const [dx, dy] = [x, y].map((position) => Math.abs((position % pitch) + 0.5 - pitch / 2));
    const isTissue = x < columnCount * pitch;
    if (isTissue) labels[pixel] = 1 + Math.floor(y / pitch) * columnCount + Math.floor(x / pitch);
    nuclear[pixel] = addNoise(isTissue && Math.hypot(dx, dy) < diameter / 2 ? 60 : 2);
    membrane[pixel] = addNoise(isTissue && Math.max(dx, dy) > 0.42 * pitch ? 40 : 2);
  }
  const createImage = (planes) => imageFromPlanes({ width, height, channels: ["DNA", "CD45"] }, planes);
  return {
    image: createImage([nuclear, membrane]),
    truth: maskFromLabels(labels, width),
    nuclear,
    membrane,
    createImage,
  };
}

const computeF1 = (truth, mask) => numbersNamed(compareMasks(truth, mask).scores, "f1_matched")[0];

test.for([6, 14, 40])("finds every cell, and none in the margin, for nuclei of %i pixels", async (diameter) => {
  const { image, truth } = createGrid(diameter);
  const { mask, nuclei, summary } = await apply(segment, { image, panel: PANEL });
  expect(computeF1(truth, mask)).toBe(100);
  expect(nuclei.labels).toEqual(mask.labels);
  expect(Math.abs(Math.log(numbersNamed(summary, "nucleus_diameter")[0] / diameter))).toBeLessThan(0.15);
});

test("tiles have no seams, whatever the order in which rows are computed", () => {
  const args = { image: createGrid(14, 8, 16).image, panel: PANEL, nucleus_diameter: 14 };
  const [whole, tiled] = [createSegmenter(args, serial), createSegmenter(args, reverseOrderParallel, 128)];
  const predict = ({ predictor, stains, size }) => predictor.predict(stains, size, { x: 0, y: 0, ...size }).values;
  expect(Buffer.compare(Buffer.from(predict(tiled).buffer), Buffer.from(predict(whole).buffer))).toBe(0);
  expect(segmentImage(tiled)).toEqual(segmentImage(whole));
});

test("the result survives a change of gain and offset, hot pixels, NaN and a membrane channel of noise", async () => {
  const { nuclear, membrane, createImage, truth } = createGrid(14);
  const corrupted = nuclear.map((value, pixel) =>
    pixel % 997 === 0 ? 1e9 : pixel % 1009 === 0 ? Number.NaN : 300 * value + 5000,
  );
  expect(
    computeF1(truth, (await apply(segment, { image: createImage([corrupted, membrane]), panel: PANEL })).mask),
  ).toBe(100);
  const random = new Random("noise");
  const { mask, summary } = await apply(segment, {
    image: createImage([nuclear, membrane.map(() => random.normal())]),
    panel: PANEL,
  });
  expect(mask.labels).toHaveLength(36);
  expect(tableRecords(summary)[0].unused_channels).toBe('"CD45" is blank: it shows only noise');
});

test("a blank, saturated or missing nuclear channel is an error that says so", async () => {
  const { nuclear, membrane, createImage, image } = createGrid(14);
  const random = new Random("blank");
  const segmentWith = (convert) =>
    apply(segment, { image: createImage([nuclear.map(convert), membrane]), panel: PANEL });
  await expect(segmentWith(() => 0)).rejects.toThrow('"DNA" is blank: every pixel is 0');
  await expect(segmentWith(() => 65_535)).rejects.toThrow("saturated: every pixel is 65535");
  await expect(segmentWith(() => 100 + random.normal())).rejects.toThrow("only noise");
  await expect(segmentWith((value) => Math.min(value, 1))).rejects.toThrow(/saturated: \d+% of its pixels/);
  await expect(apply(segment, { image })).rejects.toThrow('No channel has the role "nuclear"');
});

test("the levels of a large image come from its tissue, however small", () => {
  const read = (_, { x, y, width, height }) =>
    new Uint8Array(width * height).map((_, pixel) => (x === 1280 && y === 2048 ? pixel % 7 : 0));
  const image = { width: 2560, height: 2560, channels: ["DNA"], read };
  expect(selectSampleWindows(image, [{ index: 0, name: "DNA", role: "nuclear" }])).toEqual([
    { x: 1280, y: 2048, width: 256, height: 256 },
  ]);
});

test("fine-tuning gives the same weights in any order of chunks, and a network file restores them", async () => {
  const { image, truth } = createGrid(14);
  const { patches } = await apply(maskPatches, { image, panel: PANEL, mask: truth });
  const train = (parallel) => fineTuneNetwork(loadPretrainedNetwork(), patches, { stepCount: 2, seed: 0 }, parallel);
  const toBytes = ({ parameters }) => Buffer.from(parameters.buffer);
  const network = train(serial);
  expect(toBytes(network).equals(toBytes(loadPretrainedNetwork()))).toBe(false);
  expect(toBytes(network).equals(toBytes(train(reverseOrderParallel)))).toBe(true);

  const path = join(createTempDirectory(), "saved.network");
  writeNetwork(network, path);
  expect(toBytes(readNetwork(path)).equals(toBytes(network))).toBe(true);
  const bytes = readFileSync(path);
  writeFileSync(path, bytes.subarray(0, -2));
  expect(() => readNetwork(path)).toThrow("damaged or truncated");
  writeFileSync(path, Buffer.concat([Buffer.from("segflow network 2"), bytes.subarray(17)]));
  expect(() => readNetwork(path)).toThrow("version 2");
});

test("zero padding around an image with a camera offset is not taken for its background", () => {
  const { nuclear, membrane, createImage, image } = createGrid(14);
  const padded = nuclear.map((value, pixel) => (pixel % image.width >= image.width - 12 ? 0 : value + 30));
  const { stains, size } = createSegmenter(
    { image: createImage([padded, membrane]), panel: PANEL, nucleus_diameter: 14 },
    serial,
  );
  expect(Math.abs(median(stains.read(size, { x: 0, y: 0, ...size })[0]))).toBeLessThan(0.05);
});

test("a crop with one cell keeps it", async () => {
  const { mask } = await apply(segment, { image: createGrid(24, 1, 1).image, panel: PANEL });
  expect(mask.labels).toHaveLength(1);
});

test("a nucleus with no stain is dropped, and the others keep their labels", () => {
  const { nuclear, membrane, createImage, image, truth } = createGrid(14);
  const firstRowDark = nuclear.map((value, pixel) => (pixel < (image.height / 6) * image.width ? 2 : value));
  const { stains } = createSegmenter(
    { image: createImage([firstRowDark, membrane]), panel: PANEL, nucleus_diameter: 14 },
    serial,
  );
  expect(dropUnstainedNuclei(truth, stains).labels).toEqual(truth.labels.slice(6));
});
