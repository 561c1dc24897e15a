import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import {
  LEAF_SENTINEL,
  PIXEL_CLASSES,
  type PixelClass,
  type PixelClassifier,
  type TrainingPixels,
} from "../../../../modules/data/classifier.ts";
import { readClassifier, writeClassifier } from "../../../../modules/io/classifier-file.ts";
import classifyPixels from "../../../../modules/segment/pixels/classify-pixels.module.ts";
import pickPixels from "../../../../modules/segment/pixels/pick-pixels.module.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { createGridImage, createPanel, GRID_PANEL, readPlanes, task, trainClassifier } from "./support.ts";

let training: TrainingPixels;
let classifier: PixelClassifier;

beforeAll(async () => {
  ({ training } = await pickPixels.run({ image: createGridImage(), panel: GRID_PANEL, pixels: 2000, seed: 0 }, task));
  classifier = await trainClassifier([training]);
});

const runClassifyPixels = async (overrides = {}) =>
  (await classifyPixels.run({ image: createGridImage(), panel: GRID_PANEL, classifier, ...overrides }, task))
    .probabilities;

/**
 * Returns the training pixels with sparse ("chosen") coverage, and with their classes replaced according to `names`.
 */
function renameClasses(names: Partial<Record<PixelClass, PixelClass>>): TrainingPixels {
  const classes = training.classes.map((index) =>
    PIXEL_CLASSES.indexOf(names[PIXEL_CLASSES[index]] ?? PIXEL_CLASSES[index]),
  );
  return { ...training, coverage: "chosen", classes };
}

describe("classify-pixels", () => {
  it.each([
    [1, 0],
    [0.02, 700],
  ])("maps each class, in a sample %d times as bright with an offset of %d", async (brightness, offset) => {
    const maps = await runClassifyPixels({ image: createGridImage(brightness, offset) });
    expect(maps.channels).toEqual(["membrane", "nucleus", "cytoplasm", "background"]);
    const points = [
      [48, 36],
      [36, 36],
      [28, 28],
      [135, 50],
    ];
    for (const [index, [x, y]] of points.entries())
      expect(readPlanes(maps)[index][y * maps.width + x]).toBeGreaterThan(200);
  });

  it("finds channels by name, in any order", async () => {
    const panel = createPanel({ noise: "marker", CD45: "marker", DAPI: "marker" });
    expect(Buffer.concat(readPlanes(await runClassifyPixels({ panel })) as Uint8Array[])).toEqual(
      Buffer.concat(readPlanes(await runClassifyPixels()) as Uint8Array[]),
    );
  });

  it("names the nearest channel to one that is missing", async () => {
    const image = { ...createGridImage(), channels: ["DAPI", "CD45RO", "noise"] };
    await expect(runClassifyPixels({ image, panel: undefined })).rejects.toThrow(
      /channel "CD45".*Did you mean "CD45RO"/,
    );
  });

  it("rejects pixels of a very different size", async () => {
    await expect(runClassifyPixels({ pixel_size: 2 })).rejects.toThrow(/trained at 0.5 µm.*has 2/);
  });
});

describe("train-pixels", () => {
  it("trains on the chosen channels", async () => {
    expect((await trainClassifier([training], { without: ["CD45"] })).channels).toEqual(["DAPI", "noise"]);
    const nuclear = await trainClassifier([training], { channels: ["DAPI"] });
    expect(readPlanes(await runClassifyPixels({ classifier: nuclear }))[1][36 * 144 + 36]).toBeGreaterThan(200);
    await expect(trainClassifier([training], { without: ["dapi"] })).rejects.toThrow(/Did you mean "DAPI"/);
    await expect(trainClassifier([training], { channels: [] })).rejects.toThrow(/No channel is left/);
  });

  it("pools samples, and grows a forest for each group of classes", async () => {
    const regions = renameClasses({
      membrane: "epithelium",
      cytoplasm: "tumour",
      nucleus: "stromal_nucleus",
      background: "stroma",
    });
    const { forests } = await trainClassifier([training, regions]);
    expect(forests.slice(1).map(({ maps }) => maps)).toEqual([["epithelium"], ["stromal_nucleus"], ["tumour"]]);
  });

  it("names a class that the annotations lack", async () => {
    await expect(trainClassifier([renameClasses({ cytoplasm: "membrane" })])).rejects.toThrow(
      /has the class "cytoplasm"/,
    );
    await expect(trainClassifier([renameClasses({ background: "epithelium" })])).rejects.toThrow(
      /"epithelium".*Mark some "stroma"/,
    );
    await expect(trainClassifier([])).rejects.toThrow(/No sample has training pixels/);
  });

  it("allows a missing cytoplasm class if the coverage is complete", async () => {
    const classifier = await trainClassifier([{ ...renameClasses({ cytoplasm: "membrane" }), coverage: "complete" }]);
    expect(readPlanes(await runClassifyPixels({ classifier }))[2].some(Boolean)).toBe(false);
  });

  it("names a sample that lacks a channel", async () => {
    const otherTraining = { ...training, channels: ["DAPI", "CD4", "noise"] };
    await expect(trainClassifier([training, otherTraining])).rejects.toThrow(/"CD45", and sample s2 has none/);
  });
});

describe("a classifier's file", () => {
  function writeAndReadBack(value: PixelClassifier, modifyBytes = (bytes: Buffer) => bytes): PixelClassifier {
    const path = join(createTempDirectory(), "saved.classifier");
    writeClassifier(value, path);
    writeFileSync(path, modifyBytes(readFileSync(path)));
    return readClassifier(path);
  }

  it("round-trips the classifier", () => expect(writeAndReadBack(classifier)).toEqual(classifier));

  it.each([
    [(bytes: Buffer) => bytes.subarray(0, -8), /saved.classifier is a classifier that is damaged/],
    [(bytes: Buffer) => bytes.subarray(0, 20), /damaged/],
    [(bytes: Buffer) => bytes.fill(1, bytes.length - 1), /damaged/],
    [(bytes: Buffer) => bytes.fill("7", 16, 17), /version 7, and this segflow reads version 1/],
    [() => Buffer.from("\x89HDF\r\n", "latin1"), /HDF5 file.*train-pixels/],
  ])("is rejected if it was changed (%#)", (modifyBytes, message) => {
    expect(() => writeAndReadBack(classifier, modifyBytes)).toThrow(message);
  });

  it.each([
    ["has a cycle", [5, 0, LEAF_SENTINEL, 0, LEAF_SENTINEL, 0]],
    ["has an out-of-range child", [5, 2, LEAF_SENTINEL, 0, LEAF_SENTINEL, 0]],
    ["uses an unknown feature", [147 * 256, 1, LEAF_SENTINEL, 0, LEAF_SENTINEL, 0]],
    ["is empty", []],
  ])("is rejected if a tree %s", (_, tree) => {
    const forests = [{ maps: ["membrane"], trees: [Uint32Array.from(tree)] }];
    expect(() => writeAndReadBack({ ...classifier, forests })).toThrow(/damaged/);
  });
});
