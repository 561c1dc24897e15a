import { defineJob, forEachChunk, type Parallel } from "../../../engine/module/index.ts";
import type { NeighborLists } from "../../cluster/knn/job.ts";
import { roundUp } from "../../numerics/distances.ts";
import { createSharedArray, toSharedArray } from "../../numerics/memory.ts";

/** A symmetric sparse matrix in CSR form that sums to 1. Rows are padded to a multiple of four with weights of 0. */
export interface Affinities {
  readonly firstEdge: Uint32Array;
  readonly targets: Uint32Array;
  readonly weights: Float32Array;
}

const ROWS_PER_CHUNK = 512;
const MAX_STEPS = 100;
const ENTROPY_TOLERANCE = 1e-5;
/**
 * Threshold below which a weight is set to 0. Such weights are negligible, and their products would be subnormal and
 * slow to compute.
 */
const MIN_WEIGHT = 1e-12;

/**
 * Writes Gaussian `probabilities` for the ascending `distances`, with the bandwidth that matches `perplexity` as
 * closely as ties allow.
 */
export function computeConditionalProbabilities(
  distances: Float32Array,
  perplexity: number,
  probabilities: Float32Array,
): void {
  const nearest = distances[0] * distances[0];
  const squaredRange = distances[distances.length - 1] ** 2 - nearest || 1;
  let [low, high, precision, total] = [0, Infinity, 8, 0];
  for (let step = 0; step < MAX_STEPS; step++) {
    let sum = 0;
    let squares = 0;
    total = 0;
    for (let index = 0; index < distances.length; index++) {
      const energy = (precision * (distances[index] * distances[index] - nearest)) / squaredRange;
      const weight = Math.exp(-energy);
      probabilities[index] = weight;
      total += weight;
      sum += weight * energy;
      squares += weight * energy * energy;
    }
    const entropyError = Math.log(total / perplexity) + sum / total;
    if (Math.abs(entropyError) < ENTROPY_TOLERANCE || sum === 0) break;
    if (entropyError > 0) low = precision;
    else high = precision;
    // This is a Newton step: the derivative of the entropy with respect to log precision is minus the variance of the
    // energy.
    const variance = squares / total - (sum / total) * (sum / total);
    const next = precision * Math.exp(Math.max(-2, Math.min(2, entropyError / variance)));
    precision = next > low && next < high ? next : Math.min(2 * precision, (low + high) / 2);
  }
  for (let index = 0; index < probabilities.length; index++)
    probabilities[index] = probabilities[index] < MIN_WEIGHT ? 0 : probabilities[index] / total;
}

const probabilitiesJob = defineJob<{
  distances: Float32Array;
  probabilities: Float32Array;
  k: number;
  perplexity: number;
}>("t-SNE probabilities", ({ distances, probabilities, k, perplexity }) => (chunk) => {
  const end = Math.min((chunk + 1) * ROWS_PER_CHUNK * k, distances.length);
  for (let index = chunk * ROWS_PER_CHUNK * k; index < end; index += k) {
    computeConditionalProbabilities(
      distances.subarray(index, index + k),
      perplexity,
      probabilities.subarray(index, index + k),
    );
  }
});

/** Returns, in CSR form, the indices of the neighbor list entries that refer to each row. */
function buildReverseIndex(indices: Int32Array, rowCount: number): { first: Uint32Array; entries: Uint32Array } {
  const first = new Uint32Array(rowCount + 1);
  for (let entry = 0; entry < indices.length; entry++) first[indices[entry] + 1]++;
  for (let row = 0; row < rowCount; row++) first[row + 1] += first[row];
  const next = first.slice();
  const entries = new Uint32Array(indices.length);
  for (let entry = 0; entry < indices.length; entry++) entries[next[indices[entry]]++] = entry;
  return { first, entries };
}

function symmetrizeProbabilities(indices: Int32Array, probabilities: Float32Array, k: number): Affinities {
  const rowCount = indices.length / k;
  const reverseIndex = buildReverseIndex(indices, rowCount);
  const firstEdge = new Uint32Array(rowCount + 1);
  const targets = new Uint32Array(2 * indices.length + 3 * rowCount);
  const weights = new Float32Array(targets.length);
  const latestEdge = new Int32Array(rowCount).fill(-1);
  for (let row = 0; row < rowCount; row++) {
    let end = firstEdge[row];
    const addEdge = (other: number, entry: number) => {
      if (latestEdge[other] < firstEdge[row]) latestEdge[other] = end++;
      targets[latestEdge[other]] = other;
      weights[latestEdge[other]] += probabilities[entry] / (2 * rowCount);
    };
    for (let entry = row * k; entry < (row + 1) * k; entry++) addEdge(indices[entry], entry);
    for (let index = reverseIndex.first[row]; index < reverseIndex.first[row + 1]; index++) {
      addEdge(Math.floor(reverseIndex.entries[index] / k), reverseIndex.entries[index]);
    }
    firstEdge[row + 1] = roundUp(end, 4);
  }
  return {
    firstEdge,
    targets: targets.subarray(0, firstEdge[rowCount]),
    weights: weights.subarray(0, firstEdge[rowCount]),
  };
}

/** Computes t-SNE's symmetric joint probabilities from each row's `k` nearest neighbors. */
export function computeJointAffinities(
  { indices, distances }: NeighborLists,
  k: number,
  perplexity: number,
  parallel: Parallel,
) {
  const probabilities = createSharedArray(Float32Array, distances.length);
  const chunkCount = Math.ceil(distances.length / k / ROWS_PER_CHUNK);
  forEachChunk(
    parallel,
    probabilitiesJob,
    { distances: toSharedArray(distances), probabilities, k, perplexity },
    chunkCount,
  );
  return symmetrizeProbabilities(indices, probabilities, k);
}
