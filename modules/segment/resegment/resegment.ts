import type { Window } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { MaskBuilder } from "../../data/mask-builder.ts";
import type { CellGeometry } from "../../data/mask-geometry.ts";
import { generateUnusedLabels } from "../../data/mask-repair.ts";
import { countForeground, createBinaryPlane } from "../../morphology/plane.ts";
import { type CellPatch, cropToWindow, getPaddedBoundingBox, readCellIndices } from "./cell-patch.ts";
import { countNuclei, cutAtMembranes, type ResegmentationStages, splitCell } from "./divide.ts";
import type { ResegmentationRules } from "./rules.ts";

const MIN_CIRCULARITY = 0.15;

/**
 * Returns whether a region is too small to be a cell, or is large with low circularity, as the gaps between cells are.
 */
function isDebris({ inside, window }: CellPatch, rules: ResegmentationRules): boolean {
  const area = countForeground(inside);
  return (
    area < rules.minCellArea ||
    (area > rules.largeCellArea && computeCircularity(inside, window.width) < MIN_CIRCULARITY)
  );
}

/**
 * Returns the circularity, which is 1 for a disk. By Crofton's formula, the perimeter is π/4 times the boundary edge
 * count.
 */
function computeCircularity(inside: Uint8Array, width: number): number {
  let boundaryEdgeCount = 0;
  for (let pixel = width; pixel < inside.length; pixel++) {
    boundaryEdgeCount += (inside[pixel] ^ inside[pixel - 1]) + (inside[pixel] ^ inside[pixel - width]);
  }
  const perimeter = (Math.PI / 4) * boundaryEdgeCount;
  return (4 * Math.PI * countForeground(inside)) / (perimeter * perimeter);
}

/** A mask and the data that resegmentation uses. `membrane` and `mucin` are binary planes of the mask's size. */
export interface ResegmentationInputs {
  readonly mask: Mask;
  readonly geometry: CellGeometry;
  readonly membrane: Uint8Array;
  readonly mucin?: Uint8Array;
  readonly nuclei?: Mask;
  readonly rules: ResegmentationRules;
}

interface FilterOptions {
  readonly keepWithoutNucleus: boolean;
  readonly keepDebris: boolean;
}

/** Extracts the patch of one cell. `cell` is an index into the mask's labels. */
function extractPatch(
  { mask, geometry, membrane, mucin, nuclei, rules }: ResegmentationInputs,
  cell: number,
): CellPatch {
  const window = getPaddedBoundingBox(geometry, cell, rules);
  const cells = readCellIndices(mask, window);
  return {
    window,
    inside: createBinaryPlane(cells.length, (pixel) => cells[pixel] === cell + 1),
    membrane: cropToWindow(membrane, mask.width, window),
    nuclei: nuclei ? readCellIndices(nuclei, window) : new Uint32Array(cells.length),
    mucin: mucin && cropToWindow(mucin, mask.width, window),
  };
}

/**
 * Returns the intermediate results of the first round for `cell`, or undefined if it has too little internal membrane.
 */
export function computeResegmentationStages(
  inputs: ResegmentationInputs,
  cell: number,
): (CellPatch & ResegmentationStages) | undefined {
  const patch = extractPatch(inputs, cell);
  const stages = cutAtMembranes(patch, inputs.rules);
  return stages && { ...patch, ...stages };
}

/** The new labels of a cell's pixels. */
interface Relabeling {
  readonly window: Window;
  readonly labels: Uint32Array;
}

/**
 * Splits and filters the cells of `inputs.mask`. Of a split cell's regions, the one with the most nuclei keeps the
 * cell's label, and ties resolve to the largest region.
 */
export function resegmentMask(inputs: ResegmentationInputs, options: FilterOptions): Mask {
  const { mask, rules } = inputs;
  const labelGenerator = generateUnusedLabels(mask.labels);
  const relabelings = new Map<number, Relabeling>();
  let isAnyCellCut = false;
  for (let cell = 0; cell < mask.labels.length; cell++) {
    const patch = extractPatch(inputs, cell);
    const parts = splitCell(patch, rules);
    const retainedParts = parts.filter((part) => options.keepDebris || !isDebris(part, rules));
    if (parts.length === 1 && retainedParts.length === 1) continue;
    isAnyCellCut ||= parts.length > 1;
    const relabeling = { window: patch.window, labels: new Uint32Array(patch.inside.length) };
    for (const [rank, part] of rankParts(retainedParts, rules, options).entries()) {
      writeLabel(relabeling, part, rank === 0 ? mask.labels[cell] : labelGenerator.next().value);
    }
    relabelings.set(cell, relabeling);
  }
  return relabelings.size === 0
    ? mask
    : applyRelabelings(mask, relabelings).finish(isAnyCellCut ? undefined : mask.origin);
}

function rankParts(parts: CellPatch[], rules: ResegmentationRules, { keepWithoutNucleus }: FilterOptions): CellPatch[] {
  return parts
    .map((part) => ({ part, nuclei: countNuclei(part, rules), area: countForeground(part.inside) }))
    .filter(({ nuclei }) => keepWithoutNucleus || nuclei > 0)
    .sort((a, b) => b.nuclei - a.nuclei || b.area - a.area)
    .map(({ part }) => part);
}

function writeLabel({ window: cellWindow, labels }: Relabeling, { window, inside }: CellPatch, label: number): void {
  for (let y = 0, pixel = 0; y < window.height; y++) {
    const start = (window.y - cellWindow.y + y) * cellWindow.width + window.x - cellWindow.x;
    for (let x = 0; x < window.width; x++, pixel++) if (inside[pixel] !== 0) labels[start + x] = label;
  }
}

function applyRelabelings(mask: Mask, relabelings: Map<number, Relabeling>): MaskBuilder {
  const builder = new MaskBuilder(mask.width);
  const row = new Uint32Array(mask.width);
  for (let y = 0; y < mask.height; y++) {
    for (let run = mask.firstRun[y]; run < mask.firstRun[y + 1]; run++) {
      const [start, end, relabeling] = [mask.runStart[run], mask.runEnd[run], relabelings.get(mask.runCell[run])];
      if (relabeling) {
        const offset = (y - relabeling.window.y) * relabeling.window.width - relabeling.window.x;
        row.set(relabeling.labels.subarray(offset + start, offset + end), start);
      } else row.fill(mask.labels[mask.runCell[run]], start, end);
    }
    builder.addRows(row);
    row.fill(0);
  }
  return builder;
}
