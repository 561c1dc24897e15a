// Partitions the points into groups by approximate k-means, so that the search can prune whole groups. The grouping
// affects only the run time, not the result.
import type { RunStage } from "../../../engine/module/index.ts";
import { roundUp } from "../../numerics/distances.ts";
import { Random } from "../../numerics/random.ts";
import groupsKernel from "./groups.wasm.ts";
import { KnnStage } from "./job.ts";
import type { KnnWorkspace } from "./workspace.ts";

const ITERATIONS = 3;
const SAMPLE_ROWS_PER_CENTER = 24;

export function partitionIntoGroups(workspace: KnnWorkspace, rows: Int32Array, run: RunStage): void {
  const runOnPositions = (stage: number, count: number) => {
    workspace.positionCount[0] = count;
    run(Math.ceil(count / workspace.maxGroupSize), stage);
  };
  const assignPositions = (count: number) => {
    workspace.labels.fill(0, 0, count);
    runOnPositions(KnnStage.assign, count);
  };
  // After shuffling, any prefix of the positions is a uniform random sample.
  const shuffled = new Random(0).permutation(rows.length).map((index) => rows[index]);
  workspace.order.set(shuffled);
  runOnPositions(KnnStage.gatherPoints, rows.length);

  const centerCount = Math.ceil(rows.length / workspace.meanGroupSize);
  const sampleSize = Math.min(rows.length, SAMPLE_ROWS_PER_CENTER * centerCount);
  workspace.centerCount[0] = centerCount;
  const { points, width, labels, centerSums, centers } = workspace;
  const { updateCenters } = groupsKernel(workspace.memory);
  centers.set(points.subarray(0, centerCount * width));
  for (let iteration = 0; iteration < ITERATIONS; iteration++) {
    assignPositions(sampleSize);
    updateCenters(
      sampleSize,
      points.byteOffset,
      width,
      labels.byteOffset,
      centerCount,
      centerSums.byteOffset,
      centers.byteOffset,
    );
  }
  assignPositions(rows.length);
  runOnPositions(KnnStage.gatherPoints, sortByGroup(workspace, shuffled));
  run(workspace.groupCount[0], KnnStage.computeMinDepths);
}

function countLabels({ labels, centerCount }: KnnWorkspace, positionCount: number): Int32Array {
  const counts = new Int32Array(centerCount[0]);
  for (let position = 0; position < positionCount; position++) counts[labels[position]]++;
  return counts;
}

/** Sorts `rows` by center into groups of at most `maxGroupSize`, and returns the number of positions used. */
function sortByGroup(workspace: KnnWorkspace, rows: Uint32Array): number {
  const { order, labels, maxGroupSize, groupStarts, groupEnds, groupCenters } = workspace;
  const nextPosition = new Int32Array(workspace.centerCount[0]);
  let groupCount = 0;
  let positionCount = 0;
  for (const [center, count] of countLabels(workspace, rows.length).entries()) {
    nextPosition[center] = positionCount;
    for (let offset = 0; offset < count; offset += maxGroupSize, groupCount++) {
      groupStarts[groupCount] = positionCount + offset;
      groupEnds[groupCount] = positionCount + Math.min(offset + maxGroupSize, count);
      groupCenters[groupCount] = center;
    }
    positionCount += roundUp(count, 4);
  }
  for (let index = 0; index < rows.length; index++) order[nextPosition[labels[index]]++] = rows[index];
  // Padding repeats a group's last point, so it does not affect any bound.
  for (const end of groupEnds.subarray(0, groupCount)) order.fill(order[end - 1], end, roundUp(end, 4));
  workspace.groupCount[0] = groupCount;
  return positionCount;
}
