import { computeStandardDeviation, mean } from "../../numerics/statistics.ts";
import { computeCriticalTValue } from "./inference.ts";

/** The probability that one more replicate falls outside the range, if the replicates' estimates are normal. */
const OUTSIDE_PROBABILITY = 0.05;

export interface PredictedRange {
  readonly low: number;
  readonly high: number;
}

/**
 * Returns the interval in which another segmentation's estimate is expected to fall: Student's prediction interval for
 * one more replicate, joined with the same interval around `reference`. The replicates' mean shift thus widens the range
 * without moving it, since another segmenter need not share the bias of the simulated ones.
 * @param reference The estimate from the user's masks.
 * @param replicates The estimates from masks with plausible errors at those masks' own F1. Non-finite values are
 * skipped, and both limits are NaN if fewer than two values remain.
 */
export function predictRange(reference: number, replicates: readonly number[]): PredictedRange {
  const estimates = replicates.filter(Number.isFinite);
  const count = estimates.length;
  if (count < 2) return { low: Number.NaN, high: Number.NaN };
  const deviation = computeStandardDeviation(estimates) * Math.sqrt(1 + 1 / count);
  const [center, margin] = [mean(estimates), computeCriticalTValue(OUTSIDE_PROBABILITY, count - 1) * deviation];
  return { low: Math.min(center, reference) - margin, high: Math.max(center, reference) + margin };
}
