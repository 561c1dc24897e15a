import { describe, expect, it } from "vitest";
import { openImage } from "../../../modules/io/open-image.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { buildTiff, readPlane, saveTempFile } from "./tiff/build-tiff.ts";

const buildPlaneTiff = (value: number, width = 2) => buildTiff([{ width, height: 1, value: () => value }]);

describe("opening an image", () => {
  it("names a directory's channels by file, in natural order, and ignores other files", () => {
    const directory = createTempDirectory({
      ...{
        "CD11b.tif": buildPlaneTiff(3),
        "cd4.TIFF": buildPlaneTiff(2),
        "aSMA.ome.tiff": buildPlaneTiff(1),
        "Ki67.1.tif": buildPlaneTiff(4),
      },
      ...{ "._cd4.tiff": "junk", ".DS_Store": "junk", "notes.txt": "junk" },
    });
    const image = openImage(directory);
    expect(image).toMatchObject({ channels: ["aSMA", "cd4", "CD11b", "Ki67.1"], namedBy: "files", path: directory });
    expect([0, 1, 2, 3].map((channel) => readPlane(image, channel)[0])).toEqual([1, 2, 3, 4]);
  });

  const buildNamedTiff = (name: string) =>
    buildTiff([
      { width: 1, height: 1, tags: { 270: `<OME><Image><Pixels><Channel Name="${name}"/></Pixels></Image></OME>` } },
    ]);

  it.each<[Record<string, string>, string[]]>([
    [{ "C-000_ROI-01_A-DAPI": "DAPI", "C-001_ROI-01_A-HLADR": "HLA-DR" }, ["DAPI", "HLA-DR"]],
    [{ "ROI1-CD3": "CD3", "ROI1-CD8": "CD8" }, ["CD3", "CD8"]],
    [{ ch00: "CD3", ch01: "CD8" }, ["CD3", "CD8"]],
    [{ "Cycle10/c_CD8": "CD8", "Cycle2/c_CD3": "CD3" }, ["CD3", "CD8"]],
    [{ CD3: "anti-CD3e", CD8: "anti-CD8a" }, ["CD3", "CD8"]],
    [{ s_CD3: "Cy3", s_CD8: "Cy5" }, ["s_CD3", "s_CD8"]],
    [{ s_CD3: "DAPI", s_CD8: "DAPI" }, ["s_CD3", "s_CD8"]],
    [{ s_CD3: "CD8", s_CD8: "CD3" }, ["s_CD3", "s_CD8"]],
  ])("chooses between the file names and the recorded names of %j", (names, expected) => {
    const files = Object.entries(names).map(([stem, name]) => [`${stem}.tif`, buildNamedTiff(name)]);
    expect(openImage(createTempDirectory(Object.fromEntries(files))).channels).toEqual(expected);
  });

  it("treats the parts of a multi-file OME-TIFF without its companion file as a directory's channels", () => {
    const part = buildTiff([{ width: 2, height: 1, tags: { 270: '<OME><BinaryOnly MetadataFile="all.ome"/></OME>' } }]);
    expect(openImage(createTempDirectory({ "a.ome.tif": part, "b.ome.tif": part })).channels).toEqual(["a", "b"]);
  });

  it.each([
    [{ "notes.txt": "" }, /contains no TIFF files/],
    [
      { "a.tif": buildPlaneTiff(1), "b.tif": buildPlaneTiff(1, 3) },
      /b\.tif is 3 by 1 pixels, but a\.tif beside it is 2 by 1/,
    ],
    [{ "a.tif": buildTiff([{ width: 1, height: 1, samples: 2 }]) }, /a\.tif has 2 channels/],
    [{ "a.tif": buildPlaneTiff(1), "b.tif": "" }, /b\.tif is empty/],
  ])("rejects a directory that isn't one image (%#)", (files, message) => {
    expect(() => openImage(createTempDirectory(files))).toThrow(message);
  });

  it("detects the format by content, not by extension", () => {
    expect(readPlane(openImage(saveTempFile(buildPlaneTiff(7), "result")), 0)).toEqual([7, 7]);
    expect(() => openImage(saveTempFile(Buffer.from("\x89HDF\r\n", "latin1")))).toThrow(
      /image\.tif is an HDF5 file.*as TIFF/,
    );
  });
});
