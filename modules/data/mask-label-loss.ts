import { InputError } from "../../engine/module/index.ts";
import { median } from "../numerics/statistics.ts";
import { labelCellComponents } from "./connected-components.ts";
import type { Mask } from "./mask.ts";
import type { CellGeometry } from "./mask-geometry.ts";

/** The largest values of the signed and unsigned 8-bit and 16-bit integer types. */
const TYPE_MAXIMA = [127, 255, 32_767, 65_535];
/** Maximum difference between the two highest labels for the numbering to count as reaching the type's maximum. */
const MAX_LABEL_GAP = 8;
/** The smallest float32 value that more than one integer rounds to. */
export const FLOAT32_INTEGER_LIMIT = 2 ** 24;
const MIN_ROUNDED_LABELS = 16;

export const LABEL_LOSS_REMEDY = "Export the mask again from the segmentation tool, with 32-bit integer labels.";

/** Throws an InputError if a numeric type that was too narrow for the labels has merged distinct cells. */
export function assertNoLabelLoss(mask: Mask, geometry: CellGeometry): void {
  if (hasClippedLabels(mask, geometry)) {
    const cellEquivalents = Math.round((geometry.area.at(-1) as number) / median(geometry.area.subarray(0, -1)));
    throw new InputError(
      `The labels were clipped at ${mask.labels.at(-1)}, the maximum of their integer type: every cell with a higher ` +
        `label has that one, which has the area of ${cellEquivalents} cells. ${LABEL_LOSS_REMEDY}`,
    );
  }
  if (hasRoundedLabels(mask.labels)) {
    throw new InputError(
      `The labels above ${FLOAT32_INTEGER_LIMIT} were rounded to 32-bit floats, so several cells share each one. ${LABEL_LOSS_REMEDY}`,
    );
  }
}

/**
 * Returns whether the highest label is the maximum of an integer type and consists of several cells. That maximum is
 * also a common background value, and the last label of a mask whose labels were stretched over the type's range.
 */
function hasClippedLabels(mask: Mask, { area }: CellGeometry): boolean {
  const { labels, width, height } = mask;
  const lastCell = labels.length - 1;
  if (lastCell < 1 || !TYPE_MAXIMA.includes(labels[lastCell])) return false;
  const otherAreas = area.subarray(0, lastCell);
  const medianArea = median(otherAreas);
  if (area[lastCell] < 1.5 * medianArea) return false;
  const maxCellArea = 2 * otherAreas.reduce((max, cellArea) => Math.max(max, cellArea));
  const componentAreas = listComponentAreas(mask, lastCell).filter((size) => size >= medianArea / 4);
  const labelGap = labels[lastCell] - labels[lastCell - 1];
  const hasZeroBackground = area.reduce((sum, cellArea) => sum + cellArea) < 0.99 * width * height;
  // If the numbering reaches the maximum, touching cells may have merged into one large component.
  if (labelGap === 1 || (labelGap <= MAX_LABEL_GAP && hasZeroBackground))
    return componentAreas.length >= 2 || area[lastCell] > maxCellArea;
  return hasZeroBackground && componentAreas.length >= 3 && componentAreas.every((size) => size <= maxCellArea);
}

function listComponentAreas(mask: Mask, cell: number): number[] {
  const areaByRoot = new Map<number, number>();
  labelCellComponents(mask).forEach((root, run) => {
    if (mask.runCell[run] === cell)
      areaByRoot.set(root, (areaByRoot.get(root) ?? 0) + mask.runEnd[run] - mask.runStart[run]);
  });
  return [...areaByRoot.values()];
}

/** Returns whether the labels above 2^24 are all float32 values, and most of them are consecutive float32 values. */
function hasRoundedLabels(labels: Uint32Array): boolean {
  const highLabels = labels.filter((label) => label >= FLOAT32_INTEGER_LIMIT);
  if (highLabels.length < MIN_ROUNDED_LABELS || highLabels.some((label) => Math.fround(label) !== label)) return false;
  const floatBits = new Uint32Array(Float32Array.from(highLabels).buffer);
  return 2 * floatBits.filter((bits, index) => bits === floatBits[index - 1] + 1).length > highLabels.length;
}
