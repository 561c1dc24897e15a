import { type Image, splitIntoBands, type Window } from "../data/image.ts";
import type { Mask } from "../data/mask.ts";
import { readBinaryWindow } from "../data/windows.ts";

/** The number of blocks per window side. Candidate windows are one block apart. */
const BLOCKS_PER_SIDE = 4;

/**
 * Returns the square window that contains the most runs, ignoring runs whose midpoint is nonzero in `exclusion`.
 * Counting runs favors neither many small cells nor one large cell, and also works for an image of borders.
 */
export function findDensestWindow(mask: Mask, requestedSide: number, exclusion?: Image): Window {
  const side = Math.min(requestedSide, mask.width, mask.height);
  const blockSize = Math.ceil(side / BLOCKS_PER_SIDE);
  const [columnCount, rowCount] = [mask.width, mask.height].map((length) => Math.ceil(length / blockSize));
  const counts = new Uint32Array(columnCount * rowCount);
  for (const band of splitIntoBands(mask)) {
    const excluded = exclusion && readBinaryWindow(exclusion, band);
    for (let y = band.y; y < band.y + band.height; y++) {
      for (let run = mask.firstRun[y]; run < mask.firstRun[y + 1]; run++) {
        const x = (mask.runStart[run] + mask.runEnd[run]) >> 1;
        if (!excluded?.[(y - band.y) * mask.width + x])
          counts[Math.floor(y / blockSize) * columnCount + Math.floor(x / blockSize)]++;
      }
    }
  }
  let best = { row: 0, column: 0, count: -1 };
  for (let row = 0; row < rowCount; row++) {
    for (let column = 0; column < columnCount; column++) {
      let count = 0;
      for (let y = row; y < Math.min(row + BLOCKS_PER_SIDE, rowCount); y++) {
        for (let x = column; x < Math.min(column + BLOCKS_PER_SIDE, columnCount); x++)
          count += counts[y * columnCount + x];
      }
      if (count > best.count) best = { row, column, count };
    }
  }
  const [x, y] = [
    Math.min(best.column * blockSize, mask.width - side),
    Math.min(best.row * blockSize, mask.height - side),
  ];
  return { x, y, width: side, height: side };
}
