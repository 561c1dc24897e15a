import type { Mask } from "../../data/mask.ts";
import { computeCellGeometry } from "../../data/mask-geometry.ts";
import { generateUnusedLabels } from "../../data/mask-repair.ts";
import { createMatchedOrigin } from "../../data/origin.ts";
import { computeF1Percent, type F1Rule } from "../../masks/f1.ts";
import { OverlapMatrix } from "../../masks/overlap.ts";
import type { Random } from "../../numerics/random.ts";
import { RowWriter } from "../errors/row-writer.ts";
import { MIN_MATCH_IOU } from "../errors/scale-to-f1.ts";
import type { ErrorRisks } from "./error-risks.ts";

/** The typical loss of F1 from one event, in percentage points times the number of reference cells. */
const POINTS_PER_EVENT = 70;

/** The relative rate of each kind of event. */
export type EventRates = Readonly<Record<"miss" | "split" | "merge", number>>;

/** An error that a cell may have. Cells are indices into a mask's labels. */
export interface CellEvent {
  readonly kind: keyof EventRates;
  readonly cell: number;
  /** The cell that `cell` is merged with, or else `cell` itself. */
  readonly neighbor: number;
  readonly splitAngle: number;
}

/**
 * Draws one event for each cell, and orders the events by exponential arrival times. Each prefix of the result is
 * therefore a sample without replacement, weighted by the kind's rate times the cell's risk.
 * @param sources For each cell, the index of the reference cell whose `risks` apply to it, or -1 if it has no event.
 */
export function sampleCellEvents(
  sources: Int32Array,
  risks: ErrorRisks,
  rates: EventRates,
  random: Random,
): CellEvent[] {
  const cellBySource = new Int32Array(risks.merge.length).fill(-1);
  for (let cell = 0; cell < sources.length; cell++) if (sources[cell] >= 0) cellBySource[sources[cell]] = cell;
  const events: (CellEvent & { time: number })[] = [];
  for (let cell = 0; cell < sources.length; cell++) {
    const source = sources[cell];
    if (source < 0) continue;
    const neighbor = risks.merge_neighbor[source] < 0 ? -1 : cellBySource[risks.merge_neighbor[source]];
    const missWeight = rates.miss * risks.miss[source];
    const splitWeight = rates.split * risks.split[source];
    const total = missWeight + splitWeight + (neighbor < 0 ? 0 : rates.merge * risks.merge[source]);
    const draw = random.uniform(0, total);
    const kind = draw < missWeight ? "miss" : draw < missWeight + splitWeight ? "split" : "merge";
    const time = -Math.log(1 - random.uniform()) / total;
    events.push({
      kind,
      cell,
      neighbor: kind === "merge" ? neighbor : cell,
      splitAngle: risks.split_angle[source],
      time,
    });
  }
  return events.sort((a, b) => a.time - b.time);
}

/**
 * Cuts each cell that has a split event through its centroid. The parts of the cell at index i have the labels 2i + 1 and,
 * if it is cut, 2i + 2.
 */
function cutIntoParts(mask: Mask, events: readonly CellEvent[]): Mask {
  const { centerX, centerY } = computeCellGeometry(mask);
  const slopes = new Float64Array(centerX.length);
  const intercepts = new Float64Array(centerX.length).fill(mask.width);
  for (const { kind, cell, splitAngle } of events) {
    if (kind !== "split") continue;
    slopes[cell] = -Math.tan(splitAngle);
    intercepts[cell] = centerX[cell];
  }
  const { firstRun, runStart, runEnd, runCell } = mask;
  const writer = new RowWriter(mask.width);
  for (let y = 0; y < mask.height; y++) {
    for (let run = firstRun[y]; run < firstRun[y + 1]; run++) {
      const cell = runCell[run];
      const column = Math.ceil(intercepts[cell] + slopes[cell] * (y - centerY[cell]));
      const cut = Math.min(Math.max(column, runStart[run]), runEnd[run]) | 0;
      writer.add(runStart[run], cut, 2 * cell + 1);
      writer.add(cut, runEnd[run], 2 * cell + 2);
    }
    writer.endRow();
  }
  return writer.finish();
}

/**
 * Adds misses, splits and merges to a mask, and tracks its F1 against a reference after each one. A predicted cell is a
 * set of parts of cells, whose overlaps with the reference are computed once, so an event takes constant time.
 */
export class CellEventEditor {
  private readonly overlap: OverlapMatrix;
  /** For each cell of the mask, the indices of its one or two parts. */
  private readonly partsByCell: number[][];
  /** For each part, the reference cell that covers most of it. A cell's match at an IoU of 0.5 is always one of these. */
  private readonly dominantCells: Int32Array;
  /** For each part, the first part of its predicted cell, or -1 if it was missed. */
  private readonly heads: Int32Array;
  /** For the first part of each predicted cell, the reference cell that it overlaps best, and their IoU. */
  private readonly matches: Int32Array;
  private readonly ious: Float64Array;
  /** For each reference cell, the number of predicted cells at an IoU of 0.5, and at `MIN_MATCH_IOU`. */
  private readonly matchCounts: Uint8Array;
  private readonly pairCounts: Uint8Array;
  private readonly counts;
  private readonly events: readonly CellEvent[];

  constructor(reference: Mask, mask: Mask, events: readonly CellEvent[]) {
    const parts = cutIntoParts(mask, events);
    const [partCount, referenceCount] = [parts.labels.length, reference.labels.length];
    this.events = events;
    this.overlap = new OverlapMatrix(reference, parts);
    this.partsByCell = Array.from(mask.labels, () => []);
    for (let part = 0; part < partCount; part++) this.partsByCell[(parts.labels[part] - 1) >> 1].push(part);
    this.dominantCells = findDominantCells(this.overlap);
    this.heads = new Int32Array(partCount);
    this.matches = new Int32Array(partCount);
    this.ious = new Float64Array(partCount);
    this.matchCounts = new Uint8Array(referenceCount);
    this.pairCounts = new Uint8Array(referenceCount);
    this.counts = { truePositives: 0, referenceCount, predictionCount: 0, unmatchedCount: referenceCount };
    for (const cellParts of this.partsByCell) this.addCell(cellParts);
  }

  /** Returns the current F1 in percent. It is exact for the `matched` rule, and approximate for the `paper` rule. */
  computeF1(rule: F1Rule): number {
    return computeF1Percent(rule, this.counts);
  }

  /** Applies the events in order until the F1 is `targetF1`, to within half an event. A cell is edited at most once. */
  applyEvents(targetF1: number, rule: F1Rule): void {
    const { partsByCell } = this;
    const stopF1 = targetF1 + POINTS_PER_EVENT / (2 * this.counts.referenceCount);
    const isEdited = new Uint8Array(partsByCell.length);
    for (const { kind, cell, neighbor } of this.events) {
      if (this.computeF1(rule) <= stopF1 || this.counts.predictionCount === 1) return;
      if (isEdited[cell] || isEdited[neighbor]) continue;
      isEdited[cell] = isEdited[neighbor] = 1;
      this.removeCell(partsByCell[cell]);
      if (kind === "split") for (const part of partsByCell[cell]) this.addCell([part]);
      if (kind !== "merge") continue;
      this.removeCell(partsByCell[neighbor]);
      this.addCell([...partsByCell[cell], ...partsByCell[neighbor]]);
    }
  }

  /**
   * Returns the edited mask. Each reference cell gives its label to the predicted cell that matches it best, at an IoU of
   * at least `MIN_MATCH_IOU`. The other cells get labels that the reference lacks.
   */
  createMask(): Mask {
    const { heads, matches, ious } = this;
    const { reference, mask: parts } = this.overlap;
    const bestHeads = new Int32Array(reference.labels.length).fill(-1);
    for (let part = 0; part < heads.length; part++) {
      if (heads[part] !== part || ious[part] < MIN_MATCH_IOU) continue;
      const rival = bestHeads[matches[part]];
      if (rival < 0 || ious[part] > ious[rival]) bestHeads[matches[part]] = part;
    }
    const unusedLabels = generateUnusedLabels(reference.labels);
    const headLabels = Uint32Array.from(heads, (head, part) => {
      if (head !== part) return 0;
      return bestHeads[matches[part]] === part ? reference.labels[matches[part]] : unusedLabels.next().value;
    });
    const labels = Uint32Array.from(heads, (head) => (head < 0 ? 0 : headLabels[head]));
    const { firstRun, runStart, runEnd, runCell } = parts;
    const writer = new RowWriter(parts.width);
    for (let y = 0; y < parts.height; y++) {
      for (let run = firstRun[y]; run < firstRun[y + 1]; run++)
        writer.add(runStart[run], runEnd[run], labels[runCell[run]]);
      writer.endRow();
    }
    const mask = writer.builder.finish();
    return { ...mask, origin: createMatchedOrigin(mask.origin, reference.origin), checked: true };
  }

  private addCell(parts: readonly number[]): void {
    const { overlap } = this;
    const [head] = parts;
    let [bestIou, match] = [0, -1];
    for (const part of parts) {
      this.heads[part] = head;
      const candidate = this.dominantCells[part];
      if (candidate < 0 || candidate === match) continue;
      let intersection = 0;
      let areaSum = overlap.referenceAreas[candidate];
      for (const member of parts) {
        intersection += overlap.getIntersection(candidate, member);
        areaSum += overlap.areas[member];
      }
      const iou = intersection / (areaSum - intersection);
      if (iou > bestIou) [bestIou, match] = [iou, candidate];
    }
    this.matches[head] = match;
    this.ious[head] = bestIou;
    this.updateCounts(head, 1);
  }

  private removeCell(parts: readonly number[]): void {
    this.updateCounts(parts[0], -1);
    for (const part of parts) this.heads[part] = -1;
  }

  private updateCounts(head: number, change: 1 | -1): void {
    const { counts, ious, matches } = this;
    counts.predictionCount += change;
    if (ious[head] >= 0.5) counts.truePositives += updateCount(this.matchCounts, matches[head], change);
    if (ious[head] >= MIN_MATCH_IOU) counts.unmatchedCount -= updateCount(this.pairCounts, matches[head], change);
  }
}

/** Returns, for each cell of the overlap's mask, the reference cell that covers most of it, or -1. */
function findDominantCells(overlap: OverlapMatrix): Int32Array {
  const dominantCells = new Int32Array(overlap.areas.length).fill(-1);
  const intersections = new Float64Array(overlap.areas.length);
  for (const { reference, cell } of overlap.listPairs(0)) {
    const intersection = overlap.getIntersection(reference, cell);
    if (intersection <= intersections[cell]) continue;
    intersections[cell] = intersection;
    dominantCells[cell] = reference;
  }
  return dominantCells;
}

/** Adds `change` to one of `counts`, and returns the change in the number of nonzero counts. */
function updateCount(counts: Uint8Array, index: number, change: number): number {
  counts[index] += change;
  return Math.sign(counts[index]) - Math.sign(counts[index] - change);
}
