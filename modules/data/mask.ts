import type { Window } from "./image.ts";

/**
 * A run-length encoded segmentation. The encoding reduces a whole-slide mask from gigabytes to megabytes. A run is a
 * horizontal span of pixels of one cell. Runs are sorted by row and then by column, and the background has no runs.
 */
export interface Mask {
  /** The width in pixels. */
  readonly width: number;
  /** The height in pixels. */
  readonly height: number;
  /** Each cell's label, in ascending order. Labels need not be consecutive, and every cell has at least one run. */
  readonly labels: Uint32Array;
  /** `height + 1` offsets: row `y` has the runs from `firstRun[y]` up to, but excluding, `firstRun[y + 1]`. */
  readonly firstRun: Uint32Array;
  /** Each run's first column, inclusive. */
  readonly runStart: Uint32Array;
  /** Each run's end column, exclusive. */
  readonly runEnd: Uint32Array;
  /** Each run's cell, as an index into `labels`. */
  readonly runCell: Uint32Array;
  /**
   * An identifier of the segmentation. Two masks have the same origin if a label identifies the same cell in both, as
   * in a mask and its perturbed masks. See origin.ts.
   */
  readonly origin: string;
  /** True if the labels are known to be cells: the mask passed `check-mask`, or was perturbed from a valid mask. */
  readonly checked?: boolean;
  /**
   * True if the mask was read from outlines, which do not record the image's dimensions. `width` and `height` then
   * extend only to the last cell. See `clipOutlinesToImage`.
   */
  readonly isOpenEnded?: boolean;
  /** True if the path of the outlines stated their unit with `#pixel_size`, so that the unit needs no validation. */
  readonly hasStatedUnit?: boolean;
  /** Sentences that describe how the mask's file was interpreted, such as which outlines were dropped. */
  readonly notes?: readonly string[];
}

/** Returns `mask` with `notes` appended to its own. An element that is false is skipped. */
export function addMaskNotes(mask: Mask, ...notes: (string | false)[]): Mask {
  const addedNotes = notes.filter((note) => note !== false);
  return addedNotes.length > 0 ? { ...mask, notes: [...(mask.notes ?? []), ...addedNotes] } : mask;
}

/**
 * Decodes a window of a mask into a label array, which needs 4 bytes per pixel.
 * @param mask The mask to decode.
 * @param window The rectangle to decode.
 * @returns One label per pixel in row-major order, with 0 for background.
 */
export function labelsInWindow(mask: Mask, window: Window): Uint32Array {
  const { x, y, width, height } = window;
  const pixels = new Uint32Array(width * height);
  for (let row = 0; row < height; row++) {
    for (let run = mask.firstRun[y + row]; run < mask.firstRun[y + row + 1]; run++) {
      const label = mask.labels[mask.runCell[run]];
      const end = Math.min(mask.runEnd[run] - x, width);
      for (let column = Math.max(mask.runStart[run] - x, 0); column < end; column++)
        pixels[row * width + column] = label;
    }
  }
  return pixels;
}

/**
 * Computes the area of each cell.
 * @param mask The mask to measure.
 * @returns The areas in pixels, in the order of `mask.labels`.
 */
export function cellAreas(mask: Mask): Float64Array {
  const areas = new Float64Array(mask.labels.length);
  const { runStart, runEnd, runCell } = mask;
  for (let run = 0; run < runCell.length; run++) areas[runCell[run]] += runEnd[run] - runStart[run];
  return areas;
}
