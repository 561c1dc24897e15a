import type { Mask } from "../../data/mask.ts";
import { gatherUint32 } from "../../numerics/gather.ts";
import { RUN_FIELDS, type WarpWorkspace } from "./workspace.ts";

/** Assembles a perturbed mask from the runs of its painted bands, which must be added from top to bottom. */
export class BandAssembler {
  private readonly firstRun: Uint32Array;
  private readonly runs: Uint32Array[];
  private rowCount = 0;
  private readonly reference: Mask;

  constructor(reference: Mask) {
    this.reference = reference;
    this.firstRun = new Uint32Array(reference.height + 1);
    this.runs = RUN_FIELDS.map(() => new Uint32Array(Math.ceil(1.25 * reference.runCell.length)));
  }

  /** Appends the band whose runs are in the workspace's band buffer `bufferIndex`. */
  add({ heap, height, bandRows, bandRunCapacity }: WarpWorkspace, bufferIndex: number): void {
    const startRun = this.firstRun[this.rowCount];
    const rowCount = Math.min(bandRows, height - this.rowCount);
    for (let row = 0; row < rowCount; row++)
      this.firstRun[++this.rowCount] = startRun + heap.rowEnds[bufferIndex * bandRows + row];
    const endRun = this.firstRun[this.rowCount];
    RUN_FIELDS.forEach((name, field) => {
      if (endRun > this.runs[field].length) {
        const resized = new Uint32Array(2 * endRun);
        resized.set(this.runs[field]);
        this.runs[field] = resized;
      }
      this.runs[field].set(
        heap[name].subarray(bufferIndex * bandRunCapacity, bufferIndex * bandRunCapacity + endRun - startRun),
        startRun,
      );
    });
  }

  /** Returns the assembled mask. `hasRuns` is 1 for each cell that has at least one run. */
  finish(hasRuns: Uint8Array): Mask {
    const { width, height, origin } = this.reference;
    const { firstRun } = this;
    const [runStart, runEnd, runCell] = this.runs.map((values) => values.subarray(0, firstRun[height]));
    const labels = removeEmptyCells(this.reference.labels, hasRuns, runCell);
    // A thin cell can be split into distant fragments, so the result is exempt from validation.
    return { width, height, labels, firstRun, runStart, runEnd, runCell, origin, checked: true };
  }
}

/**
 * Returns the labels of the cells that have at least one run, and remaps `runCell` in place to indices into the
 * returned array.
 */
function removeEmptyCells(labels: Uint32Array, hasRuns: Uint8Array, runCell: Uint32Array): Uint32Array {
  if (!hasRuns.includes(0)) return labels;
  const remainingLabels = new Uint32Array(labels.length);
  const newIndex = new Uint32Array(labels.length);
  let count = 0;
  for (let cell = 0; cell < labels.length; cell++) {
    remainingLabels[count] = labels[cell];
    newIndex[cell] = count;
    count += hasRuns[cell];
  }
  gatherUint32(newIndex, runCell, runCell);
  return remainingLabels.slice(0, count);
}
