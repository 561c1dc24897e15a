import type { Window } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import type { CellGeometry } from "../../data/mask-geometry.ts";
import { findMaxLabel } from "../../morphology/labels.ts";
import { createBinaryPlane, type Plane } from "../../morphology/plane.ts";
import type { ResegmentationRules } from "./rules.ts";

/** One cell's planes, cropped to its bounding box plus a margin, which may extend beyond the image. */
export interface CellPatch {
  readonly window: Window;
  readonly inside: Uint8Array;
  readonly membrane: Uint8Array;
  /** A distinct positive number for each nucleus, and 0 elsewhere. */
  readonly nuclei: Uint32Array;
  readonly mucin?: Uint8Array;
}

type BoundingBoxes = Pick<CellGeometry, "left" | "right" | "top" | "bottom">;

/** Returns the bounding box of `cell`, padded to include the full width of a membrane on the cell boundary. */
export function getPaddedBoundingBox(
  { left, right, top, bottom }: BoundingBoxes,
  cell: number,
  { rimWidth }: ResegmentationRules,
): Window {
  const margin = Math.ceil(rimWidth) + 1;
  const [x, y] = [left[cell] - margin, top[cell] - margin];
  return { x, y, width: right[cell] + margin - x, height: bottom[cell] + margin - y };
}

/**
 * Returns, for each pixel of `box`, its cell index plus 1, or 0 for background. A binary search finds the first run of
 * each row, because whole-slide rows have many runs.
 */
export function readCellIndices({ height, firstRun, runStart, runEnd, runCell }: Mask, box: Window): Uint32Array {
  const cells = new Uint32Array(box.width * box.height);
  for (let y = Math.max(box.y, 0); y < Math.min(box.y + box.height, height); y++) {
    let run = firstRun[y];
    for (let searchEnd = firstRun[y + 1]; run < searchEnd;) {
      const middle = (run + searchEnd) >>> 1;
      if (runEnd[middle] <= box.x) run = middle + 1;
      else searchEnd = middle;
    }
    const offset = (y - box.y) * box.width - box.x;
    for (; run < firstRun[y + 1] && runStart[run] < box.x + box.width; run++) {
      const end = Math.min(runEnd[run], box.x + box.width);
      cells.fill(runCell[run] + 1, offset + Math.max(runStart[run], box.x), offset + end);
    }
  }
  return cells;
}

/** Copies the pixels of `box` from `plane`. Pixels outside the image are 0. */
export function cropToWindow<P extends Plane>(plane: P, width: number, box: Window): P {
  const pixels = new (plane.constructor as new (length: number) => P)(box.width * box.height);
  const [left, right] = [Math.max(box.x, 0), Math.min(box.x + box.width, width)];
  for (let y = Math.max(box.y, 0); y < Math.min(box.y + box.height, plane.length / width); y++) {
    pixels.set(plane.subarray(y * width + left, y * width + right), (y - box.y) * box.width + left - box.x);
  }
  return pixels;
}

/**
 * Returns one cropped patch per label of `regionLabels`, or only `patch` if there are fewer than two labels. Cropping
 * keeps the cost of splitting many merged cells proportional to their total area.
 */
export function splitPatch(
  patch: CellPatch,
  regionLabels: Uint32Array | undefined,
  rules: ResegmentationRules,
): CellPatch[] {
  const regionCount = regionLabels ? findMaxLabel(regionLabels) : 0;
  if (!regionLabels || regionCount < 2) return [patch];
  const { x, y, width } = patch.window;
  const boxes = computeBoundingBoxes(regionLabels, regionCount, width);
  return Array.from({ length: regionCount }, (_, index) => {
    const box = getPaddedBoundingBox(boxes, index + 1, rules);
    const croppedLabels = cropToWindow(regionLabels, width, box);
    return {
      window: { ...box, x: x + box.x, y: y + box.y },
      inside: createBinaryPlane(croppedLabels.length, (pixel) => croppedLabels[pixel] === index + 1),
      membrane: cropToWindow(patch.membrane, width, box),
      nuclei: cropToWindow(patch.nuclei, width, box),
      mucin: patch.mucin && cropToWindow(patch.mucin, width, box),
    };
  });
}

function computeBoundingBoxes(regionLabels: Uint32Array, regionCount: number, width: number): BoundingBoxes {
  const [left, right, top, bottom] = [width, 0, 0, 0].map((initialValue) =>
    new Int32Array(regionCount + 1).fill(initialValue),
  );
  for (let pixel = 0; pixel < regionLabels.length; pixel++) {
    const region = regionLabels[pixel];
    if (region === 0) continue;
    if (bottom[region] === 0) top[region] = pixel / width;
    bottom[region] = pixel / width + 1;
    left[region] = Math.min(left[region], pixel % width);
    right[region] = Math.max(right[region], (pixel % width) + 1);
  }
  return { left, right, top, bottom };
}
