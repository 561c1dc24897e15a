import { labelCellComponents } from "./connected-components.ts";
import type { Mask } from "./mask.ts";
import { MaskBuilder } from "./mask-builder.ts";

/**
 * Keeps each cell's largest 4-connected component if it has at least `minArea` pixels, and relabels the cells from 1 in
 * raster order. `originalLabels` holds each remaining cell's label in the input `mask`.
 */
export function keepLargestComponents(mask: Mask, minArea: number): { mask: Mask; originalLabels: number[] } {
  const runComponents = labelCellComponents(mask);
  const areas = new Uint32Array(runComponents.length);
  for (let run = 0; run < areas.length; run++) areas[runComponents[run]] += mask.runEnd[run] - mask.runStart[run];
  const largestComponents = new Int32Array(mask.labels.length).fill(-1);
  for (let run = 0; run < areas.length; run++) {
    const cell = mask.runCell[run];
    if (areas[run] >= minArea && (largestComponents[cell] < 0 || areas[run] > areas[largestComponents[cell]]))
      largestComponents[cell] = run;
  }
  const builder = new MaskBuilder(mask.width);
  const labels = new Uint32Array(mask.labels.length);
  const originalLabels: number[] = [];
  for (let row = 0; row < mask.height; row++) {
    for (let run = mask.firstRun[row]; run < mask.firstRun[row + 1]; run++) {
      const cell = mask.runCell[run];
      if (runComponents[run] !== largestComponents[cell]) continue;
      labels[cell] ||= originalLabels.push(mask.labels[cell]);
      builder.addRun(mask.runStart[run], mask.runEnd[run], labels[cell]);
    }
    builder.endRow();
  }
  return { mask: builder.finish(), originalLabels };
}
