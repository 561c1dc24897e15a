import { computeSquaredPixelDistance, findNearestForeground } from "../../morphology/distance.ts";
import { invertPlane } from "../../morphology/plane.ts";
import type { PathEndpoint, SkeletonPaths } from "./paths.ts";
import type { ResegmentationRules } from "./rules.ts";

/** A line that extends a path's endpoint. `pixel` is the index of the line's current last pixel. */
interface Extension {
  readonly end: PathEndpoint;
  pixel: number;
  isActive: boolean;
}

interface Canvas {
  readonly inside: Uint8Array;
  readonly lines: Uint8Array;
  readonly extensionPixels: Uint8Array;
  readonly width: number;
}

/**
 * Returns a binary plane of the lines that extend `endpoints`. Each endpoint is connected to a cell boundary within
 * `rules.maxBorderDistance`, or else to an endpoint within `rules.maxEndpointDistance`, or else is extended in its own
 * direction.
 */
export function extendEndpoints(
  { lines, endpoints, exits }: SkeletonPaths,
  inside: Uint8Array,
  width: number,
  rules: ResegmentationRules,
): Uint8Array {
  const canvas = { inside, lines, width, extensionPixels: new Uint8Array(inside.length) };
  const nearestBackground = findNearestForeground(invertPlane(inside), width);
  for (const exit of exits) drawLine(canvas, exit, nearestBackground[exit]);
  let extensions = endpoints.map((end): Extension => ({ end, pixel: end.pixel, isActive: true }));
  for (const extension of extensions) {
    if (
      computeSquaredPixelDistance(extension.pixel, nearestBackground[extension.pixel], width) >
      rules.maxBorderDistance * rules.maxBorderDistance
    )
      continue;
    drawLine(canvas, extension.pixel, nearestBackground[extension.pixel]);
    extension.isActive = false;
  }
  // All extensions advance one pixel per step, so that two extensions with opposite directions meet at the midpoint
  // between their endpoints.
  for (let step = 1; extensions.length > 0; step++) {
    extensions = extensions.filter(({ isActive }) => isActive);
    joinNearbyExtensions(canvas, extensions, rules.maxEndpointDistance, step > 1);
    for (const extension of extensions) if (extension.isActive) advanceExtension(canvas, extension, step);
  }
  return canvas.extensionPixels;
}

/**
 * Connects `extensions` that are within `maxDistance` pixels, nearest pairs first. The two endpoints of one path are
 * connected only if the path has at least 2 * `maxDistance` pixels, so that it can be a loop with a gap.
 */
function joinNearbyExtensions(canvas: Canvas, extensions: Extension[], maxDistance: number, mustFace: boolean): void {
  const pairs: { first: Extension; second: Extension; distance: number }[] = [];
  for (const [index, first] of extensions.entries()) {
    for (const second of extensions.slice(index + 1)) {
      const distance = Math.sqrt(computeSquaredPixelDistance(first.pixel, second.pixel, canvas.width));
      if (distance > maxDistance || (first.end.pathId === second.end.pathId && first.end.pathLength < 2 * maxDistance))
        continue;
      if (mustFace && first.end.directionX * second.end.directionX + first.end.directionY * second.end.directionY >= 0)
        continue;
      pairs.push({ first, second, distance });
    }
  }
  for (const { first, second } of pairs.sort((a, b) => a.distance - b.distance)) {
    if (!first.isActive || !second.isActive) continue;
    drawLine(canvas, first.pixel, second.pixel);
    first.isActive = second.isActive = false;
  }
}

function advanceExtension({ inside, lines, extensionPixels, width }: Canvas, extension: Extension, step: number): void {
  const { pixel: start, directionX: dx, directionY: dy } = extension.end;
  const distance = step / Math.max(Math.abs(dx), Math.abs(dy));
  const nextPixel = start + Math.round(dx * distance) + width * Math.round(dy * distance);
  const isCut = (pixel: number) => lines[pixel] !== 0 || extensionPixels[pixel] !== 0;
  // Two diagonal lines can cross without sharing a pixel.
  const stepX = (nextPixel % width) - (extension.pixel % width);
  const crossesLine = isCut(extension.pixel + stepX) && isCut(nextPixel - stepX);
  if (inside[nextPixel] === 0 || isCut(nextPixel) || crossesLine) extension.isActive = false;
  else extensionPixels[nextPixel] = 1;
  extension.pixel = nextPixel;
}

function drawLine({ inside, lines, extensionPixels, width }: Canvas, startPixel: number, endPixel: number): void {
  const dx = (endPixel % width) - (startPixel % width);
  const dy = Math.floor(endPixel / width) - Math.floor(startPixel / width);
  const stepCount = Math.max(Math.abs(dx), Math.abs(dy));
  for (let step = 1; step <= stepCount; step++) {
    const pixel = startPixel + Math.round((dx * step) / stepCount) + width * Math.round((dy * step) / stepCount);
    if (inside[pixel] !== 0 && lines[pixel] === 0) extensionPixels[pixel] = 1;
  }
}
