import { defineJob } from "../../../engine/module/index.ts";
import { roundUp } from "../../numerics/distances.ts";
import { allocateHeap } from "../../numerics/memory.ts";
import { countProfiles } from "./components.ts";
import type { FeatureMatrix } from "./features.ts";
import posteriorKernel from "./posterior.wasm.ts";

export const DEGREES_OF_FREEDOM = 6;
/** Maximum size of the random sample used for fitting; more cells barely change the fit. All cells are classified. */
const MAX_SAMPLE_SIZE = 65_536;
export const CELLS_PER_CHUNK = 2048;
/** Number of cells whose E step runs one profile at a time. It must match `BLOCK_CELLS` in layout.as.ts. */
const CELLS_PER_BLOCK = 256;
/** Minimum posterior at which a profile is active for a cell. */
const MIN_POSTERIOR = 1 / 256;
/** Lower bound on the logarithm of a score, relative to the cell's best score. */
const MIN_LOG_SCORE = -40;
const LAYOUT_FIELD_COUNT = 16;

export const DoubletStage = { scoreAll: 0, scoreActive: 1, classify: 2 } as const;

export type DoubletWorkspace = ReturnType<typeof allocateDoubletWorkspace>;

/** Allocates the arrays that the kernel describes. Consecutive clusterings of one table can reuse them. */
export function allocateDoubletWorkspace(features: FeatureMatrix, maxClusters: number, slotCount: number) {
  const { markers, markerCount, width, sizes } = features;
  const cellCount = markers.length / width;
  const maxProfiles = countProfiles(maxClusters);
  const recordLength = 2 * width + 8;
  const sampleSize = Math.min(cellCount, MAX_SAMPLE_SIZE);
  const sampleChunkCount = Math.ceil(sampleSize / CELLS_PER_CHUNK);
  // The kernel reads whole blocks, and the first cell after each block.
  const [paddedCellCount, paddedSampleSize] = [cellCount, sampleSize].map(
    (count) => roundUp(count, CELLS_PER_BLOCK) + 1,
  );
  const listLength = maxProfiles * (CELLS_PER_BLOCK + 1) + 4;
  const heap = allocateHeap({
    markers: [Float32Array, paddedCellCount * width],
    sizes: [Float32Array, paddedCellCount],
    sampleMarkers: [Float32Array, paddedSampleSize * width],
    sampleSizes: [Float32Array, paddedSampleSize],
    /** One record of parameters per profile. */
    profiles: [Float32Array, maxProfiles * recordLength],
    /** The active cells of each profile, by block of the sample. */
    activeLists: [Uint16Array, Math.ceil(sampleSize / CELLS_PER_BLOCK) * listLength],
    /** One record of sufficient statistics per chunk and profile. */
    sums: [Float32Array, sampleChunkCount * maxProfiles * recordLength],
    logLikelihoods: [Float64Array, sampleChunkCount],
    labels: [Uint32Array, paddedCellCount],
    probabilities: [Float64Array, paddedCellCount],
    // The following arrays have one section per thread.
    cellStates: [Float32Array, slotCount * 4 * (CELLS_PER_BLOCK + 4)],
    transposedCells: [Float32Array, slotCount * 16 * width],
    scores: [Float32Array, slotCount * 5 * CELLS_PER_BLOCK * maxProfiles],
    activeBits: [Uint8Array, (slotCount * maxProfiles * CELLS_PER_BLOCK) / 8],
    layouts: [Uint32Array, slotCount * LAYOUT_FIELD_COUNT],
  });
  heap.markers.set(markers);
  if (sizes) heap.sizes.set(sizes);
  return {
    ...heap,
    cellCount,
    markerCount,
    hasSize: sizes !== undefined,
    featureCount: markerCount + Number(sizes !== undefined),
    width,
    recordLength,
    sampleSize,
    sampleChunkCount,
    chunkCount: Math.ceil(cellCount / CELLS_PER_CHUNK),
    listLength,
    slotCount,
  };
}

/** Copies the first cells in `order` to the sample that is used for fitting. */
export function loadSample(workspace: DoubletWorkspace, order: Uint32Array): void {
  const { markers, sizes, sampleMarkers, sampleSizes, sampleSize, width } = workspace;
  for (let cell = 0, index = 0; cell < sampleSize; cell++) {
    sampleSizes[cell] = sizes[order[cell]];
    for (let source = order[cell] * width, end = source + width; source < end; source++)
      sampleMarkers[index++] = markers[source];
  }
}

/** Writes the `Layout` record (see layout.as.ts) for thread `slot`, and returns a kernel instance that uses it. */
function attachKernel(workspace: DoubletWorkspace, clusterCount: number, slot: number) {
  const { markerCount, width, featureCount, cellStates, transposedCells, scores, activeBits, layouts } = workspace;
  const getThreadAddress = (array: ArrayBufferView) =>
    array.byteOffset + (slot * array.byteLength) / workspace.slotCount;
  const counts = [markerCount, 4 * width, countProfiles(clusterCount), clusterCount, DEGREES_OF_FREEDOM, featureCount];
  const scratch = [cellStates, transposedCells, scores, activeBits].map(getThreadAddress);
  layouts.set([...counts, workspace.profiles.byteOffset, ...scratch], slot * LAYOUT_FIELD_COUNT);
  const kernel = posteriorKernel(workspace.memory);
  kernel.attachLayout(getThreadAddress(layouts), Math.exp((2 * MIN_LOG_SCORE) / (DEGREES_OF_FREEDOM + featureCount)));
  return kernel;
}

/** Runs the E step, or the final classification, on chunks of `CELLS_PER_CHUNK` cells. */
export const posteriorJob = defineJob<{ workspace: DoubletWorkspace; clusterCount: number }>(
  "doublet-posteriors",
  ({ workspace, clusterCount }, slot) => {
    const kernel = attachKernel(workspace, clusterCount, slot);
    const { width, listLength, labels, probabilities } = workspace;
    const profileCount = countProfiles(clusterCount);
    // The maximum posterior is at least 1 / profileCount, so the best profile always exceeds this threshold.
    const minPosterior = Math.min(MIN_POSTERIOR, 0.5 / profileCount);
    const sumsLength = profileCount * workspace.recordLength;
    return (chunk, stage) => {
      const first = chunk * CELLS_PER_CHUNK;
      if (stage === DoubletStage.classify) {
        kernel.classifyCells(
          workspace.markers.byteOffset + 4 * first * width,
          workspace.sizes.byteOffset + 4 * first,
          Math.min(CELLS_PER_CHUNK, workspace.cellCount - first),
          labels.byteOffset + 4 * first,
          probabilities.byteOffset + 8 * first,
        );
        return;
      }
      workspace.logLikelihoods[chunk] = kernel.runExpectationStep(
        workspace.sampleMarkers.byteOffset + 4 * first * width,
        workspace.sampleSizes.byteOffset + 4 * first,
        Math.min(CELLS_PER_CHUNK, workspace.sampleSize - first),
        workspace.activeLists.byteOffset + (2 * listLength * first) / CELLS_PER_BLOCK,
        2 * listLength,
        stage === DoubletStage.scoreAll ? minPosterior : 0,
        workspace.sums.subarray(chunk * sumsLength, (chunk + 1) * sumsLength).fill(0).byteOffset,
      );
    };
  },
);
