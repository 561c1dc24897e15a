import { countCodes, gatherUint32 } from "../../numerics/gather.ts";

/**
 * Renumbers `sets` in place from 0 in order of first occurrence, and returns the number of distinct sets. Each element
 * of `sets` must be below `limit`.
 */
export function renumberSets(sets: Uint32Array, limit = sets.length): number {
  const newIndices = new Int32Array(limit).fill(-1);
  let count = 0;
  for (let member = 0; member < sets.length; member++) {
    if (newIndices[sets[member]] < 0) newIndices[sets[member]] = count++;
    sets[member] = newIndices[sets[member]];
  }
  return count;
}

/** Writes the members grouped by set to `members`, and the end index of each set to `ends` (a counting sort). */
export function groupMembersBySet(sets: Uint32Array, members: Uint32Array, ends: Uint32Array): void {
  ends.fill(0);
  for (let member = 0; member < sets.length; member++) ends[sets[member]]++;
  for (let set = 0, start = 0; set < ends.length; set++) {
    const size = ends[set];
    ends[set] = start;
    start += size;
  }
  for (let member = 0; member < sets.length; member++) members[ends[sets[member]]++] = member;
}

/** Writes the sum of `values` over each set to `sums`, in member order, and returns the largest sum. */
export function sumBySet(sets: Uint32Array, values: Float64Array, sums: Float64Array): number {
  let maxSum = 0;
  sums.fill(0);
  for (let member = 0; member < sets.length; member++) {
    sums[sets[member]] += values[member];
    if (sums[sets[member]] > maxSum) maxSum = sums[sets[member]];
  }
  return maxSum;
}

/** Renumbers `count` consecutively numbered sets in order of decreasing size. Sets of equal size keep their order. */
export function renumberSetsBySize(sets: Uint32Array, count: number): void {
  const sizes = countCodes(sets, count);
  const ranks = new Uint32Array(count);
  const largestFirst = Array.from(sizes.keys()).sort((a, b) => sizes[b] - sizes[a]);
  for (const [rank, set] of largestFirst.entries()) ranks[set] = rank;
  gatherUint32(ranks, sets, sets);
}
