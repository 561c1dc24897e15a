import { formatCount, formatTruncatedList } from "../../engine/common/format.ts";
import { InputError } from "../../engine/module/index.ts";
import { median } from "../numerics/statistics.ts";
import { findDistantFragments, labelConnectedComponents } from "./connected-components.ts";
import { addMaskNotes, cellAreas, type Mask } from "./mask.ts";
import { relabelRuns } from "./mask-builder.ts";
import { computeCellGeometry } from "./mask-geometry.ts";
import { assertNoLabelLoss } from "./mask-label-loss.ts";
import { assertHasCells, assertNoBackgroundLabel, isBinaryMask } from "./mask-validation.ts";

const MAX_LABEL = 2 ** 32 - 1;
const MAX_LISTED_LABELS = 10;
/** Maximum area of a stray fragment, as a fraction of the median cell area. */
const MAX_STRAY_AREA_RATIO = 0.25;
/** A mask may have this many stray fragments, or `MAX_STRAYS_PER_CELL` times its cell count if that is more. */
const MAX_STRAY_COUNT = 5;
const MAX_STRAYS_PER_CELL = 0.02;

export interface MaskRepairs {
  /** The label to convert to background, or 0 for none. */
  readonly background: number;
  /** The area in pixels above which a label is converted to background. */
  readonly maxArea?: number;
  /** Whether to assign new labels to distant fragments and to the components of a binary mask. */
  readonly relabel: boolean;
}

/** Applies `repairs` to `mask` and removes its stray fragments. The result has not been validated. */
export function repairMask(mask: Mask, { background, maxArea, relabel }: MaskRepairs): Mask {
  const cells = removeStrayFragments(clearOversizedLabels(clearBackgroundLabel(mask, background), maxArea));
  return relabel ? relabelFragments(cells) : cells;
}

/** Calls `relabelRuns`, and retains the properties that describe the mask's file. */
function replaceLabels(mask: Mask, getLabel: (run: number) => number): Mask {
  const { checked, ...properties } = mask;
  return { ...properties, ...relabelRuns(mask, getLabel) };
}

/**
 * Converts stray fragments, which are the small, distant fragments that manual annotation leaves, to background. The
 * mask is returned unchanged if its distant fragments are many or any is large, because they are then distinct cells.
 */
function removeStrayFragments(mask: Mask): Mask {
  const { labels, runCell, runStart, runEnd } = mask;
  if (labels.length < 2 || mask.checked) return mask;
  const geometry = computeCellGeometry(mask);
  const fragments = findDistantFragments(mask, geometry);
  if (fragments.length === 0 || fragments.length > Math.max(MAX_STRAY_COUNT, MAX_STRAYS_PER_CELL * labels.length))
    return mask;
  const maxStrayArea = MAX_STRAY_AREA_RATIO * median(geometry.area);
  // Fragments are numbered within each cell. Number 0 is the first fragment, which `fragments` does not list.
  const fragmentByRun = new Uint32Array(runCell.length);
  const largestByCell = new Uint32Array(labels.length);
  const descriptions: string[] = [];
  for (const [cell, laterFragments] of Map.groupBy(fragments, (fragment) => fragment.cell)) {
    const areas = [geometry.area[cell]];
    for (const { runs } of laterFragments) {
      for (const run of runs) fragmentByRun[run] = areas.length;
      const area = runs.reduce((sum, run) => sum + runEnd[run] - runStart[run], 0);
      areas.push(area);
      areas[0] -= area;
    }
    const [largestArea, secondArea] = areas.toSorted((a, b) => b - a);
    if (secondArea > Math.min(maxStrayArea, largestArea / 2)) return mask;
    largestByCell[cell] = areas.indexOf(largestArea);
    descriptions.push(`${formatCount(geometry.area[cell] - largestArea, "pixel")} of label ${labels[cell]}`);
  }
  const cleaned = addMaskNotes(
    replaceLabels(mask, (run) => (fragmentByRun[run] === largestByCell[runCell[run]] ? labels[runCell[run]] : 0)),
    `Removed ${formatCount(fragments.length, "stray fragment")}, far from any cell with the same label: ` +
      `${formatTruncatedList(descriptions, MAX_STRAY_COUNT)}.`,
  );
  // The distance threshold depends on the runs, so their removal can make another fragment distant.
  return removeStrayFragments(cleaned);
}

/**
 * Yields the labels that are absent from `usedLabels`, which must be ascending: first the labels above its maximum, and
 * then the remaining unused labels starting at 1.
 */
export function* generateUnusedLabels(usedLabels: Uint32Array): Generator<number, never> {
  for (let label = (usedLabels.at(-1) ?? 0) + 1; label <= MAX_LABEL; label++) yield label;
  for (let label = 1, nextIndex = 0; ; label++) {
    if (usedLabels[nextIndex] === label) nextIndex++;
    else yield label;
  }
}

/** Converts the label `background` to 0. Throws an InputError if `background` is nonzero and absent from `mask`. */
function clearBackgroundLabel(mask: Mask, background: number): Mask {
  if (background === 0) return mask;
  const backgroundCell = mask.labels.indexOf(background);
  if (backgroundCell < 0) {
    throw new InputError(`"background" is ${background}, but no pixel of the mask has that label. The usual one is 0.`);
  }
  return replaceLabels(mask, (run) => (mask.runCell[run] === backgroundCell ? 0 : mask.labels[mask.runCell[run]]));
}

/** Converts each label with more than `maxArea` pixels to 0. */
function clearOversizedLabels(mask: Mask, maxArea: number | undefined): Mask {
  if (maxArea === undefined) return mask;
  const areas = cellAreas(mask);
  const oversizedLabels = Array.from(
    mask.labels.filter((_, cell) => areas[cell] > maxArea),
    String,
  );
  if (oversizedLabels.length === 0) return mask;
  return addMaskNotes(
    replaceLabels(mask, (run) => (areas[mask.runCell[run]] > maxArea ? 0 : mask.labels[mask.runCell[run]])),
    `Converted ${formatCount(oversizedLabels.length, "label")} of over ${formatCount(maxArea, "pixel")} to background: ` +
      `${formatTruncatedList(oversizedLabels, MAX_LISTED_LABELS)}.`,
  );
}

/**
 * Labels the connected components of a binary mask. In any other mask, each label's first fragment retains the label,
 * and each distant fragment is assigned a new label.
 */
function relabelFragments(mask: Mask): Mask {
  assertHasCells(mask);
  const geometry = computeCellGeometry(mask);
  // A clipped label and a background label are also fragmented, and their fragments must not become cells.
  assertNoLabelLoss(mask, geometry);
  assertNoBackgroundLabel(mask, geometry);
  if (isBinaryMask(mask)) return relabelBinaryMask(mask);
  const fragments = findDistantFragments(mask, geometry);
  if (fragments.length === 0) return mask;
  const runLabel = mask.runCell.map((cell) => mask.labels[cell]);
  const newLabels = generateUnusedLabels(mask.labels);
  for (const { runs } of fragments) {
    const label = newLabels.next().value;
    for (const run of runs) runLabel[run] = label;
  }
  return replaceLabels(mask, (run) => runLabel[run]);
}

/** Labels the connected components from 1, in the order of their first runs. */
function relabelBinaryMask(mask: Mask): Mask {
  const roots = labelConnectedComponents(mask);
  const labelByRoot = new Uint32Array(roots.length);
  let componentCount = 0;
  for (const root of roots) labelByRoot[root] ||= ++componentCount;
  return replaceLabels(mask, (run) => labelByRoot[roots[run]]);
}
