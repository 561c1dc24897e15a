import { type Device, type Gpu, InputError, type Parallel, type TaskContext } from "../../../../engine/module/index.ts";
import type { Matrix } from "../../../numerics/matrix.ts";
import { toSharedArray } from "../../../numerics/memory.ts";
import { type KnnSearch, KnnStage, knnJob, type NeighborLists } from "../job.ts";
import { assertSearchable, finishKnnSearch, getTrialGroupCount, startKnnSearch } from "../knn.ts";
import { buildGpuProgram, getGroupRangePoints, getSegmentName, partitionSearch } from "./program.ts";
import { KNN_SHADER } from "./shader.ts";

/** Minimum row count at which `device: auto` tries the GPU. A smaller CPU search takes about as long as GPU startup. */
const MIN_ROWS_FOR_AUTO = 100_000;

/** Returns the result of `nearestNeighbors`, computed on `device`. The CPU searches any rows that the GPU does not. */
export async function findNeighborsOnDevice(
  device: Device,
  matrix: Matrix,
  k: number,
  { parallel, gpu }: TaskContext,
): Promise<NeighborLists> {
  assertSearchable(matrix, k, parallel.slots);
  if (device === "gpu" && !gpu)
    throw new InputError(`"device: gpu" works only in a pipeline's run. Use "device: cpu".`);
  const search = startKnnSearch(matrix, k, parallel);
  if (gpu && (device === "gpu" || (device === "auto" && matrix.rows >= MIN_ROWS_FOR_AUTO))) {
    await searchOnGpu(search, gpu, parallel, device === "auto").catch((error: Error) => {
      if (error.name !== "InputError") console.warn(`knn goes on without the GPU. ${error.message}`);
      else if (device === "gpu") throw error;
    });
  }
  return finishKnnSearch(search, parallel);
}

/** Searches the first `groupCount` groups on the CPU, and returns the time per position in milliseconds. */
function benchmarkCpuSearch(search: KnnSearch, groupCount: number, parallel: Parallel): number {
  const start = performance.now();
  parallel.team(knnJob, search, (run) => run(groupCount, KnnStage.search));
  return (performance.now() - start) / search.workspace.groupEnds[groupCount - 1];
}

/**
 * Searches for neighbors with pipelined batches: the GPU finds the candidates of one batch while the CPU ranks those of
 * the previous batch.
 */
export async function searchOnGpu(
  search: KnnSearch,
  gpu: Gpu,
  parallel: Parallel,
  onlyIfFaster: boolean,
): Promise<void> {
  const { workspace } = search;
  const { isSoftware, bufferBytes } = await gpu.adapter();
  if (onlyIfFaster && isSoftware) return;
  const trialGroupCount = onlyIfFaster ? getTrialGroupCount(workspace.groupCount[0], parallel.slots) : 0;
  const maxMsPerPosition = onlyIfFaster ? benchmarkCpuSearch(search, trialGroupCount, parallel) : Infinity;
  const { segments, batches } = partitionSearch(workspace, trialGroupCount, bufferBytes);
  for (const segment of segments) await gpu.keep(getSegmentName(segment), getGroupRangePoints(workspace, segment));
  // An empty program compiles the shader, which excludes that one-time cost from the batch timings.
  await gpu.run({ shader: KNN_SHADER, buffers: {}, dispatches: [], read: {} });

  let rankPreviousBatch = () => {};
  for (const batch of batches) {
    const start = performance.now();
    const [{ states, positions }] = await Promise.all([
      gpu.run(buildGpuProgram(workspace, batch, segments)),
      (async () => rankPreviousBatch())(),
    ]);
    rankPreviousBatch = () => {
      const gpuCandidates = { ...batch, states: toSharedArray(states), positions: toSharedArray(positions) };
      parallel.team(knnJob, { ...search, gpuCandidates }, (run) =>
        run(batch.endGroup - batch.firstGroup, KnnStage.rankGpuCandidates),
      );
    };
    if (performance.now() - start > maxMsPerPosition * (batch.end - batch.first)) break;
  }
  rankPreviousBatch();
}
