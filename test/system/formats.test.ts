import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { openImage } from "../../modules/io/open-image.ts";
import { mask } from "../../modules/ports/mask.type.ts";
import { readPlane } from "../modules/io/tiff/build-tiff.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory, getDatasetPath } from "../support/directories.ts";
import { expectOnlyInputErrors } from "../support/fuzz.ts";
import { runPython } from "../support/python.ts";
import { computeChannelChecksums } from "../support/read-pixels.ts";

const readPlanes = (path: string) => {
  const image = openImage(path);
  return image.channels.map((_, channel) => readPlane(image, channel));
};

describe("what tifffile and zarr write", () => {
  const directory = createTempDirectory();
  let written: [file: string, checksums: number[]][];
  beforeAll(async () => {
    written = Object.entries(
      await runPython<Record<string, number[]>>("-B", join(import.meta.dirname, "formats.py"), directory),
    );
  });

  it.each([
    ["zstd", /^zstd/, 30],
    ["JPEG and JPEG 2000", /^jpeg/, 10],
    ["Zarr", /zarr$/, 27],
  ])("reads %s as they do", (_, pattern, count) => {
    const files = written.filter(([file]) => pattern.test(file));
    expect(files).toHaveLength(count);
    const actual = files.map(([file]) => [file, computeChannelChecksums(openImage(join(directory, file)))]);
    expect(actual).toEqual(files);
  });

  it("finds OME-Zarr's names and pixel size", () => {
    for (const [file] of written.filter(([file]) => file.endsWith(".zarr"))) {
      expect(openImage(join(directory, file)), file).toMatchObject({
        channels: ["DNA", "β-catenin", "CD3"],
        pixelSize: 0.25,
      });
    }
  });

  it("accepts a JPEG 2000 mask only if it is lossless", () => {
    expect(mask.read?.(join(directory, "lossless-mask.tif"))).toEqual(
      maskFromLabels([...new Array(64 * 64).keys()], 64),
    );
    expect(() => mask.read?.(join(directory, "lossy-mask.tif"))).toThrow(
      /lossy JPEG 2000 compression, which changes labels/,
    );
  });

  it("returns pixels or throws a clear error for a corrupt file", () => {
    const samples = readdirSync(join(directory, "small")).map((name) => join(directory, "small", name));
    return expectOnlyInputErrors("test/support/read-pixels.ts#readPixels", samples);
  });
});

describe("OME-Zarr that other tools wrote", () => {
  const getVivPath = (name: string) => getDatasetPath("formats/viv", name);

  it("produces the pixels of the TIFF that bioformats2raw converted", () => {
    expect(readPlanes(getVivPath("bioformats-zarr/data.zarr"))).toEqual(
      readPlanes(getVivPath("multi-channel.ome.tif")),
    );
  });

  it.each(["v04", "v05"])("reads SpatialData's %s as zarr does", async (version) => {
    const path = getVivPath(`ome-zarr/blobs_image_${version}.ome.zarr`);
    const code = "import sys, zarr; print(zarr.open(sys.argv[1], mode='r')['0'][:].reshape(3, -1).tolist())";
    expect(readPlanes(path)).toEqual(await runPython("-c", code, path));
  });
});

describe("imaging mass cytometry", () => {
  const getDataPath = (pattern: string) => getDatasetPath("steinbock", pattern.replace("%", "20210305_NE_mockData2"));

  it("produces the same pixels, labels and metals from an .mcd and its .txt", () => {
    const [mcd, text] = [getDataPath("raw/%.mcd#ROI_001"), getDataPath("raw/%_ROI_001_1.txt")];
    const { channels, metals, width, height } = openImage(text);
    expect([width, height, channels[0], metals?.[1]]).toEqual([103, 87, "107Ag", "Pr141"]);
    expect(openImage(mcd)).toMatchObject({ channels, metals, width, height, pixelSize: 1 });
    const fromText = readPlanes(text).flat();
    // The values in the .txt file have three decimal places.
    expect(
      readPlanes(mcd)
        .flat()
        .filter((value, index) => !(Math.abs(value - fromText[index]) < 0.001)),
    ).toEqual([]);
  });

  it("produces steinbock's own cells from a sheet of acquisitions, its panel and the hot-pixel filter", async () => {
    const rows = [1, 2, 3].map((roi) =>
      [
        roi,
        getDataPath(`raw/%.mcd#ROI_00${roi}`),
        getDataPath(`img/%_00${roi}.tiff`),
        getDataPath(`masks_deepcell/%_00${roi}.tiff`),
      ].join(),
    );
    const createFeaturizeStep = (image: string) => ({
      use: "featurize",
      with: { image, mask: "$sample.mask", panel: getDataPath("panel.csv") },
    });
    const directory = createTempDirectory({
      "samples.csv": ["sample,raw,image,mask", ...rows].join("\n"),
      "p.yaml": JSON.stringify({
        name: "imc",
        axes: { sample: { rows: "samples.csv", key: "sample", files: ["raw", "image", "mask"] } },
        steps: {
          filter: { use: "filter-hot-pixels", with: { image: "$sample.raw" } },
          actual: createFeaturizeStep("$filter.image"),
          expected: createFeaturizeStep("$sample.image"),
        },
        outputs: {
          "actual.csv": { gather: "$actual.cells", over: "all" },
          "expected.csv": { gather: "$expected.cells", over: "all" },
          "{sample}.tiff": "$filter.image",
        },
      }),
    });
    await runPipelineCli(directory, "p.yaml");
    const [actual, expected] = ["actual", "expected"].map((name) =>
      readFileSync(join(directory, `results/${name}.csv`), "utf8"),
    );
    expect(actual).toBe(expected);
    for (const roi of [1, 2, 3])
      expect(readPlanes(join(directory, `results/${roi}.tiff`))).toEqual(
        readPlanes(getDataPath(`img/%_00${roi}.tiff`)),
      );
  });
});
