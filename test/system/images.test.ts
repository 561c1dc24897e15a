import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readDelimited } from "../../engine/tabular/delimited.ts";
import { type Image, splitIntoBands } from "../../modules/data/image.ts";
import type { Mask } from "../../modules/data/mask.ts";
import { maskFromLabels, relabelRuns } from "../../modules/data/mask-builder.ts";
import { openImage } from "../../modules/io/open-image.ts";
import { writeTiff } from "../../modules/io/tiff/write.ts";
import { mask } from "../../modules/ports/mask.type.ts";
import { runPipelineCli, spawnSegflow } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath } from "../support/directories.ts";
import { runPython } from "../support/python.ts";
import { computeChannelChecksums } from "../support/read-pixels.ts";

function sumPixels(image: Image): number {
  let sum = 0;
  for (const channel of image.channels.keys()) {
    for (const band of splitIntoBands(image, 37)) for (const value of image.read(channel, band)) sum += value;
  }
  return sum;
}

describe("TIFFs that other tools wrote", () => {
  const rows = readFileSync(getDatasetPath("formats/expected.tsv"), "utf8").trim().split("\n").slice(1);

  it.each(rows.map((row) => row.split("\t")))("%s", (file, shape, axes, _type, compression, _levels, sum) => {
    const openFixture = () => openImage(getDatasetPath("formats", file));
    if (compression === "LZMA") return expect(openFixture).toThrow(/uses LZMA compression/);
    if (axes.length > 3) expect(openFixture).toThrow(/more than one non-spatial axis/);
    const image = axes.length > 3 ? openImage(getDatasetPath("formats", `${file}#planes=all`)) : openFixture();
    const lengths = shape.split("x").map(Number);
    const [width, height] = ["X", "Y"].map((axis) => lengths[axes.indexOf(axis)]);
    const channels = lengths.reduce((product, length) => product * length) / (width * height);
    expect([image.width, image.height, image.channels.length]).toEqual([width, height, channels]);
    expect(sumPixels(image)).toBeCloseTo(Number(sum), 4);
  });

  it.each([
    ["ome-multifile/master", 314_466],
    ["ome-multifile/companion", 314_466],
    ["spatialdata-mibitof.zarr/images/point8_image", 71_470_010],
    ["spatialdata-mibitof.zarr/labels/point8_labels", 496_712_575],
  ])("%s has the pixel sum that tifffile or zarr reads", (directory, sum) => {
    expect(sumPixels(openImage(getDatasetPath("formats", directory)))).toBe(sum);
  });

  it("finds channel names and pixel sizes", () => {
    const inform = openImage(getDatasetPath("formats/inform/FIHC4__0929309_HP_IM3_2_component_data.tif"));
    expect(inform.channels[0]).toBe("Alexa 594");
    expect(inform.pixelSize).toBeCloseTo(0.497, 3);
    expect(openImage(getDatasetPath("formats/galaxy-mti/backsub/test.ome.tiff")).channels).toEqual([
      "CHAN_0",
      "CHAN_1",
    ]);
    const unnamed = openImage(getDatasetPath("formats/minerva-author/2048x2048_ome6_tiled.ome.tif"));
    expect([unnamed.channels[2], unnamed.pixelSize]).toEqual(["channel_3", undefined]);
  });
});

describe("files exchanged with Python", () => {
  const directory = createTempDirectory();
  const script = join(import.meta.dirname, "images.py");

  it("reads what tifffile and SciPy write", async () => {
    const written = await runPython<{ images: Record<string, number[]>; labels: number[] }>(script, "write", directory);
    expect(Object.keys(written.images).length).toBeGreaterThan(100);
    for (const [file, checksums] of Object.entries(written.images))
      expect(computeChannelChecksums(openImage(join(directory, file))), file).toEqual(checksums);
    for (const file of ["imagej-little.tif", "imagej-big.tif", "pyramid.ome.tif"]) {
      expect(openImage(join(directory, file)), file).toMatchObject({
        channels: ["DNA", "β-catenin", "CD3"],
        pixelSize: 0.25,
      });
    }
    for (const file of ["csr.npz", "csc.npz", "coo.npz", "dense.npz", "dense.npy"]) {
      expect(await mask.read?.(join(directory, file)), file).toEqual(maskFromLabels(written.labels, 30));
    }
  });

  it("writes masks that tifffile reads back equal, with 32 bits", async () => {
    const real = getDatasetPath("codex-annotated/masks/deepcell.tif");
    const original = (await mask.read?.(real)) as Mask;
    const relabeled = relabelRuns(original, (run) => 2 ** 32 - 1000 * original.labels[original.runCell[run]]);
    await mask.write?.[".tiff"](relabeled, join(directory, "mask.ome.tiff"));
    const code = `
import json, sys, numpy as np, tifffile
real, written = tifffile.imread(sys.argv[1]).astype("i8"), tifffile.TiffFile(sys.argv[2])
print(json.dumps([written.is_ome, str(written.series[0].dtype), np.array_equal(written.asarray(), np.where(real, 2**32 - 1000 * real, 0))]))`;
    expect(await runPython("-c", code, real, join(directory, "mask.ome.tiff"))).toEqual([true, "uint32", true]);
  });

  it.each([undefined, 0])("writes what tifffile reads (BigTIFF past %s bytes)", async (limit) => {
    const image = { ...openImage(getDatasetPath("codex-membranes")), pixelSize: 0.377 };
    writeTiff(image, join(directory, "written.tif"), limit);
    expect(await runPython(script, "read", join(directory, "written.tif"))).toEqual({
      checksums: computeChannelChecksums(image),
      channels: image.channels,
      pixelSize: 0.377,
      isBigTiff: limit === 0,
    });
  });
});

function readNumericColumns(path: string): Record<string, number[]> {
  const { header, rows } = readDelimited(path);
  return Object.fromEntries(header.map((name, column) => [name, rows.map(({ fields }) => Number(fields[column]))]));
}

describe("featurize, from the command line", () => {
  const STEINBOCK_NAMES: Record<string, string> = {
    ...{ Object: "cell", "centroid-0": "centroid_y", "centroid-1": "centroid_x" },
    ...{ axis_major_length: "major_axis", axis_minor_length: "minor_axis" },
  };
  const createPipeline = (image: string, maskFile: string, panel: string) =>
    JSON.stringify({
      name: "measure",
      steps: { features: { use: "featurize", with: { image, mask: maskFile, panel } } },
      outputs: { "cells.csv": "$features.cells" },
    });

  it.each([
    ["deepcell", "001", "img/%.tiff"],
    ["deepcell", "002", "ome/%.ome.tiff"],
    ["deepcell", "003", "img/%.tiff"],
    ["ilastik", "001", "img/%.tiff"],
    ["ilastik", "002", "img/%.tiff"],
    ["ilastik", "003", "ome/%.ome.tiff"],
  ])("agrees with steinbock's tables for %s %s", async (method, number, image) => {
    const getDataPath = (pattern: string) =>
      getDatasetPath("steinbock", pattern.replace("%", `20210305_NE_mockData2_${number}`));
    const directory = createTempDirectory({
      "p.yaml": createPipeline(getDataPath(image), getDataPath(`masks_${method}/%.tiff`), getDataPath("panel.csv")),
    });
    await runPipelineCli(directory, "p.yaml");
    const actual = readNumericColumns(join(directory, "results/cells.csv"));
    const expected = {
      ...readNumericColumns(getDataPath(`intensities_${method}/%.csv`)),
      ...readNumericColumns(getDataPath(`regionprops_${method}/%.csv`)),
    };
    expect(Object.keys(actual)).toHaveLength(Object.keys(expected).length);
    for (const [name, values] of Object.entries(expected)) {
      expect(actual[STEINBOCK_NAMES[name] ?? name], name).toEqual(values.map((value) => expect.closeTo(value, 6)));
    }
  });

  it("reports both sizes and both files when a mask is from another image", async () => {
    const files = ["imc-spleen/images/ROI002", "codex-annotated/masks/expert1.tif", "imc-spleen/panel.csv"] as const;
    const directory = createTempDirectory({
      "p.yaml": createPipeline(getDatasetPath(files[0]), getDatasetPath(files[1]), getDatasetPath(files[2])),
    });
    const { exitCode, stderr } = await spawnSegflow(directory, "run", "p.yaml");
    expect(exitCode).toBe(2);
    for (const part of ["1344 by 1008", "500 by 501", "ROI002", "expert1.tif"]) expect(stderr).toContain(part);
  });
});
