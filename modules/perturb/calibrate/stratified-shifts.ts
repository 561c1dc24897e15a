import type { Random } from "../../numerics/random.ts";

/** The reciprocals of the plastic number and of its square, which are the steps of the two-dimensional R2 sequence. */
const [STEP_X, STEP_Y] = [0.7548776662466927, 0.5698402909980532];
/** Minimum number of consecutive points that are assigned in random order. */
const MIN_BLOCK_SIZE = 32;

/**
 * Draws each cell's shift in each replicate, as two quantiles from 0 to 1. The points of a randomly offset
 * low-discrepancy sequence are assigned in order of area, so that cells of each size get evenly spread shifts. Each shift
 * is still uniform, and shuffling makes it unrelated to the shifts of the cell's neighbors, so the mean score is that of
 * independent shifts, with a lower variance.
 */
export function drawStratifiedShifts(areas: Float64Array, replicateCount: number, random: Random): Float32Array[] {
  const cellCount = areas.length;
  const cells = random.permutation(cellCount).sort((a, b) => areas[a] - areas[b]);
  const quantiles = Array.from({ length: replicateCount }, () => new Float32Array(2 * cellCount));
  const cellsPerBlock = Math.ceil(MIN_BLOCK_SIZE / replicateCount);
  let [x, y] = [random.uniform(), random.uniform()];
  for (let firstRank = 0; firstRank < cellCount; firstRank += cellsPerBlock) {
    for (const slot of random.permutation(Math.min(cellsPerBlock, cellCount - firstRank) * replicateCount)) {
      const cell = cells[firstRank + Math.floor(slot / replicateCount)];
      x += STEP_X - Math.floor(x + STEP_X);
      y += STEP_Y - Math.floor(y + STEP_Y);
      quantiles[slot % replicateCount][2 * cell] = x;
      quantiles[slot % replicateCount][2 * cell + 1] = y;
    }
  }
  return quantiles;
}
