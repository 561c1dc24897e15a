import { splitIntoBands, type Window } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { ParabolaEnvelope } from "../../morphology/distance.ts";

/** The row and the label of one labeled pixel in each column. The label is 0 for a column that has none. */
interface ColumnPixels {
  readonly rows: Int32Array;
  readonly labels: Uint32Array;
}

function createColumnPixels(width: number): ColumnPixels {
  return { rows: new Int32Array(width), labels: new Uint32Array(width) };
}

/**
 * Yields, row by row, the label of each pixel's nearest labeled pixel, or 0 if their squared Euclidean distance exceeds
 * `maxSquaredDistance`. The yielded array is reused. In each column, only the nearest labeled pixels above and below
 * the current row are candidates, so the result is exact with about 2√height rows in memory.
 */
export function* generateNearestLabels(mask: Mask, maxSquaredDistance: number): Generator<Uint32Array> {
  const windows = splitIntoBands(mask, Math.ceil(Math.sqrt(mask.height)));
  const above = createColumnPixels(mask.width);
  const resolver = new RowResolver(mask, maxSquaredDistance);
  const belowBands = findPixelsBelow(mask, windows, createColumnPixels(mask.width));
  for (const [index, band] of windows.entries()) {
    const rows = splitIntoBands(band, 1).map((row) => ({ ...row, y: band.y + row.y }));
    for (const [offset, below] of findPixelsBelow(mask, rows, belowBands[index]).entries()) {
      recordRow(mask, band.y + offset, above);
      yield resolver.resolveRow(band.y + offset, above, below);
    }
  }
}

/**
 * Returns, for each of the vertically adjacent `windows`, each column's first labeled pixel below that window. `below`
 * holds those pixels for the last window, and is overwritten.
 */
function findPixelsBelow(mask: Mask, windows: readonly Window[], below: ColumnPixels): ColumnPixels[] {
  const snapshots = windows.toReversed().map(({ y, height }) => {
    const snapshot = { rows: below.rows.slice(), labels: below.labels.slice() };
    for (let row = y + height - 1; row >= y; row--) recordRow(mask, row, below);
    return snapshot;
  });
  return snapshots.reverse();
}

/** Overwrites `pixels` in the columns where row `y` of the mask is labeled. */
function recordRow({ firstRun, runStart, runEnd, runCell, labels }: Mask, y: number, pixels: ColumnPixels): void {
  for (let run = firstRun[y]; run < firstRun[y + 1]; run++) {
    for (let x = runStart[run]; x < runEnd[run]; x++) {
      pixels.rows[x] = y;
      pixels.labels[x] = labels[runCell[run]];
    }
  }
}

/** Runs the row pass of the distance transform on the gaps between a mask's runs. */
class RowResolver {
  private readonly result: Uint32Array;
  private readonly envelope: ParabolaEnvelope;
  /** For each column, the label of the pixel in `envelope.nearestRows`. */
  private readonly columnLabels: Uint32Array;
  private readonly mask: Mask;
  private readonly maxSquaredDistance: number;

  constructor(mask: Mask, maxSquaredDistance: number) {
    this.mask = mask;
    this.maxSquaredDistance = maxSquaredDistance;
    this.result = new Uint32Array(mask.width);
    this.envelope = new ParabolaEnvelope(mask.width);
    this.columnLabels = new Uint32Array(mask.width);
  }

  /**
   * Returns the nearest label for each pixel of row `y`. Ties resolve to the leftmost labeled pixel, and then to the
   * uppermost.
   */
  resolveRow(y: number, above: ColumnPixels, below: ColumnPixels): Uint32Array {
    const { width, firstRun, runStart, runEnd } = this.mask;
    this.result.set(above.labels);
    for (let run = firstRun[y], gapStart = 0; run <= firstRun[y + 1]; gapStart = runEnd[run++]) {
      const gapEnd = run < firstRun[y + 1] ? runStart[run] : width;
      if (gapStart === gapEnd) continue;
      // The range includes the labeled pixel at each end of the gap, which is nearer than any column beyond it.
      const start = Math.max(gapStart - 1, 0);
      const end = Math.min(gapEnd + 1, width);
      this.selectNearerPixels(y, start, end, above, below);
      this.fillRange(y, start, end);
    }
    return this.result;
  }

  private selectNearerPixels(y: number, start: number, end: number, above: ColumnPixels, below: ColumnPixels): void {
    const { columnLabels } = this;
    const { nearestRows } = this.envelope;
    for (let x = start; x < end; x++) {
      const isAbove = below.labels[x] === 0 || (above.labels[x] !== 0 && y - above.rows[x] <= below.rows[x] - y);
      const nearer = isAbove ? above : below;
      columnLabels[x] = nearer.labels[x];
      nearestRows[x] = nearer.labels[x] === 0 ? -1 : nearer.rows[x];
    }
  }

  private fillRange(y: number, start: number, end: number): void {
    const { result, envelope, columnLabels, maxSquaredDistance } = this;
    // Only an empty mask has no nearest columns, and then `result` is already 0.
    if (!envelope.findNearestColumns(y, start, end, result)) return;
    for (let x = start; x < end; x++) {
      const column = result[x];
      const dy = envelope.nearestRows[column] - y;
      result[x] = (x - column) * (x - column) + dy * dy <= maxSquaredDistance ? columnLabels[column] : 0;
    }
  }
}
