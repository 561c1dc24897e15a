import { allocateHeap } from "../numerics/memory.ts";
import type { HistogramBin } from "./bins.ts";
import kernel from "./em.wasm.ts";

/** One component of a Gaussian mixture. `count` is the expected number of cells in the component. */
export type GaussianComponent = HistogramBin;

export interface GaussianMixture {
  /** Components in ascending order of mean. */
  readonly components: readonly GaussianComponent[];
  /** Mean log-likelihood per cell, without the constant term -log(2π)/2. */
  readonly logLikelihood: number;
}

interface ConvergenceCriteria {
  /** Maximum number of SQUAREM cycles, each of which has three EM iterations. */
  readonly maxCycles: number;
  /** Iteration stops when a cycle increases the log-likelihood by less than this value. */
  readonly tolerance: number;
}

/** Capacity of the bin buffer, which exceeds the number of bins that `binValues` can return. */
const MAX_BINS = 512;
const MAX_COMPONENTS = 3;

function createWorkspace() {
  const heap = allocateHeap({ bins: [Float64Array, 3 * MAX_BINS], mixtures: [Float64Array, 6 * 3 * MAX_COMPONENTS] });
  return { ...heap, ...kernel(heap.memory) };
}
let workspace: ReturnType<typeof createWorkspace> | undefined;

/**
 * Runs expectation-maximization from each of `initializations`, and returns the mixture with the highest likelihood.
 */
export function fitBestMixture(
  bins: readonly HistogramBin[],
  initializations: readonly (readonly GaussianComponent[])[],
  minVariance: number,
  { maxCycles, tolerance }: ConvergenceCriteria,
): GaussianMixture {
  workspace ??= createWorkspace();
  const { bins: packedBins, mixtures, fitMixtureEm } = workspace;
  packedBins.set(bins.flatMap(({ count, mean, variance }) => [count, mean, variance]));
  const results = initializations.map((initialComponents) => {
    mixtures.set(initialComponents.flatMap(({ count, mean, variance }) => [Math.log(count), mean, Math.log(variance)]));
    const logLikelihood = fitMixtureEm(
      packedBins.byteOffset,
      bins.length,
      mixtures.byteOffset,
      initialComponents.length,
      minVariance,
      maxCycles,
      tolerance,
    );
    const components = initialComponents.map((_, index) => {
      const [logCount, mean, logVariance] = mixtures.subarray(3 * index);
      return { count: Math.exp(logCount), mean, variance: Math.exp(logVariance) };
    });
    return { components: components.sort((a, b) => a.mean - b.mean), logLikelihood };
  });
  return results.reduce((best, result) => (result.logLikelihood > best.logLikelihood ? result : best));
}
