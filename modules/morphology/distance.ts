import { invertPlane, type Plane } from "./plane.ts";

/**
 * The row pass of Felzenszwalb and Huttenlocher's exact Euclidean distance transform. Along an image row, the squared
 * distance to one column's nearest foreground pixel is a parabola, and the lowest parabola at x gives the nearest pixel.
 */
export class ParabolaEnvelope {
  /** Input: for each column, the row of its nearest foreground pixel, or -1 if the column has none. */
  readonly nearestRows: Int32Array;
  /** Stack of the columns whose parabolas form the lower envelope. */
  private readonly columns: Int32Array;
  /** For each stack entry, the x coordinate at which its parabola becomes the lowest. */
  private readonly boundaries: Float64Array;

  constructor(width: number) {
    this.nearestRows = new Int32Array(width);
    this.columns = new Int32Array(width);
    this.boundaries = new Float64Array(width);
  }

  /**
   * Sets `output[x]`, for x in [`start`, `end`), to the column in that range whose foreground pixel is nearest to (x,
   * `y`). Ties resolve to the leftmost column. Returns false, and writes nothing, if no column has a foreground pixel.
   */
  findNearestColumns(y: number, start: number, end: number, output: Int32Array | Uint32Array): boolean {
    const { columns, boundaries } = this;
    const top = this.pushParabolas(y, start, end);
    if (top < 0) return false;
    for (let x = start, lowest = 0; x < end; x++) {
      while (lowest < top && boundaries[lowest + 1] < x) lowest++;
      output[x] = columns[lowest];
    }
    return true;
  }

  /**
   * Builds the lower envelope of the columns in [`start`, `end`), and returns the index of the top stack entry, or -1
   * if the stack is empty.
   */
  private pushParabolas(y: number, start: number, end: number): number {
    const { nearestRows, columns, boundaries } = this;
    let top = -1;
    for (let x = start; x < end; x++) {
      if (nearestRows[x] < 0) continue;
      const intercept = x * x + (nearestRows[x] - y) * (nearestRows[x] - y);
      let boundary = -Infinity;
      for (; top >= 0; top--) {
        const column = columns[top];
        const dy = nearestRows[column] - y;
        boundary = (intercept - (column * column + dy * dy)) / (2 * (x - column));
        if (boundary > boundaries[top]) break;
      }
      columns[++top] = x;
      boundaries[top] = boundary;
    }
    return top;
  }
}

/**
 * Computes the Euclidean feature transform in linear time: the index of each pixel's nearest foreground pixel, or -1 if
 * `plane` has no foreground. Ties resolve to the leftmost pixel, and then to the uppermost.
 */
export function findNearestForeground(plane: Plane, width: number): Int32Array {
  const nearest = findNearestRows(plane, width);
  const envelope = new ParabolaEnvelope(width);
  for (let y = 0; y * width < plane.length; y++) resolveRow(nearest.subarray(y * width, (y + 1) * width), y, envelope);
  return nearest;
}

/** Returns, for each pixel, the row of the nearest foreground pixel in the same column, or -1 if there is none. */
function findNearestRows(plane: Plane, width: number): Int32Array {
  const rows = new Int32Array(plane.length);
  const height = plane.length / width;
  for (let y = 0, pixel = 0; y < height; y++) {
    for (let x = 0; x < width; x++, pixel++) rows[pixel] = plane[pixel] !== 0 ? y : y > 0 ? rows[pixel - width] : -1;
  }
  for (let y = height - 2; y >= 0; y--) {
    for (let pixel = y * width; pixel < (y + 1) * width; pixel++) {
      const below = rows[pixel + width];
      if (below > y && (rows[pixel] < 0 || below - y < y - rows[pixel])) rows[pixel] = below;
    }
  }
  return rows;
}

/**
 * Replaces each entry of `row`, which is row `y` of the result of `findNearestRows`, with the index of the nearest
 * foreground pixel.
 */
function resolveRow(row: Int32Array, y: number, envelope: ParabolaEnvelope): void {
  const { nearestRows } = envelope;
  const width = row.length;
  nearestRows.set(row);
  if (!envelope.findNearestColumns(y, 0, width, row)) return;
  for (let x = 0; x < width; x++) row[x] += nearestRows[row[x]] * width;
}

/** Returns the squared Euclidean distance between two pixel indices of a plane that is `width` pixels wide. */
export function computeSquaredPixelDistance(pixel: number, otherPixel: number, width: number): number {
  const dx = (pixel % width) - (otherPixel % width);
  const dy = Math.floor(pixel / width) - Math.floor(otherPixel / width);
  return dx * dx + dy * dy;
}

/** Returns each pixel's Euclidean distance to the nearest foreground pixel, or Infinity if there is no foreground. */
export function computeDistanceTransform(plane: Plane, width: number): Float32Array {
  const nearest = findNearestForeground(plane, width);
  const result = new Float32Array(plane.length);
  for (let pixel = 0; pixel < plane.length; pixel++) {
    result[pixel] =
      nearest[pixel] < 0 ? Infinity : Math.sqrt(computeSquaredPixelDistance(pixel, nearest[pixel], width));
  }
  return result;
}

/**
 * Returns each foreground pixel's distance to the background, multiplied by `levelsPerPixel`, rounded up and clamped
 * to 255. Background pixels are 0.
 */
export function computeDepthLevels(plane: Plane, width: number, levelsPerPixel: number): Uint8Array {
  const nearest = findNearestForeground(invertPlane(plane), width);
  const levels = new Uint8Array(plane.length);
  for (let pixel = 0; pixel < plane.length; pixel++) {
    if (plane[pixel] === 0) continue;
    const depth = nearest[pixel] < 0 ? Infinity : Math.sqrt(computeSquaredPixelDistance(pixel, nearest[pixel], width));
    levels[pixel] = Math.min(Math.ceil(depth * levelsPerPixel), 255);
  }
  return levels;
}
