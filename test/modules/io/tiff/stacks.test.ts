import { describe, expect, it } from "vitest";
import type { Image } from "../../../../modules/data/image.ts";
import { openTiff } from "../../../../modules/io/tiff/open.ts";
import { buildTiff, readPlane, saveTempFile, type TiffPageSpec } from "./build-tiff.ts";

const openPages = (...pageCount: TiffPageSpec[]) => openTiff(saveTempFile(buildTiff(pageCount)));
const createPage = (value: number, tags: TiffPageSpec["tags"] = {}): TiffPageSpec => ({
  width: 8,
  height: 6,
  value: () => value,
  tags,
});
const openDescribedStack = (description: string, pageCount: number) =>
  openPages(
    createPage(0, { 270: description }),
    ...Array.from({ length: pageCount - 1 }, (_, index) => createPage(index + 1)),
  );
const readFirstPixels = (image: Image) => image.channels.map((_, channel) => readPlane(image, channel)[0]);

describe("plain stacks", () => {
  it("numbers channels that have no names, or the same one", () => {
    expect(openPages(createPage(0), createPage(1))).toMatchObject({
      channels: ["channel_1", "channel_2"],
      namedBy: "position",
    });
    const names = ["DNA", "CD3", "DNA", "", "DNA_1"];
    const image = openPages(...names.map((name) => createPage(0, { 285: name })));
    expect(image).toMatchObject({ channels: ["DNA_2", "CD3", "DNA_3", "channel_4", "DNA_1"], namedBy: "metadata" });
  });

  it("reads QPTIFF's and MIBItiff's names", () => {
    const createQptiffPage = (fields: string) =>
      createPage(0, { 270: `<PerkinElmer-QPI-ImageDescription>${fields}</PerkinElmer-QPI-ImageDescription>` });
    const fields = [
      "<Name>Cy5</Name><Biomarker>CD8</Biomarker>",
      "<Name>520</Name>",
      "<ImageType>Thumbnail</ImageType>",
    ];
    expect(openPages(...fields.map(createQptiffPage)).channels).toEqual(["CD8", "520"]);
    expect(openPages(createPage(0, { 270: '{"channel.target": "dsDNA"}', 285: "dsDNA (89)" })).channels).toEqual([
      "dsDNA",
    ]);
  });

  it("reads CosMx's reagents in the order of its channels", () => {
    const reagents = Object.entries({ U: "DNA", B: "PanCK" }).map(([ChannelId, BiologicalTarget]) => ({
      BiologicalTarget,
      Fluorophore: { ChannelId },
    }));
    const description = { ChannelOrder: "BGU", ImPixelSize_nm: 125, MorphologyKit: { MorphologyReagents: reagents } };
    expect(openDescribedStack(JSON.stringify(description), 3)).toMatchObject({
      channels: ["PanCK", "G", "DNA"],
      pixelSize: 0.125,
    });
  });

  it("skips pyramid levels, thumbnails and photographs of the slide", () => {
    const level = { width: 4, height: 3 };
    const label = { width: 20, height: 9, samples: 3, tags: { 259: [7] } };
    expect(
      readFirstPixels(openPages(createPage(5), level, createPage(6), level, createPage(7, { 254: [1] }), label)),
    ).toEqual([5, 6]);
    expect(readFirstPixels(openPages({ ...level, samples: 3 }, createPage(5)))).toEqual([5]);
  });

  it("rejects a page that is neither a channel nor a pyramid level", () => {
    expect(() => openPages(createPage(0), { width: 8, height: 5 })).toThrow(/different sizes, 8 by 6 and 8 by 5/);
    expect(() => openPages({ width: 4, height: 3 }, createPage(0))).toThrow(/different sizes, 8 by 6 and 4 by 3/);
  });

  it("ignores a resolution that is too coarse for a microscope", () => {
    expect(openPages(createPage(0, { 282: { over: [20_000, 1] }, 296: [3] })).pixelSize).toBeCloseTo(0.5, 12);
    expect(openPages(createPage(0, { 282: { over: [28, 1] }, 296: [3] })).pixelSize).toBeUndefined();
  });

  it("follows tifffile's record of the array's shape", () => {
    expect(readFirstPixels(openDescribedStack('{"shape": [1, 2, 1, 6, 8]}', 2))).toEqual([0, 1]);
    expect(() => openDescribedStack('{"shape": [2, 3, 6, 8]}', 6)).toThrow(/more than one non-spatial axis/);
    expect(() => openDescribedStack('{"shape": [3, 6, 8]}', 2)).toThrow(/truncated/);
  });

  it("reads an array whose channels are last, which tifffile stores as a page for each row", () => {
    const rows = Array.from({ length: 130 }, (_, y): TiffPageSpec => {
      return {
        width: 2,
        height: 5,
        value: (channel, x) => 1000 * channel + 5 * y + x,
        tags: { 270: '{"shape": [130, 5, 2]}' },
      };
    });
    const image = openPages(...rows);
    expect([image.width, image.height, image.channels.length]).toEqual([5, 130, 2]);
    expect(Array.from(image.read(1, { x: 3, y: 1, width: 2, height: 2 }))).toEqual([1008, 1009, 1013, 1014]);
  });
});

describe("ImageJ stacks", () => {
  const createContiguousStack = (planes: number): TiffPageSpec => ({
    ...{ width: 2, height: 1, type: "Uint8", strip: Uint8Array.of(1, 2, 3, 4, 5, 6) },
    tags: { 270: `ImageJ=1.54\nimages=${planes}\nslices=${planes}\nunit=micron\n`, 279: [2], 282: { over: [4, 1] } },
  });

  it("reads planes that follow a single directory", () => {
    const image = openPages(createContiguousStack(3));
    expect([readPlane(image, 2), image.channels.length, image.pixelSize]).toEqual([[5, 6], 3, 0.25]);
    expect(() => openPages(createContiguousStack(3000))).toThrow(/truncated/);
  });

  it.each([true, false])("reads slice labels (little-endian: %s)", (littleEndian) => {
    const header = Buffer.from(littleEndian ? "JIJIofni\x01\0\0\0lbal\x02\0\0\0" : "IJIJinfo\0\0\0\x01labl\0\0\0\x02");
    const texts = ["about", "β-catenin\nmore", "CD3"].map((text) => Buffer.from(text, "utf16le"));
    const items = [header, ...texts.map((text) => (littleEndian ? text : text.swap16()))];
    const tags = {
      270: "ImageJ=1.54\nimages=2",
      50838: items.map(({ length }) => length),
      50839: Buffer.concat(items),
    };
    expect(openTiff(saveTempFile(buildTiff([createPage(0, tags), createPage(1)], { littleEndian }))).channels).toEqual([
      "β-catenin",
      "CD3",
    ]);
  });

  it("rejects a hyperstack", () => {
    expect(() => openDescribedStack("ImageJ=1.54\nimages=6\nchannels=2\nframes=3", 6)).toThrow(
      /3 time points by 2 channels/,
    );
  });
});

describe("OME-TIFF", () => {
  const formatImage = (sizes: string, content = "") =>
    `<Image><Pixels SizeX="8" SizeY="6" ${sizes}>${content}</Pixels></Image>`;
  const openOmeStack = (pageCount: number, ...images: string[]) =>
    openDescribedStack(`<?xml version="1.0"?><OME>${images.join("")}</OME>`, pageCount);

  it("reads names and pixel size, and orders planes by TiffData", () => {
    const channels = '<Channel Name="a&amp;b &#946;"/><Channel Name="007"/>';
    const planes = '<TiffData FirstC="1" IFD="0"/><TiffData FirstC="0" IFD="1"/>';
    const actual = openOmeStack(
      2,
      formatImage('SizeC="2" PhysicalSizeX="325" PhysicalSizeXUnit="nm"', channels + planes),
    );
    expect([actual.channels, actual.pixelSize, readFirstPixels(actual)]).toEqual([["a&b β", "007"], 0.325, [1, 0]]);
  });

  it("uses the time axis as channels if it is the only axis", () => {
    const actual = openOmeStack(3, formatImage('SizeC="1" SizeT="3"', '<Channel Name="one"/><TiffData/>'));
    expect(actual.channels).toEqual(["channel_1", "channel_2", "channel_3"]);
  });

  it("rejects several axes, series or files, and missing planes", () => {
    const formatTiffData = (channel: number) =>
      `<TiffData FirstC="${channel}"><UUID>urn:uuid:${channel}</UUID></TiffData>`;
    expect(() => openOmeStack(4, formatImage('SizeC="2" SizeZ="2"'))).toThrow(/2 Z slices by 2 channels/);
    expect(() => openOmeStack(2, formatImage('SizeC="1"'), formatImage('SizeC="1"'))).toThrow(/contains 2 images/);
    expect(() => openOmeStack(1, formatImage('SizeC="2"', formatTiffData(0) + formatTiffData(1)))).toThrow(
      /one part of a multi-file OME-TIFF/,
    );
    expect(() => openOmeStack(2, formatImage('SizeC="3"', "<TiffData/>"))).toThrow(
      /has 2 planes, and its OME-XML describes 3/,
    );
  });
});
