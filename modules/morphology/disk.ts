import { invertPlane, type Plane } from "./plane.ts";

/** Returns the binary dilation of `plane` by a Euclidean disk of `radius`, in time independent of `radius`. */
export function dilate(plane: Plane, width: number, radius: number): Uint8Array {
  const maxRowDistance = Math.min(Math.floor(radius) + 1, plane.length / width);
  const rowDistances = computeColumnDistances(plane, width, maxRowDistance);
  // Entry dy is the number of pixels that the disk covers at row offset dy, from its center column outward.
  const halfWidths = Int32Array.from({ length: maxRowDistance + 1 }, (_, dy) =>
    dy < maxRowDistance ? Math.min(Math.floor(Math.sqrt(radius * radius - dy * dy)) + 1, width) : 0,
  );
  const result = new Uint8Array(plane.length);
  for (let start = 0; start < plane.length; start += width) {
    for (let pixel = start, remainingWidth = 0; pixel < start + width; pixel++) {
      remainingWidth = Math.max(remainingWidth - 1, halfWidths[rowDistances[pixel]]);
      if (remainingWidth > 0) result[pixel] = 1;
    }
    for (let pixel = start + width - 1, remainingWidth = 0; pixel >= start; pixel--) {
      remainingWidth = Math.max(remainingWidth - 1, halfWidths[rowDistances[pixel]]);
      if (remainingWidth > 0) result[pixel] = 1;
    }
  }
  return result;
}

/** Returns the binary erosion of `plane` by a disk of `radius`. Pixels outside the image count as foreground. */
export function erode(plane: Plane, width: number, radius: number): Uint8Array {
  return invertPlane(dilate(invertPlane(plane), width, radius));
}

export function computeOpening(plane: Plane, width: number, radius: number): Uint8Array {
  return dilate(erode(plane, width, radius), width, radius);
}

export function computeClosing(plane: Plane, width: number, radius: number): Uint8Array {
  return erode(dilate(plane, width, radius), width, radius);
}

/** Returns each pixel's distance to the nearest foreground pixel in its column, clamped to `maxDistance`. */
function computeColumnDistances(plane: Plane, width: number, maxDistance: number): Plane {
  const distances = new (maxDistance < 256 ? Uint8Array : Uint32Array)(plane.length);
  for (let pixel = 0; pixel < plane.length; pixel++) {
    if (plane[pixel] === 0)
      distances[pixel] = pixel < width ? maxDistance : Math.min(distances[pixel - width] + 1, maxDistance);
  }
  for (let pixel = plane.length - width - 1; pixel >= 0; pixel--) {
    if (distances[pixel + width] < distances[pixel]) distances[pixel] = distances[pixel + width] + 1;
  }
  return distances;
}
