import { computeStandardDeviation, mean } from "../../numerics/statistics.ts";
import { estimateMean, runTTest } from "./inference.ts";

/** The effect of simulated segmentation errors on an estimate. */
export interface EstimateDrift {
  readonly mean: number;
  /** Bias: the mean of the replicates minus the estimate on the reference masks. */
  readonly shift: number;
  /** Standard deviation of the estimate across replicates. */
  readonly spread: number;
  /** Whether `shift` is significant by a t-test. The value is true if there are too few replicates for the test. */
  readonly isSystematic: boolean;
}

const ALPHA = 0.05;

/** Compares the estimates of `replicates` with `referenceEstimate`, ignoring those that are not finite. */
export function computeEstimateDrift(referenceEstimate: number, replicates: readonly number[]): EstimateDrift {
  const values = replicates.filter(Number.isFinite);
  const { p } = runTTest(estimateMean(values), referenceEstimate, ALPHA);
  return {
    mean: mean(values),
    shift: mean(values) - referenceEstimate,
    spread: computeStandardDeviation(values),
    isSystematic: !(p >= ALPHA),
  };
}
