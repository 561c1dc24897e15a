import * as fc from "fast-check";
import { expect, test } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import expandNuclei from "../../../modules/segment/baselines/expand-nuclei.module.ts";
import { growNuclei } from "../../../modules/segment/baselines/grow-nuclei.ts";
import { createDiskMaskArbitrary, decodeMask, generateMask, parseMask, toBinaryImage } from "../masks/fixtures.ts";

const task = { parallel: serial };

function growNucleiNaively(nuclei: Mask, distance: number): Uint32Array {
  const { width, height } = nuclei;
  const labels = decodeMask(nuclei);
  // The seeds are in column-major order, which is the tie-breaking order.
  const seeds = Array.from(labels, (_, pixel) => (pixel % height) * width + Math.floor(pixel / height)).filter(
    (pixel) => labels[pixel],
  );
  return labels.map((_, pixel) => {
    let [label, minSquaredDistance] = [0, Infinity];
    for (const seed of seeds) {
      const squaredDistance =
        ((pixel % width) - (seed % width)) ** 2 + (Math.floor(pixel / width) - Math.floor(seed / width)) ** 2;
      if (squaredDistance < minSquaredDistance) [label, minSquaredDistance] = [labels[seed], squaredDistance];
    }
    return minSquaredDistance <= distance ** 2 ? label : 0;
  });
}

test("each pixel is assigned to the nearest nucleus within the distance", () => {
  fc.assert(
    fc.property(createDiskMaskArbitrary(23, 41, 2), fc.constantFrom(0, 1, 2.5, 5, Infinity), (nuclei, distance) => {
      expect(decodeMask(growNuclei(nuclei, distance))).toEqual(growNucleiNaively(nuclei, distance));
    }),
    { seed: 1, numRuns: 80 },
  );
});

test("nuclei outside the limit get no pixels, and no cell crosses a gap in it", () => {
  const limit = toBinaryImage(parseMask(["1111111..11", "1111111..11", "..........."]));
  const grown = growNuclei(parseMask(["1....2.....", "...........", "..3........"]), Infinity, limit);
  expect(decodeMask(grown)).toEqual(decodeMask(parseMask(["1112222....", "1112222....", "..........."])));
});

test("the distance is in micrometers, and the pixel size can come from the limit", async () => {
  const args = { nuclei: parseMask(["1....."]), limit: undefined, distance: 1.2 };
  const limit = { ...toBinaryImage(parseMask(["111111"])), pixelSize: 0.6 };
  expect([...decodeMask((await expandNuclei.run({ ...args, pixel_size: 0.4 }, task)).mask)].join("")).toBe("111100");
  expect([...decodeMask((await expandNuclei.run({ ...args, limit }, task)).mask)].join("")).toBe("111000");
  expect(() => expandNuclei.run(args, task)).toThrow("pixel_size");
});

test("an empty mask of nuclei produces no cells", () => {
  expect(growNuclei(parseMask(["...", "..."]), Infinity)).toMatchObject({ width: 3, height: 2, labels: { length: 0 } });
});

test("binary nuclei and a limit of another size are rejected", () => {
  const binary = generateMask(30, 30, (x, y) => Number(x % 10 < 3 && y % 10 < 3));
  expect(() => growNuclei(binary, 2)).toThrow("binary");
  expect(() => growNuclei(parseMask(["1.."]), 2, toBinaryImage(parseMask(["11"])))).toThrow(/3 by 1.*2 by 1/);
});
