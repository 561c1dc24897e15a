import { deflateSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { openTiff } from "../../../../modules/io/tiff/open.ts";
import { buildTiff, encodeLzw, readPlane, saveTempFile, type TiffPageSpec } from "./build-tiff.ts";

const smallPage = { width: 4, height: 4 };
const readAllPlanes = (bytes: Uint8Array) => {
  const image = openTiff(saveTempFile(bytes));
  return image.channels.map((_, channel) => readPlane(image, channel));
};

describe("TIFFs that can't be read", () => {
  it.each<[Partial<TiffPageSpec>, RegExp]>([
    [{ tags: { 259: [34_925] } }, /image\.tif uses LZMA compression/],
    [{ tags: { 259: [50_000] } }, /image\.tif is damaged: its zstd data is invalid/],
    [{ tags: { 259: [999] } }, /type 999 compression/],
    [{ tags: { 258: [12] } }, /12-bit samples/],
    [{ tags: { 339: [6] } }, /complex/],
    [{ samples: 2, tags: { 258: [16, 8] } }, /mixed types/],
    [{ tags: { 317: [34_892] } }, /predictor 34892/],
    [{ tags: { 266: [2] } }, /reversed bit order/],
    [{ tags: { 32997: [5] } }, /three-dimensional/],
    [{ tags: { 256: [4e9] } }, /4000000000 by 4 pixels/],
    [{ tags: { 256: [0] } }, /0 by 4 pixels/],
    [{ compression: 8, tags: { 256: [1e6], 257: [1e6] } }, /more than its data can contain/],
    [{ tile: [16, 16], tags: { 322: [0] } }, /tiles of 0 by 16/],
    [{ rowsPerStrip: 1, tags: { 257: [5] } }, /need 5 strips or tiles, and it lists 4/],
    [{ tags: { 279: [1e6] } }, /truncated/],
    [{ tags: { 273: [0], 279: [0] } }, /no pixel data/],
    [{ compression: 8, strip: deflateSync(new Uint8Array(30)) }, /fewer pixels than expected/],
    [{ compression: 8, strip: Buffer.from("not deflate") }, /deflate data is invalid/],
    [{ compression: 5, strip: encodeLzw(new Uint8Array(30)) }, /fewer pixels than expected/],
    [{ compression: 5, strip: Uint8Array.of(0x80, 0x7f, 0xff, 0xff) }, /LZW data is invalid/],
    [{ compression: 5, strip: Uint8Array.of(0, 1, 0, 0) }, /Clear code/],
  ])("reports the error in %j", (page, message) => {
    expect(() => readAllPlanes(buildTiff([{ ...smallPage, ...page }]))).toThrow(message);
  });

  it("detects a cycle in the IFD chain", () => {
    const bytes = buildTiff([smallPage, smallPage]);
    bytes.copy(bytes, bytes.length - 4, 4, 8);
    expect(() => readAllPlanes(bytes)).toThrow(/loop/);
  });

  it("detects truncation at any length", () => {
    const bytes = buildTiff([smallPage, { ...smallPage, compression: 8 }]);
    for (let length = 4; length < bytes.length; length += 3) {
      expect(() => readAllPlanes(bytes.subarray(0, length))).toThrow(/truncated/);
    }
  });
});
