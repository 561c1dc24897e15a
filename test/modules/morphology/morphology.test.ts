import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { fillHoles, labelPlaneComponents, removeSmallComponents } from "../../../modules/morphology/components.ts";
import { computeClosing, computeOpening, dilate, erode } from "../../../modules/morphology/disk.ts";
import { computeDistanceTransform, computeSquaredPixelDistance } from "../../../modules/morphology/distance.ts";
import {
  applyThreshold,
  computeLevelHistogram,
  computeLocalMean,
  computeOtsuThreshold,
} from "../../../modules/morphology/levels.ts";
import { findLocalMaxima } from "../../../modules/morphology/local-maxima.ts";
import { countForeground, createBinaryPlane, invertPlane, type Plane } from "../../../modules/morphology/plane.ts";
import { skeletonizePlane } from "../../../modules/morphology/skeletonize.ts";
import { computeWatershed } from "../../../modules/morphology/watershed.ts";

const parsePlane = (...rows: string[]) => Uint8Array.from(rows.join(""), (pixel) => Number(pixel) || 0);
const listIndices = (plane: Plane) => [...plane.keys()];

/** Runs `check` on small random planes of any shape, with foreground densities from nearly empty to nearly full. */
function checkRandomPlanes(check: (plane: Uint8Array, width: number, levels: Uint8Array) => void): void {
  const side = fc.integer({ min: 1, max: 12 });
  const bytes = fc.array(fc.noBias(fc.nat(255)), { minLength: 144, maxLength: 144 });
  const property = fc.property(side, side, bytes, fc.nat(255), (width, height, values, threshold) => {
    const levels = Uint8Array.from(values.slice(0, width * height));
    check(applyThreshold(levels, threshold), width, levels);
  });
  fc.assert(property, { seed: 2, numRuns: 80 });
}

describe("against naive implementations", () => {
  test("distances, and dilation and erosion by any radius", () =>
    checkRandomPlanes((plane, width) => {
      const foreground = listIndices(plane).filter((pixel) => plane[pixel]);
      const expected = listIndices(plane).map((pixel) =>
        Math.min(...foreground.map((otherPixel) => computeSquaredPixelDistance(pixel, otherPixel, width))),
      );
      expect(computeDistanceTransform(plane, width)).toEqual(Float32Array.from(expected, Math.sqrt));
      for (const radius of [0, 1, 1.5, 2.9, 5, 400]) {
        const neighborhood = createBinaryPlane(plane.length, (pixel) => expected[pixel] <= radius ** 2);
        expect(dilate(plane, width, radius)).toEqual(neighborhood);
        expect(erode(invertPlane(plane), width, radius)).toEqual(invertPlane(neighborhood));
      }
    }));

  test.each([4, 8] as const)("%i-connected components", (connectivity) =>
    checkRandomPlanes((plane, width) => {
      const areAdjacent = (pixel: number, otherPixel: number) =>
        computeSquaredPixelDistance(pixel, otherPixel, width) <= connectivity / 4;
      const expected = new Uint32Array(plane.length);
      const fillComponent = (pixel: number, label: number) => {
        expected[pixel] = label;
        for (const otherPixel of listIndices(plane))
          if (plane[otherPixel] && !expected[otherPixel] && areAdjacent(pixel, otherPixel))
            fillComponent(otherPixel, label);
      };
      for (const pixel of listIndices(plane))
        if (plane[pixel] && !expected[pixel]) fillComponent(pixel, Math.max(...expected) + 1);
      expect(labelPlaneComponents(plane, width, connectivity).labels).toEqual(expected);
    }),
  );

  test("local means", () =>
    checkRandomPlanes((_, width, levels) => {
      const isNear = (pixel: number, otherPixel: number) => computeSquaredPixelDistance(pixel, otherPixel, width) <= 8;
      const expected = levels.map((_, pixel) => {
        const neighborhood = levels.filter((_, otherPixel) => isNear(pixel, otherPixel));
        return Math.round(neighborhood.reduce((sum, level) => sum + level) / neighborhood.length);
      });
      expect(computeLocalMean(levels, width, 2)).toEqual(expected);
    }));

  test("the watershed", () =>
    checkRandomPlanes((plane, width, levels) => {
      const elevation = levels.map((level) => level % 5);
      const seeds = Uint32Array.from(levels, (level, pixel) => (level % 13 === 0 ? pixel + 1 : 0));
      const expected = seeds.slice();
      const queue = listIndices(seeds).flatMap((pixel) => (seeds[pixel] ? [{ pixel, level: elevation[pixel] }] : []));
      while (queue.length > 0) {
        const [{ pixel, level }] = queue.sort((a, b) => a.level - b.level).splice(0, 1);
        for (const otherPixel of listIndices(plane)) {
          if (computeSquaredPixelDistance(pixel, otherPixel, width) !== 1 || expected[otherPixel] || !plane[otherPixel])
            continue;
          expected[otherPixel] = expected[pixel];
          queue.push({ pixel: otherPixel, level: Math.max(level, elevation[otherPixel]) });
        }
      }
      expect(computeWatershed(seeds, elevation, plane, width)).toEqual(expected);
    }));

  test("thinning preserves components and holes, and is idempotent", () =>
    checkRandomPlanes((plane, width) => {
      const lines = skeletonizePlane(plane, width);
      const countComponentsAndHoles = (shape: Uint8Array) => [
        labelPlaneComponents(shape, width, 8).areas.length,
        labelPlaneComponents(
          fillHoles(shape, width).map((isSet, pixel) => isSet - shape[pixel]),
          width,
        ).areas.length,
      ];
      expect(countComponentsAndHoles(lines)).toEqual(countComponentsAndHoles(plane));
      expect(skeletonizePlane(lines, width)).toEqual(lines);
    }));
});

describe("against values recorded from scikit-image", () => {
  const WIDTH = 61;
  const levels = new Uint8Array(48 * WIDTH).map((_, pixel) => {
    const [x, y] = [pixel % WIDTH, Math.floor(pixel / WIDTH)];
    return Math.floor((3 * x * x + 5 * y * y + 2 * x * y) / 9) + 3 * ((7 * x + 13 * y) % 11);
  });
  const computeChecksums = (plane: Plane) => [
    listIndices(plane).reduce((sum, pixel) => sum + plane[pixel], 0),
    listIndices(plane).reduce((sum, pixel) => sum + plane[pixel] * pixel, 0),
  ];

  test("thin", () => {
    expect(computeChecksums(skeletonizePlane(applyThreshold(levels, 110), WIDTH))).toEqual([481, 796911]);
    expect(computeChecksums(skeletonizePlane(dilate(applyThreshold(levels, 235), WIDTH, 2), WIDTH))).toEqual([
      430, 744854,
    ]);
  });

  test("opening and closing", () => {
    expect(computeChecksums(computeOpening(applyThreshold(levels, 110), WIDTH, 2))).toEqual([678, 610556]);
    expect(computeChecksums(computeClosing(applyThreshold(levels, 110), WIDTH, 3))).toEqual([2771, 4236666]);
  });

  test("threshold_otsu", () => {
    expect(computeOtsuThreshold(computeLevelHistogram(levels))).toBe(128);
    expect(computeOtsuThreshold(computeLevelHistogram(levels.map((level) => (level * level) >> 8)))).toBe(103);
  });

  test("watershed", () => {
    const elevation = new Uint8Array(256).map((_, pixel) => 77 * pixel);
    const seeds = new Uint32Array(256).map((_, pixel) => [0, 10, 133, 143].indexOf(pixel) + 1);
    expect(computeChecksums(computeWatershed(seeds, elevation, new Uint8Array(256).fill(1), 16))).toEqual([598, 82371]);
  });
});

test("no pixel exceeds Otsu's threshold of a constant image", () => {
  const levels = new Uint8Array(9).fill(40);
  expect(countForeground(applyThreshold(levels, computeOtsuThreshold(computeLevelHistogram(levels))))).toBe(0);
});

test("small holes are filled unless they reach the edge, and small objects are dropped", () => {
  const plane = parsePlane("111111.", "1.1..1.", "111111.", "1.1...1");
  expect(fillHoles(plane, 7, 2)).toEqual(parsePlane("111111.", "111..1.", "111111.", "1.1...1"));
  expect(removeSmallComponents(plane, 7, 2)).toEqual(parsePlane("111111.", "1.1..1.", "111111.", "1.1...."));
  expect(removeSmallComponents(plane, 7, 2, 8)).toEqual(plane);
});

test("a local maximum is kept if it is its component's highest or is prominent, and a plateau counts once", () => {
  const maxima = findLocalMaxima(parsePlane("19886725510221"), 14, (peak, saddle) => peak - saddle >= 2);
  expect(Uint8Array.from(maxima)).toEqual(parsePlane(".1.....2...3.."));
});
