import * as fc from "fast-check";
import { expect, it } from "vitest";
import { getImageHeader, imageFromPlanes } from "../../../modules/data/image.ts";
import { filterHotPixels } from "../../../modules/features/hot-pixels.ts";
import { openImage } from "../../../modules/io/open-image.ts";
import { writeTiff } from "../../../modules/io/tiff/write.ts";
import { createTempDirectory } from "../../support/directories.ts";
import { buildMcd } from "../io/build-fixtures.ts";
import { buildTiff, readPlane, saveTempFile } from "../io/tiff/build-tiff.ts";

const filterValues = (values: number[], width: number, threshold = 50) => {
  const header = { width, height: values.length / width, channels: ["CD3"] };
  return filterHotPixels(imageFromPlanes(header, [Float32Array.from(values)]), threshold);
};

it("replaces only a pixel that exceeds every neighbor by more than the threshold", () => {
  expect(readPlane(filterValues([1, 2, 3, 4, 60, 5, 6, 7, 9], 3), 0)).toEqual([1, 2, 3, 4, 9, 5, 6, 7, 9]);
  expect(readPlane(filterValues([59, 9, 0, 0, 500, 500], 6), 0)).toEqual([59, 9, 0, 0, 500, 500]);
  expect(readPlane(filterValues([99, 1, Number.NaN, 99, 2], 5), 0)).toEqual([1, 1, Number.NaN, 2, 2]);
  expect(readPlane(filterValues([99], 1), 0)).toEqual([99]);
});

it("agrees with a naive implementation in any window", () => {
  const side = 5;
  const pixels = fc.array(fc.constantFrom(0, 0, 0, 3, 20, 70), { minLength: side * side, maxLength: side * side });
  fc.assert(
    fc.property(pixels, fc.nat(side - 2), fc.nat(side - 2), (values, x, y) => {
      const computeChebyshevDistance = (a: number, b: number) =>
        Math.max(Math.abs((a % side) - (b % side)), Math.abs(Math.floor(a / side) - Math.floor(b / side)));
      const expected = [0, 1, side, side + 1].map((offset) => {
        const pixel = y * side + x + offset;
        const neighborMaximum = Math.max(
          ...values.filter((_, otherPixel) => computeChebyshevDistance(pixel, otherPixel) === 1),
        );
        return values[pixel] - neighborMaximum > 10 ? neighborMaximum : values[pixel];
      });
      expect(Array.from(filterValues(values, side, 10).read(0, { x, y, width: 2, height: 2 }))).toEqual(expected);
    }),
    { seed: 0 },
  );
});

it.each([
  ["a directory", createTempDirectory({ "CD3.tif": buildTiff([{ width: 2, height: 2 }]) })],
  ["an .mcd", saveTempFile(buildMcd([{ name: "ROI", width: 2, height: 2 }]))],
])("preserves the header when the filtered image from %s is written", (_, path) => {
  const outputPath = saveTempFile("");
  writeTiff(filterHotPixels(openImage(path), 50), outputPath);
  expect(getImageHeader(openImage(outputPath))).toEqual(getImageHeader(openImage(path)));
});
