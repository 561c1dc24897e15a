import type { MarkerProfiles } from "./profiles.ts";

/** A model of a cluster as cells of the `host` cluster that are contaminated with signal from the `donor` cluster. */
export interface LinearMixture {
  readonly host: number;
  readonly donor: number;
  /** Mixing weight of the donor, from 0 to 1. */
  readonly donorFraction: number;
  /**
   * Distance from the cluster to the fitted mixture, divided by its distance to the nearer of the host and the donor.
   */
  readonly relativeResidual: number;
  /** Indices of the markers that are present in the donor and absent from the host. */
  readonly markers: readonly number[];
}

/**
 * Minimum difference, in within-group standard deviations, and minimum ratio of means for a marker to distinguish two
 * clusters.
 */
const [MIN_DISTINCT_DEVIATIONS, MIN_DISTINCT_RATIO] = [2.5, 2];
/** Maximum sum of the host and donor fractions. The sum is 1 for spillover, and 2 for true coexpression. */
const MAX_FRACTION_SUM = 1.45;
const [MIN_DONOR_FRACTION, MAX_DONOR_FRACTION] = [0.03, 0.7];
const MAX_RELATIVE_RESIDUAL = 0.65;
/**
 * Maximum number of candidate hosts and donors, which are the largest clusters. The search time is cubic in the number
 * of clusters.
 */
const MAX_PARENTS = 100;

function findDistinctMarkers(
  { arcsinhMeans, means, withinDeviations, markers }: MarkerProfiles,
  bright: number,
  dim: number,
): number[] {
  return [...markers.keys()].filter(
    (marker) =>
      arcsinhMeans[bright][marker] - arcsinhMeans[dim][marker] >= MIN_DISTINCT_DEVIATIONS * withinDeviations[marker] &&
      means[bright][marker] > MIN_DISTINCT_RATIO * Math.max(means[dim][marker], 0),
  );
}

/**
 * Returns the mean intensity of `group`, rescaled linearly so that the group `dim` is 0 and the group `bright` is 1,
 * and averaged over `markers`.
 */
export function computeMixingFraction(
  { means }: MarkerProfiles,
  group: number,
  bright: number,
  dim: number,
  markers: readonly number[],
): number {
  let sum = 0;
  for (const marker of markers)
    sum += (means[group][marker] - means[dim][marker]) / (means[bright][marker] - means[dim][marker]);
  return sum / markers.length;
}

/**
 * Returns whether `group` has a higher mean than both `host` and `donor` in some marker, which spillover cannot
 * explain.
 */
function hasUnexplainedMarker(
  { arcsinhMeans, withinDeviations }: MarkerProfiles,
  group: number,
  host: number,
  donor: number,
): boolean {
  return arcsinhMeans[group].some(
    (level, marker) =>
      level - Math.max(arcsinhMeans[host][marker], arcsinhMeans[donor][marker]) > withinDeviations[marker],
  );
}

function computeRelativeResidual(
  { means, withinDeviations }: MarkerProfiles,
  group: number,
  host: number,
  donor: number,
  donorFraction: number,
): number {
  const computeDistance = (weight: number) =>
    Math.hypot(
      ...means[group].map((mean, marker) => {
        const mixed = (1 - weight) * means[host][marker] + weight * means[donor][marker];
        return (Math.asinh(mean) - Math.asinh(mixed)) / withinDeviations[marker];
      }),
    );
  return computeDistance(donorFraction) / Math.min(computeDistance(0), computeDistance(1));
}

/**
 * Returns, for each cluster, the mixtures of a host and a donor that fit the cluster's profile, in ascending order of
 * `relativeResidual`.
 */
export function findLinearMixtures(profiles: MarkerProfiles): LinearMixture[][] {
  const { sizes } = profiles;
  const nonEmptyGroups = [...sizes.keys()].filter((group) => sizes[group] > 0);
  const parents = nonEmptyGroups.toSorted((a, b) => sizes[b] - sizes[a]).slice(0, MAX_PARENTS);
  const mixtures: LinearMixture[][] = Array.from(sizes, () => []);
  for (const host of parents) {
    for (const donor of parents) {
      const [markers, hostMarkers] = [
        findDistinctMarkers(profiles, donor, host),
        findDistinctMarkers(profiles, host, donor),
      ];
      if (markers.length === 0) continue;
      for (const group of nonEmptyGroups) {
        const donorFraction = computeMixingFraction(profiles, group, donor, host, markers);
        if (!(donorFraction >= MIN_DONOR_FRACTION && donorFraction <= MAX_DONOR_FRACTION)) continue;
        if (
          hostMarkers.length > 0 &&
          donorFraction + computeMixingFraction(profiles, group, host, donor, hostMarkers) > MAX_FRACTION_SUM
        )
          continue;
        if (hasUnexplainedMarker(profiles, group, host, donor)) continue;
        const relativeResidual = computeRelativeResidual(profiles, group, host, donor, donorFraction);
        if (relativeResidual <= MAX_RELATIVE_RESIDUAL)
          mixtures[group].push({ host, donor, donorFraction, relativeResidual, markers });
      }
    }
  }
  return mixtures.map((candidates) => candidates.sort((a, b) => a.relativeResidual - b.relativeResidual));
}
