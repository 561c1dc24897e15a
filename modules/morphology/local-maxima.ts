import { computeLevelHistogram } from "./levels.ts";

/**
 * Returns the indices of the nonzero pixels of `heights` in descending order of height, by counting sort. Pixels of
 * equal height are in raster order.
 */
function sortPixelsByHeight(heights: Uint8Array): Uint32Array {
  const starts = computeLevelHistogram(heights);
  let total = 0;
  for (let level = 255; level > 0; level--) [starts[level], total] = [total, total + starts[level]];
  const order = new Uint32Array(total);
  for (let pixel = 0; pixel < heights.length; pixel++) if (heights[pixel] > 0) order[starts[heights[pixel]]++] = pixel;
  return order;
}

/**
 * Returns a plane with one labeled pixel per local maximum, numbered in raster order. The highest maximum of each
 * 4-connected nonzero component is always included. A lower maximum is included if `isProminent` returns true for its
 * height and the height of the highest saddle that connects it to a higher maximum.
 */
export function findLocalMaxima(
  heights: Uint8Array,
  width: number,
  isProminent: (peakHeight: number, saddleHeight: number) => boolean,
): Uint32Array {
  // This union-find forest holds parent indices plus 1, and 0 for unvisited pixels. A root is its component's highest
  // pixel.
  const parent = new Uint32Array(heights.length);
  const findRoot = (pixel: number) => {
    let root = pixel;
    while (parent[root] !== root + 1) {
      parent[root] = parent[parent[root] - 1];
      root = parent[root] - 1;
    }
    return root;
  };
  const maxima: number[] = [];
  const mergeComponents = (pixel: number, neighbor: number) => {
    if (parent[neighbor] === 0) return;
    const root = findRoot(pixel);
    const neighborRoot = findRoot(neighbor);
    if (root === neighborRoot) return;
    const lowerRoot = (heights[root] - heights[neighborRoot] || neighborRoot - root) < 0 ? root : neighborRoot;
    if (heights[lowerRoot] > heights[pixel] && isProminent(heights[lowerRoot], heights[pixel])) maxima.push(lowerRoot);
    parent[lowerRoot] = root + neighborRoot - lowerRoot + 1;
  };
  const order = sortPixelsByHeight(heights);
  for (const pixel of order) {
    parent[pixel] = pixel + 1;
    if (pixel >= width) mergeComponents(pixel, pixel - width);
    if (pixel % width > 0) mergeComponents(pixel, pixel - 1);
    if ((pixel + 1) % width > 0) mergeComponents(pixel, pixel + 1);
    if (pixel + width < heights.length) mergeComponents(pixel, pixel + width);
  }
  for (const pixel of order) if (parent[pixel] === pixel + 1) maxima.push(pixel);
  const labels = parent.fill(0);
  for (const [index, pixel] of Uint32Array.from(maxima).sort().entries()) labels[pixel] = index + 1;
  return labels;
}
