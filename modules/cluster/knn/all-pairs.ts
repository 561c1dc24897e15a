// If the bounds prune few pairs, comparing every pair once is faster than comparing most pairs twice. Pairs of groups
// follow a round-robin schedule. No group occurs twice in a round, so each pair has exclusive access to its lists.
import type { KnnWorkspace } from "./workspace.ts";

/**
 * Fraction of unpruned pairs above which the all-pairs search is used. That search compares half of all ordered pairs,
 * but its limits are less tight because it does not scan the nearest groups first.
 */
const MIN_COMPARED_FRACTION = 0.7;
/**
 * Minimum ratio of rows to neighbors for the all-pairs search. At a lower ratio, maintaining the lists costs more than
 * the comparisons.
 */
const MIN_ROWS_PER_NEIGHBOR = 300;

/**
 * Returns whether to use the all-pairs search, based on the number of pairs compared for the first `trialGroupCount`
 * groups. Returns false if the GPU searched those groups.
 */
export function shouldSearchAllPairs(workspace: KnnWorkspace, trialGroupCount: number): boolean {
  if (workspace.sharedQueries.length === 0 || workspace.rows < MIN_ROWS_PER_NEIGHBOR * workspace.neighborCount)
    return false;
  const comparedPairs = workspace.comparedPairs.subarray(0, trialGroupCount).reduce((sum, pairs) => sum + pairs, 0);
  return (
    comparedPairs >
    MIN_COMPARED_FRACTION * workspace.groupEnds[trialGroupCount - 1] * workspace.groupEnds[workspace.groupCount[0] - 1]
  );
}

/** Returns the number of rounds. Round 0 pairs each group with itself, and the others use the circle method. */
export const getAllPairsRoundCount = (groupCount: number) => 1 + (groupCount | 1);

export const getGroupPairCount = (round: number, groupCount: number) => (round === 0 ? groupCount : groupCount >> 1);

/** Returns the two group indices of a pair. An index of `groupCount` or more means that the pair is skipped. */
export function getGroupPair(round: number, pairIndex: number, groupCount: number): [number, number] {
  if (round === 0) return [pairIndex, pairIndex];
  const circleSize = groupCount | 1;
  return [(round + pairIndex + 1) % circleSize, (round + circleSize - pairIndex - 1) % circleSize];
}
