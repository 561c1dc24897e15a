import { describe, expect, it } from "vitest";
import { imageFromPlanes, type Pixels } from "../../../../modules/data/image.ts";
import { mergeIlastikMaps } from "../../../../modules/segment/pixels/ilastik.ts";
import { readPlanes } from "./support.ts";

const ORDER = ["membrane", "nucleus", "cytoplasm"] as const;
const createMap = (...planes: Pixels[]) =>
  imageFromPlanes(
    { width: planes[0].length, height: 1, channels: planes.map((_, index) => `channel_${index}`) },
    planes,
  );
const createByteMap = (...planes: number[][]) => createMap(...planes.map((plane) => Uint8Array.from(plane)));
const mem = createByteMap([255, 0], [0, 200], [0, 55]);

describe("Ilastik's maps", () => {
  it("are converted from any pixel type to named 8-bit channels", () => {
    const epi = createMap(Uint16Array.of(65_535, 13_107), Uint16Array.of(0, 52_428));
    const joined = mergeIlastikMaps({ mem, epi, tum: createMap(Float32Array.of(0.5, 1)) }, ORDER);
    expect(joined.channels).toEqual([...ORDER, "epithelium", "tumour"]);
    expect(readPlanes(joined).flatMap((plane) => [...plane])).toEqual([255, 0, 0, 200, 0, 55, 255, 51, 128, 255]);
  });

  it("may be in another order", () => {
    const joined = mergeIlastikMaps({ mem }, ["nucleus", "membrane", "background"]);
    expect(joined.channels).toEqual([...ORDER, "background"]);
    expect(readPlanes(joined).flatMap((plane) => [...plane])).toEqual([0, 200, 255, 0, 0, 0, 0, 55]);
  });

  it.each([
    [{ mem: createByteMap([1, 3]) }, /has 1 channel, and "order" names 3/],
    [{ mem: createByteMap([1, 0], [0, 1], [0, 0]) }, /No pixel of the mem map has a probability over a half/],
    [{ mem, epi: createByteMap([1, 2]) }, /epi map holds only the numbers 1 to 2/],
    [{ mem, str: createMap(Float32Array.of(0, 255)) }, /str map has the value 255/],
    [{ mem, str: createMap(Float32Array.of(0, Number.NaN)) }, /value NaN/],
    [{ mem, tum: createByteMap([0, 0, 0]) }, /2 by 1.*"tum" is 3 by 1/],
  ])("are rejected if they are not probabilities of one image (%#)", (maps, message) => {
    expect(() => mergeIlastikMaps(maps, ORDER)).toThrow(message);
  });

  it("need a membrane class", () => {
    expect(() => mergeIlastikMaps({ mem }, ["nucleus", "cytoplasm", "background"])).toThrow(
      /must have membrane and nucleus/,
    );
  });
});
