import { formatPercent } from "../../../engine/common/format.ts";
import { InputError, serial } from "../../../engine/module/index.ts";
import { runKMeansBatch } from "../../cluster/kmeans/kmeans.ts";
import type { NeighborhoodSettings } from "../../data/claims.ts";
import { type Table, type TextColumn, tableFromRecords, tableRecords } from "../../data/table.ts";
import { KdTree } from "../../numerics/kd-tree.ts";
import { Random } from "../../numerics/random.ts";
import { sum } from "../../numerics/statistics.ts";
import type { MembershipMask } from "../../phenotype/cell-types.ts";
import type { CellPositions } from "./cell-positions.ts";

// Cellular neighborhoods, as in Schürch et al. 2020: a cell's window is its nearest cells, and k-means clusters the
// windows by their composition of labels.

type Labels = Pick<TextColumn, "levels" | "codes">;
/** The fraction of each label, indexed like `Labels.levels`. */
type Composition = Float64Array;

const MAX_CLUSTERED_WINDOWS = 10_000;
const KMEANS_RESTARTS = 8;
const MAX_LABELS = 200;
export const NEIGHBORHOOD_COLUMNS = ["neighborhood", "cells", "type", "fraction"];
/** Minimum fraction of a neighborhood's cells that a type must have to name that neighborhood. */
export const MIN_NAMING_FRACTION = 0.1;

/** The distinct compositions of a cohort's windows. */
interface Windows {
  /** The label codes of the cells in each distinct window. */
  readonly codes: readonly Uint8Array[];
  /** A hash of each distinct window's label names, which orders the windows independently of row order. */
  readonly hashes: readonly number[];
  readonly cellCounts: readonly number[];
  /** The index of each cell's distinct window. */
  readonly cellWindows: Uint32Array;
}

function findWindows({ rowsBySample, x, y }: CellPositions, { levels, codes }: Labels, size: number): Windows {
  if (levels.length > MAX_LABELS)
    throw new InputError(`Neighborhoods allow at most ${MAX_LABELS} labels, and the cells have ${levels.length}.`);
  // A label's hash has 46 bits, so the sum over a window is exact.
  const labelHashes = Float64Array.from(levels, (level) => {
    const random = new Random(level);
    return random.uint32() * 2 ** 14 + (random.uint32() >>> 18);
  });
  const windowsByHash = new Map<number, number>();
  const [windowCodes, cellCounts]: [Uint8Array[], number[]] = [[], []];
  const cellWindows = new Uint32Array(codes.length);
  const buffer = new Uint8Array(size);
  for (const rows of rowsBySample) {
    const tree = new KdTree(rows, x, y);
    const count = Math.min(size, rows.length);
    for (let index = 0; index < rows.length; index++) {
      tree.findNearest(tree.x[index], tree.y[index], count);
      let hash = 0;
      for (let rank = 0; rank < count; rank++) {
        buffer[rank] = codes[tree.ids[tree.nearestIndices[rank]]];
        hash += labelHashes[buffer[rank]];
      }
      let window = windowsByHash.get(hash);
      if (window === undefined) {
        window = windowCodes.push(buffer.slice(0, count)) - 1;
        windowsByHash.set(hash, window);
        cellCounts.push(0);
      }
      cellCounts[window]++;
      cellWindows[tree.ids[index]] = window;
    }
  }
  return { codes: windowCodes, hashes: [...windowsByHash.keys()], cellCounts, cellWindows };
}

/** Returns the index of the center that is nearest to each window. */
function assignWindows(windows: readonly Uint8Array[], centers: readonly Composition[]): Uint32Array {
  const squaredNorms = centers.map((center) => sum(center.map((fraction) => fraction ** 2)));
  return Uint32Array.from(windows, (codes) => {
    let [nearest, minDistance] = [0, Number.POSITIVE_INFINITY];
    for (let index = 0; index < centers.length; index++) {
      let product = 0;
      for (let rank = 0; rank < codes.length; rank++) product += centers[index][codes[rank]];
      // The window's own squared norm is omitted, and rounding errors must not resolve a tie.
      const distance = squaredNorms[index] - (2 * product) / codes.length;
      if (distance >= minDistance - 1e-12) continue;
      nearest = index;
      minDistance = distance;
    }
    return nearest;
  });
}

/** Clusters a systematic sample of the windows by k-means, and returns the best restart's centers, largest first. */
function clusterWindows({ codes, hashes, cellCounts }: Windows, levels: readonly string[], count: number) {
  const sortedLevels = levels.toSorted();
  const columnIndices = levels.map((level) => sortedLevels.indexOf(level));
  const cellCount = sum(cellCounts);
  const stride = Math.max(cellCount / MAX_CLUSTERED_WINDOWS, 1);
  const sampledWindows: Uint8Array[] = [];
  let cumulativeCount = 0;
  for (const window of [...hashes.keys()].sort((first, second) => hashes[first] - hashes[second])) {
    cumulativeCount += cellCounts[window];
    while ((sampledWindows.length + 0.5) * stride < cumulativeCount) sampledWindows.push(codes[window]);
  }
  if (sampledWindows.length === 0) return [];
  const [rows, columns] = [sampledWindows.length, levels.length];
  const values = new Float64Array(rows * columns);
  for (const [row, window] of sampledWindows.entries())
    for (const code of window) values[row * columns + columnIndices[code]] += 1 / window.length;
  const restarts = Array.from({ length: KMEANS_RESTARTS }, (_, seed) => ({ clusters: Math.min(count, rows), seed }));
  // The largest sum of squared norms of the cells' centers is the smallest within-cluster sum of squares.
  const { centers, sizes } = runKMeansBatch({ rows, columns, values }, restarts, serial)
    .map((clustering) => ({
      ...clustering,
      score: sum(
        clustering.centers.values.map((value, index) => value ** 2 * clustering.sizes[Math.floor(index / columns)]),
      ),
    }))
    .reduce((best, clustering) => (clustering.score > best.score ? clustering : best));
  return [...sizes.keys()]
    .filter((cluster) => sizes[cluster] > 0)
    .sort((first, second) => sizes[second] - sizes[first])
    .map((cluster) =>
      Float64Array.from(columnIndices, (column) => Math.max(centers.values[cluster * columns + column], 0)),
    );
}

/** The neighborhood of each cell. */
export class Neighborhoods {
  /** The zero-based neighborhood of each cell. */
  readonly cellNeighborhoods: Uint32Array;
  private readonly positions: CellPositions;
  private readonly labels: Labels;
  private readonly settings: NeighborhoodSettings;
  private readonly centers: readonly Composition[];

  /**
   * Assigns each cell to the nearest of the centers in `reference`, which is the result of `toTable` on another
   * segmentation. Without `reference`, the centers are found by clustering.
   */
  constructor(positions: CellPositions, labels: Labels, settings: NeighborhoodSettings, reference?: Table) {
    const records = reference?.rows ? tableRecords(reference) : [];
    const levels = [...new Set([...labels.levels, ...records.map(({ type }) => String(type))])];
    this.positions = positions;
    this.labels = { levels, codes: labels.codes };
    this.settings = settings;
    const windows = findWindows(positions, this.labels, settings.neighbors);
    const referenceCenters = Array.from(Map.groupBy(records, ({ neighborhood }) => neighborhood).values(), (rows) =>
      Float64Array.from(levels, (level) => Number(rows.find(({ type }) => String(type) === level)?.fraction ?? 0)),
    );
    this.centers = records.length > 0 ? referenceCenters : clusterWindows(windows, levels, settings.count);
    const assignments = assignWindows(windows.codes, this.centers);
    this.cellNeighborhoods = windows.cellWindows.map((window) => assignments[window]);
  }

  /**
   * Assigns the cells to the same centers, after the cells of `members` that are not in `retained` have taken the most
   * frequent label of the non-members.
   */
  removeMembers(members: MembershipMask, retained: MembershipMask): Neighborhoods {
    const { levels, codes } = this.labels;
    const counts = this.countLabels(members.map((member) => 1 - member));
    const maxCount = Math.max(...counts);
    const replacement = levels.indexOf(levels.filter((_, code) => counts[code] === maxCount).sort()[0]);
    const labels = { levels, codes: codes.map((code, row) => (members[row] > retained[row] ? replacement : code)) };
    return new Neighborhoods(this.positions, labels, this.settings, this.toTable());
  }

  /**
   * Returns the neighborhood whose center is richest in the cell sets `types`: the one in which the smallest of their
   * fractions is largest. Returns undefined if that fraction is below `MIN_NAMING_FRACTION`.
   */
  findRichest(types: readonly MembershipMask[]): number | undefined {
    const labelCounts = this.countLabels();
    const memberFractions = types.map((members) =>
      this.countLabels(members).map((count, code) => count && count / labelCounts[code]),
    );
    const scores = this.centers.map((center) =>
      Math.min(...memberFractions.map((fractions) => sum(center.map((fraction, code) => fraction * fractions[code])))),
    );
    const maxScore = Math.max(...scores);
    return maxScore >= MIN_NAMING_FRACTION ? scores.indexOf(maxScore) : undefined;
  }

  /** Describes a neighborhood by its most frequent labels. */
  describe(neighborhood: number): string {
    const center = this.centers[neighborhood];
    const parts = [...center.keys()]
      .sort((first, second) => center[second] - center[first])
      .filter((code, rank) => rank === 0 || center[code] >= MIN_NAMING_FRACTION)
      .map((code) => `${formatPercent(center[code])} ${this.labels.levels[code]}`);
    return `neighborhood ${neighborhood + 1} of ${this.centers.length} (${parts.join(", ")})`;
  }

  /** Returns the centers, with one row for each neighborhood and label. */
  toTable(): Table {
    const cellCounts = new Float64Array(this.centers.length);
    for (const neighborhood of this.cellNeighborhoods) cellCounts[neighborhood]++;
    const { levels } = this.labels;
    const records = this.centers.flatMap((center, index) =>
      levels.toSorted().map((type) => ({
        neighborhood: index + 1,
        cells: cellCounts[index],
        type,
        fraction: center[levels.indexOf(type)],
      })),
    );
    return tableFromRecords(records, NEIGHBORHOOD_COLUMNS);
  }

  private countLabels(members?: MembershipMask): Float64Array {
    const { levels, codes } = this.labels;
    const counts = new Float64Array(levels.length);
    for (let row = 0; row < codes.length; row++) counts[codes[row]] += members ? members[row] : 1;
    return counts;
  }
}
