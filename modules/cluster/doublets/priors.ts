import type { ComponentKind, MixtureComponent } from "./components.ts";

const INITIAL_KIND_PRIORS: Record<ComponentKind, number> = { single: 0.8, blend: 0.1, pair: 0.1 };
/**
 * Minimum total prior of the `single` components. With a lower prior, the cluster means diverge until their pairwise
 * averages fit the cell types.
 */
const MIN_SINGLE_PRIOR = 0.5;

/**
 * Distributes each kind's prior over its components, assuming that clusters are drawn independently with probability
 * proportional to `clusterSizes`.
 */
function computePriors(
  components: readonly MixtureComponent[],
  kindPriors: Record<ComponentKind, number>,
  clusterSizes: Float64Array,
): number[] {
  const weights = components.map(({ kind, first, second }) =>
    kind === "single" ? clusterSizes[first] : clusterSizes[first] * clusterSizes[second] * (first === second ? 1 : 2),
  );
  const totals = { single: 0, blend: 0, pair: 0 };
  for (const [index, { kind }] of components.entries()) totals[kind] += weights[index];
  return components.map(({ kind }, index) => (kindPriors[kind] * weights[index]) / totals[kind]);
}

export function computeInitialPriors(components: readonly MixtureComponent[], clusterSizes: Float64Array): number[] {
  return computePriors(
    components,
    INITIAL_KIND_PRIORS,
    clusterSizes.map((size) => size + 1),
  );
}

/** Estimates the priors from each component's expected cell count. A pseudocount of 1 keeps every prior positive. */
export function estimatePriors(
  components: readonly MixtureComponent[],
  clusterCount: number,
  expectedCounts: Float64Array,
): number[] {
  const clusterSizes = new Float64Array(clusterCount).fill(1);
  const kindCounts = { single: 1, blend: 1, pair: 1 };
  for (const [index, { kind, first, second }] of components.entries()) {
    kindCounts[kind] += expectedCounts[index];
    clusterSizes[first] += expectedCounts[index];
    if (kind !== "single") clusterSizes[second] += expectedCounts[index];
  }
  const mixedCount = kindCounts.blend + kindCounts.pair;
  const single = Math.max(kindCounts.single / (kindCounts.single + mixedCount), MIN_SINGLE_PRIOR);
  const kindPriors = {
    single,
    blend: ((1 - single) * kindCounts.blend) / mixedCount,
    pair: ((1 - single) * kindCounts.pair) / mixedCount,
  };
  return computePriors(components, kindPriors, clusterSizes);
}
