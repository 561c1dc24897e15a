import { symlinkSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import { openImage } from "../../../modules/io/open-image.ts";
import { mask } from "../../../modules/ports/mask.type.ts";
import { buildOmeZarr, buildZarrArray, writeTempZarr } from "./build-fixtures.ts";
import { readPlane } from "./tiff/build-tiff.ts";

describe("OME-Zarr", () => {
  it("reads the first level, by window", () => {
    const image = openImage(writeTempZarr(buildOmeZarr("tczyx", [1, 2, 1], ["DNA", "DNA"])));
    expect(image).toMatchObject({ width: 3, height: 2, channels: ["DNA_1", "DNA_2"], pixelSize: undefined });
    expect(Array.from(image.read(1, { x: 1, y: 1, width: 2, height: 1 }))).toEqual([111, 112]);
  });

  it("needs a setting for a second non-spatial axis", () => {
    const path = writeTempZarr(buildOmeZarr("czyx", [2, 3], ["DNA", "CD3"]));
    expect(() => openImage(path)).toThrow(/2 channels by 3 Z slices.*#z=1/);
    const image = openImage(`${path}#z=2`);
    expect([image.channels, readPlane(image, 0)[0], readPlane(image, 1)[0]]).toEqual([["DNA", "CD3"], 100, 400]);
  });

  it("reads missing chunks as the fill value", () => {
    const { "1.0.0": _, ...files } = buildZarrArray([2], { fill_value: 9 });
    expect(readPlane(openImage(writeTempZarr(files)), 1)).toEqual([9, 9, 9, 9, 9, 9]);
  });

  it("rejects a broken symlink instead of treating it as a missing chunk", () => {
    const { "1.0.0": _, ...files } = buildZarrArray([2]);
    const path = writeTempZarr(files);
    symlinkSync("unfetched", `${path}/1.0.0`);
    expect(() => readPlane(openImage(path), 1)).toThrow(/1\.0\.0 is a broken symbolic link/);
  });

  it("finds chunks in nested directories, which early writers didn't declare", () => {
    const { "0.0": chunk, ...files } = buildZarrArray([]);
    expect(readPlane(openImage(writeTempZarr({ ...files, "0/0": chunk })), 0)).toEqual([0, 1, 2, 10, 11, 12]);
  });

  it("reads a label image as a mask", () => {
    const path = writeTempZarr({ ...buildOmeZarr("cyx", [2]), ...buildOmeZarr("yx", [], [], "labels/cells/") });
    expect(mask.read?.(`${path}/labels/cells`)).toEqual(maskFromLabels([0, 1, 2, 10, 11, 12], 3));
    expect(() => mask.read?.(path)).toThrow(/has 2 channels, and a mask has one/);
    expect(mask.read?.(`${path}#c=2`)).toEqual(maskFromLabels([100, 101, 102, 110, 111, 112], 3));
  });

  it("selects a bioformats2raw series, and reads its channel names from its OME-XML", () => {
    const buildImageXml = (name: string) =>
      `<Image><Pixels PhysicalSizeX="0.5"><Channel Name="${name}"/></Pixels></Image>`;
    const path = writeTempZarr({
      ".zattrs": '{"bioformats2raw.layout": 3}',
      "OME/METADATA.ome.xml": `<OME>${buildImageXml("first")}${buildImageXml("second")}</OME>`,
      ...buildOmeZarr("cyx", [1], [], "0/"),
      ...buildOmeZarr("cyx", [1], [], "1/"),
    });
    expect(() => openImage(path)).toThrow(/contains 2 images.*#series=1/);
    expect(openImage(`${path}#series=2`)).toMatchObject({ channels: ["second"], pixelSize: 0.5 });
  });

  const axes = [{ name: "c", type: "channel" }, ...["y", "x"].map((name) => ({ name, unit: "micrometer" }))];
  const scale = { type: "scale", scale: [1, 0.5, 0.5] };
  const channels = [{ label: "DNA" }, { label: "CD3" }];
  const writeGroup = (attributes: object) =>
    writeTempZarr({ "zarr.json": JSON.stringify({ attributes }), ...buildZarrArray([2], {}, "s0/") });

  it.each([
    ["0.6", { ...scale, output: { name: "intrinsic" } }],
    ["0.6.dev2", { type: "sequence", transformations: [scale, { type: "translation" }], output: "intrinsic" }],
  ])("reads the axes of version %s from the coordinate system of the first level", (version, transformation) => {
    const image = {
      coordinateSystems: [
        { name: "intrinsic", axes },
        { name: "stage", axes: axes.toReversed() },
      ],
      coordinateTransformations: [{ type: "scale", scale: [1, 9, 9], output: { name: "stage" } }],
      datasets: [{ path: "s0", coordinateTransformations: [transformation] }],
    };
    expect(openImage(writeGroup({ ome: { version, multiscales: [image], omero: { channels } } }))).toMatchObject({
      width: 3,
      channels: ["DNA", "CD3"],
      pixelSize: 0.5,
    });
  });

  it("reads the channel names of SpatialData's variants", () => {
    const multiscales = [{ axes, datasets: [{ path: "s0" }] }];
    for (const attributes of [
      { ome: { version: "0.5-dev-spatialdata", multiscales, omero: { channels } } },
      { multiscales, channels_metadata: { channels } },
    ])
      expect(openImage(writeGroup(attributes)).channels).toEqual(["DNA", "CD3"]);
  });

  it.each(["0.7", "0.10", "1.0"])("rejects version %s by name", (version) => {
    expect(() => openImage(writeGroup({ ome: { version } }))).toThrow(`is OME-Zarr version "${version}"`);
  });

  it.each([
    [buildZarrArray([], { compressor: { id: "lzma" } }), /image\.zarr uses the codec "lzma"/],
    [buildZarrArray([], { filters: [{ id: "delta" }] }), /the codec "delta"/],
    [buildZarrArray([], { dtype: "|b1" }), /values of type "\|b1"/],
    [buildZarrArray([], { shape: [6] }), /has 1 axes/],
    [buildZarrArray([], { shape: [2, 2 ** 40] }), /a side must be at most/],
    [buildZarrArray([], { chunks: [2 ** 20, 2 ** 20] }), /chunks of over 256 MiB/],
    [buildZarrArray([], { dimension_separator: "/../" }), /separates the names/],
    [buildZarrArray([], { dimension_separator: "/" }), /has no chunks under the names/],
    [{ ...buildZarrArray([]), "0.0": "short" }, /0\.0 is damaged: a chunk is truncated/],
    [{ ".zarray": '{"shape": [' }, /\.zarray is damaged or truncated/],
    [{ ".zattrs": '{"multiscales": [{"datasets": [{"path": "../other"}]}]}' }, /"\.\.\/other" as the path/],
    [{ ".zattrs": '{"multiscales": [{"datasets": [{"path": "0"}]}]}' }, /should contain the pixels/],
    [{ ".zgroup": "{}", "images/.zgroup": "{}", "labels/.zgroup": "{}" }, /It contains: images, labels/],
  ])("names the invalid or unsupported feature (%#)", (files, message) => {
    expect(() => readPlane(openImage(writeTempZarr(files)), 0)).toThrow(message);
  });
});
