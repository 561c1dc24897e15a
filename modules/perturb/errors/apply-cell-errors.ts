import type { Mask } from "../../data/mask.ts";
import type { CellGeometry } from "../../data/mask-geometry.ts";
import type { Random } from "../../numerics/random.ts";
import { CELL_MISSED, CELL_SPLIT, type CellErrorAssignments } from "./cell-errors.ts";
import { RowWriter } from "./row-writer.ts";
import type { SpuriousRun } from "./spurious-cells.ts";

/** A line that splits a cell. It crosses row `y` at column `x + slope * y`. */
interface Cut {
  readonly x: number;
  readonly slope: number;
}

/**
 * Maximum distance of a splitting line from the centroid, in cell radii. For a circular cell, the smaller part then has
 * 25% to 50% of the cell's area.
 */
const MAX_CUT_OFFSET = 0.4;

/**
 * Samples a splitting line near the cell's centroid, biased toward crossing the long side of the cell's bounding box.
 */
function sampleCut(
  { left, right, top, bottom, area, centerX, centerY }: CellGeometry,
  cell: number,
  random: Random,
): Cut {
  const angle = random.uniform(0, Math.PI);
  const normalX = Math.cos(angle) * (right[cell] - left[cell]) ** 2;
  const normalY = Math.sin(angle) * (bottom[cell] - top[cell]) ** 2;
  const offset = random.uniform(-MAX_CUT_OFFSET, MAX_CUT_OFFSET) * Math.sqrt(area[cell] / Math.PI);
  const length = Math.sqrt(normalX * normalX + normalY * normalY);
  return { x: centerX[cell] + (offset * length + normalY * centerY[cell]) / normalX, slope: -normalY / normalX };
}

/**
 * Returns a copy of `mask` with the assigned merges, splits and misses applied, and `spuriousRuns` added. The result's
 * labels are unrelated to those of `mask`.
 */
export function applyCellErrors(
  mask: Mask,
  geometry: CellGeometry,
  { errorKinds, mergeTargets }: CellErrorAssignments,
  spuriousRuns: readonly SpuriousRun[],
  random: Random,
): Mask {
  const { firstRun, runStart, runEnd, runCell } = mask;
  const cellCount = mask.labels.length;
  const cuts = Array.from(errorKinds, (errorKind, cell) =>
    errorKind === CELL_SPLIT ? sampleCut(geometry, cell, random) : undefined,
  );
  const writer = new RowWriter(mask.width);
  let nextSpuriousRun = 0;
  const addSpuriousRunsBefore = (y: number, x: number) => {
    for (
      ;
      nextSpuriousRun < spuriousRuns.length &&
      spuriousRuns[nextSpuriousRun].y === y &&
      spuriousRuns[nextSpuriousRun].start < x;
      nextSpuriousRun++
    )
      writer.add(
        spuriousRuns[nextSpuriousRun].start,
        spuriousRuns[nextSpuriousRun].end,
        2 * cellCount + spuriousRuns[nextSpuriousRun].cell + 1,
      );
  };
  for (let y = 0; y < mask.height; y++) {
    for (let run = firstRun[y]; run < firstRun[y + 1]; run++) {
      const cell = runCell[run];
      if (errorKinds[cell] === CELL_MISSED) continue;
      addSpuriousRunsBefore(y, runStart[run]);
      const cut = cuts[cell];
      const cutColumn = cut ? Math.min(Math.ceil(cut.x + cut.slope * y), runEnd[run]) : runEnd[run];
      writer.add(runStart[run], cutColumn, mergeTargets[cell] + 1);
      writer.add(Math.max(cutColumn, runStart[run]), runEnd[run], cellCount + cell + 1);
    }
    addSpuriousRunsBefore(y, mask.width);
    writer.endRow();
  }
  return writer.finish();
}
