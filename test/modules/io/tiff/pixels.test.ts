import { readdirSync } from "node:fs";
import { deflateSync } from "node:zlib";
import * as fc from "fast-check";
import { afterEach, describe, expect, it, vi } from "vitest";
import { splitIntoBands } from "../../../../modules/data/image.ts";
import { openTiff } from "../../../../modules/io/tiff/open.ts";
import { TiffFile } from "../../../../modules/io/tiff/tiff-file.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { buildTiff, encodeLzw, readPlane, type SampleTypeName, saveTempFile, type TiffPageSpec } from "./build-tiff.ts";

const openPages = (...pages: TiffPageSpec[]) => openTiff(saveTempFile(buildTiff(pages)));

const RANGES: Record<SampleTypeName, [low: number, high: number]> = {
  ...{ Uint8: [0, 255], Uint16: [0, 65_535], Uint32: [0, 2 ** 32 - 1], BigUint64: [0, 2 ** 45] },
  ...{ Int8: [-128, 127], Int16: [-32_768, 32_767], Int32: [-(2 ** 31), 2 ** 31 - 1], BigInt64: [-(2 ** 45), 2 ** 45] },
  ...{ Float32: [-1e6, 1e6], Float64: [-1e12, 1e12] },
};

afterEach(() => vi.restoreAllMocks());

function countBytesRead(): () => number {
  const readSpy = vi.spyOn(TiffFile.prototype, "readInto");
  return () => readSpy.mock.calls.reduce((sum, [bytes]) => sum + bytes.length, 0);
}

describe("TIFF pixels", () => {
  it("reads any window of any layout", () => {
    const anyDimension = fc.integer({ min: 1, max: 40 });
    const layouts = fc.record({
      width: anyDimension,
      height: anyDimension,
      type: fc.constantFrom(...(Object.keys(RANGES) as SampleTypeName[])),
      samples: fc.constantFrom(1, 1, 3),
      planar: fc.boolean(),
      compression: fc.constantFrom(1, 5, 8, 32773),
      predicted: fc.boolean(),
      tile: fc.constantFrom<TiffPageSpec["tile"]>(undefined, undefined, [16, 32]),
      rowsPerStrip: anyDimension,
      littleEndian: fc.boolean(),
      big: fc.boolean(),
    });
    const property = fc.property(layouts, fc.nat(), (layout, seed) => {
      const [low, high] = RANGES[layout.type];
      const isFloat = layout.type.startsWith("Float");
      const computeValue = (x: number, y: number, sample: number) => {
        const number = low + (high - low) * ((Math.sin((x >> 1) + 7 * y + 99 * sample) + 1) / 2);
        return isFloat ? Math.fround(number) : Math.floor(number);
      };
      const predictor = layout.predicted ? (isFloat ? 3 : 2) : 1;
      const image = openTiff(saveTempFile(buildTiff([{ ...layout, predictor, value: computeValue }], layout)));
      const random = new Random(seed);
      for (let readIndex = 0; readIndex < 6; readIndex++) {
        const [x, y] = readIndex % 2 ? [random.below(image.width), random.below(image.height)] : [0, 0];
        const width = readIndex % 2 ? 1 + random.below(image.width - x) : image.width;
        const height = 1 + random.below(image.height - y);
        const sample = random.below(layout.samples);
        const expected = Array.from({ length: width * height }, (_, index) =>
          computeValue(x + (index % width), y + Math.floor(index / width), sample),
        );
        const outputBuffer = readIndex > 2 ? new Uint8Array(8 * width * height).fill(9) : undefined;
        expect(image.read(sample, { x, y, width, height }, outputBuffer).join()).toBe(expected.join());
      }
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it("decodes the PackBits example of the TIFF specification", () => {
    const strip = Buffer.from("feaa0280002afdaa0380002a22f7aa", "hex");
    const image = openPages({ width: 24, height: 1, type: "Uint8", compression: 32773, strip });
    expect(Buffer.from(readPlane(image, 0)).toString("hex")).toBe(`aaaaaa80002aaaaaaaaa80002a22${"aa".repeat(10)}`);
  });

  it("decodes LZW that spans many tables and input buffers, with very long strings", () => {
    const random = new Random(0);
    const bytes = new Uint8Array(2048 * 1600).map((_, index) => (index % 2 ** 21 < 2 ** 19 ? random.below(256) : 7));
    const image = openPages({ width: 2048, height: 1600, type: "Uint8", compression: 5, strip: encodeLzw(bytes) });
    expect(Buffer.compare(image.read(0, { x: 0, y: 0, width: 2048, height: 1600 }) as Uint8Array, bytes)).toBe(0);
  });

  it("widens half floats", () => {
    const bits = [0x3c00, 0xc000, 0x0001, 0x7bff, 0x7c00, 0x7e00];
    const image = openPages({ width: 6, height: 1, value: (x) => bits[x], tags: { 339: [3] } });
    expect(readPlane(image, 0)).toEqual([1, -2, 2 ** -24, 65_504, Number.POSITIVE_INFINITY, Number.NaN]);
  });

  it("reads a strip that a sparse file omits as zeros", () => {
    const image = openPages({ width: 2, height: 2, rowsPerStrip: 1, tags: { 273: [0, 8], 279: [0, 4] } });
    const outputBuffer = new Uint8Array(32).fill(9);
    expect(Array.from(image.read(0, { x: 0, y: 0, width: 2, height: 2 }, outputBuffer))).toEqual([0, 0, 1, 1]);
  });

  it.each<Partial<TiffPageSpec>>([
    {},
    { rowsPerStrip: 10 },
    { tile: [16, 16] },
    { samples: 3 },
    { samples: 3, planar: true },
  ])("fetches each block once when reading by bands: %j", (layout) => {
    const bytes = buildTiff([{ width: 40, height: 50, compression: 8, value: (x, y) => x * y * 977, ...layout }]);
    const image = openTiff(saveTempFile(bytes));
    const getBytesRead = countBytesRead();
    for (const band of splitIntoBands(image, 7)) for (const channel of image.channels.keys()) image.read(channel, band);
    expect(getBytesRead()).toBeLessThanOrEqual(bytes.length);
  });

  it("streams a huge strip once, and can seek forward, reread rows and seek backward", () => {
    const [width, height] = [8192, 8200];
    const pixels = new Uint8Array(width * height);
    for (let y = 0; y < height; y++) pixels.fill(y % 251, y * width, (y + 1) * width);
    const strip = deflateSync(pixels, { level: 1 });
    const image = openPages({ width, height, type: "Uint8", compression: 8, strip });
    const getBytesRead = countBytesRead();
    const readColumn = (y: number) => Array.from(image.read(0, { x: 5, y, width: 1, height: 3 }));
    expect([readColumn(0), readColumn(1), readColumn(1004)]).toEqual([
      [0, 1, 2],
      [1, 2, 3],
      [0, 1, 2],
    ]);
    expect(getBytesRead()).toBeLessThan(strip.length);
    expect([readColumn(8197), readColumn(3)]).toEqual([
      [165, 166, 167],
      [3, 4, 5],
    ]);
    expect(getBytesRead()).toBeLessThan(2 * strip.length);
  });

  it.skipIf(process.platform === "win32")("leaves no file open, even after an error", () => {
    const initialCount = readdirSync("/dev/fd").length;
    readPlane(openPages({ width: 4, height: 4 }), 0);
    expect(() => readPlane(openPages({ width: 4, height: 4, compression: 8, strip: new Uint8Array(9) }), 0)).toThrow();
    expect(() => openPages({ width: 4, height: 4, tags: { 259: [7] } })).toThrow();
    expect(readdirSync("/dev/fd").length).toBe(initialCount);
  });
});
