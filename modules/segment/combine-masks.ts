import { splitIntoBands } from "../data/image.ts";
import { labelsInWindow, type Mask } from "../data/mask.ts";
import { MaskBuilder } from "../data/mask-builder.ts";
import { generateUnusedLabels } from "../data/mask-repair.ts";
import { numberColumn, type Table, textColumn } from "../data/table.ts";

/**
 * Merges two masks. `cells` keeps its labels and pixels. The cells of `stroma` are assigned unused labels, and keep
 * only the pixels that are background in `cells`.
 */
export function combineMasks(cells: Mask, stroma: Mask): Mask {
  if (stroma.labels.length === 0) return cells;
  const labelGenerator = generateUnusedLabels(cells.labels);
  const relabeledStroma = { ...stroma, labels: stroma.labels.map(() => labelGenerator.next().value) };
  const builder = new MaskBuilder(cells.width);
  for (const band of splitIntoBands(cells)) {
    const stromaLabels = labelsInWindow(relabeledStroma, band);
    builder.addRows(labelsInWindow(cells, band).map((label, pixel) => label || stromaLabels[pixel]));
  }
  return builder.finish();
}

/**
 * Returns the region of each cell of `combined`: `cellRegion` for the labels of `cells`, and "stroma" for the others.
 */
export function createRegionTable(combined: Mask, cells: Mask, cellRegion: string): Table {
  const cellLabels = new Set(cells.labels);
  const regions = Array.from(combined.labels, (label) => (cellLabels.has(label) ? cellRegion : "stroma"));
  const columns = [numberColumn("cell", combined.labels, "key"), textColumn("region", regions)];
  return { rows: regions.length, columns, origins: [combined.origin] };
}
