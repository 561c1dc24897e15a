import { computeSquaredDistance } from "../../numerics/distances.ts";
import { type KMeansContext, KMeansStage, setCentersToRows } from "./job.ts";
import { getClusterSumsAddress, type KMeansWorkspace, ROW_STATE_FIELD_COUNT } from "./workspace.ts";

/** Convergence threshold on the sum of squared center shifts, relative to the mean variance, as in scikit-learn. */
const TOLERANCE = 1e-4;

const getLabel = ({ states }: KMeansWorkspace, row: number) => states[row * ROW_STATE_FIELD_COUNT];

function extractLabels({ workspace: { memory, costs, rows }, wasm }: KMeansContext): Int32Array {
  // The k-means++ costs are no longer needed, so their array serves as the buffer.
  wasm.copyLabels(rows, costs.byteOffset);
  return new Int32Array(new Int32Array(memory.buffer, costs.byteOffset, rows));
}

/** Runs Lloyd's algorithm. The last step is an assignment, so the labels are consistent with the centers. */
export function runLloydIterations(context: KMeansContext, seeds: readonly number[], maxIterations: number) {
  const { workspace } = context;
  setCentersToRows(context, seeds);
  for (const array of [workspace.shifts, workspace.maxShift, workspace.clusterSums]) array.fill(0);
  context.wasm.resetRowStates(workspace.rows, seeds.length);
  assignRows(context);
  const tolerance = TOLERANCE * computeMeanVariance(context);
  for (let iterations = 1; ; iterations++) {
    const shift = updateCenters(context);
    const changedCount = assignRows(context);
    if (changedCount === 0 || shift <= tolerance || iterations >= maxIterations) {
      reduceClusterSums(context);
      return { iterations, labels: extractLabels(context), sizes: extractClusterSizes(workspace) };
    }
  }
}

/** Assigns each row to its nearest center, and returns the number of changed labels. */
function assignRows({ workspace, run }: KMeansContext): number {
  run(workspace.chunkCount, KMeansStage.assignRows);
  return workspace.changedCounts.reduce((sum, count) => sum + count);
}

/** Updates `clusterTotals`, and returns the index of the first empty cluster, or -1. */
function reduceClusterSums({ workspace, wasm }: KMeansContext): number {
  const { clusterSums, chunkCount, centerCount, clusterTotals } = workspace;
  return wasm.reduceClusterSums(clusterSums.byteOffset, chunkCount, centerCount[0], clusterTotals.byteOffset);
}

function extractClusterSizes({ columns, centerCount, clusterTotals }: KMeansWorkspace): Int32Array {
  return new Int32Array(centerCount[0]).map((_, cluster) => clusterTotals[cluster * (columns + 1) + columns]);
}

function computeMeanVariance(context: KMeansContext): number {
  const { rows, columns, centerCount, clusterTotals } = context.workspace;
  reduceClusterSums(context);
  let variance = context.meanSquaredNorm;
  for (let column = 0; column < columns; column++) {
    let sum = 0;
    for (let cluster = 0; cluster < centerCount[0]; cluster++) sum += clusterTotals[cluster * (columns + 1) + column];
    variance -= (sum / rows) ** 2;
  }
  return variance / columns;
}

/** Sets each center to the mean of its rows, and returns the sum of the squared shifts. */
function updateCenters(context: KMeansContext): number {
  const { workspace, wasm } = context;
  for (let cluster = reduceClusterSums(context); cluster >= 0; cluster = reduceClusterSums(context))
    reseedEmptyCluster(context, cluster, extractClusterSizes(workspace));
  return wasm.updateCenters(
    workspace.clusterTotals.byteOffset,
    workspace.centerCount[0],
    workspace.maxShift.byteOffset,
  );
}

/**
 * Reassigns one row to the empty `cluster`: the row that is farthest from its assigned center, among clusters of at
 * least two rows.
 */
function reseedEmptyCluster({ workspace, wasm }: KMeansContext, cluster: number, sizes: Int32Array): void {
  let maxSquaredDistance = -1;
  let farthestRow = 0;
  for (let row = 0; row < workspace.rows; row++) {
    const squared = computeSquaredDistance(
      workspace,
      row,
      workspace.centers,
      getLabel(workspace, row) * workspace.columns,
    );
    if (squared <= maxSquaredDistance || sizes[getLabel(workspace, row)] < 2) continue;
    maxSquaredDistance = squared;
    farthestRow = row;
  }
  const clusterSums = getClusterSumsAddress(workspace, Math.floor(farthestRow / workspace.chunkRows));
  wasm.updateClusterSums(farthestRow, clusterSums, getLabel(workspace, farthestRow), -1);
  wasm.updateClusterSums(farthestRow, clusterSums, cluster, 1);
  workspace.states.set([cluster, 0, 0, 0], farthestRow * ROW_STATE_FIELD_COUNT);
}
