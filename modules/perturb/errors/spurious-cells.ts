import type { Mask } from "../../data/mask.ts";
import type { CellGeometry } from "../../data/mask-geometry.ts";
import { PairIndex } from "../../numerics/pair-index.ts";
import type { Random } from "../../numerics/random.ts";
import type { MaskStatistics } from "../warp/perturb.ts";

/** A predicate that returns whether a point is inside the region. */
export type RegionPredicate = (x: number, y: number) => boolean;

interface ReferenceData {
  readonly reference: Mask;
  readonly geometry: CellGeometry;
  readonly statistics: MaskStatistics;
}

/** A run of a spurious cell. `cell` is the spurious cell's zero-based index. */
export interface SpuriousRun {
  readonly y: number;
  readonly start: number;
  readonly end: number;
  readonly cell: number;
}

/**
 * A spurious cell is a disk with this fraction of the area of a randomly selected reference cell. At least
 * `MIN_BACKGROUND_FRACTION` of the disk must be background.
 */
const AREA_FRACTION = 0.6;
const MIN_BACKGROUND_FRACTION = 0.6;
/**
 * Maximum offset of a spurious cell from the selected reference cell, in radii of that reference cell. The limit keeps
 * spurious cells within the tissue.
 */
const MAX_OFFSET = 4;
const ATTEMPTS_PER_CELL = 12;

/** Returns the index of the first run in row `y` that ends after column `x`, by binary search. */
function findFirstRunAfter({ firstRun, runEnd }: Mask, y: number, x: number): number {
  let low = firstRun[y];
  for (let high = firstRun[y + 1]; low < high;) {
    const middle = (low + high) >>> 1;
    if (runEnd[middle] <= x) low = middle + 1;
    else high = middle;
  }
  return low;
}

function isBackground(mask: Mask, x: number, y: number): boolean {
  if (x < 0 || y < 0 || x >= mask.width || y >= mask.height) return false;
  const run = findFirstRunAfter(mask, y, x);
  return run === mask.firstRun[y + 1] || mask.runStart[run] > x;
}

function findBackgroundInDisk(mask: Mask, x: number, centerY: number, radius: number, cell: number): SpuriousRun[] {
  const runs: SpuriousRun[] = [];
  for (let y = Math.max(Math.ceil(centerY - radius), 0); y <= Math.min(centerY + radius, mask.height - 1); y++) {
    const halfChord = Math.floor(Math.sqrt(Math.max(radius * radius - (y - centerY) * (y - centerY), 0)));
    const end = Math.min(x + halfChord + 1, mask.width);
    let start = Math.max(x - halfChord, 0);
    for (let run = findFirstRunAfter(mask, y, start); run < mask.firstRun[y + 1] && mask.runStart[run] < end; run++) {
      if (mask.runStart[run] > start) runs.push({ y, start, end: mask.runStart[run], cell });
      start = mask.runEnd[run];
    }
    if (start < end) runs.push({ y, start, end, cell });
  }
  return runs;
}

/**
 * Samples spurious cells in the background by rejection sampling, and returns their runs in row-major order. Runs of
 * different cells may overlap. If there is too little background, the result has fewer cells than `rate` specifies.
 */
export function sampleSpuriousCells(
  { reference: mask, geometry, statistics }: ReferenceData,
  isInRegion: RegionPredicate,
  rate: number,
  random: Random,
): SpuriousRun[] {
  const cellCount = mask.labels.length;
  const spacing = 1.5 * statistics.radius;
  let targetCount = 0;
  geometry.centerX.forEach((x, cell) => {
    if (isInRegion(x, geometry.centerY[cell])) targetCount += Math.floor(rate + random.uniform());
  });
  const runs: SpuriousRun[] = [];
  // Each grid bin admits at most one center, which limits the overlap between spurious cells.
  const occupiedBins = new PairIndex();
  for (
    let remainingAttempts = ATTEMPTS_PER_CELL * (targetCount + cellCount * Math.min(4 * rate, 1));
    remainingAttempts > 0 && occupiedBins.size < targetCount;
    remainingAttempts--
  ) {
    const anchorCell = random.below(cellCount);
    const radius = Math.sqrt(geometry.area[anchorCell] / Math.PI);
    const x = Math.round(geometry.centerX[anchorCell] + random.uniform(-MAX_OFFSET, MAX_OFFSET) * radius);
    const y = Math.round(geometry.centerY[anchorCell] + random.uniform(-MAX_OFFSET, MAX_OFFSET) * radius);
    const [column, row] = [Math.floor(x / spacing), Math.floor(y / spacing)];
    if (!isBackground(mask, x, y) || !isInRegion(x, y) || occupiedBins.find(column, row) >= 0) continue;
    const diskRuns = findBackgroundInDisk(mask, x, y, radius * Math.sqrt(AREA_FRACTION), occupiedBins.size);
    if (
      diskRuns.reduce((sum, { start, end }) => sum + end - start, 0) <
      MIN_BACKGROUND_FRACTION * AREA_FRACTION * geometry.area[anchorCell]
    )
      continue;
    occupiedBins.add(column, row);
    runs.push(...diskRuns);
  }
  return runs.sort((a, b) => a.y - b.y || a.start - b.start);
}
