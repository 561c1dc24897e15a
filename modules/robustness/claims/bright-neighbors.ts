import { quantile } from "../../numerics/statistics.ts";
import type { MembershipMask } from "../../phenotype/cell-types.ts";

/** One marker's values in the cells of a cohort, with the cells' samples and contacts. */
export interface MarkerField {
  /** Raw intensities, which are NaN in the samples that lack the marker. */
  readonly intensities: Float64Array;
  readonly logIntensities: Float64Array;
  readonly sampleIndices: Uint32Array;
  readonly sampleCount: number;
  /** Row indices, two per contact. */
  readonly endpoints: Uint32Array;
  readonly borderLengths: Float64Array;
}

/** A sample with fewer members than this uses the mean and the deviation of the whole cohort. */
const MIN_MEMBERS_PER_SAMPLE = 5;
/** The quantile of a marker's intensities that is taken as its background. */
const BACKGROUND_QUANTILE = 0.05;

interface Moments {
  count: number;
  sum: number;
  sumOfSquares: number;
}

/** Returns the moments of the members' log intensities in each sample, followed by those of all samples together. */
function computeMoments({ logIntensities, sampleIndices, sampleCount }: MarkerField, members: MembershipMask) {
  const moments = Array.from({ length: sampleCount + 1 }, (): Moments => ({ count: 0, sum: 0, sumOfSquares: 0 }));
  const addValue = (target: Moments, value: number) => {
    target.count++;
    target.sum += value;
    target.sumOfSquares += value * value;
  };
  for (let row = 0; row < members.length; row++) {
    if (!members[row] || Number.isNaN(logIntensities[row])) continue;
    addValue(moments[sampleIndices[row]], logIntensities[row]);
    addValue(moments[sampleCount], logIntensities[row]);
  }
  return moments;
}

const computeVariance = ({ count, sum, sumOfSquares }: Moments) =>
  Math.max(sumOfSquares / count - (sum / count) ** 2, 0);

/**
 * Returns the cells that cannot have received the signal of `members` from a neighbor. A cell is bright if its log
 * intensity exceeds the members' mean in its sample, less `deviationCount` standard deviations. A cell is exposed if
 * it touches a bright non-member, or a bright member that touches one, since real spillover extends past one outline.
 * Other members are no source, because spillover within a type does not raise the type's level.
 */
export function selectUnexposedCells(field: MarkerField, members: MembershipMask, deviationCount: number) {
  const { logIntensities, sampleIndices, sampleCount, endpoints } = field;
  const thresholds = computeMoments(field, members).map((own, _, all) => {
    const moments = own.count >= MIN_MEMBERS_PER_SAMPLE ? own : all[sampleCount];
    return moments.sum / moments.count - deviationCount * Math.sqrt(computeVariance(moments));
  });
  const isBright = members.map((_, row) => Number(logIntensities[row] > thresholds[sampleIndices[row]]));
  const selectNeighbors = (sources: MembershipMask) => {
    const neighbors = new Uint8Array(sources.length);
    for (let index = 0; index < endpoints.length; index++) neighbors[endpoints[index]] |= sources[endpoints[index ^ 1]];
    return neighbors;
  };
  const firstRing = selectNeighbors(isBright.map((bright, row) => bright & ~members[row]));
  const exposed = selectNeighbors(isBright.map((bright, row) => bright & (~members[row] | firstRing[row])));
  return exposed.map((flag): number => 1 - flag);
}

/** Returns the z-score by which exposed members are brighter than unexposed members of the same sample. */
export function computeExposureScore(field: MarkerField, members: MembershipMask, unexposed: MembershipMask): number {
  const [exposedMoments, unexposedMoments] = [0, 1].map((flag) =>
    computeMoments(
      field,
      members.map((member, row) => member & Number(unexposed[row] === flag)),
    ),
  );
  let [difference, variance] = [0, 0];
  for (let sample = 0; sample < field.sampleCount; sample++) {
    const [first, second] = [exposedMoments[sample], unexposedMoments[sample]];
    if (first.count === 0 || second.count === 0) continue;
    const count = first.count + second.count;
    const weight = (first.count * second.count) / count;
    difference += weight * (first.sum / first.count - second.sum / second.count);
    // The variance is that of the difference under permutation of the sample's members.
    const pooled = { count, sum: first.sum + second.sum, sumOfSquares: first.sumOfSquares + second.sumOfSquares };
    variance += (weight * computeVariance(pooled) * count) / (count - 1);
  }
  return difference / Math.sqrt(variance);
}

/**
 * Returns the fraction of the signal of touching non-members that would supply all the signal of `members`. Both are
 * weighted by border length, and are net of the background. The result is NaN if the non-members have no signal.
 */
export function computeRequiredLeak({ intensities, endpoints, borderLengths }: MarkerField, members: MembershipMask) {
  const background = quantile(intensities.filter(Number.isFinite), BACKGROUND_QUANTILE);
  let [ownSignal, neighborSignal] = [0, 0];
  for (let index = 0; index < endpoints.length; index++) {
    const row = endpoints[index];
    const neighbor = endpoints[index ^ 1];
    if (!members[row] || members[neighbor] || Number.isNaN(intensities[row] + intensities[neighbor])) continue;
    ownSignal += borderLengths[index >> 1] * (intensities[row] - background);
    neighborSignal += borderLengths[index >> 1] * (intensities[neighbor] - background);
  }
  return neighborSignal > 0 ? Math.max(ownSignal / neighborSignal, 0) : Number.NaN;
}
