import type { Plane } from "./plane.ts";

/** Returns the index offsets of a pixel's eight neighbors, counterclockwise from the east. */
export function getNeighborOffsets(width: number): number[] {
  return [1, 1 - width, -width, -1 - width, -1, width - 1, width, width + 1];
}

/**
 * Applies Guo and Hall's deletion test to a bit set of `neighbors`, in the order of `getNeighborOffsets`. Passes 0 and
 * 1 remove pixels from opposite sides.
 */
function isRemovable(neighbors: number, pass: number): boolean {
  const getBit = (direction: number) => (neighbors >> (direction % 8)) & 1;
  let [crossings, pairs, otherPairs] = [0, 0, 0];
  for (let side = 0; side < 8; side += 2) {
    crossings += (1 - getBit(side)) & (getBit(side + 1) | getBit(side + 2));
    pairs += getBit(side) | getBit(side + 1);
    otherPairs += getBit(side + 1) | getBit(side + 2);
  }
  const minPairs = Math.min(pairs, otherPairs);
  const rotation = 4 * pass;
  const isProtected = (getBit(rotation + 1) | getBit(rotation + 2) | (1 - getBit(rotation + 7))) & getBit(rotation);
  return crossings === 1 && minPairs >= 2 && minPairs <= 3 && isProtected === 0;
}

const REMOVABLE = Uint8Array.from({ length: 512 }, (_, entry) => Number(isRemovable(entry & 255, entry >> 8)));
const BOTH_PASSES = 0b11;

/**
 * Thins `plane` to 8-connected lines one pixel wide with the same topology, as `thin` does in MATLAB and scikit-image.
 * A pixel is retested only after a neighbor is removed, so the time is linear for any shape thickness.
 */
export function skeletonizePlane(plane: Plane, width: number): Uint8Array {
  const stride = width + 2;
  const padded = new Uint8Array(stride * (plane.length / width + 2));
  const toPaddedIndex = (pixel: number) => pixel + stride + 1 + 2 * Math.floor(pixel / width);
  for (let pixel = 0; pixel < plane.length; pixel++) if (plane[pixel] !== 0) padded[toPaddedIndex(pixel)] = 1;
  thinInPlace(padded, getNeighborOffsets(stride));
  const result = new Uint8Array(plane.length);
  for (let pixel = 0; pixel < plane.length; pixel++)
    if (plane[pixel] !== 0) result[pixel] = padded[toPaddedIndex(pixel)];
  return result;
}

function thinInPlace(plane: Uint8Array, offsets: number[]): void {
  const pendingPasses = new Uint8Array(plane.length);
  let queue: number[] = [];
  const enqueuePixel = (pixel: number) => {
    if (plane[pixel] === 0) return;
    if (pendingPasses[pixel] === 0) queue.push(pixel);
    pendingPasses[pixel] = BOTH_PASSES;
  };
  for (let pixel = 0; pixel < plane.length; pixel++) enqueuePixel(pixel);
  for (let pass = 0; queue.length > 0; pass ^= 1) {
    const candidates = queue;
    const removedPixels: number[] = [];
    queue = [];
    for (const pixel of candidates) {
      let neighbors = 0;
      for (let direction = 0; direction < 8; direction++) neighbors |= plane[pixel + offsets[direction]] << direction;
      pendingPasses[pixel] &= ~(1 << pass);
      if (REMOVABLE[(pass << 8) | neighbors]) removedPixels.push(pixel);
      else if (pendingPasses[pixel] !== 0) queue.push(pixel);
    }
    for (const pixel of removedPixels) plane[pixel] = 0;
    for (const pixel of removedPixels) for (const offset of offsets) enqueuePixel(pixel + offset);
  }
}
