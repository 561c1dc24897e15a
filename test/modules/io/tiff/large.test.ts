import { closeSync, openSync, statSync, truncateSync, writeSync } from "node:fs";
import { expect, it } from "vitest";
import { openImage } from "../../../../modules/io/open-image.ts";
import { buildTiff, saveTempFile } from "./build-tiff.ts";

// These tests use sparse files, which occupy almost no disk space.

const IMAGE_SIZE = 40_000;
const PLANE_BYTES = 2 * IMAGE_SIZE * IMAGE_SIZE;
const WINDOW = { x: IMAGE_SIZE - 3, y: IMAGE_SIZE - 2, width: 3, height: 2 };

function writeAtOffset(path: string, bytes: Uint8Array, offset: number): void {
  const descriptor = openSync(path, "r+");
  writeSync(descriptor, bytes, 0, bytes.length, offset);
  closeSync(descriptor);
}

it("reads an ImageJ stack of 6 GB, which has one directory", () => {
  const start = 4096;
  const tags = { 270: "ImageJ=1.54\nimages=2\nchannels=2", 273: [start], 279: [PLANE_BYTES] };
  const path = saveTempFile(
    buildTiff([{ width: IMAGE_SIZE, height: IMAGE_SIZE, strip: new Uint8Array(2), tags }], { littleEndian: false }),
  );
  writeAtOffset(path, Uint8Array.of(1, 2, 0, 3), start + 2 * PLANE_BYTES - 4);
  expect(statSync(path).size).toBeGreaterThan(2 ** 32);
  expect(Array.from(openImage(path).read(1, WINDOW))).toEqual([0, 0, 0, 0, 258, 3]);
  truncateSync(path, start + 2 * PLANE_BYTES - 1);
  expect(() => openImage(path)).toThrow(/truncated/);
});

it("reads a BigTIFF whose directory and compressed tiles lie past 4 GiB", () => {
  const start = 2 ** 32 + 2 ** 20;
  const page = { width: 40, height: 40, tile: [16, 16] as [number, number], compression: 8 as const };
  const bytes = buildTiff([{ ...page, value: (x, y) => 100 * y + x }], { big: true, start });
  const path = saveTempFile(bytes.subarray(0, 16));
  writeAtOffset(path, bytes, start);
  expect(Array.from(openImage(path).read(0, { x: 31, y: 31, width: 2, height: 2 }))).toEqual([3131, 3132, 3231, 3232]);
});
