import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { openImage } from "../../../../modules/io/open-image.ts";
import { expandContainerFiles, listAcquisitions } from "../../../../modules/project/containers.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { buildOmeZarr, writeTempZarr } from "../build-fixtures.ts";
import { buildTiff, readPlane, saveTempFile } from "./build-tiff.ts";

function readFirstPixels(path: string): number[] {
  const image = openImage(path);
  return image.channels.map((_, channel) => readPlane(image, channel)[0]);
}

type SeriesSpec = readonly [name: string, side: number, pixelSize?: number];

/** Saves an OME-TIFF with one page per series, whose pixels are the series' number. */
function saveSeries(...series: SeriesSpec[]): string {
  const images = series.map(([name, side, pixelSize], index) => {
    const sizes = `SizeX="${side}" SizeY="${side}"${pixelSize ? ` PhysicalSizeX="${pixelSize}"` : ""}`;
    return `<Image Name="${name}"><Pixels ${sizes}><TiffData IFD="${index}"/></Pixels></Image>`;
  });
  const tags = { 270: `<OME>${images.join("")}</OME>` };
  return saveTempFile(
    buildTiff(series.map(([, side], index) => ({ width: side, height: side, value: () => index + 1, tags }))),
  );
}

describe("a file with several series", () => {
  it.each<[SeriesSpec[], string[]]>([
    [
      [
        ["ROI_1", 4],
        ["ROI_2", 8],
      ],
      ["ROI_1", "ROI_2"],
    ],
    [
      [
        ["Image0", 8],
        ["Image1", 4],
      ],
      ["series=1", "series=2"],
    ],
    [
      [
        ["a", 8, 0.5],
        ["a", 4, 0.5],
        ["b", 2, 0.5],
      ],
      ["series=1", "series=2", "series=3"],
    ],
    [
      [
        ["a", 8],
        ["b", 7],
        ["macro image", 3],
      ],
      ["a", "b"],
    ],
  ])("lists and opens each region of %j", (series, selectors) => {
    const path = saveSeries(...series);
    expect(listAcquisitions(path)).toEqual(selectors.map((selector) => `${path}#${selector}`));
    expect(listAcquisitions(path).flatMap(readFirstPixels)).toEqual(selectors.map((_, index) => index + 1));
    expect(() => openImage(path)).toThrow(
      `contains ${selectors.length} images. Select one at the end of its path: #${selectors[0]}`,
    );
    expect(() => openImage(`${path}#series=9`)).toThrow(/no images with the name or number "9"/);
  });

  it.each<SeriesSpec[]>([
    [
      ["", 8, 0.5],
      ["", 4, 1],
    ],
    [
      ["a.svs #1", 8],
      ["a.svs #2", 4],
      ["a.svs #3", 2],
    ],
  ])("reads a pyramid that is stored as series (%#)", (...series) => {
    const path = saveSeries(...series);
    expect([listAcquisitions(path), readFirstPixels(path)]).toEqual([[path], [1]]);
  });

  it("lists the images of bioformats2raw and SpatialData stores", () => {
    const buildImage = (prefix: string) => buildOmeZarr("yx", [], [], prefix);
    const converted = writeTempZarr({
      ".zattrs": '{"bioformats2raw.layout": 3}',
      ...buildImage("0/"),
      ...buildImage("1/"),
    });
    expect(listAcquisitions(converted)).toEqual([`${converted}#series=1`, `${converted}#series=2`]);
    const store = writeTempZarr({
      ".zgroup": "{}",
      "images/.zgroup": "{}",
      ...buildImage("images/a/"),
      ...buildImage("labels/b/"),
    });
    expect(expandContainerFiles([store])).toEqual([join(store, "images/a"), join(store, "labels/b")]);
  });
});

describe("a multi-file OME-TIFF", () => {
  const formatTiffData = (file: number, channel: number) =>
    `<TiffData FirstC="${channel}" IFD="0"><UUID FileName="${file}.ome.tif">urn:uuid:${file}</UUID></TiffData>`;
  const formatImage = (content: string, channelCount = 1) =>
    `<Image><Pixels SizeX="2" SizeY="1" SizeC="${channelCount}" PhysicalSizeX="0.25">${content}</Pixels></Image>`;
  const IMAGE = formatImage(
    `<Channel Name="DAPI"/><Channel Name="CD3"/>${formatTiffData(2, 0)}${formatTiffData(1, 1)}`,
    2,
  );
  const buildMember = (file: number, content = IMAGE) =>
    buildTiff([
      { width: 2, height: 1, value: () => file, tags: { 270: `<OME UUID="urn:uuid:${file}">${content}</OME>` } },
    ]);
  const buildBinaryOnly = (file: number, name: string) => buildMember(file, `<BinaryOnly MetadataFile="${name}"/>`);

  it.each<[string, Record<string, string | Uint8Array>]>([
    ["in every file", { "1.ome.tif": buildMember(1), "2.ome.tif": buildMember(2) }],
    ["in renamed files", { "2.ome.tif": buildMember(1), "other.tif": buildMember(2) }],
    ["in a master file", { "1.ome.tif": buildMember(1), "2.ome.tif": buildBinaryOnly(2, "1.ome.tif") }],
    [
      "in a companion file",
      {
        "1.ome.tif": buildBinaryOnly(1, "a.ome"),
        "2.ome.tif": buildBinaryOnly(2, "a.ome"),
        "a.ome": `<OME>${IMAGE}</OME>`,
      },
    ],
  ])("is read through its directory, with the metadata %s", (_, files) => {
    const directory = createTempDirectory(files);
    expect(openImage(directory)).toMatchObject({ channels: ["DAPI", "CD3"], pixelSize: 0.25 });
    expect(readFirstPixels(directory)).toEqual([2, 1]);
    const members = Object.keys(files)
      .slice(0, 2)
      .map((name) => join(directory, name));
    expect(() => openImage(members[0])).toThrow(`Use the path of its directory, ${directory}.`);
    expect(expandContainerFiles(members)).toEqual([directory]);
  });

  it.each<[Record<string, Uint8Array>, RegExp]>([
    [{ "1.ome.tif": buildMember(1) }, /"2\.ome\.tif" is missing/],
    [{ "2.ome.tif": buildBinaryOnly(2, "1.ome.tif") }, /"1\.ome\.tif" is missing/],
    [{ "1.ome.tif": buildMember(1), "2.ome.tif": buildMember(3) }, /"2\.ome\.tif" belongs to another image/],
  ])("names a file that its directory lacks (%#)", (files, message) => {
    expect(() => openImage(createTempDirectory(files))).toThrow(message);
  });

  it("reads no file outside its directory, which the cache key would not cover", () => {
    const root = createTempDirectory({
      "set/1.ome.tif": buildMember(1, IMAGE.replace("2.ome.tif", "../2.ome.tif")),
      "2.ome.tif": buildMember(2),
    });
    expect(() => openImage(join(root, "set"))).toThrow(/is missing/);
  });

  it("reads a file alone if it contains a whole series", () => {
    const positions = formatImage(formatTiffData(1, 0)) + formatImage(formatTiffData(2, 0));
    expect(readFirstPixels(saveTempFile(buildMember(2, positions)))).toEqual([2]);
  });
});
