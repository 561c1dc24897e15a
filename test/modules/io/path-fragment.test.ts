import { describe, expect, it } from "vitest";
import { openImage } from "../../../modules/io/open-image.ts";
import { Project } from "../../support/project.ts";
import { buildOmeZarr } from "./build-fixtures.ts";
import { buildTiff, readPlane, saveTempFile } from "./tiff/build-tiff.ts";

/** Builds an OME-TIFF of two channels by three Z slices, in which each plane is filled with its page index. */
const buildHyperstack = (order: string) => {
  const pixels = `<Pixels SizeX="3" SizeY="2" SizeC="2" SizeZ="3" DimensionOrder="${order}">`;
  const tags = { 270: `<OME><Image>${pixels}<Channel Name="DNA"/><Channel Name="CD3"/></Pixels></Image></OME>` };
  return buildTiff([0, 1, 2, 3, 4, 5].map((page) => ({ width: 3, height: 2, value: () => page, tags })));
};

describe("a path fragment", () => {
  it.each([
    ["XYCZT", "z=2", { DNA: 2, CD3: 3 }],
    ["XYZCT", "Z=2", { DNA: 1, CD3: 4 }],
    ["XYCZT", "z=3&c=2", { CD3: 5 }],
    ["XYZCT", "c=2", { CD3_1: 3, CD3_2: 4, CD3_3: 5 }],
    ["XYCZT", "planes=all", { DNA_1: 0, CD3_1: 1, DNA_2: 2, CD3_2: 3, DNA_3: 4, CD3_3: 5 }],
  ])("selects planes in the order %s by #%s", (order, fragment, pages) => {
    const image = openImage(`${saveTempFile(buildHyperstack(order))}#${fragment}`);
    expect(image.channels.map((name, channel) => [name, readPlane(image, channel)[0]])).toEqual(Object.entries(pages));
  });

  it.each([
    ["z=0", /has no z=0\. Use a number from 1 to 3/],
    ["z=1&z=2", /sets "z" twice/],
    ["z=1&depth=2", /has no setting "depth".*#z=/],
    ["planes=some", /can only be "all"/],
  ])("rejects #%s", (fragment, message) => {
    expect(() => openImage(`${saveTempFile(buildHyperstack("XYCZT"))}#${fragment}`)).toThrow(message);
  });

  it("is treated as part of the file name if such a file exists", () => {
    expect(openImage(`${saveTempFile(buildHyperstack("XYCZT"), "slide#2.tif")}#z=1`).channels).toEqual(["DNA", "CD3"]);
    expect(openImage(saveTempFile(buildTiff([{ width: 3, height: 2 }]), "slide#z=2")).width).toBe(3);
  });

  it("is included in the cache key, for images and masks", async () => {
    const zarr = Object.entries(buildOmeZarr("cyx", [2])).map(([name, contents]) => [`m.zarr/${name}`, contents]);
    const project = Project.create(
      `name: parts
axes: { sample: { rows: samples.csv, key: sample, files: [image, mask] } }
steps: { features: { use: featurize, with: { image: $sample.image, mask: $sample.mask } } }
outputs: { "{sample}.csv": $features.cells }`,
      {
        ...Object.fromEntries(zarr),
        "s.tif": buildHyperstack("XYCZT"),
        "samples.csv": "sample,image,mask\na,s.tif#z=1,m.zarr#c=1\nb,s.tif#z=2,m.zarr#c=1\nc,s.tif#z=2,m.zarr#c=2\n",
      },
    );
    const firstCells = Object.values(await project.runAndReadOutputs()).map((text) =>
      text.split("\n")[1].split(",", 3).join(),
    );
    expect(firstCells).toEqual(["1,0,1", "1,2,3", "100,2,3"]);
    expect(await project.runAndCountTasks()).toEqual({});
  });

  it("has a different cache key from an identical file whose name contains the fragment", async () => {
    const stack = buildTiff([1, 2].map((page) => ({ width: 3, height: 2, value: () => page })));
    const project = Project.create(
      `name: parts
steps:
  part: { use: featurize, with: { image: "a.tif#page=2", mask: m.zarr } }
  whole: { use: featurize, with: { image: "b.tif#page=2", mask: m.zarr } }
outputs: { part.csv: $part.cells, whole.csv: $whole.cells }`,
      { ...buildOmeZarr("yx", [], [], "m.zarr/"), "a.tif": stack, "b.tif#page=2": stack },
    );
    const outputs = await project.runAndReadOutputs();
    expect(["part.csv", "whole.csv"].map((name) => outputs[name].includes("channel_2"))).toEqual([false, true]);
  });
});
