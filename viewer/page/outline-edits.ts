import type { Point } from "../../modules/data/annotations.ts";
import type { Window } from "../../modules/data/image.ts";
import { rasterizeShape } from "../../modules/data/rasterize.ts";

/** Minimum area in pixels of a cell that an edit creates or leaves behind. */
const MIN_CELL_AREA = 4;

/** Outlines as one label per pixel of `window`, in row-major order, with 0 for background. */
export interface LabelWindow {
  readonly window: Window;
  readonly labels: Uint32Array;
}

/** Returns the labels after a stroke along `path`, which is in image coordinates, or undefined if nothing changes. */
export type OutlineEdit = (outlines: LabelWindow, path: readonly Point[]) => Uint32Array | undefined;

function listShapePixels({ x, y, width, height }: Window, kind: "line" | "area", path: readonly Point[]): number[] {
  const pixels: number[] = [];
  for (const [row, start, end] of rasterizeShape({ kind, paths: [path] })) {
    if (row < y || row >= y + height) continue;
    for (let column = Math.max(start, x); column < Math.min(end, x + width); column++)
      pixels.push((row - y) * width + column - x);
  }
  return pixels;
}

const collectLabels = (labels: Uint32Array, pixels: readonly number[]) =>
  new Set(pixels.map((pixel) => labels[pixel]).filter(Boolean));
const findUnusedLabel = (labels: Uint32Array) => labels.reduce((max, label) => Math.max(max, label), 0) + 1;

function listNeighbors({ width, height }: Window, pixel: number): number[] {
  const column = pixel % width;
  return [column > 0 ? pixel - 1 : -1, column < width - 1 ? pixel + 1 : -1, pixel - width, pixel + width].filter(
    (neighbor) => neighbor >= 0 && neighbor < width * height,
  );
}

/** Returns the 4-connected components of the pixels that have `label`, from largest to smallest. */
function listComponents({ window, labels }: LabelWindow, label: number): number[][] {
  const unvisited = new Set<number>();
  for (let pixel = labels.indexOf(label); pixel >= 0; pixel = labels.indexOf(label, pixel + 1)) unvisited.add(pixel);
  const components: number[][] = [];
  for (const seed of unvisited) {
    const component = [seed];
    unvisited.delete(seed);
    for (const pixel of component)
      for (const neighbor of listNeighbors(window, pixel)) if (unvisited.delete(neighbor)) component.push(neighbor);
    components.push(component);
  }
  return components.sort((a, b) => b.length - a.length);
}

/** Deletes each cell that the stroke touches. */
export const deleteCells: OutlineEdit = ({ window, labels }, path) => {
  const deleted = collectLabels(labels, listShapePixels(window, "line", path));
  return deleted.size > 0 ? labels.map((label) => (deleted.has(label) ? 0 : label)) : undefined;
};

/** Merges the cells that the stroke touches. If they are not adjacent, the background under the stroke joins them. */
export const mergeCells: OutlineEdit = ({ window, labels }, path) => {
  const pixels = listShapePixels(window, "line", path);
  const merged = collectLabels(labels, pixels);
  if (merged.size < 2) return undefined;
  const [target] = merged;
  const result = labels.map((label) => (merged.has(label) ? target : label));
  // A background pixel between two of the cells was their border, which must not remain inside the merged cell.
  for (let pixel = 0; pixel < labels.length; pixel++) {
    if (labels[pixel] !== 0) continue;
    const isBetween = (step: number) =>
      merged.has(labels[pixel - step]) &&
      merged.has(labels[pixel + step]) &&
      labels[pixel - step] !== labels[pixel + step];
    if (isBetween(1) || isBetween(window.width)) result[pixel] = target;
  }
  if (listComponents({ window, labels: result }, target).length > 1)
    for (const pixel of pixels.flatMap((center) => [center, ...listNeighbors(window, center)]))
      result[pixel] ||= target;
  return result;
};

/** Splits each cell that the stroke crosses completely. The pixels under the stroke go to the nearest part. */
export const splitCells: OutlineEdit = ({ window, labels }, path) => {
  const cutPixels = listShapePixels(window, "line", path);
  const cutLabels = labels.slice();
  for (const pixel of cutPixels) cutLabels[pixel] = 0;
  const result = labels.slice();
  const firstNewLabel = findUnusedLabel(labels);
  let nextLabel = firstNewLabel;
  for (const label of collectLabels(labels, cutPixels)) {
    const parts = listComponents({ window, labels: cutLabels }, label).filter(({ length }) => length >= MIN_CELL_AREA);
    if (parts.length < 2) continue;
    for (const part of parts) {
      for (const pixel of part) result[pixel] = nextLabel;
      nextLabel++;
    }
    const queue = parts.flat();
    for (const pixel of queue) {
      for (const neighbor of listNeighbors(window, pixel)) {
        if (result[neighbor] !== label) continue;
        result[neighbor] = result[pixel];
        queue.push(neighbor);
      }
    }
  }
  return nextLabel > firstNewLabel ? result : undefined;
};

/**
 * Adds the cell that the stroke encloses. A cell that loses over half of its area to the new cell is replaced, and any
 * other keeps only its largest remaining part.
 */
export const drawCell: OutlineEdit = ({ window, labels }, path) => {
  const pixels = path.length >= 3 ? listShapePixels(window, "area", path) : [];
  if (pixels.length < MIN_CELL_AREA) return undefined;
  const result = labels.slice();
  const newLabel = findUnusedLabel(labels);
  for (const pixel of pixels) result[pixel] = newLabel;
  for (const label of collectLabels(labels, pixels)) {
    const components = listComponents({ window, labels: result }, label);
    const lostArea = pixels.filter((pixel) => labels[pixel] === label).length;
    const isKept = components[0]?.length >= Math.max(lostArea, MIN_CELL_AREA);
    for (const pixel of components.slice(isKept ? 1 : 0).flat()) result[pixel] = 0;
  }
  return result;
};
