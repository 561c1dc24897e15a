import { defineJob, type Parallel, type RunStage } from "../../../engine/module/index.ts";
import { allocateHeap } from "../../numerics/memory.ts";
import type { Affinities } from "./affinities.ts";
import forcesKernel, { type Exports } from "./forces.wasm.ts";

/** Record sizes and offsets in 4-byte words, which must match kd-tree.as.ts and forces.as.ts. */
const POINT_WORDS = 4;
const POINT_ROW_WORD = 2;
const NODE_WORDS = 12;
const SOURCE_WORDS = 3;

const ROWS_PER_CHUNK = 512;
const GROUPS_PER_CHUNK = 16;
const EXAGGERATION = 12;
const MAX_EXAGGERATED_STEPS = 250;
/**
 * Minimum learning rate. The rate is applied to a quarter of the gradient, so this value is equivalent to 50 in
 * scikit-learn.
 */
const MIN_LEARNING_RATE = 200;

/**
 * The stages of `forcesJob`. In `attract`, chunk 0 builds the tree and each other chunk is a range of rows. In `repel`,
 * each chunk is a range of groups.
 */
const Stage = { attract: 0, repel: 1 } as const;

export function allocateTsneWorkspace(
  { firstEdge, targets, weights }: Affinities,
  initialPositions: Float32Array,
  slotCount: number,
) {
  const rowCount = initialPositions.length / 2;
  const coordinates = [Float32Array, 2 * rowCount] as const;
  const sourceWords = SOURCE_WORDS * (rowCount + 4);
  const workspace = allocateHeap({
    firstEdge: [Uint32Array, firstEdge.length],
    targets: [Uint32Array, targets.length],
    weights: [Float32Array, weights.length],
    positions: coordinates,
    velocities: coordinates,
    gains: coordinates,
    attractions: coordinates,
    repulsions: coordinates,
    points: [Uint32Array, POINT_WORDS * rowCount],
    nodes: [Uint32Array, NODE_WORDS * 2 * rowCount],
    groups: [Uint32Array, rowCount],
    groupCount: [Uint32Array, 1],
    groupKernelSums: [Float64Array, rowCount],
    sources: [Float32Array, slotCount * sourceWords],
  });
  workspace.firstEdge.set(firstEdge);
  workspace.targets.set(targets);
  workspace.weights.set(weights);
  workspace.positions.set(initialPositions);
  for (let row = 0; row < rowCount; row++) workspace.points[POINT_WORDS * row + POINT_ROW_WORD] = row;
  return { ...workspace, rowCount, sourceWords };
}
type TsneWorkspace = ReturnType<typeof allocateTsneWorkspace>;

export const forcesJob = defineJob<TsneWorkspace>("t-SNE forces", (workspace, slot) => {
  const kernel = forcesKernel(workspace.memory);
  const { rowCount, groups, groupCount } = workspace;
  const [positions, root] = [workspace.positions.byteOffset, workspace.nodes.byteOffset];
  const sources = workspace.sources.byteOffset + 4 * slot * workspace.sourceWords;
  const edges = [workspace.firstEdge.byteOffset, workspace.targets.byteOffset, workspace.weights.byteOffset] as const;
  return (chunk, stage) => {
    if (stage === Stage.repel) {
      const end = Math.min((chunk + 1) * GROUPS_PER_CHUNK, groupCount[0]);
      for (let group = chunk * GROUPS_PER_CHUNK; group < end; group++) {
        workspace.groupKernelSums[group] = kernel.computeRepulsion(
          groups[group],
          root,
          sources,
          workspace.repulsions.byteOffset,
        );
      }
    } else if (chunk === 0) {
      groupCount[0] = kernel.buildKdTree(positions, rowCount, workspace.points.byteOffset, root, groups.byteOffset);
    } else {
      const end = Math.min(chunk * ROWS_PER_CHUNK, rowCount);
      kernel.computeAttraction(
        (chunk - 1) * ROWS_PER_CHUNK,
        end,
        positions,
        ...edges,
        workspace.attractions.byteOffset,
      );
    }
  };
});

/**
 * Computes `attractions` and `repulsions`. Returns the normalizer of `repulsions`, which is the sum of the kernel over
 * all pairs.
 */
export function computeForces(workspace: TsneWorkspace, run: RunStage): number {
  run(1 + Math.ceil(workspace.rowCount / ROWS_PER_CHUNK), Stage.attract);
  run(Math.ceil(workspace.groupCount[0] / GROUPS_PER_CHUNK), Stage.repel);
  let kernelSum = 0;
  for (let group = 0; group < workspace.groupCount[0]; group++) kernelSum += workspace.groupKernelSums[group];
  return kernelSum;
}

function runPhase(
  workspace: TsneWorkspace,
  kernel: Exports,
  run: RunStage,
  stepCount: number,
  exaggeration: number,
  momentum: number,
) {
  const { rowCount, positions, velocities, gains, attractions, repulsions } = workspace;
  // A learning rate above rows / exaggeration overshoots.
  const learningRate = Math.min(Math.max(rowCount / EXAGGERATION, MIN_LEARNING_RATE), rowCount / exaggeration);
  const state = [positions.byteOffset, velocities.byteOffset, gains.byteOffset] as const;
  velocities.fill(0);
  gains.fill(1);
  for (let step = 0; step < stepCount; step++) {
    const kernelSum = computeForces(workspace, run);
    kernel.updatePositions(
      rowCount,
      ...state,
      attractions.byteOffset,
      learningRate * exaggeration,
      repulsions.byteOffset,
      learningRate / kernelSum,
      momentum,
    );
  }
}

/** Minimizes the Kullback-Leibler divergence from `initialPositions`, starting with early exaggeration. */
export function runGradientDescent(
  affinities: Affinities,
  initialPositions: Float32Array,
  stepCount: number,
  parallel: Parallel,
): Float32Array {
  const workspace = allocateTsneWorkspace(affinities, initialPositions, parallel.slots);
  const kernel = forcesKernel(workspace.memory);
  const exaggeratedSteps = Math.min(MAX_EXAGGERATED_STEPS, Math.floor(stepCount / 4));
  parallel.team(forcesJob, workspace, (run) => {
    runPhase(workspace, kernel, run, exaggeratedSteps, EXAGGERATION, 0.5);
    // Early exaggeration can collapse small or unclustered data to one point, where all forces are 0. Adding the
    // initial positions separates the points again.
    for (let index = 0; index < initialPositions.length; index++) workspace.positions[index] += initialPositions[index];
    runPhase(workspace, kernel, run, stepCount - exaggeratedSteps, 1, 0.8);
  });
  return workspace.positions.slice();
}
