import { computeRampWeight } from "../split.ts";
import type { NeighborGraph } from "./neighbor-graph.ts";

/** The highest level with which a cell contributes to its neighbors, which bounds the effect of debris. */
const MAX_SOURCE_LEVEL = 3;
/** A steeper slope also reflects that cells of one type cluster, and correcting for it would amplify noise. */
const MAX_SPILLOVER_RATE = 0.35;
/** The fraction of the spillover that is subtracted in a cell that has no other marker of its own. */
const MIN_SUBTRACTED_FRACTION = 0.6;
const OWN_LEVEL_RANGE = { absent: 0.15, present: 0.6 };
/** The weight of the pooled rate in a marker's rate, as a sum of squared exposures. */
const POOLED_RATE_WEIGHT = 5;
/** Exposure terms are rounded to this step, so that their sum is exact and does not depend on the order of the edges. */
const EXPOSURE_STEP = 2 ** -20;

/** Returns each cell's exposure: the levels of its neighbors, weighted by the fraction of its outline that they cover. */
export function computeExposures({ cells, neighbors, weights }: NeighborGraph, levels: Float32Array): Float32Array {
  const exposures = new Float32Array(levels.length);
  for (let edge = 0; edge < cells.length; edge++) {
    const level = levels[neighbors[edge]];
    if (level > 0)
      exposures[cells[edge]] +=
        Math.floor((weights[edge] * Math.min(level, MAX_SOURCE_LEVEL)) / EXPOSURE_STEP) * EXPOSURE_STEP;
  }
  return exposures;
}

/** The centered sums of a weighted least-squares regression of level on exposure. */
export interface SpilloverSums {
  readonly products: number;
  readonly squares: number;
}

/** Regresses `levels` on `exposures` at `rows`, whose `weights` are their probabilities of lacking the marker. */
export function regressOnExposure(
  levels: Float32Array,
  exposures: Float32Array,
  rows: Uint32Array,
  weights: Float64Array,
): SpilloverSums {
  let [total, levelSum, exposureSum, products, squares] = [Number.MIN_VALUE, 0, 0, 0, 0];
  for (let index = 0; index < rows.length; index++) {
    const weight = weights[index];
    const level = Math.min(levels[rows[index]], MAX_SOURCE_LEVEL);
    const exposure = exposures[rows[index]];
    total += weight;
    levelSum += weight * level;
    exposureSum += weight * exposure;
    products += weight * level * exposure;
    squares += weight * exposure * exposure;
  }
  return { products: products - (levelSum * exposureSum) / total, squares: squares - exposureSum ** 2 / total };
}

/** Returns the slope of `own` shrunk toward the slope of all `regressions`, which also applies if `own` is undefined. */
export function estimateSpilloverRate(regressions: readonly SpilloverSums[], own?: SpilloverSums): number {
  const pooledRate =
    regressions.reduce((total, { products }) => total + products, 0) /
    regressions.reduce((total, { squares }) => total + squares, POOLED_RATE_WEIGHT);
  const rate = ((own?.products ?? 0) + POOLED_RATE_WEIGHT * pooledRate) / ((own?.squares ?? 0) + POOLED_RATE_WEIGHT);
  return Math.min(MAX_SPILLOVER_RATE, Math.max(0, rate));
}

/**
 * Returns the part of each level that `rate` times the exposure explains. It vanishes as a cell approaches the level of
 * its neighbors, because cells that are equally bright lose as much signal to each other as they gain.
 */
export function computeSpillover(levels: Float32Array, exposures: Float32Array, rate: number): Float32Array {
  const factor = rate / (1 - rate);
  const spillover = new Float32Array(levels.length);
  for (let row = 0; row < levels.length; row++)
    spillover[row] = Math.max(0, Math.min(levels[row], factor * (exposures[row] - levels[row])));
  return spillover;
}

/** The highest level that each cell has, without spillover, among the markers that define types. */
export class OwnSignals {
  private readonly highest: Float32Array;
  private readonly secondHighest: Float32Array;

  constructor(rowCount: number) {
    this.highest = new Float32Array(rowCount);
    this.secondHighest = new Float32Array(rowCount);
  }

  addMarker(levels: Float32Array, spillover: Float32Array): void {
    const { highest, secondHighest } = this;
    for (let row = 0; row < levels.length; row++) {
      const level = levels[row] - spillover[row];
      secondHighest[row] = Math.max(secondHighest[row], Math.min(highest[row], level));
      highest[row] = Math.max(highest[row], level);
    }
  }

  /**
   * Subtracts `spillover` from `levels`, fully only in cells that have another marker of their own. A cell without one
   * is as likely to be a dim cell of its neighbors' type.
   */
  subtractSpillover(levels: Float32Array, spillover: Float32Array): void {
    const { highest, secondHighest } = this;
    for (let row = 0; row < levels.length; row++) {
      if (spillover[row] === 0) continue;
      const otherLevel = Math.fround(levels[row] - spillover[row]) === highest[row] ? secondHighest[row] : highest[row];
      const weight = computeRampWeight(otherLevel, OWN_LEVEL_RANGE.absent, OWN_LEVEL_RANGE.present);
      levels[row] -= spillover[row] * (MIN_SUBTRACTED_FRACTION + (1 - MIN_SUBTRACTED_FRACTION) * weight);
    }
  }
}
