import type { Window } from "../../modules/data/image.ts";
import type { Mask } from "../../modules/data/mask.ts";

/** Returns the first run of row `y` that ends after column `x`, by binary search. */
function findFirstRun({ firstRun, runEnd }: Mask, x: number, y: number): number {
  let [low, high] = [firstRun[y], firstRun[y + 1]];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (runEnd[middle] <= x) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns the index in `mask.labels` of the cell at the integer position `x`, `y`, or -1 if there is none. */
export function findCellAt(mask: Mask, x: number, y: number): number {
  if (y < 0 || y >= mask.height) return -1;
  const run = findFirstRun(mask, x, y);
  return run < mask.firstRun[y + 1] && mask.runStart[run] <= x ? mask.runCell[run] : -1;
}

/**
 * Rasterizes `window`, which is in the pixels of pyramid level `level`, by nearest-neighbor sampling. Each pixel has its
 * cell's index in `mask.labels` plus 1, or 0 for background. The window may extend beyond the mask.
 */
export function rasterizeCells(mask: Mask, window: Window, level = 0): Uint32Array<ArrayBuffer> {
  const { x, y, width, height } = window;
  const stride = 2 ** level;
  const centerOffset = stride >> 1;
  const pixels = new Uint32Array(width * height);
  for (let row = 0; row < height; row++) {
    const maskRow = (y + row) * stride + centerOffset;
    if (maskRow >= mask.height) break;
    for (let run = findFirstRun(mask, x * stride, maskRow); run < mask.firstRun[maskRow + 1]; run++) {
      const start = Math.ceil((mask.runStart[run] - centerOffset) / stride) - x;
      if (start >= width) break;
      const end = Math.min(Math.ceil((mask.runEnd[run] - centerOffset) / stride) - x, width);
      for (let column = Math.max(start, 0); column < end; column++)
        pixels[row * width + column] = mask.runCell[run] + 1;
    }
  }
  return pixels;
}
