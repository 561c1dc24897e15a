import * as fc from "fast-check";
import { type Image, imageFromPlanes } from "../../../modules/data/image.ts";
import { labelsInWindow, type Mask } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import { Random } from "../../../modules/numerics/random.ts";

/** Parses a mask from rows of digits, with a dot for background. */
export function parseMask(rows: string[], origin?: string): Mask {
  const labels = [...rows.join("")].map((pixel) => Number(pixel) || 0);
  return maskFromLabels(labels, rows[0].length, origin);
}

export function generateMask(width: number, height: number, getLabel: (x: number, y: number) => number): Mask {
  const labels = new Uint32Array(width * height).map((_, index) => getLabel(index % width, Math.floor(index / width)));
  return maskFromLabels(labels, width);
}

export function decodeMask(mask: Mask): Uint32Array {
  return labelsInWindow(mask, { x: 0, y: 0, width: mask.width, height: mask.height });
}

export function mapLabels(mask: Mask, mapLabel: (label: number) => number): Mask {
  return maskFromLabels(decodeMask(mask).map(mapLabel), mask.width);
}

/**
 * Creates Voronoi cells around a jittered grid of points 10 pixels apart, each clipped to the radius that `getRadius`
 * returns for its grid row. Labels are not consecutive.
 */
export function createTissueMask(cellsPerSide: number, getRadius: (row: number) => number, seed = 0): Mask {
  const random = new Random(seed);
  const jitter = Float64Array.from({ length: 2 * cellsPerSide * cellsPerSide }, () => random.uniform(2, 8));
  return generateMask(10 * cellsPerSide, 10 * cellsPerSide, (x, y) => {
    let [label, minSquared] = [0, Infinity];
    const [gridColumn, gridRow] = [Math.floor(x / 10), Math.floor(y / 10)];
    for (let row = Math.max(gridRow - 1, 0); row < Math.min(gridRow + 2, cellsPerSide); row++) {
      for (let column = Math.max(gridColumn - 1, 0); column < Math.min(gridColumn + 2, cellsPerSide); column++) {
        const cell = row * cellsPerSide + column;
        const squared = (10 * column + jitter[2 * cell] - x) ** 2 + (10 * row + jitter[2 * cell + 1] - y) ** 2;
        if (squared < Math.min(minSquared, getRadius(row) ** 2)) [label, minSquared] = [70_000 + 3 * cell, squared];
      }
    }
    return label;
  });
}

/** Creates a grid of 6 by 6 pixel squares with a stride of 7 pixels. */
export function createSquareGridMask(cellsPerSide: number): Mask {
  const getLabel = (x: number, y: number) => 1 + Math.floor(x / 7) + cellsPerSide * Math.floor(y / 7);
  return generateMask(7 * cellsPerSide, 7 * cellsPerSide, (x, y) => (x % 7 < 6 && y % 7 < 6 ? getLabel(x, y) : 0));
}

/** Returns a one-channel image that is 255 in the mask's cells and 0 elsewhere. */
export function toBinaryImage(mask: Mask): Image {
  const pixels = Uint8Array.from(decodeMask(mask), (label) => (label ? 255 : 0));
  return imageFromPlanes({ width: mask.width, height: mask.height, channels: ["marked"] }, [pixels]);
}

/**
 * Returns a fast-check `Arbitrary` that generates masks of up to 8 disks, which may overlap and cross the image's edge.
 */
export function createDiskMaskArbitrary(width: number, height: number, maxRadius: number): fc.Arbitrary<Mask> {
  const disk = fc.tuple(fc.nat(width - 1), fc.nat(height - 1), fc.nat(maxRadius));
  return fc.array(disk, { minLength: 1, maxLength: 8 }).map((disks) => ({
    ...generateMask(
      width,
      height,
      (x, y) => 3 * (disks.findIndex(([cx, cy, r]) => Math.hypot(x - cx, y - cy) <= r) + 1),
    ),
    checked: true,
  }));
}
