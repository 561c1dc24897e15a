import type { Mask } from "../../data/mask.ts";
import { type CellGeometry, computeCellGeometry } from "../../data/mask-geometry.ts";
import { IOU_THRESHOLDS } from "../../masks/compare-masks.ts";
import { computeAreaRatios, computeMatchIous } from "../../masks/f1.ts";
import { countMatchEvents } from "../../masks/match-events.ts";
import { matchAtHalfIou } from "../../masks/matching.ts";
import { OverlapMatrix } from "../../masks/overlap.ts";
import type { RegionPredicate } from "./spurious-cells.ts";

/**
 * An array of sums over cells, indexed by the constants below. The arrays of several tiles or replicates can be added
 * elementwise.
 */
export type ErrorCounts = Float64Array;
const [REFERENCE_CELLS, MASK_CELLS, MERGED, SPLIT, MISSED, INVENTED, LOG_RATIO, LOG_RATIO_SQUARED, TRUE_POSITIVES] =
  Array(9).keys();

export const createErrorCounts = (): ErrorCounts => new Float64Array(TRUE_POSITIVES + IOU_THRESHOLDS.length);
export const getReferenceCellCount = (counts: ErrorCounts) => counts[REFERENCE_CELLS];

export function sumErrorCounts(countsList: Iterable<ErrorCounts>): ErrorCounts {
  const sum = createErrorCounts();
  for (const counts of countsList) for (let index = 0; index < sum.length; index++) sum[index] += counts[index];
  return sum;
}

/**
 * For each cell whose centroid satisfies `isInRegion`, adds the cell's errors to the counts that `getCounts` returns
 * for that centroid.
 */
export function accumulateErrorCounts(
  reference: Mask,
  geometry: CellGeometry,
  mask: Mask,
  isInRegion: RegionPredicate,
  getCounts: (x: number, y: number) => ErrorCounts,
): void {
  const overlap = new OverlapMatrix(reference, mask);
  const events = countMatchEvents(overlap);
  const matching = matchAtHalfIou(overlap);
  const [ious, ratios] = [computeMatchIous(overlap, matching), computeAreaRatios(overlap, matching)];
  const forEachCell = ({ centerX, centerY }: CellGeometry, addCell: (counts: ErrorCounts, cell: number) => void) =>
    centerX.forEach((x, cell) => {
      if (isInRegion(x, centerY[cell])) addCell(getCounts(x, centerY[cell]), cell);
    });
  forEachCell(geometry, (counts, cell) => {
    counts[REFERENCE_CELLS]++;
    counts[SPLIT] += events.reference.extraMatchCounts[cell];
    counts[MISSED] += events.reference.isAbsent[cell];
    if (matching[cell] < 0) return;
    const logRatio = Math.log(ratios[cell]);
    counts[LOG_RATIO] += logRatio;
    counts[LOG_RATIO_SQUARED] += logRatio * logRatio;
    for (let index = 0; ious[cell] >= IOU_THRESHOLDS[index]; index++) counts[TRUE_POSITIVES + index]++;
  });
  forEachCell(computeCellGeometry(mask), (counts, cell) => {
    counts[MASK_CELLS]++;
    counts[MERGED] += events.mask.extraMatchCounts[cell];
    counts[INVENTED] += events.mask.isAbsent[cell];
  });
}

interface ErrorStatistic {
  readonly name: string;
  /** The divisor that normalizes this statistic's residual in the least-squares fit. */
  readonly tolerance: number;
  compute(counts: ErrorCounts): number;
}

const createRateGetter = (index: number) => (counts: ErrorCounts) =>
  counts[index] / Math.max(counts[REFERENCE_CELLS], 1);
const computeMeanPerMatch = (counts: ErrorCounts, index: number) => counts[index] / Math.max(counts[TRUE_POSITIVES], 1);

/** The summary statistics on which simulated errors are fitted to observed errors. */
export const ERROR_STATISTICS: readonly ErrorStatistic[] = [
  { name: "merged", tolerance: 0.004, compute: createRateGetter(MERGED) },
  { name: "split", tolerance: 0.004, compute: createRateGetter(SPLIT) },
  { name: "missed", tolerance: 0.006, compute: createRateGetter(MISSED) },
  { name: "invented", tolerance: 0.006, compute: createRateGetter(INVENTED) },
  { name: "cell_ratio", tolerance: 0.015, compute: createRateGetter(MASK_CELLS) },
  { name: "area_ratio", tolerance: 0.015, compute: (counts) => Math.exp(computeMeanPerMatch(counts, LOG_RATIO)) },
  {
    name: "area_spread",
    tolerance: 0.015,
    compute: (counts) =>
      Math.sqrt(
        Math.max(computeMeanPerMatch(counts, LOG_RATIO_SQUARED) - computeMeanPerMatch(counts, LOG_RATIO) ** 2, 0),
      ),
  },
  ...IOU_THRESHOLDS.map((iou, index) => ({
    name: `f1_at_${iou}`,
    tolerance: 1,
    compute: (counts: ErrorCounts) =>
      (200 * counts[TRUE_POSITIVES + index]) / Math.max(counts[REFERENCE_CELLS] + counts[MASK_CELLS], 1),
  })),
];

export function computeErrorStatistic(name: string, counts: ErrorCounts): number {
  return (ERROR_STATISTICS.find((statistic) => statistic.name === name) as ErrorStatistic).compute(counts);
}
