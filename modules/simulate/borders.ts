import type { Window } from "../data/image.ts";
import { labelsInWindow } from "../data/mask.ts";
import type { Cell } from "./cell.ts";
import type { Tissue } from "./tissue.ts";

/** Chamfer distance between 4-neighbors, in the units of `BorderDistances.depth`. */
export const CHAMFER_AXIAL_STEP = 5;
const DIAGONAL_STEP = 7;
const MAX_DEPTH = 240;

export interface BorderDistances {
  /** Chamfer distance to the nearest border pixel, clamped to `MAX_DEPTH`. */
  readonly depth: Uint8Array;
  /** The value of `owners` on the other side of the nearest border. */
  readonly neighbors: Uint16Array;
}

/**
 * Computes the 5-7 chamfer distance to the cell borders in a square of `side` by `side` pixels. The results for the
 * outermost pixels are invalid.
 */
export function computeBorderDistances(owners: Uint16Array, side: number): BorderDistances {
  const depth = new Uint8Array(owners.length).fill(MAX_DEPTH);
  const neighbors = new Uint16Array(owners.length);
  const first = side + 1;
  const last = owners.length - side - 2;
  for (let pixel = first; pixel <= last; pixel++) {
    const owner = owners[pixel];
    let neighbor = owners[pixel - 1];
    if (neighbor === owner) neighbor = owners[pixel + 1];
    if (neighbor === owner) neighbor = owners[pixel - side];
    if (neighbor === owner) neighbor = owners[pixel + side];
    if (neighbor === owner) continue;
    depth[pixel] = 0;
    neighbors[pixel] = neighbor;
  }
  propagateDistances({ depth, neighbors }, first, last + 1, 1, side);
  propagateDistances({ depth, neighbors }, last, first - 1, -1, -side);
  return { depth, neighbors };
}

function propagateDistances(
  { depth, neighbors }: BorderDistances,
  start: number,
  end: number,
  columnStep: number,
  rowStep: number,
): void {
  for (let pixel = start; pixel !== end; pixel += columnStep) {
    if (depth[pixel] === 0) continue;
    const above = pixel - rowStep;
    const straight = depth[pixel - columnStep] < depth[above] ? pixel - columnStep : above;
    const diagonal = depth[above - 1] < depth[above + 1] ? above - 1 : above + 1;
    const straightDepth = depth[straight] + CHAMFER_AXIAL_STEP;
    const diagonalDepth = depth[diagonal] + DIAGONAL_STEP;
    const minDepth = Math.min(straightDepth, diagonalDepth);
    if (minDepth >= depth[pixel]) continue;
    depth[pixel] = minDepth;
    neighbors[pixel] = neighbors[straightDepth < diagonalDepth ? straight : diagonal];
  }
}

export interface PixelCellIndices {
  readonly cells: readonly Cell[];
  /** For each pixel, 1 plus an index into `cells`, or 0. */
  readonly owners: Uint16Array;
}

/**
 * Returns each pixel's cell index in `square`, and its distance to the cell borders within `maxDistance` pixels,
 * including borders outside `square`.
 */
export function computeCellIndicesAndBorders(
  tissue: Tissue,
  square: Window,
  maxDistance: number,
): PixelCellIndices & BorderDistances {
  const margin = Math.ceil(maxDistance) + 2;
  const side = square.width + 2 * margin;
  const { cells, owners } = computeCellIndices(tissue, {
    x: square.x - margin,
    y: square.y - margin,
    width: side,
    height: side,
  });
  const { depth, neighbors } = computeBorderDistances(owners, side);
  const cropMargin = <Plane extends Uint8Array | Uint16Array>(plane: Plane) => {
    for (let row = 0; row < square.height; row++) {
      const start = (row + margin) * side + margin;
      plane.copyWithin(row * square.width, start, start + square.width);
    }
    return plane.slice(0, square.width * square.height) as Plane;
  };
  return { cells, owners: cropMargin(owners), depth: cropMargin(depth), neighbors: cropMargin(neighbors) };
}

/**
 * Returns each pixel's cell index in `window`. Edge pixels are replicated, so that the image border has no membrane.
 */
function computeCellIndices({ mask, cells: allCells }: Tissue, window: Window): PixelCellIndices {
  const [x, y] = [Math.max(window.x, 0), Math.max(window.y, 0)];
  const width = Math.min(window.x + window.width, mask.width) - x;
  const height = Math.min(window.y + window.height, mask.height) - y;
  const labels = labelsInWindow(mask, { x, y, width, height });
  const cells: Cell[] = [];
  const ownerByLabel = new Map([[0, 0]]);
  const owners = new Uint16Array(window.width * window.height);
  for (let row = 0, pixel = 0, previousLabel = 0, owner = 0; row < window.height; row++) {
    const rowStart = Math.min(Math.max(window.y + row - y, 0), height - 1) * width;
    for (let column = window.x - x; column < window.x - x + window.width; column++) {
      const label = labels[rowStart + Math.min(Math.max(column, 0), width - 1)];
      if (label !== previousLabel) {
        owner = ownerByLabel.get(label) ?? cells.push(allCells[label - 1]);
        ownerByLabel.set(label, owner);
        previousLabel = label;
      }
      owners[pixel++] = owner;
    }
  }
  return { cells, owners };
}
