import { InputError } from "../../engine/module/index.ts";
import { median } from "../numerics/statistics.ts";
import { findDistantFragments, labelConnectedComponents } from "./connected-components.ts";
import type { Mask } from "./mask.ts";
import { type CellGeometry, computeCellGeometry } from "./mask-geometry.ts";
import { assertNoLabelLoss } from "./mask-label-loss.ts";

/**
 * Throws an InputError if `mask` is empty or binary, or has clipped labels, a nonzero background label or a label with
 * distant fragments. The running time is linear in the number of runs. If `mask.checked` is set, only the test for an
 * empty mask runs.
 */
export function assertValidMask(mask: Mask, cachedGeometry?: CellGeometry): void {
  assertHasCells(mask);
  if (mask.checked) return;
  const geometry = cachedGeometry ?? computeCellGeometry(mask);
  assertNoLabelLoss(mask, geometry);
  assertNoBackgroundLabel(mask, geometry);
  assertNotBinary(mask);
  assertNoDistantFragments(mask, geometry);
}

export function assertHasCells({ labels, width, height }: Mask): void {
  if (labels.length > 0) return;
  throw new InputError(
    `The mask is empty: all its ${width} by ${height} pixels are background. ` +
      "Check that the segmentation found cells, or leave this sample out.",
  );
}

/** Formats the two ways to request a repair. The first is available in every pipeline. */
const formatRepair = (setting: string, value: number | boolean) =>
  `end the mask's path with #${setting}=${value} (for a mask that a step produces, set "${setting}" of check-mask to ${value})`;

/** Minimum image area, in pixels, for background detection. Area fractions are uninformative in a smaller image. */
const MIN_IMAGE_PIXELS = 100;
/** Minimum fraction of the image that a background label covers. */
const MIN_BACKGROUND_FRACTION = 0.02;
/** The multiple of the median area that is suggested as `max_area`. */
const SUGGESTED_MAX_AREA_RATIO = 10;

/** Throws an InputError if a label appears to be background instead of a cell. */
export function assertNoBackgroundLabel(mask: Mask, geometry: CellGeometry): void {
  const { area } = geometry;
  const pixelCount = mask.width * mask.height;
  if (pixelCount < MIN_IMAGE_PIXELS) return;
  const largeCells: number[] = [];
  for (let cell = 0; cell < area.length; cell++)
    if (area[cell] >= MIN_BACKGROUND_FRACTION * pixelCount) largeCells.push(cell);
  const cell = largeCells
    .sort((a, b) => area[b] - area[a])
    .find((candidate) => isLikelyBackground(mask, geometry, candidate));
  if (cell === undefined) return;
  const label = mask.labels[cell];
  const maxArea = Math.round(SUGGESTED_MAX_AREA_RATIO * median(area));
  const countLabelsAbove = (limit: number) => area.filter((cellArea) => cellArea > limit).length;
  const remedy =
    countLabelsAbove(2 * maxArea) > 1
      ? `${countLabelsAbove(maxArea)} labels have over ${SUGGESTED_MAX_AREA_RATIO} times the median area, as when each ` +
        `background region has its own label. To clear them all, ${formatRepair("max_area", maxArea)}.`
      : `If it is, ${formatRepair("background", label)}.`;
  throw new InputError(
    `Label ${label} covers ${Math.round((100 * area[cell]) / pixelCount)}% of the mask, so it looks like background ` +
      `and not a cell. ${remedy}`,
  );
}

/**
 * Returns whether `cell` appears to be background: either it spans a mask that has almost no zero pixels, or the mask
 * has more than five cells and the area of `cell` is a large multiple of their median area. The less `cell` is shaped
 * like a cell, the lower is the required multiple.
 */
function isLikelyBackground({ width, height, runCell }: Mask, geometry: CellGeometry, cell: number): boolean {
  const { area, left, right, top, bottom } = geometry;
  const isFullyLabeled = area.reduce((sum, cellArea) => sum + cellArea) > 0.99 * width * height;
  const surroundsOthers = coversFullExtent(left, right, cell) && coversFullExtent(top, bottom, cell);
  const isLargest = area.every((cellArea) => cellArea <= area[cell]);
  if (isLargest && surroundsOthers && isFullyLabeled && Math.min(width, height) >= 5) return true;
  const ratioToMedian = area.length > 5 ? area[cell] / median(area) : 1;
  if (ratioToMedian < 20) return false;
  if (surroundsOthers || area[cell] >= 0.25 * width * height) return true;
  // A convex cell has one run per row, whereas the space between cells has several.
  const runCount = runCell.reduce((count, owner) => count + Number(owner === cell), 0);
  if (runCount >= 2 * (bottom[cell] - top[cell])) return ratioToMedian >= 50;
  const touchedEdges = [left[cell] === 0, top[cell] === 0, right[cell] >= width, bottom[cell] >= height];
  return ratioToMedian >= (touchedEdges.filter(Boolean).length >= 2 ? 100 : 1000);
}

/** Returns whether, along one axis, `cell` covers at least 90% of the extent of all labels. */
function coversFullExtent(starts: Int32Array, ends: Int32Array, cell: number): boolean {
  const totalExtent =
    ends.reduce((max, end) => Math.max(max, end)) - starts.reduce((min, start) => Math.min(min, start));
  return ends[cell] - starts[cell] >= 0.9 * totalExtent;
}

const MIN_BINARY_COMPONENTS = 3;
const MIN_COMPONENT_PIXELS = 4;

/**
 * Returns whether the mask has one label and at least `MIN_BINARY_COMPONENTS` connected components that each have at
 * least `MIN_COMPONENT_PIXELS` pixels.
 */
export function isBinaryMask(mask: Mask): boolean {
  if (mask.labels.length !== 1) return false;
  const sizes = new Float64Array(mask.runCell.length);
  labelConnectedComponents(mask).forEach((root, run) => {
    sizes[root] += mask.runEnd[run] - mask.runStart[run];
  });
  return sizes.filter((size) => size >= MIN_COMPONENT_PIXELS).length >= MIN_BINARY_COMPONENTS;
}

function assertNotBinary(mask: Mask): void {
  if (!isBinaryMask(mask)) return;
  throw new InputError(
    `The mask is binary: all its shapes have the value ${mask.labels[0]}, and each cell needs a label of its own. ` +
      `Export a label image or, to number the shapes, ${formatRepair("relabel", true)}. ` +
      "Cells that touch then count as one.",
  );
}

function assertNoDistantFragments(mask: Mask, geometry: CellGeometry): void {
  const fragments = findDistantFragments(mask, geometry);
  if (fragments.length === 0) return;
  const [{ cell, x, y }] = fragments;
  const otherLabelCount = new Set(fragments.map((fragment) => fragment.cell)).size - 1;
  throw new InputError(
    `Label ${mask.labels[cell]} is in distant pieces: one starts in row ${geometry.top[cell]}, and another at ` +
      `x ${x}, y ${y}.${otherLabelCount > 0 ? ` Other labels like it: ${otherLabelCount}.` : ""} Tiles may have been stitched without ` +
      `renumbering, or labels may have overflowed 16 bits. To give each piece its own label, ${formatRepair("relabel", true)}.`,
  );
}
