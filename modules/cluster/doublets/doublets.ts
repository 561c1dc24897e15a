import type { Parallel, RunStage } from "../../../engine/module/index.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { sum } from "../../numerics/statistics.ts";
import { MixtureModel } from "./mixture-model.ts";
import { CELLS_PER_CHUNK, DoubletStage, type DoubletWorkspace, loadSample, posteriorJob } from "./workspace.ts";

/** Fraction of the sample used in the first EM rounds, whose large steps do not need all cells. */
const WARMUP_FRACTION = 1 / 4;
const MAX_WARMUP_ROUNDS = 5;
const MAX_FULL_ROUNDS = 3;
const STEPS_PER_ROUND = 5;
/** Convergence threshold on the increase in mean log likelihood per round. */
const TOLERANCE = 0.005;

interface DoubletClustering {
  /** Each cell's most probable cluster, assuming that it is a single cell. */
  readonly labels: Float64Array;
  /** Each cell's posterior probability of being a doublet. */
  readonly probabilities: Float64Array;
}

/**
 * Runs sparse EM (Neal and Hinton 1998). The first step of a round scores every component, and the other steps score
 * only each cell's active components.
 */
function runSparseEm(
  mixture: MixtureModel,
  workspace: DoubletWorkspace,
  chunkCount: number,
  maxRounds: number,
  run: RunStage,
): void {
  let previousLogLikelihood = Number.NEGATIVE_INFINITY;
  for (let round = 0; round < maxRounds; round++) {
    run(chunkCount, DoubletStage.scoreAll);
    mixture.runMaximizationStep(chunkCount);
    const logLikelihood =
      sum(workspace.logLikelihoods.subarray(0, chunkCount)) /
      Math.min(chunkCount * CELLS_PER_CHUNK, workspace.sampleSize);
    if (logLikelihood - previousLogLikelihood < TOLERANCE) return;
    previousLogLikelihood = logLikelihood;
    for (let step = 1; step < STEPS_PER_ROUND; step++) {
      run(chunkCount, DoubletStage.scoreActive);
      mixture.runMaximizationStep(chunkCount);
    }
  }
}

/** Fits a Student's t mixture with doublet components, starting from `initialLabels` (0 to `clusterCount` - 1). */
export function clusterWithDoublets(
  workspace: DoubletWorkspace,
  initialLabels: Int32Array,
  clusterCount: number,
  seed: Seed,
  parallel: Parallel,
): DoubletClustering {
  const { cellCount } = workspace;
  loadSample(workspace, new Random(["doublets", seed]).permutation(cellCount));
  const mixture = new MixtureModel(workspace, clusterCount, initialLabels);
  parallel.team(posteriorJob, { workspace, clusterCount }, (run) => {
    runSparseEm(mixture, workspace, Math.ceil(WARMUP_FRACTION * workspace.sampleChunkCount), MAX_WARMUP_ROUNDS, run);
    runSparseEm(mixture, workspace, workspace.sampleChunkCount, MAX_FULL_ROUNDS, run);
    run(workspace.chunkCount, DoubletStage.classify);
  });
  return {
    labels: new Float64Array(workspace.labels.subarray(0, cellCount)),
    probabilities: workspace.probabilities.slice(0, cellCount),
  };
}
