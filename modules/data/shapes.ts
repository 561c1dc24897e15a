import type { Table } from "./table.ts";

export const SHAPE_SIDE_LENGTH = 128;
export const SHAPE_PIXEL_COUNT = SHAPE_SIDE_LENGTH * SHAPE_SIDE_LENGTH;
/** The flag that is added to the start column of each row's first run. */
export const NEW_ROW_FLAG = 128;

/**
 * Binary cell masks, each rotated and resized to a square with a side of `SHAPE_SIDE_LENGTH` pixels. The encoding uses
 * about 270 bytes per cell.
 */
export interface Shapes {
  /** The key columns, with one row per shape. */
  readonly cells: Table;
  /** Offsets into `runs`: shape `i` has the bytes from `firstByte[i]` up to, but excluding, `firstByte[i + 1]`. */
  readonly firstByte: Uint32Array;
  /**
   * Two bytes per run, in row-major order: the start column and the exclusive end column. An empty row has one run of
   * length 0.
   */
  readonly runs: Uint8Array;
}

export function getShapeRuns({ firstByte, runs }: Shapes, shape: number): Uint8Array {
  return runs.subarray(firstByte[shape], firstByte[shape + 1]);
}

export function forEachShapeRun(runs: Uint8Array, visit: (y: number, start: number, end: number) => void): void {
  for (let offset = 0, y = -1; offset < runs.length; offset += 2) {
    if (runs[offset] >= NEW_ROW_FLAG) y++;
    visit(y, runs[offset] % NEW_ROW_FLAG, runs[offset + 1]);
  }
}

/** Decodes a shape into row-major pixels that are 1 inside the cell and 0 outside. */
export function decodeShape(shapes: Shapes, shape: number): Uint8Array {
  const pixels = new Uint8Array(SHAPE_PIXEL_COUNT);
  forEachShapeRun(getShapeRuns(shapes, shape), (y, start, end) =>
    pixels.fill(1, y * SHAPE_SIDE_LENGTH + start, y * SHAPE_SIDE_LENGTH + end),
  );
  return pixels;
}

/** Returns the intersection over union of two shapes, or 1 if both are empty. */
export function computeShapeIou(shapes: Shapes, first: number, second: number): number {
  const [a, b] = [decodeShape(shapes, first), decodeShape(shapes, second)];
  let intersection = 0;
  let union = 0;
  for (let pixel = 0; pixel < SHAPE_PIXEL_COUNT; pixel++) {
    intersection += a[pixel] & b[pixel];
    union += a[pixel] | b[pixel];
  }
  return union === 0 ? 1 : intersection / union;
}
