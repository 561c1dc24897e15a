/** Returns whether a pixel, which may be outside the image, belongs to the shape. */
export type ShapePredicate = (x: number, y: number) => boolean;

/**
 * Returns the bilinearly interpolated value at `x`, `y` of `shape` after it is scaled by `scale` about `centerX`,
 * `centerY`.
 */
export function sampleScaledShape(
  shape: ShapePredicate,
  [centerX, centerY]: number[],
  scale: number,
  x: number,
  y: number,
): number {
  const [u, v] = [centerX + (x - centerX) / scale, centerY + (y - centerY) / scale];
  const [left, top] = [Math.floor(u), Math.floor(v)];
  const interpolateRow = (row: number) => (1 - u + left) * +shape(left, row) + (u - left) * +shape(left + 1, row);
  return (1 - v + top) * interpolateRow(top) + (v - top) * interpolateRow(top + 1);
}

const OFFSETS = [-4, -3, -2, -1, 0, 1, 2, 3, 4];
export const OCTAGON_OFFSETS = OFFSETS.flatMap((x) => OFFSETS.map((y) => [x, y])).filter(
  ([x, y]) => Math.abs(x) + Math.abs(y) <= 5,
);

function memoizeShape(shape: ShapePredicate): ShapePredicate {
  const cache = new Map<number, boolean>();
  return (x, y) => cache.get(1000 * y + x) ?? (cache.set(1000 * y + x, shape(x, y)).get(1000 * y + x) as boolean);
}

export function computeOctagonOpening(shape: ShapePredicate): ShapePredicate {
  const isInside = memoizeShape(shape);
  const isInErosion = memoizeShape((x, y) => OCTAGON_OFFSETS.every(([dx, dy]) => isInside(x + dx, y + dy)));
  return (x, y) => isInside(x, y) && OCTAGON_OFFSETS.some(([dx, dy]) => isInErosion(x + dx, y + dy));
}

/** Counts the pixels that are 8-adjacent to a pixel of another cell. */
export function countContactPixels(pixels: Uint32Array, width: number): number {
  return pixels.filter((label, index) =>
    [-1, 0, 1].some((dx) =>
      [-width, 0, width].some((dy) => {
        const column = (index % width) + dx;
        const other = column >= 0 && column < width ? pixels[index + dx + dy] : 0;
        return label > 0 && other > 0 && other !== label;
      }),
    ),
  ).length;
}
