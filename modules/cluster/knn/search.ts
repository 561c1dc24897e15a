import type { Exports } from "./search.wasm.ts";
import type { KnnWorkspace } from "./workspace.ts";

/** Maximum fraction of compared pairs within the radius at which filtering is faster than computing every key. */
const MAX_ACCEPTANCE_RATE = 0.05;
/**
 * Target range of the filter's false positives per pair. The filter uses more quads above `max`, and fewer below `min`.
 */
const PRUNED_FALSE_POSITIVE_RATES = { max: 0.02, min: 0.006 };
export const ALL_PAIRS_FALSE_POSITIVE_RATES = { max: 0.008, min: 0.0015 };
const PAIRS_PER_ADJUSTMENT = 8192;
/** Radix for packing an integer squared separation and a group index into one double, as a sort key. */
const GROUP_INDEX_RADIX = 2 ** 20;

/**
 * Returns the filter's next quad count, based on `filterCounters`. The quad count affects run time, but not results.
 */
export function adjustFilterQuadCount(
  quadCount: number,
  maxQuadCount: number,
  filterCounters: Float64Array,
  targetRates = PRUNED_FALSE_POSITIVE_RATES,
): number {
  const pairCount = filterCounters[0];
  if (pairCount < PAIRS_PER_ADJUSTMENT) return quadCount;
  const acceptanceRate = filterCounters[1] / pairCount;
  const falsePositiveRate = filterCounters[2] / pairCount;
  filterCounters.fill(0);
  const step = Math.ceil(quadCount / 10);
  if (acceptanceRate > MAX_ACCEPTANCE_RATE) return maxQuadCount;
  if (falsePositiveRate > targetRates.max) return Math.min(maxQuadCount, quadCount + step);
  return falsePositiveRate < targetRates.min ? Math.max(1, quadCount - step) : quadCount;
}

/**
 * Yields the route (the scan order) of `group`: all groups, by increasing distance between centers. `gap` is the sum of
 * the two groups' minimum depths relative to each other (see depths.as.ts).
 */
export function* generateRoute(workspace: KnnWorkspace, wasm: Exports, group: number) {
  const { groupCenters, minDepths, maxCenters } = workspace;
  const center = groupCenters[group];
  const route = new Float64Array(workspace.groupCount[0]);
  for (let other = 0; other < route.length; other++) {
    route[other] = wasm.computeSquaredSeparation(center, groupCenters[other]) * GROUP_INDEX_RADIX + other;
  }
  for (const sortKey of route.sort()) {
    const other = sortKey % GROUP_INDEX_RADIX;
    const depth = minDepths[other * maxCenters + center];
    const gap = depth + minDepths[group * maxCenters + groupCenters[other]];
    yield { other, depth, gap, separation: Math.sqrt((sortKey - other) / GROUP_INDEX_RADIX) };
  }
}

/**
 * Fills the candidate lists of one group's queries, scanning the nearest groups first so that the radii decrease early.
 * Returns the number of pairs compared.
 */
export function searchGroup(
  workspace: KnnWorkspace,
  wasm: Exports,
  group: number,
  filterCounters: Float64Array,
): number {
  const { groupStarts, groupEnds, groupCenters } = workspace;
  const first = groupStarts[group];
  const end = groupEnds[group];
  const center = groupCenters[group];
  wasm.initializeGroup(first, end);
  let quadCount = workspace.quadCount;
  let maxRadius = Number.MAX_VALUE;
  let scannedGroupCount = 0;
  let pairCount = 0;
  for (const { other, depth, gap, separation } of generateRoute(workspace, wasm, group)) {
    // The group `other` is pruned if even its nearest query is more than `maxRadius` away.
    if (gap > maxRadius * separation) continue;
    pairCount += wasm.scanGroup(
      first,
      end,
      center,
      groupStarts[other],
      groupEnds[other],
      groupCenters[other],
      depth,
      separation,
      quadCount,
    );
    quadCount = adjustFilterQuadCount(quadCount, workspace.quadCount, filterCounters);
    if (scannedGroupCount++ % 8 === 0) maxRadius = wasm.getMaxRadius(end - first);
  }
  return pairCount;
}
