import { inflateSync } from "node:zlib";
import * as fc from "fast-check";
import { decode } from "fast-png";
import { expect, test } from "vitest";
import { encodePng } from "../../../../modules/io/render/encode-png.ts";
import { loadTextMeasurer } from "../../../../modules/io/render/fonts.ts";
import { convertSvgToPdf } from "../../../../modules/io/render/pdf.ts";
import { convertSvgToPng } from "../../../../modules/io/render/png.ts";
import { escapeXml, renderSvgDocument } from "../../../../modules/io/render/svg.ts";
import { wrapText } from "../../../../modules/io/render/wrap-text.ts";
import { Random } from "../../../../modules/numerics/random.ts";

const TEXT = "CD8 <T> ± µm H";
const page = renderSvgDocument({
  width: 192,
  height: 48,
  svg: `<text y="30" font-size="16">${escapeXml(TEXT)}</text>`,
});

test("a PNG is rendered and tagged at 300 dpi, and its text has the measured width", async () => {
  const { width, height, data, channels, resolution } = decode(await convertSvgToPng(page), { checkCrc: true });
  expect([width, height, resolution]).toEqual([600, 150, { x: 11811, y: 11811, unit: 1 }]);
  let lastDarkColumn = 0;
  for (let pixel = 0; pixel < width * height; pixel++) {
    if (data[channels * pixel] < 128) lastDarkColumn = Math.max(lastDarkColumn, pixel % width);
  }
  const margin = (await loadTextMeasurer())(TEXT, 16) - (lastDarkColumn * 96) / 300;
  expect(margin).toBeGreaterThan(0);
  expect(margin).toBeLessThan(2.5);
});

function expectPngRoundTrip(pixels: Uint8Array, width: number, height: number, palette?: number[][]): void {
  const png = encodePng(pixels, width, height, palette);
  const decoded = decode(png, { checkCrc: true });
  const colors = pixels.length === 4 * width * height ? pixels.filter((_, index) => index % 4 < 3) : pixels;
  expect([decoded.width, decoded.height, decoded.palette]).toEqual([width, height, palette]);
  expect(Buffer.from(decoded.data).equals(colors)).toBe(true);
  // Unlike the decoder above, zlib verifies the Adler-32 checksum and the Huffman codes.
  expect(inflateSync(png.subarray(png.indexOf("IDAT") + 4, -16))).toHaveLength(colors.length + height);
}

test("pixels of any shape and channel count round-trip through PNG", () => {
  const [side, runs] = [fc.integer({ min: 1, max: 20 }), fc.uint8Array({ minLength: 1 })];
  const property = fc.property(
    side,
    side,
    fc.constantFrom(1, 3, 4),
    side,
    runs,
    (width, height, channels, runLength, values) => {
      const getSample = (_: number, index: number) => values[Math.floor(index / runLength) % values.length];
      expectPngRoundTrip(new Uint8Array(width * height * channels).map(getSample), width, height);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 60 });
  expectPngRoundTrip(Uint8Array.of(1, 0, 0), 3, 1, [
    [1, 2, 3],
    [4, 5, 6],
  ]);
});

test.each([20_000, 40_000])("a rare long match with the row above is encoded in rows of %d bytes", (width) => {
  // The differences have a geometric distribution, so that the rarest symbols get the longest codes.
  const random = new Random(width);
  let sample = 0;
  const pixels = new Uint8Array(8 * width).map(() => (sample += Math.clz32(random.uint32()) + 1));
  pixels.copyWithin(width + 1000, 1000, 1200);
  expectPngRoundTrip(pixels, width, 8);
});

test("a PDF has the drawing's size and an embedded font, and is deterministic", async () => {
  const pdf = await convertSvgToPdf(page, "Title");
  const source = pdf.toString("latin1");
  expect(source).toContain("/MediaBox [0 0 144 36]");
  expect(source).toMatch(/\/BaseFont \/\w+\+DejaVuSans/);
  expect(source).toContain("/FontFile2");
  expect(source).toContain("D:19700101000000Z");
  await convertSvgToPdf(renderSvgDocument({ width: 9, height: 9, svg: "<text>Something else</text>" }), "Between");
  expect(pdf.equals(await convertSvgToPdf(page, "Title"))).toBe(true);
});

test("text wraps at spaces, and a line that is still too wide is truncated in the middle", () => {
  const measureLength = (text: string) => text.length;
  expect(wrapText("one two three", 7, measureLength)).toEqual(["one two", "three"]);
  expect(wrapText("macrophage type 12", 6, measureLength, 1)).toEqual(["mac…12"]);
});
