import type { Window } from "../../data/image.ts";
import { labelsInWindow, type Mask } from "../../data/mask.ts";

/**
 * Directions 0 to 3 are right, down, left and up. The opposite of `direction` is `direction ^ 2`, and its bit in a
 * corner's bit mask is `1 << direction`.
 */
const [RIGHT, DOWN] = [0, 1];
const PATH_COMMANDS = ["h", "v", "h-", "v-"];

/**
 * Returns, for each pixel corner, a bit mask of the directions of its incident border edges. `strides[direction]` is
 * the index offset of the adjacent corner in `direction`.
 */
function findBorderEdges(labels: ArrayLike<number>, width: number, height: number, strides: readonly number[]) {
  const corners = new Uint8Array((width + 1) * (height + 1));
  for (let y = 0; y < height; y++) {
    for (let x = 0, pixel = y * width; x < width; x++, pixel++) {
      if (y > 0 && labels[pixel] !== labels[pixel - width]) toggleEdge(corners, pixel + y, RIGHT, strides);
      if (x > 0 && labels[pixel] !== labels[pixel - 1]) toggleEdge(corners, pixel + y, DOWN, strides);
    }
  }
  return corners;
}

function toggleEdge(corners: Uint8Array, from: number, direction: number, strides: readonly number[]): void {
  corners[from] ^= 1 << direction;
  corners[from + strides[direction]] ^= 1 << (direction ^ 2);
}

/**
 * Returns SVG path data, in pixel coordinates, that covers every edge between two different labels. Borders are traced
 * as polylines, because a subpath for each straight segment would triple the path data's size and be much slower to
 * convert to PDF.
 */
export function traceLabelBorders(labels: ArrayLike<number>, width: number, height: number): string {
  const strides = [1, width + 1, -1, -width - 1];
  const corners = findBorderEdges(labels, width, height, strides);
  const commands: string[] = [];
  for (let start = 0; start < corners.length; start++) {
    while (corners[start] !== 0) {
      commands.push(`M${start % (width + 1)} ${Math.floor(start / (width + 1))}`);
      for (let corner = start; corners[corner] !== 0;) {
        const direction = 31 - Math.clz32(corners[corner]);
        let length = 0;
        for (; corners[corner] & (1 << direction); corner += strides[direction], length++)
          toggleEdge(corners, corner, direction, strides);
        commands.push(PATH_COMMANDS[direction] + length);
      }
    }
  }
  return commands.join("");
}

/** Returns SVG path data for the cell outlines of `mask` in `window`, in pixels from the window's top left corner. */
export function traceMaskOutlines(mask: Mask, window: Window): string {
  return traceLabelBorders(labelsInWindow(mask, window), window.width, window.height);
}
