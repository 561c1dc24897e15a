import type { Mask } from "../data/mask.ts";
import type { Shapes } from "../data/shapes.ts";
import { numberColumn } from "../data/table.ts";
import { alignToMajorAxis, type RunTriples, traceContour } from "./contour.ts";
import { fitContourToSquare, MAX_SHAPE_BYTES, rasterizeContour } from "./rasterize.ts";

const TYPICAL_SHAPE_BYTES = 280;

/** Returns an accessor for a cell's runs, relative to its first pixel so that rounding is translation invariant. */
function indexRunTriples({ labels, height, firstRun, runStart, runEnd, runCell }: Mask): (cell: number) => RunTriples {
  const next = new Uint32Array(labels.length + 1);
  for (const cell of runCell) next[cell + 1]++;
  for (let cell = 0; cell < labels.length; cell++) next[cell + 1] += next[cell];
  const first = next.slice();
  const sortedRuns = new Int32Array(3 * runCell.length);
  for (let y = 0; y < height; y++) {
    for (let run = firstRun[y]; run < firstRun[y + 1]; run++) {
      const offset = 3 * next[runCell[run]]++;
      sortedRuns[offset] = y;
      sortedRuns[offset + 1] = runStart[run];
      sortedRuns[offset + 2] = runEnd[run];
    }
  }
  return (cell) => {
    const runs = sortedRuns.subarray(3 * first[cell], 3 * first[cell + 1]);
    return runs.map((value, offset) => value - runs[offset % 3 === 0 ? 0 : 1]);
  };
}

/**
 * Returns each cell's shape, aligned to its major axis and scaled to a square of `SHAPE_SIDE` pixels per side.
 * Transforming the contour instead of the pixels produces smooth edges for small cells at low cost.
 */
export function extractCellShapes(mask: Mask, stretch = false): Shapes {
  const cellCount = mask.labels.length;
  const getCellRuns = indexRunTriples(mask);
  const firstByte = new Uint32Array(cellCount + 1);
  let bytes = new Uint8Array(cellCount * TYPICAL_SHAPE_BYTES + MAX_SHAPE_BYTES);
  for (let cell = 0; cell < cellCount; cell++) {
    if (firstByte[cell] + MAX_SHAPE_BYTES > bytes.length) {
      const previousBytes = bytes;
      bytes = new Uint8Array(Math.ceil(1.5 * previousBytes.length) + MAX_SHAPE_BYTES);
      bytes.set(previousBytes);
    }
    const runs = getCellRuns(cell);
    const contour = traceContour(runs);
    alignToMajorAxis(contour, runs);
    fitContourToSquare(contour, stretch);
    firstByte[cell + 1] = rasterizeContour(contour, bytes, firstByte[cell]);
  }
  const cells = { rows: cellCount, columns: [numberColumn("cell", mask.labels, "key")], origins: [mask.origin] };
  return { cells, firstByte, runs: bytes.slice(0, firstByte[cellCount]) };
}
