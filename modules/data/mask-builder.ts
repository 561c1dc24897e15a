import { createHash } from "node:crypto";
import { PairIndex } from "../numerics/pair-index.ts";
import type { Mask } from "./mask.ts";

/** Builds a mask row by row from the top, without allocating a label array for the whole image. */
export class MaskBuilder {
  private readonly firstRun: number[] = [0];
  private runs = new Uint32Array(3 * 1024);
  private runCount = 0;
  private readonly width: number;

  /** @param width The mask's width in pixels. */
  constructor(width: number) {
    this.width = width;
  }

  /**
   * Appends complete rows.
   * @param labels One label per pixel in row-major order, with 0 for background. Its length must be a multiple of the
   * width.
   * @returns This builder.
   */
  addRows(labels: ArrayLike<number>): this {
    for (let offset = 0; offset < labels.length; offset += this.width) {
      for (let start = 0, end = 1; start < this.width; start = end++) {
        const label = labels[offset + start];
        while (end < this.width && labels[offset + end] === label) end++;
        if (label !== 0) this.addRun(start, end, label);
      }
      this.endRow();
    }
    return this;
  }

  /**
   * Appends a run to the current row. The run must lie to the right of the row's other runs.
   * @param start The first column, inclusive.
   * @param end The end column, exclusive.
   * @param label The cell's label, which must be positive.
   */
  addRun(start: number, end: number, label: number): void {
    if (3 * this.runCount === this.runs.length) {
      const resized = new Uint32Array(2 * this.runs.length);
      resized.set(this.runs);
      this.runs = resized;
    }
    const offset = 3 * this.runCount++;
    this.runs[offset] = start;
    this.runs[offset + 1] = end;
    this.runs[offset + 2] = label;
  }

  /** Completes the current row, which may be empty, and starts the next one. */
  endRow(): void {
    this.firstRun.push(this.runCount);
  }

  /**
   * Creates the mask. Every row must have been completed.
   * @param origin The mask's `origin`. It defaults to a hash of the content, so that only identical masks share it.
   * @returns A mask whose height is the number of completed rows.
   */
  finish(origin?: string): Mask {
    const { width, runCount } = this;
    const runs = this.runs.subarray(0, 3 * runCount);
    const firstRun = Uint32Array.from(this.firstRun);
    return {
      width,
      height: firstRun.length - 1,
      firstRun,
      runStart: extractRunField(runs, 0),
      runEnd: extractRunField(runs, 1),
      ...indexLabels(extractRunField(runs, 2)),
      origin: origin ?? createHash("sha256").update(firstRun).update(runs).digest("hex").slice(0, 16),
    };
  }
}

/** Returns the field at `offset` of each (start, end, label) triple. */
function extractRunField(values: Uint32Array, offset: number): Uint32Array {
  const fieldValues = new Uint32Array(values.length / 3);
  for (let run = 0; run < fieldValues.length; run++) fieldValues[run] = values[3 * run + offset];
  return fieldValues;
}

/** Replaces each run's label, in place, with its index among the sorted distinct labels. */
function indexLabels(runCell: Uint32Array): Pick<Mask, "labels" | "runCell"> {
  let maxLabel = 0;
  for (let run = 0; run < runCell.length; run++) if (runCell[run] > maxLabel) maxLabel = runCell[run];
  return maxLabel <= 2 * runCell.length ? indexSmallLabels(runCell, maxLabel) : indexLargeLabels(runCell);
}

/** Implements `indexLabels` with an array that has an entry for each label, which is faster than a hash table. */
function indexSmallLabels(runCell: Uint32Array, maxLabel: number): Pick<Mask, "labels" | "runCell"> {
  const cellByLabel = new Uint32Array(maxLabel + 1);
  for (let run = 0; run < runCell.length; run++) cellByLabel[runCell[run]] = 1;
  const labels: number[] = [];
  for (let label = 0; label <= maxLabel; label++) if (cellByLabel[label]) cellByLabel[label] = labels.push(label) - 1;
  for (let run = 0; run < runCell.length; run++) runCell[run] = cellByLabel[runCell[run]];
  return { labels: Uint32Array.from(labels), runCell };
}

function indexLargeLabels(runCell: Uint32Array): Pick<Mask, "labels" | "runCell"> {
  const labelIndex = new PairIndex();
  for (let run = 0; run < runCell.length; run++) runCell[run] = labelIndex.add(runCell[run], 0);
  const labels = new Uint32Array(labelIndex.size).map((_, entry) => labelIndex.getFirst(entry)).sort();
  const cellByEntry = new Uint32Array(labels.length);
  for (let cell = 0; cell < labels.length; cell++) cellByEntry[labelIndex.find(labels[cell], 0)] = cell;
  for (let run = 0; run < runCell.length; run++) runCell[run] = cellByEntry[runCell[run]];
  return { labels, runCell };
}

/**
 * Run-length encodes a label array.
 * @param labels One label per pixel in row-major order, with 0 for background.
 * @param width The width in pixels, which must divide the length of `labels`.
 * @param origin The mask's `origin`, which defaults to a hash of the content. Pass another mask's `origin` if the
 * labels identify the same cells as in that mask.
 * @returns The encoded mask.
 */
export function maskFromLabels(labels: ArrayLike<number>, width: number, origin?: string): Mask {
  return new MaskBuilder(width).addRows(labels).finish(origin);
}

/** Returns a copy of the mask with each run labeled by `getLabel`. A run whose new label is 0 becomes background. */
export function relabelRuns(mask: Mask, getLabel: (run: number) => number, origin?: string): Mask {
  const builder = new MaskBuilder(mask.width);
  for (let y = 0; y < mask.height; y++) {
    for (let run = mask.firstRun[y]; run < mask.firstRun[y + 1]; run++) {
      const label = getLabel(run);
      if (label !== 0) builder.addRun(mask.runStart[run], mask.runEnd[run], label);
    }
    builder.endRow();
  }
  return builder.finish(origin);
}
