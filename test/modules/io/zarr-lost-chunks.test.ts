import { describe, expect, it } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import { measureCells } from "../../../modules/features/featurize/measure.ts";
import { filterHotPixels } from "../../../modules/features/hot-pixels.ts";
import { openImage } from "../../../modules/io/open-image.ts";
import { mask } from "../../../modules/ports/mask.type.ts";
import { writeTempZarr } from "./build-fixtures.ts";
import { readPlane } from "./tiff/build-tiff.ts";

const SIDE = 64;
const CHUNK_SIDE = 32;
type PixelFunction = (x: number, y: number) => number;

/** Writes a store as Zarr does, without its blank chunks, and then without the files in `lostKeys`. */
function writeStore(channels: readonly PixelFunction[], lostKeys: readonly string[] = [], levelCount = 1): string {
  const datasets = Array.from({ length: levelCount }, (_, level) => ({ path: String(level) }));
  const files: Record<string, string | Uint8Array> = {
    ".zattrs": JSON.stringify({ multiscales: [{ axes: ["c", "y", "x"], datasets }] }),
  };
  for (const level of datasets.keys()) {
    const side = SIDE >> level;
    const shape = [channels.length, side, side];
    files[`${level}/.zarray`] = JSON.stringify({ shape, chunks: [1, CHUNK_SIDE, CHUNK_SIDE], dtype: "|u1" });
    for (const [channel, getPixel] of channels.entries()) {
      for (let top = 0; top < side; top += CHUNK_SIDE) {
        for (let left = 0; left < side; left += CHUNK_SIDE) {
          const chunk = Uint8Array.from({ length: CHUNK_SIDE ** 2 }, (_, index) =>
            getPixel((left + (index % CHUNK_SIDE)) << level, (top + Math.floor(index / CHUNK_SIDE)) << level),
          );
          const key = `${level}/${channel}.${top / CHUNK_SIDE}.${left / CHUNK_SIDE}`;
          if (chunk.some(Boolean) && !lostKeys.includes(key)) files[key] = chunk;
        }
      }
    }
  }
  return writeTempZarr(files);
}

const dense: PixelFunction = () => 5;
const sparseCounts: PixelFunction = (x, y) => Number((x + 2 * y) % 7 === 0);
const blankCorner: PixelFunction = (x, y) => (x < CHUNK_SIDE && y < CHUNK_SIDE ? 0 : 5);
const createSquare =
  (left: number, top: number): PixelFunction =>
  (x, y) =>
    Number(x >= left && x < left + 6 && y >= top && y < top + 6);
const listPixels = (getPixel: PixelFunction) =>
  Array.from({ length: SIDE ** 2 }, (_, index) => getPixel(index % SIDE, Math.floor(index / SIDE)));

describe("absent Zarr chunks", () => {
  it("names the chunks that one channel lost, and reads the other channels", () => {
    const image = openImage(writeStore([dense, dense], ["0/1.0.0", "0/1.0.1"]));
    expect(() => readPlane(image, 1)).toThrow(/image\.zarr lacks chunk files.*: 0\/1\.0\.0, 0\/1\.0\.1\./);
    expect(readPlane(image, 0)).toEqual(listPixels(dense));
  });

  it("detects a loss among sparse counts", () => {
    expect(() => readPlane(openImage(writeStore([dense, sparseCounts], ["0/1.1.1"])), 1)).toThrow(/0\/1\.1\.1/);
  });

  it("detects a loss that only the next pyramid level shows", () => {
    const path = writeStore([dense, createSquare(12, 12)], ["0/1.0.0"], 2);
    expect(() => readPlane(openImage(path), 1)).toThrow(/0\/1\.0\.0/);
  });

  it.each([
    ["a blank channel", [dense, () => 0], 1],
    ["a cell that touches a seam", [dense, createSquare(26, 10)], 1],
    ["a corner that is blank in every channel", [blankCorner, blankCorner], 1],
    ["a corner that is blank in the next level too", [dense, blankCorner], 2],
  ] as const)("reads %s", (_, channels, levelCount) => {
    expect(readPlane(openImage(writeStore(channels, [], levelCount)), 1)).toEqual(listPixels(channels[1]));
  });

  it.each([false, true])("rejects a region that every channel lacks only under a cell (filtered: %s)", (isFiltered) => {
    const stored = openImage(writeStore([blankCorner, blankCorner]));
    const image = isFiltered ? filterHotPixels(stored, 50) : stored;
    const measure = (cell: PixelFunction) =>
      measureCells(image, [0, 1], [maskFromLabels(listPixels(cell), SIDE)], "mean", serial)[0].intensities[0][0];
    expect([measure(createSquare(40, 40)), measure(createSquare(26, 10))]).toEqual([5, 0]);
    expect(() => measure(createSquare(10, 10))).toThrow(/0\/0\.0\.0/);
  });

  it("rejects a label image whose cells are cut at a lost chunk", () => {
    const cells: PixelFunction = (x, y) => (x >= 28 && x < 36 && y < 30 && y % 10 < 8 ? 1 + Math.floor(y / 10) : 0);
    expect(mask.read?.(writeStore([cells]))).toMatchObject({ labels: Uint32Array.of(1, 2, 3) });
    expect(() => mask.read?.(writeStore([cells], ["0/0.0.1"]))).toThrow(/0\/0\.0\.1/);
  });
});
