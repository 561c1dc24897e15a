import type { Table } from "../../data/table.ts";
import { buildAdjacencyLists, computeAuc, computeDonorExposures } from "./exposure.ts";
import { computeMixingFraction, findLinearMixtures, type LinearMixture } from "./linear-mixtures.ts";
import type { MarkerProfiles } from "./profiles.ts";

/** A linear mixture model of a cluster, with its spatial evidence. */
export interface SpatialMixture extends LinearMixture {
  /** Fraction of the cluster's cells that are adjacent to a donor cell. */
  readonly contactFraction: number;
  /** Fraction of the host cluster's cells that are adjacent to a donor cell. */
  readonly hostContactFraction: number;
  /**
   * Probability that a cell of the cluster shares a larger fraction of its border with donor cells than a cell of the
   * host does.
   */
  readonly auc: number;
  readonly isMixed: boolean;
}

const MIN_CONTACT_FRACTION = 2 / 3;
const MIN_AUC = 0.75;
/**
 * Minimum cell count of a cluster and of its host. In a smaller cluster, all cells could be adjacent to donor cells by
 * chance.
 */
const MIN_CLUSTER_SIZE = 10;
const MAX_CANDIDATES = 10;
/** Mixing fraction above which any cluster counts as a donor, because one cell type often spans several clusters. */
const MIN_DONOR_SIMILARITY = 0.5;

const computeContactFraction = (exposureFractions: Float64Array) =>
  exposureFractions.filter((fraction) => fraction > 0).length / exposureFractions.length;

/** Removes the worse-fitting mixture of each pair of clusters that are each other's host. */
export function removeMutualHosts(mixtures: readonly (SpatialMixture | undefined)[]): (SpatialMixture | undefined)[] {
  return mixtures.map((mixture, group) => {
    const other = mixture && mixtures[mixture.host];
    return mixture && other?.isMixed && other.host === group && other.relativeResidual < mixture.relativeResidual
      ? undefined
      : mixture;
  });
}

/**
 * Returns, for each cluster, the best-fitting mixture that has spatial support, or else the best-fitting mixture. The
 * entry is undefined if no mixture fits the cluster.
 */
export function findSpatialMixtures(profiles: MarkerProfiles, contacts: Table): (SpatialMixture | undefined)[] {
  const { cells, codes, names } = profiles;
  const adjacency = buildAdjacencyLists(cells, contacts);
  const members = names.map((): number[] => []);
  for (const [row, code] of codes.entries()) members[code].push(row);

  const addSpatialEvidence = (group: number, candidate: LinearMixture): SpatialMixture => {
    const { host, donor, markers, donorFraction } = candidate;
    // The cluster is excluded from its own donors, so that a true, spatially compact population is not flagged.
    const isDonor = names.map(
      (_, other) =>
        other !== group &&
        computeMixingFraction(profiles, other, donor, host, markers) > Math.max(MIN_DONOR_SIMILARITY, donorFraction),
    );
    const [clusterExposures, hostExposures] = [group, host].map((cluster) =>
      computeDonorExposures(adjacency, members[cluster], (row) => isDonor[codes[row]]),
    );
    const [contactFraction, auc] = [
      computeContactFraction(clusterExposures),
      computeAuc(clusterExposures, hostExposures),
    ];
    const isMixed =
      Math.min(clusterExposures.length, hostExposures.length) >= MIN_CLUSTER_SIZE &&
      contactFraction >= MIN_CONTACT_FRACTION &&
      auc >= MIN_AUC;
    return { ...candidate, contactFraction, hostContactFraction: computeContactFraction(hostExposures), auc, isMixed };
  };
  const best = findLinearMixtures(profiles).map((candidates, group) => {
    const evaluated = candidates.slice(0, MAX_CANDIDATES).map((candidate) => addSpatialEvidence(group, candidate));
    return evaluated.find(({ isMixed }) => isMixed) ?? evaluated[0];
  });
  return removeMutualHosts(best);
}
