/** A position in micrometers, the unit of all tissue geometry. */
export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Ellipse extends Point {
  /** Cosine of the angle of the first axis, u. The second axis, v, is perpendicular to it. */
  readonly cos: number;
  readonly sin: number;
  /** Semi-axis along u. */
  readonly radiusU: number;
  readonly radiusV: number;
}

/** Returns an ellipse with the area of a circle of `radius`, and with a length-to-width ratio of `aspectRatio`. */
export function createEllipse(x: number, y: number, radius: number, aspectRatio: number, angle: number): Ellipse {
  const root = Math.sqrt(aspectRatio);
  return { x, y, cos: Math.cos(angle), sin: Math.sin(angle), radiusU: radius * root, radiusV: radius / root };
}

/** Returns the squared length of the offset (`dx`, `dy`) from the center, normalized to 1 on the outline. */
export function computeEllipticDistanceSquared(shape: Ellipse, dx: number, dy: number): number {
  const u = (dx * shape.cos + dy * shape.sin) / shape.radiusU;
  const v = (dy * shape.cos - dx * shape.sin) / shape.radiusV;
  return u * u + v * v;
}

/** Returns the signed distance to the outline, positive inside. The result is approximate away from the outline. */
export function computeEllipseDepth(shape: Ellipse, x: number, y: number): number {
  const u = ((x - shape.x) * shape.cos + (y - shape.y) * shape.sin) / shape.radiusU;
  const v = ((y - shape.y) * shape.cos - (x - shape.x) * shape.sin) / shape.radiusV;
  const ellipticDistance = Math.sqrt(u * u + v * v);
  if (ellipticDistance === 0) return shape.radiusV;
  return ((1 - ellipticDistance) * ellipticDistance) / Math.sqrt((u / shape.radiusU) ** 2 + (v / shape.radiusV) ** 2);
}

export function shrinkEllipse(shape: Ellipse, distance: number): Ellipse {
  return { ...shape, radiusU: shape.radiusU - distance, radiusV: shape.radiusV - distance };
}

export function getOutlinePoint(shape: Ellipse, angle: number): Point {
  const u = shape.radiusU * Math.cos(angle);
  const v = shape.radiusV * Math.sin(angle);
  return { x: shape.x + u * shape.cos - v * shape.sin, y: shape.y + u * shape.sin + v * shape.cos };
}
