import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { inflateSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type Image, imageFromPlanes } from "../../../../modules/data/image.ts";
import { createDeflater } from "../../../../modules/io/tiff/deflate.ts";
import { computeCodeWidths } from "../../../../modules/io/tiff/huffman.ts";
import { openTiff } from "../../../../modules/io/tiff/open.ts";
import { writeTiff } from "../../../../modules/io/tiff/write.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { readPlane, saveTempFile } from "./build-tiff.ts";

function writeTempTiff(image: Image, maxClassicBytes?: number): string {
  const path = saveTempFile("", "result");
  writeTiff(image, path, maxClassicBytes);
  return path;
}

const [width, height] = [300, 260];
const generateRamp = (step: number) =>
  Array.from({ length: width * height }, (_, index) => ((index * step) % 70_001) - 300.5);

describe("writing TIFF", () => {
  it.each([Uint8Array, Int8Array, Uint16Array, Int16Array, Uint32Array, Int32Array, Float32Array, Float64Array])(
    "keeps every pixel of %o",
    (arrayType) => {
      const planes = [new arrayType(generateRamp(1)), new arrayType(generateRamp(997))];
      const image = openTiff(writeTempTiff(imageFromPlanes({ width, height, channels: ["a", "b"] }, planes)));
      for (const [channel, plane] of planes.entries()) {
        const actual = image.read(channel, { x: 0, y: 0, width, height });
        expect(actual instanceof arrayType && actual.every((value, index) => value === plane[index])).toBe(true);
      }
    },
  );

  it("keeps names with special characters and the pixel size, and widens channels of mixed types", () => {
    const header = { width: 1, height: 1, channels: ['<b> & "β" 🧫 &lt;', "__proto__"], pixelSize: 0.325 };
    const image = openTiff(
      writeTempTiff(imageFromPlanes(header, [Uint32Array.of(2 ** 32 - 1), Float32Array.of(-0.5)])),
    );
    expect(image).toMatchObject(header);
    expect([readPlane(image, 0), readPlane(image, 1)]).toEqual([[2 ** 32 - 1], [-0.5]]);
  });

  it("does not write generated channel names as metadata", () => {
    const image = imageFromPlanes({ width: 1, height: 1, channels: ["channel_1"] }, [Uint8Array.of(1)]);
    expect(openTiff(writeTempTiff({ ...image, namedBy: "position" })).namedBy).toBe("position");
  });

  const referenceImage = imageFromPlanes({ width, height, channels: ["a"] }, [new Uint16Array(generateRamp(13))]);

  it("writes BigTIFF only above the size limit", () => {
    const [classic, big] = [writeTempTiff(referenceImage), writeTempTiff(referenceImage, 1000)];
    expect([readFileSync(classic)[2], readFileSync(big)[2]]).toEqual([42, 43]);
    expect(readPlane(openTiff(big), 0).join()).toBe(readPlane(referenceImage, 0).join());
  });

  it("writes the same bytes on every machine", () => {
    expect(
      createHash("sha256")
        .update(readFileSync(writeTempTiff(referenceImage)))
        .digest("hex")
        .slice(0, 16),
    ).toMatchInlineSnapshot(`"51b7633db1732ea8"`);
  });
});

describe("the deflate encoder", () => {
  it("writes streams that zlib decodes, for any mix of literals and matches", () => {
    const property = fc.property(
      fc.constantFrom(1, 2, 4, 8),
      fc.nat(12),
      fc.nat(8),
      fc.nat(),
      (size, rarity, bits, seed) => {
        const { tile, compress } = createDeflater(16, 256 * size, size);
        const random = new Random(seed);
        for (let index = 0, distance = 0; index < tile.length; index++) {
          if (random.below(2 ** rarity) === 0) distance = [0, size, 256 * size][random.below(3)];
          tile[index] = distance > 0 && index >= distance ? tile[index - distance] : random.below(2 ** bits);
        }
        expect(inflateSync(compress()).equals(tile)).toBe(true);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 80 });
  });

  it("keeps codes complete and within 15 bits when counts are very uneven", () => {
    expect(computeCodeWidths([5, 0, 1, 1, 2])).toEqual([1, 0, 3, 3, 2]);
    const widths = computeCodeWidths(Array.from({ length: 25 }, (_, symbol) => 2 ** symbol));
    expect(Math.max(...widths)).toBeLessThanOrEqual(15);
    expect(widths.reduce((sum, codeWidth) => sum + 2 ** -codeWidth, 0)).toBe(1);
  });
});
