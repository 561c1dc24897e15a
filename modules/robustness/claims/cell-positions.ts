import { InputError } from "../../../engine/module/index.ts";
import type { Length } from "../../data/claims.ts";
import { columnNamed, finiteValues, numbersNamed, type Table } from "../../data/table.ts";
import { assertSameUnit } from "../../data/table-units.ts";
import { gatherFloat64, gatherUint32 } from "../../numerics/gather.ts";
import { KdTree } from "../../numerics/kd-tree.ts";
import { median } from "../../numerics/statistics.ts";
import type { MembershipMask } from "../../phenotype/cell-types.ts";
import type { StudySample } from "./study-design.ts";

const COORDINATE_NAMES = ["centroid_x", "centroid_y"];
/** The mean number of neighbors of a cell in a tessellation of the plane. */
const TESSELLATION_DEGREE = 6;
/** Approximate number of cells from which the radius is estimated. */
const RADIUS_SAMPLE_SIZE = 10_000;
const MAX_MEAN_DEGREE = 200;

export const hasCentroids = ({ columns }: Pick<Table, "columns">) =>
  COORDINATE_NAMES.every((name) => columns.some((column) => column.name === name));

/** Returns the row indices of each sample's cells, by counting sort. */
export function groupRowsBySample(cellSampleIndices: Uint32Array, sampleCount: number): Uint32Array[] {
  const counts = new Uint32Array(sampleCount);
  for (let row = 0; row < cellSampleIndices.length; row++) counts[cellSampleIndices[row]]++;
  const rows = Array.from(counts, (count) => new Uint32Array(count));
  for (let row = cellSampleIndices.length - 1; row >= 0; row--)
    rows[cellSampleIndices[row]][--counts[cellSampleIndices[row]]] = row;
  return rows;
}

/** A growable list of pairs of row indices. */
class PairList {
  endpoints = new Uint32Array(1 << 16);
  length = 0;

  /** Appends the pairs of points within `radius`. The points are sorted by `strips`, and then by `x`. */
  addPairs(rows: Uint32Array, strips: Float64Array, x: Float64Array, y: Float64Array, radius: number, limit: number) {
    const count = rows.length;
    for (let first = 0, nextStart = 0; first < count && this.length <= limit; first++) {
      if (this.length + 2 * count > this.endpoints.length) {
        const endpoints = new Uint32Array(2 * (this.length + count));
        endpoints.set(this.endpoints.subarray(0, this.length));
        this.endpoints = endpoints;
      }
      const strip = strips[first];
      while (nextStart < count && (strips[nextStart] - strip - 1 || x[nextStart] - x[first] + radius) < 0) nextStart++;
      for (let offset = 0; offset < 2; offset++) {
        let second = offset ? nextStart : first + 1;
        for (; second < count && strips[second] === strip + offset && x[second] - x[first] <= radius; second++) {
          if ((x[second] - x[first]) ** 2 + (y[second] - y[first]) ** 2 > radius * radius) continue;
          this.endpoints[this.length++] = rows[first];
          this.endpoints[this.length++] = rows[second];
        }
      }
    }
  }
}

/** The centroids of a cohort's cells. Distances are in µm if every sample's scale is known, and otherwise in pixels. */
export class CellPositions {
  readonly unit: "px" | "µm";
  /** The coordinates, in the unit of the cell table. */
  readonly x: Float64Array;
  readonly y: Float64Array;
  readonly rowsBySample: readonly Uint32Array[];
  /** For each sample, the length of one coordinate unit in `unit`. */
  private readonly scales: readonly number[];
  private readonly samples: readonly StudySample[];
  private readonly tableUnit: string;

  constructor(cells: Table, samples: readonly StudySample[], cellSampleIndices: Uint32Array) {
    if (!hasCentroids(cells))
      throw new InputError('This requires cell positions, but the cells have no "centroid_x" and "centroid_y".');
    const columns = COORDINATE_NAMES.map((name) => ({
      ...columnNamed(cells, name),
      values: numbersNamed(cells, name),
    }));
    assertSameUnit(columns);
    [this.x, this.y] = columns.map(finiteValues);
    this.samples = samples;
    this.rowsBySample = groupRowsBySample(cellSampleIndices, samples.length);
    const tableUnit = columns[0].unit;
    this.tableUnit = tableUnit ?? "px";
    const unscaledSample = tableUnit ? undefined : samples.find(({ pixelSize }) => !(pixelSize > 0));
    if (unscaledSample && new Set(samples.map(({ pixelSize }) => pixelSize).filter((size) => size > 0)).size > 1) {
      throw new InputError(
        `The samples' pixel sizes differ, and that of "${unscaledSample.name}" is unknown, so distances are not ` +
          'comparable. Add a "pixel_size" column to the sample sheet.',
      );
    }
    this.unit = unscaledSample ? "px" : "µm";
    this.scales = samples.map(({ pixelSize }) =>
      tableUnit === "mm" ? 1000 : tableUnit || unscaledSample ? 1 : pixelSize,
    );
  }

  /** Converts `length` to `unit`, for the sample at `sampleIndex`. */
  convertLength({ value, unit }: Length, sampleIndex: number): number {
    if (unit === undefined) return value * this.scales[sampleIndex];
    if (unit === this.unit) return value;
    const { pixelSize } = this.samples[sampleIndex];
    if (unit === "px" && pixelSize > 0) return value * pixelSize;
    throw new InputError(
      `The length ${value} ${unit} cannot be compared with centroids in ${this.unit}, because a pixel size is unknown. ` +
        `Set pixel_size, or give the length in ${this.unit}.`,
    );
  }

  /**
   * Returns the median distance from a cell to its sixth nearest neighbor, to two significant digits. Large cohorts are
   * subsampled by a hash of the coordinates, so that the result does not depend on row order.
   */
  estimateRadius(): Length {
    const { x, y } = this;
    const stride = Math.ceil(x.length / RADIUS_SAMPLE_SIZE);
    const distances: number[] = [];
    for (const [sampleIndex, rows] of this.rowsBySample.entries()) {
      const tree = new KdTree(rows, x, y);
      const rank = Math.min(TESSELLATION_DEGREE, rows.length - 1);
      for (const row of rank > 0 ? rows : []) {
        const hash = Math.imul(Math.imul(1009 * x[row], 0x9e3779b1) ^ (1013 * y[row]), 0x85ebca6b) >>> 8;
        if (hash % stride > 0) continue;
        tree.findNearest(x[row], y[row], rank + 1);
        distances.push(Math.sqrt(tree.nearestSquaredDistances[rank]) * this.scales[sampleIndex]);
      }
    }
    return { value: Number(median(distances).toPrecision(2)) || 1, unit: this.unit };
  }

  /** Returns the row indices of each pair of cells of one sample whose centroids are at most `radius` apart. */
  findPairsWithin(radius: Length): Uint32Array {
    const pairs = new PairList();
    for (const [sampleIndex, sampleRows] of this.rowsBySample.entries()) {
      // The tolerance keeps a pair at exactly `radius` despite the rounding in the conversion.
      const sampleRadius = ((1 + 1e-12) * this.convertLength(radius, sampleIndex)) / this.scales[sampleIndex];
      const { rows, strips, x, y } = this.sortIntoStrips(sampleRows, sampleRadius);
      const limit = pairs.length + MAX_MEAN_DEGREE * rows.length;
      pairs.addPairs(rows, strips, x, y, sampleRadius, limit);
      if (pairs.length <= limit) continue;
      throw new InputError(
        `A radius of ${this.formatLength(radius)} gives the cells of "${this.samples[sampleIndex].name}" over ` +
          `${MAX_MEAN_DEGREE} neighbors each. Reduce "radius", or check its unit.`,
      );
    }
    return pairs.endpoints.subarray(0, pairs.length);
  }

  formatLength(length: Length): string {
    return `${length.value} ${length.unit ?? this.tableUnit}`;
  }

  /**
   * Returns the distance from each cell of `sources` to the nearest other cell of `targets` in its sample. The value is
   * NaN for all other cells, and if the sample has no such target.
   */
  computeNearestDistances(sources: MembershipMask, targets: MembershipMask): Float64Array {
    const { x, y } = this;
    const distances = new Float64Array(x.length).fill(Number.NaN);
    for (const [sampleIndex, rows] of this.rowsBySample.entries()) {
      const tree = new KdTree(selectMemberRows(rows, targets), x, y);
      for (const row of selectMemberRows(rows, sources)) {
        // A source that is also a target is its own nearest target.
        const rank = targets[row];
        if (rank >= tree.ids.length) continue;
        tree.findNearest(x[row], y[row], rank + 1);
        distances[row] = Math.sqrt(tree.nearestSquaredDistances[rank]) * this.scales[sampleIndex];
      }
    }
    return distances;
  }

  /** Sorts `sampleRows` by horizontal strips of height `height`, and by x within each strip. */
  private sortIntoStrips(sampleRows: Uint32Array, height: number) {
    const count = sampleRows.length;
    const [unsortedStrips, unsortedX] = [new Float64Array(count), new Float64Array(count)];
    const order: number[] = [];
    for (let index = 0; index < count; index++) {
      unsortedStrips[index] = Math.floor(this.y[sampleRows[index]] / height);
      unsortedX[index] = this.x[sampleRows[index]];
      order.push(index);
    }
    order.sort(
      (first, second) => unsortedStrips[first] - unsortedStrips[second] || unsortedX[first] - unsortedX[second],
    );
    const rows = gatherUint32(sampleRows, order);
    return {
      rows,
      strips: gatherFloat64(unsortedStrips, order),
      x: gatherFloat64(unsortedX, order),
      y: gatherFloat64(this.y, rows),
    };
  }
}

export function selectMemberRows(rows: Uint32Array, members: MembershipMask): Uint32Array {
  const selected = new Uint32Array(rows.length);
  let count = 0;
  for (let index = 0; index < rows.length; index++) {
    selected[count] = rows[index];
    count += members[rows[index]];
  }
  return selected.subarray(0, count);
}
