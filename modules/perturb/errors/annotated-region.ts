import { choice } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import { relabelRuns } from "../../data/mask-builder.ts";
import { type CellGeometry, computeCellGeometry, computeMedianRadius } from "../../data/mask-geometry.ts";
import type { RegionPredicate } from "./spurious-cells.ts";

const COVERAGE_CHOICES = ["auto", "all", "part"] as const;
export type AnnotationCoverage = (typeof COVERAGE_CHOICES)[number];
export const coverageParam = choice(COVERAGE_CHOICES, {
  default: "auto",
  description: "Whether a reference annotates all cells of its image, or only the cells in some patches.",
});

/**
 * The radius of the morphological closing that defines the annotated region, and the width of its unscored margin, both
 * in median cell radii.
 */
const CLOSING_RADIUS = 4;
const MARGIN_WIDTH = 2;
/**
 * Maximum fraction of the mask's cells that may lie outside the dilated reference cells. Above this fraction, the
 * annotation is treated as partial.
 */
const MAX_OUTSIDE_FRACTION = 0.1;

/** A coarse binary grid of a mask's foreground, padded so that the closing never reaches the grid's edge. */
class OccupancyGrid {
  private static readonly PADDING = CLOSING_RADIUS + 1;
  private readonly columnCount: number;
  private bins: Uint8Array;
  private readonly binSize: number;

  constructor({ width, height, firstRun, runStart, runEnd }: Mask, binSize: number) {
    this.binSize = binSize;
    this.columnCount = Math.ceil(width / binSize) + 2 * OccupancyGrid.PADDING;
    this.bins = new Uint8Array(this.columnCount * (Math.ceil(height / binSize) + 2 * OccupancyGrid.PADDING));
    for (let y = 0; y < height; y++) {
      for (let run = firstRun[y]; run < firstRun[y + 1]; run++)
        this.bins.fill(1, this.getBinIndex(runStart[run], y), this.getBinIndex(runEnd[run] - 1, y) + 1);
    }
  }

  has: RegionPredicate = (x, y) => this.bins[this.getBinIndex(x, y)] === 1;

  /** Propagates `value` by `steps` bins in each direction: a dilation for 1, and an erosion for 0. */
  propagate(value: 0 | 1, steps: number): this {
    for (let step = 0; step < steps; step++) {
      for (const stride of [1, this.columnCount]) {
        this.bins = this.bins.map((current, index, bins) =>
          bins[index - stride] === value || bins[index + stride] === value ? value : current,
        );
      }
    }
    return this;
  }

  private getBinIndex(x: number, y: number): number {
    return (
      (Math.floor(y / this.binSize) + OccupancyGrid.PADDING) * this.columnCount +
      Math.floor(x / this.binSize) +
      OccupancyGrid.PADDING
    );
  }
}

function countCellsInRegion(region: RegionPredicate, { centerX, centerY }: CellGeometry): number {
  return centerX.reduce((count, x, cell) => count + Number(region(x, centerY[cell])), 0);
}

/**
 * Returns the region in which `reference` is completely annotated, so that `mask` can be scored there. The margin is
 * excluded, because its cells may be truncated or unannotated.
 */
export function findAnnotatedRegion(
  reference: Mask,
  mask: Mask,
  coverage: AnnotationCoverage,
): { region: RegionPredicate; isPartial: boolean } {
  const radius = Math.max(computeMedianRadius(computeCellGeometry(reference)), 1);
  const margin = MARGIN_WIDTH * radius;
  const isInsideMargin: RegionPredicate = (x, y) =>
    Math.min(x, y, reference.width - 1 - x, reference.height - 1 - y) >= margin;
  if (coverage === "all") return { region: isInsideMargin, isPartial: false };
  const grid = new OccupancyGrid(reference, radius).propagate(1, CLOSING_RADIUS);
  const outsideCount = mask.labels.length - countCellsInRegion(grid.has, computeCellGeometry(mask));
  if (coverage === "auto" && outsideCount <= MAX_OUTSIDE_FRACTION * mask.labels.length)
    return { region: isInsideMargin, isPartial: false };
  return { region: grid.propagate(0, CLOSING_RADIUS + MARGIN_WIDTH).has, isPartial: true };
}

/** Drops the cells of `mask` that are far from every cell of `reference`, if `reference` covers only part of the tissue. */
export function restrictToAnnotatedArea(mask: Mask, reference: Mask): Mask {
  if (!findAnnotatedRegion(reference, mask, "auto").isPartial) return mask;
  const radius = Math.max(computeMedianRadius(computeCellGeometry(reference)), 1);
  const grid = new OccupancyGrid(reference, radius).propagate(1, CLOSING_RADIUS).propagate(0, CLOSING_RADIUS);
  const { centerX, centerY } = computeCellGeometry(mask);
  const labels = mask.labels.map((label, cell) => (grid.has(centerX[cell], centerY[cell]) ? label : 0));
  return relabelRuns(mask, (run) => labels[mask.runCell[run]]);
}
