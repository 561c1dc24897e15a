import { join } from "node:path";
import { encode } from "fast-png";
import { describe, expect, it } from "vitest";
import { labelsInWindow } from "../../../modules/data/mask.ts";
import { openImage } from "../../../modules/io/open-image.ts";
import { PNG_MASK_FORMAT } from "../../../modules/io/png.ts";
import { createTempDirectory } from "../../support/directories.ts";

const savePng = (bytes: Uint8Array) => join(createTempDirectory({ "map.png": bytes }), "map.png");
const encodeTwoPixels = (...data: number[]) =>
  encode({ width: 2, height: 1, channels: data.length / 2, data: Uint8Array.from(data) });

function readPlanes(bytes: Uint8Array): number[][] {
  const image = openImage(savePng(bytes));
  return image.channels.map((_, channel) => [...image.read(channel, { ...image, x: 0, y: 0 })]);
}

describe("PNG", () => {
  it("has a channel for each color, and for alpha unless it is opaque", () => {
    expect(readPlanes(encodeTwoPixels(1, 2, 3, 255, 4, 5, 6, 255)).join(" ")).toBe("1,4 2,5 3,6");
    expect(readPlanes(encodeTwoPixels(1, 2, 3, 255, 4, 5, 6, 7)).join(" ")).toBe("1,4 2,5 3,6 255,7");
    expect(readPlanes(encodeTwoPixels(9, 246, 200, 55)).join(" ")).toBe("9,200 246,55");
  });

  it("keeps 16 bits", () => {
    const path = savePng(encode({ width: 2, height: 1, channels: 1, depth: 16, data: Uint16Array.of(258, 65_535) }));
    expect([...labelsInWindow(PNG_MASK_FORMAT.open(path), { x: 0, y: 0, width: 2, height: 1 })]).toEqual([258, 65_535]);
  });

  it("returns the palette indices of a bit-packed indexed image", () => {
    const palette = [0, 80, 160, 240].map((gray) => [gray, gray, gray]);
    const data = Uint8Array.of(0b00_01_10_00, 0b11_00_01_00);
    expect(readPlanes(encode({ width: 3, height: 2, channels: 1, depth: 2, palette, data }))).toEqual([
      [0, 1, 2, 3, 0, 1],
    ]);
  });

  it("is rejected as a mask if it is RGB", () => {
    expect(() => PNG_MASK_FORMAT.open(savePng(encodeTwoPixels(1, 2, 3, 4, 5, 6)))).toThrow(/map.png is an RGB image/);
  });

  it.each([
    [encodeTwoPixels(1, 2).subarray(0, 10), /truncated/],
    [encodeTwoPixels(1, 2).subarray(0, 50), /truncated/],
    [encodeTwoPixels(1, 2).fill(9, 44, 45), /damaged/],
    [encodeTwoPixels(1, 2).fill(1, 16, 24), /Save it as a TIFF/],
  ])("is rejected if it is damaged or huge (%#)", (bytes, message) => {
    expect(() => openImage(savePng(bytes))).toThrow(message);
  });
});
