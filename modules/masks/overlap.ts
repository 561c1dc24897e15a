import { assertSameSize } from "../data/dimension-checks.ts";
import { cellAreas, type Mask } from "../data/mask.ts";
import { PairIndex } from "../numerics/pair-index.ts";

/** Two overlapping cells, as indices into the `labels` of the reference and of the mask. */
export interface OverlapPair {
  readonly reference: number;
  readonly cell: number;
  readonly iou: number;
}

/** The sparse matrix of intersection areas between the cells of a reference and the cells of a mask. */
export class OverlapMatrix {
  readonly referenceAreas: Float64Array;
  readonly areas: Float64Array;
  /** For each reference cell, the index of the mask's cell with the same label, or -1. */
  readonly sameLabelCells: Int32Array;
  /**
   * Intersection areas of same-label pairs. These pairs account for most overlapping pixels, so they are stored in an
   * array instead of a hash table.
   */
  private readonly sameLabelIntersections: Float64Array;
  private readonly crossLabelPairs = new PairIndex();
  private readonly crossLabelIntersections: number[] = [];
  readonly reference: Mask;
  readonly mask: Mask;

  constructor(reference: Mask, mask: Mask) {
    this.reference = reference;
    this.mask = mask;
    assertSameSize({ reference, mask });
    this.referenceAreas = cellAreas(reference);
    this.areas = cellAreas(mask);
    this.sameLabelCells = findSameLabelCells(reference.labels, mask.labels);
    this.sameLabelIntersections = new Float64Array(reference.labels.length);
    for (let y = 0; y < mask.height; y++) this.addRow(y);
  }

  /** Returns the intersection over union. Division is correctly rounded, so a ratio of exactly 7/10 equals 0.7. */
  getIou(reference: number, cell: number): number {
    return this.computeIou(reference, cell, this.getIntersection(reference, cell));
  }

  /** Returns the number of pixels that two cells share. */
  getIntersection(reference: number, cell: number): number {
    if (this.sameLabelCells[reference] === cell) return this.sameLabelIntersections[reference];
    const pair = this.crossLabelPairs.find(reference, cell);
    return pair < 0 ? 0 : this.crossLabelIntersections[pair];
  }

  /** Returns the overlapping pairs whose IoU is at least `minIou`, with same-label pairs first. */
  listPairs(minIou: number): OverlapPair[] {
    const pairs: OverlapPair[] = [];
    const addPair = (reference: number, cell: number, intersection: number) => {
      const iou = intersection > 0 ? this.computeIou(reference, cell, intersection) : -1;
      if (iou >= minIou) pairs.push({ reference, cell, iou });
    };
    const { sameLabelCells, crossLabelPairs, crossLabelIntersections, sameLabelIntersections } = this;
    for (let reference = 0; reference < sameLabelCells.length; reference++)
      addPair(reference, sameLabelCells[reference], sameLabelIntersections[reference]);
    for (let pair = 0; pair < crossLabelPairs.size; pair++)
      addPair(crossLabelPairs.getFirst(pair), crossLabelPairs.getSecond(pair), crossLabelIntersections[pair]);
    return pairs;
  }

  private computeIou(reference: number, cell: number, intersection: number): number {
    return intersection / (this.referenceAreas[reference] + this.areas[cell] - intersection);
  }

  private addRow(y: number): void {
    const { reference, mask, sameLabelCells, sameLabelIntersections } = this;
    const { runStart: referenceStarts, runEnd: referenceEnds, runCell: referenceCells } = reference;
    const { runStart, runEnd, runCell } = mask;
    const referenceRunLimit = reference.firstRun[y + 1] | 0;
    const maskRunLimit = mask.firstRun[y + 1] | 0;
    let referenceRun = reference.firstRun[y] | 0;
    let maskRun = mask.firstRun[y] | 0;
    // Signed 32-bit arithmetic, with sign bits in place of comparisons, avoids branches that cannot be predicted.
    while (referenceRun < referenceRunLimit && maskRun < maskRunLimit) {
      const endDifference = (referenceEnds[referenceRun] - runEnd[maskRun]) | 0;
      const startDifference = (referenceStarts[referenceRun] - runStart[maskRun]) | 0;
      const end = (runEnd[maskRun] + (endDifference & (endDifference >> 31))) | 0;
      const start = (referenceStarts[referenceRun] - (startDifference & (startDifference >> 31))) | 0;
      if (end > start) {
        const cell = referenceCells[referenceRun];
        if (sameLabelCells[cell] === runCell[maskRun]) sameLabelIntersections[cell] += end - start;
        else this.addCrossLabelIntersection(cell, runCell[maskRun], end - start);
      }
      referenceRun += (endDifference - 1) >>> 31;
      maskRun += ~endDifference >>> 31;
    }
  }

  private addCrossLabelIntersection(reference: number, cell: number, intersection: number): void {
    const pair = this.crossLabelPairs.add(reference, cell);
    if (pair === this.crossLabelIntersections.length) this.crossLabelIntersections.push(intersection);
    else this.crossLabelIntersections[pair] += intersection;
  }
}

function findSameLabelCells(referenceLabels: Uint32Array, labels: Uint32Array): Int32Array {
  const sameLabelCells = new Int32Array(referenceLabels.length);
  for (let reference = 0, cell = 0; reference < sameLabelCells.length; reference++) {
    while (cell < labels.length && labels[cell] < referenceLabels[reference]) cell++;
    sameLabelCells[reference] = cell < labels.length && labels[cell] === referenceLabels[reference] ? cell : -1;
  }
  return sameLabelCells;
}
