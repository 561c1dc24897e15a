/** A row-major pixel array whose nonzero values are foreground. Functions take its width as a separate argument. */
export type Plane = Uint8Array | Uint16Array | Uint32Array;

/** Returns a plane of `pixelCount` pixels that is 1 where `predicate` is true, and 0 elsewhere. */
export function createBinaryPlane(pixelCount: number, predicate: (pixel: number) => boolean): Uint8Array {
  const result = new Uint8Array(pixelCount);
  for (let pixel = 0; pixel < pixelCount; pixel++) if (predicate(pixel)) result[pixel] = 1;
  return result;
}

export function invertPlane(plane: Plane): Uint8Array {
  const result = new Uint8Array(plane.length);
  for (let pixel = 0; pixel < plane.length; pixel++) if (plane[pixel] === 0) result[pixel] = 1;
  return result;
}

export function countForeground(plane: Plane): number {
  let count = 0;
  for (let pixel = 0; pixel < plane.length; pixel++) if (plane[pixel] !== 0) count++;
  return count;
}
