import { createBinaryPlane, invertPlane, type Plane } from "./plane.ts";

export interface PlaneComponents {
  /**
   * Each pixel's component label, or 0 for background. Components are numbered from 1, in raster order of their first
   * pixels.
   */
  readonly labels: Uint32Array;
  /** Pixel count of each component, indexed by label. Entry 0 is 0. */
  readonly areas: number[];
}

/** Labels the connected components of equal nonzero value in `plane`, by scanline flood fill. */
export function labelPlaneComponents(plane: Plane, width: number, connectivity: 4 | 8 = 4): PlaneComponents {
  const labels = new Uint32Array(plane.length);
  const areas = [0];
  const stack: number[] = [];
  const diagonalMargin = connectivity === 8 ? 1 : 0;
  const queueRuns = (scanStart: number, scanEnd: number, value: number) => {
    for (let pixel = scanStart; pixel < scanEnd; pixel++) {
      if (plane[pixel] === value && labels[pixel] === 0 && (pixel === scanStart || plane[pixel - 1] !== value)) {
        stack.push(pixel);
      }
    }
  };
  const fillRun = (pixel: number) => {
    const value = plane[pixel];
    const rowStart = pixel - (pixel % width);
    let start = pixel;
    let end = pixel + 1;
    while (start > rowStart && plane[start - 1] === value) start--;
    while (end < rowStart + width && plane[end] === value) end++;
    labels.fill(areas.length - 1, start, end);
    areas[areas.length - 1] += end - start;
    const scanStart = Math.max(start - diagonalMargin, rowStart);
    const scanEnd = Math.min(end + diagonalMargin, rowStart + width);
    if (rowStart > 0) queueRuns(scanStart - width, scanEnd - width, value);
    if (rowStart + width < plane.length) queueRuns(scanStart + width, scanEnd + width, value);
  };
  for (let seed = 0; seed < plane.length; seed++) {
    if (plane[seed] === 0 || labels[seed] !== 0) continue;
    areas.push(0);
    for (let pixel: number | undefined = seed; pixel !== undefined; pixel = stack.pop()) {
      if (labels[pixel] === 0) fillRun(pixel);
    }
  }
  return { labels, areas };
}

/** Returns a binary plane of the connected components that have at least `minArea` pixels. */
export function removeSmallComponents(
  plane: Plane,
  width: number,
  minArea: number,
  connectivity: 4 | 8 = 4,
): Uint8Array {
  const { labels, areas } = labelPlaneComponents(plane, width, connectivity);
  return createBinaryPlane(plane.length, (pixel) => labels[pixel] !== 0 && areas[labels[pixel]] >= minArea);
}

/**
 * Returns a binary plane with each hole of fewer than `areaThreshold` pixels filled. A hole is a background component
 * that does not touch the image border.
 */
export function fillHoles(plane: Plane, width: number, areaThreshold = Infinity): Uint8Array {
  const { labels, areas } = labelPlaneComponents(invertPlane(plane), width);
  const isFilled = areas.map((area) => area < areaThreshold);
  for (let x = 0; x < width; x++) isFilled[labels[x]] = isFilled[labels[plane.length - 1 - x]] = false;
  for (let rowStart = 0; rowStart < plane.length; rowStart += width)
    isFilled[labels[rowStart]] = isFilled[labels[rowStart + width - 1]] = false;
  return createBinaryPlane(plane.length, (pixel) => plane[pixel] !== 0 || isFilled[labels[pixel]]);
}
