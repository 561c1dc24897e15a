/** The number of cells that each stage of a calibration scores. */
export interface CalibrationPrecision {
  /** In each trial of the pilot curve. */
  readonly pilotCellCount: number;
  /** In each trial that corrects the area. */
  readonly areaCellCount: number;
  /** In all trials of a level below 100. */
  readonly levelCellCount: number;
  /** In all trials of level 100. */
  readonly topLevelCellCount: number;
}

/** Limits the standard error of F1 to 0.25 percentage points, and to 0.05 at level 100. */
export const FULL_PRECISION: CalibrationPrecision = {
  pilotCellCount: 1200,
  areaCellCount: 4500,
  levelCellCount: 26_000,
  topLevelCellCount: 12_000,
};

/** The number of samples whose mean F1 has a standard error of at most 0.13 points at `MIN_LEVEL_CELL_COUNT`. */
export const LARGE_COHORT_SAMPLE_COUNT = 32;
const MIN_LEVEL_CELL_COUNT = 3000;
/** The number of replicates whose mean F1 is as precise as the calibration of a mask in a large cohort. */
const REPLICATE_COUNT = 20;

/**
 * Returns the precision for a mask of `cellCount` cells in a cohort of at least `sampleCount` samples. The errors of
 * different masks are independent, so they average out in a large cohort. There, a small mask only needs an error
 * below the noise of its own replicates.
 */
export function selectPrecision(cellCount: number, sampleCount: number): CalibrationPrecision {
  const levelCellCount = Math.max(REPLICATE_COUNT * cellCount, MIN_LEVEL_CELL_COUNT);
  if (sampleCount < LARGE_COHORT_SAMPLE_COUNT || levelCellCount >= FULL_PRECISION.levelCellCount) return FULL_PRECISION;
  return {
    pilotCellCount: Math.min(levelCellCount / 8, FULL_PRECISION.pilotCellCount),
    areaCellCount: Math.min(levelCellCount / 3, FULL_PRECISION.areaCellCount),
    levelCellCount,
    topLevelCellCount: Math.min(levelCellCount, FULL_PRECISION.topLevelCellCount),
  };
}
