import type { Mask } from "../../data/mask.ts";
import { MaskBuilder, relabelRuns } from "../../data/mask-builder.ts";

/** Joins consecutive runs of one cell in a row that are at most `maxGap` pixels apart. */
export function fillRowGaps(mask: Mask, maxGap: number): Mask {
  const { firstRun, runStart, runEnd, runCell, labels } = mask;
  const builder = new MaskBuilder(mask.width);
  for (let y = 0; y < mask.height; y++) {
    const end = firstRun[y + 1];
    for (let run = firstRun[y]; run < end; run++) {
      const start = runStart[run];
      while (run + 1 < end && runCell[run + 1] === runCell[run] && runStart[run + 1] - runEnd[run] <= maxGap) run++;
      builder.addRun(start, runEnd[run], labels[runCell[run]]);
    }
    builder.endRow();
  }
  return builder.finish();
}

/** Gives each run of `parts` the label of the run of `cells` that contains it, and drops the runs outside all cells. */
export function labelByContainingCell(parts: Mask, cells: Mask): Mask {
  const labels = new Uint32Array(parts.runCell.length);
  for (let y = 0; y < parts.height; y++) {
    const end = cells.firstRun[y + 1];
    for (let run = parts.firstRun[y], cellRun = cells.firstRun[y]; run < parts.firstRun[y + 1]; run++) {
      while (cellRun < end && cells.runEnd[cellRun] <= parts.runStart[run]) cellRun++;
      if (cellRun < end && cells.runStart[cellRun] <= parts.runStart[run])
        labels[run] = cells.labels[cells.runCell[cellRun]];
    }
  }
  return relabelRuns(parts, (run) => labels[run], cells.origin);
}
