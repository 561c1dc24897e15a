import { keepLargestComponents } from "../data/largest-components.ts";
import type { Mask } from "../data/mask.ts";
import type { Anatomy } from "./anatomy.ts";
import type { Cell } from "./cell.ts";
import { placeCells } from "./place-cells.ts";
import { rasterizeCells } from "./rasterize-cells.ts";

/** The geometry of a tissue section, before staining. */
export interface Tissue {
  readonly anatomy: Anatomy;
  readonly pixelSize: number;
  readonly mask: Mask;
  /** The cells, indexed by label minus 1. */
  readonly cells: readonly Cell[];
}

/** Minimum cell area in square micrometers. Smaller fragments, such as those at the image border, are removed. */
const MIN_CELL_AREA = 6;

/** Generates the smallest square of tissue that contains about `cellCount` cells. */
export function generateTissue(anatomy: Anatomy, cellCount: number, pixelSize: number): Tissue {
  const { placedCells, side } = fillSquare(anatomy, cellCount);
  const outlines = rasterizeCells(anatomy, placedCells, Math.ceil(side / pixelSize), pixelSize);
  const { mask, originalLabels } = keepLargestComponents(outlines, MIN_CELL_AREA / pixelSize ** 2);
  return { anatomy, pixelSize, mask, cells: originalLabels.map((label) => placedCells[label - 1]) };
}

/**
 * Places at least `cellCount` cells, and returns them with the `side` of the square that contains `cellCount` centers.
 */
function fillSquare(anatomy: Anatomy, cellCount: number): { placedCells: Cell[]; side: number } {
  for (let filledSide = Math.sqrt(cellCount * anatomy.areaPerCell) + 40; ; filledSide *= 1.2) {
    const placedCells = placeCells(anatomy, filledSide);
    const insideCells = placedCells.filter(({ x, y }) => x >= 0 && y >= 0);
    const sides = Float64Array.from(insideCells, ({ x, y }) => Math.max(x, y)).sort();
    if (cellCount <= sides.length && sides[cellCount - 1] <= filledSide)
      return { placedCells, side: sides[cellCount - 1] };
  }
}
