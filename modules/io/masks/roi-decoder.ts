import type { Point } from "../../data/annotations.ts";
import { DecodeError } from "../codecs/decode-buffer.ts";

export const ROI_SIGNATURE = "Iout";

/** Byte offsets in the big-endian header of an ImageJ ROI. */
const OFFSET = {
  version: 4,
  type: 6,
  top: 8,
  left: 10,
  bottom: 12,
  right: 14,
  pointCount: 16,
  floatBounds: 18,
  longPointCount: 18,
  pathLength: 36,
  subtype: 48,
  options: 50,
  cornerDiameter: 54,
  coordinates: 64,
} as const;
const ROI_TYPE = { polygon: 0, rectangle: 1, oval: 2, freehand: 7, traced: 8, last: 10 } as const;
const [TEXT_SUBTYPE, IMAGE_SUBTYPE] = [1, 4];
const [SPLINE_FLAG, SUBPIXEL_FLAG] = [1, 128];
/** The first format versions with subpixel vertices and with subpixel rectangles. */
const [SUBPIXEL_POINTS_VERSION, SUBPIXEL_BOUNDS_VERSION] = [222, 223];
/** A 16-bit coordinate below this value is an unsigned coordinate above 32,767. */
const MIN_SIGNED_COORDINATE = -5000;
/** The number of points after each segment type of a Java path: move, line, quadratic curve, cubic curve and close. */
const SEGMENT_POINT_COUNTS = [1, 1, 2, 3, 0];
const CURVE_STEPS = 32;

/** The area that an ROI encloses. */
export interface RoiArea {
  /** Closed rings in pixel coordinates. A ring inside another ring is a hole. */
  readonly rings: readonly (readonly Point[])[];
  readonly isFreehand?: boolean;
  /** True if the ring is an approximation of the spline that ImageJ fits to the stored vertices. */
  readonly isSpline?: boolean;
}

/** Samples a Bézier curve of any degree with de Casteljau's algorithm. The first control point is excluded. */
function flattenBezier(controlPoints: readonly Point[]): Point[] {
  return Array.from({ length: CURVE_STEPS }, (_, step) => {
    const t = (step + 1) / CURVE_STEPS;
    let points = controlPoints;
    while (points.length > 1) {
      const previous = points;
      points = previous
        .slice(1)
        .map(([x, y], i) => [previous[i][0] * (1 - t) + x * t, previous[i][1] * (1 - t) + y * t]);
    }
    return points[0];
  });
}

/** Samples the closed Catmull-Rom spline through `points`. */
function flattenSpline(points: readonly Point[]): Point[] {
  return points.flatMap((start, index) => {
    const [before, end, after] = [points.length - 1, 1, 2].map((step) => points[(index + step) % points.length]);
    const addTangent = ([x, y]: Point, from: Point, to: Point): Point => [
      x + (to[0] - from[0]) / 6,
      y + (to[1] - from[1]) / 6,
    ];
    return flattenBezier([start, addTangent(start, before, end), addTangent(end, after, start), end]);
  });
}

/** Returns a rectangle whose corners are elliptical arcs. An oval is the case of an infinite `cornerDiameter`. */
function createRoundedRectangle([left, top, width, height]: readonly number[], cornerDiameter: number): Point[] {
  const [radiusX, radiusY] = [width, height].map((side) => Math.min(side, cornerDiameter) / 2);
  const corners = [
    [left + width - radiusX, top + height - radiusY],
    [left + radiusX, top + height - radiusY],
    [left + radiusX, top + radiusY],
    [left + width - radiusX, top + radiusY],
  ];
  return corners.flatMap(([x, y], quadrant) =>
    Array.from({ length: cornerDiameter > 0 ? CURVE_STEPS + 1 : 1 }, (_, step): Point => {
      const angle = ((quadrant + step / CURVE_STEPS) * Math.PI) / 2;
      return [x + radiusX * Math.cos(angle), y + radiusY * Math.sin(angle)];
    }),
  );
}

function readFloats(bytes: Buffer, offset: number, count: number): number[] {
  if (offset + 4 * count > bytes.length) throw new DecodeError("its coordinates are truncated");
  return Array.from({ length: count }, (_, index) => bytes.readFloatBE(offset + 4 * index));
}

function readCoordinate(bytes: Buffer, offset: number): number {
  const value = bytes.readInt16BE(offset);
  return value < MIN_SIGNED_COORDINATE ? bytes.readUInt16BE(offset) : value;
}

/** Converts the path of a composite ROI, in which each segment is a type followed by its points, to rings. */
function parsePath(values: readonly number[]): Point[][] {
  const rings: Point[][] = [];
  for (let index = 0; index < values.length;) {
    const type = values[index++];
    if (type === 0) rings.push([]);
    const ring = rings.at(-1);
    if (!ring || !(index + 2 * SEGMENT_POINT_COUNTS[type] <= values.length))
      throw new DecodeError("its path has an invalid segment");
    const points = Array.from({ length: SEGMENT_POINT_COUNTS[type] }, (): Point => [values[index++], values[index++]]);
    ring.push(...(points.length > 1 ? flattenBezier([ring[ring.length - 1], ...points]) : points));
  }
  return rings;
}

/** Reads the vertices, which are stored as offsets from the top left corner, and then as floats if `isSubpixel`. */
function readVertices(bytes: Buffer, [left, top]: readonly number[], isSubpixel: boolean): Point[] {
  const count = bytes.readUInt16BE(OFFSET.pointCount) || bytes.readUInt32BE(OFFSET.longPointCount);
  const integersEnd = OFFSET.coordinates + 4 * count;
  if (integersEnd > bytes.length) throw new DecodeError("its coordinates are truncated");
  const floats = isSubpixel ? readFloats(bytes, integersEnd, 2 * count) : undefined;
  const readOffset = (index: number) => readCoordinate(bytes, OFFSET.coordinates + 2 * index);
  return Array.from({ length: count }, (_, i) =>
    floats ? [floats[i], floats[count + i]] : [left + readOffset(i), top + readOffset(count + i)],
  );
}

/**
 * Decodes one ImageJ ROI. Returns undefined if it is a line, a point, text or an image, which enclose no area.
 * @throws {DecodeError} If `bytes` is not a valid ROI.
 */
export function decodeRoi(bytes: Buffer): RoiArea | undefined {
  if (bytes.length < OFFSET.coordinates || bytes.toString("latin1", 0, ROI_SIGNATURE.length) !== ROI_SIGNATURE)
    throw new DecodeError("it has no ROI header");
  const type = bytes[OFFSET.type];
  if (type > ROI_TYPE.last) throw new DecodeError(`it has the unknown type ${type}`);
  const [version, subtype, options, cornerDiameter] = [
    OFFSET.version,
    OFFSET.subtype,
    OFFSET.options,
    OFFSET.cornerDiameter,
  ].map((offset) => bytes.readUInt16BE(offset));
  if (subtype === TEXT_SUBTYPE || subtype === IMAGE_SUBTYPE) return undefined;
  const pathLength = bytes.readInt32BE(OFFSET.pathLength);
  if (pathLength > 0) return { rings: parsePath(readFloats(bytes, OFFSET.coordinates, pathLength)) };
  const [left, top, right, bottom] = [OFFSET.left, OFFSET.top, OFFSET.right, OFFSET.bottom].map((offset) =>
    readCoordinate(bytes, offset),
  );
  const isSubpixel = (options & SUBPIXEL_FLAG) !== 0 && version >= SUBPIXEL_POINTS_VERSION;
  if (type === ROI_TYPE.rectangle || type === ROI_TYPE.oval) {
    const bounds =
      isSubpixel && version >= SUBPIXEL_BOUNDS_VERSION
        ? readFloats(bytes, OFFSET.floatBounds, 4)
        : [left, top, right - left, bottom - top];
    return { rings: [createRoundedRectangle(bounds, type === ROI_TYPE.oval ? Infinity : cornerDiameter)] };
  }
  if (type !== ROI_TYPE.polygon && type !== ROI_TYPE.freehand && type !== ROI_TYPE.traced) return undefined;
  const vertices = readVertices(bytes, [left, top], isSubpixel);
  if (options & SPLINE_FLAG) return { rings: [flattenSpline(vertices)], isSpline: true };
  return { rings: [vertices], isFreehand: type === ROI_TYPE.freehand };
}
