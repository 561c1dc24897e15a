import { type Image, imageFromPlanes, type Pixels, type PixelsConstructor } from "../../../modules/data/image.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import { decodeMask } from "../masks/fixtures.ts";

export type Shape = (x: number, y: number) => boolean;

/** Returns a rectangle. `right` and `bottom` are exclusive. */
export const createBox =
  (left: number, top: number, right: number, bottom: number): Shape =>
  (x, y) =>
    x >= left && x < right && y >= top && y < bottom;

export const createDisk =
  (centerX: number, centerY: number, radius: number): Shape =>
  (x, y) =>
    Math.hypot(x - centerX, y - centerY) <= radius;

export const uniteShapes =
  (...shapes: Shape[]): Shape =>
  (x, y) =>
    shapes.some((shape) => shape(x, y));

export const subtractShape =
  (shape: Shape, removed: Shape): Shape =>
  (x, y) =>
    shape(x, y) && !removed(x, y);

/** Returns a line segment that is 5 pixels thick. */
export function createStroke(fromX: number, fromY: number, toX: number, toY: number): Shape {
  const [dx, dy] = [toX - fromX, toY - fromY];
  return (x, y) => {
    const t = Math.max(0, Math.min(1, ((x - fromX) * dx + (y - fromY) * dy) / (dx ** 2 + dy ** 2)));
    return createDisk(fromX + t * dx, fromY + t * dy, 2.5)(x, y);
  };
}

export function createImage(
  [width, height]: readonly [number, number],
  channels: Record<string, (x: number, y: number) => number>,
  arrayType: PixelsConstructor = Uint8Array,
): Image {
  const planes = Object.values(channels).map(
    (getValue): Pixels =>
      new arrayType(width * height).map((_, pixel) => getValue(pixel % width, Math.floor(pixel / width))),
  );
  return imageFromPlanes({ width, height, channels: Object.keys(channels) }, planes);
}

/** Returns a probability function that is 255 inside `shape` and 0 outside. */
export const toProbability = (shape: Shape) => (x: number, y: number) => (shape(x, y) ? 255 : 0);

export function getLabels(mask: Mask, ...points: [x: number, y: number][]): number[] {
  const pixels = decodeMask(mask);
  return points.map(([x, y]) => pixels[y * mask.width + x]);
}
