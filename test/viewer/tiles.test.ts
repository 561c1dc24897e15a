import * as fc from "fast-check";
import { expect, test } from "vitest";
import { imageFromPlanes } from "../../modules/data/image.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { readDownsampled, selectSource } from "../../viewer/server/downsample.ts";
import { findCellAt, rasterizeCells } from "../../viewer/server/label-raster.ts";
import { LruCache } from "../../viewer/shared/lru-cache.ts";
import { decodePixels, encodePixels, getLevelSize, getTileWindow, getTopLevel } from "../../viewer/shared/tiles.ts";

const PROPERTY_OPTIONS = { seed: 1, numRuns: 60 };
const planes = fc
  .tuple(fc.integer({ min: 1, max: 13 }), fc.integer({ min: 1, max: 13 }))
  .chain(([width, height]) =>
    fc
      .array(fc.nat(4), { minLength: width * height, maxLength: width * height })
      .map((values) => ({ width, height, values })),
  );
const createImage = (width, height, values) =>
  imageFromPlanes({ width, height, channels: ["a"] }, [Float32Array.from(values)]);

test("a downsampled pixel is the mean of its block, including the partial blocks at the edges", () => {
  fc.assert(
    fc.property(planes, fc.nat(2), fc.nat(1), ({ width, height, values }, level, offset) => {
      const size = getLevelSize({ width, height }, level);
      const [x, y] = [Math.min(offset, size.width - 1), Math.min(offset, size.height - 1)];
      const window = { x, y, width: size.width - x, height: size.height - y };
      const means = readDownsampled(createImage(width, height, values), { width, height }, 0, level, window);
      for (const [index, mean] of means.entries()) {
        const [column, row] = [x + (index % window.width), y + Math.floor(index / window.width)];
        const block = values.filter(
          (_, pixel) => (pixel % width) >> level === column && Math.floor(pixel / width) >> level === row,
        );
        expect(mean).toBeCloseTo(block.reduce((sum, value) => sum + value) / block.length, 5);
      }
    }),
    PROPERTY_OPTIONS,
  );
});

test("a level is read from the smallest pyramid level that has enough resolution", () => {
  const sources = [1001, 500, 125].map((width) => ({ width, height: width }));
  expect([0, 1, 2, 3, 4].map((level) => selectSource(sources, level).width)).toEqual([1001, 500, 500, 125, 125]);
  const reduced = createImage(2, 2, [1, 2, 3, Number.NaN]);
  expect([...readDownsampled(reduced, { width: 4, height: 4 }, 0, 1, { x: 0, y: 0, width: 2, height: 2 })]).toEqual([
    1, 2, 3, 0,
  ]);
});

test("tiles cover a level exactly", () => {
  const size = { width: 1100, height: 512 };
  expect([getTopLevel(size), getTopLevel({ width: 512, height: 3 })]).toEqual([2, 0]);
  expect(getTileWindow(size, { level: 0, column: 2, row: 0 })).toEqual({ x: 1024, y: 0, width: 76, height: 512 });
  expect(getTileWindow(size, { level: 1, column: 0, row: 1 }).height).toBe(0);
});

test("a label raster has the cell at the center of each block", () => {
  fc.assert(
    fc.property(planes, fc.nat(2), fc.nat(2), ({ width, height, values }, level, offset) => {
      const mask = maskFromLabels(values, width);
      const toCenter = (index) => ((offset + index) << level) + ((1 << level) >> 1);
      for (const [index, cell] of rasterizeCells(
        mask,
        { x: offset, y: offset, width: 6, height: 6 },
        level,
      ).entries()) {
        const [x, y] = [toCenter(index % 6), toCenter(Math.floor(index / 6))];
        expect(mask.labels[cell - 1] ?? 0).toBe(x < width && y < height ? values[y * width + x] : 0);
        expect(findCellAt(mask, x, y)).toBe(cell - 1);
      }
    }),
    PROPERTY_OPTIONS,
  );
});

test("quantized pixels keep dim signal beside a hot pixel, and a constant tile", () => {
  for (const pixels of [
    [-0.5, 0.01, 0.02, 3, 50_000],
    [7, 7],
  ]) {
    const { offset, scale, codes } = decodePixels(encodePixels(Float32Array.from(pixels)).buffer);
    for (const [index, expected] of pixels.entries())
      expect(Math.abs(offset + scale * codes[index] ** 2 - expected)).toBeLessThan(0.003 * Math.max(1, expected));
  }
});

test("the cache evicts the least recently used entry, and loads once for concurrent callers", async () => {
  const cache = new LruCache<string>(4, ({ length }) => length);
  cache.set("a", "aa");
  cache.set("b", "bb");
  cache.get("a");
  let loadCount = 0;
  await Promise.all([0, 1].map(() => cache.getOrLoad("c", async () => "c".repeat(++loadCount))));
  expect([cache.get("a"), cache.get("b"), cache.get("c")]).toEqual(["aa", undefined, "c"]);
  await expect(cache.getOrLoad("d", () => Promise.reject(new Error("failed")))).rejects.toThrow("failed");
  expect(await cache.getOrLoad("d", async () => "d")).toBe("d");
});
