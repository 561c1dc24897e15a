import { prefetchRange } from "../../numerics/prefetch.as";
import { getRowIndex, layout } from "./layout.as";
import { getRankEntry, RANK_ENTRY_BYTES, sortRanks } from "./sort.as";

function computeSquaredDifferences(a: v128, b: v128): v128 {
  const differences = f64x2.sub(a, b);
  return f64x2.mul(differences, differences);
}

/** Adds the squared differences in two columns to the sums of rows `a` and `b`, in column order. */
function addSquares(sums: v128, queryValues: v128, a: v128, b: v128): v128 {
  const squaresA = inline.always(computeSquaredDifferences(queryValues, a));
  const squaresB = inline.always(computeSquaredDifferences(queryValues, b));
  return f64x2.add(f64x2.add(sums, i64x2.shuffle(squaresA, squaresB, 0, 2)), i64x2.shuffle(squaresA, squaresB, 1, 3));
}

/** Computes the squared distances of four rank entries. Each lane sums in column order, as a scalar loop would. */
export function computeFourSquaredDistances(queryValues: usize, ranks: usize): void {
  const bytes = layout.columns * 8;
  const a = layout.values + getRankEntry(ranks).position * bytes;
  const b = layout.values + getRankEntry(ranks + RANK_ENTRY_BYTES).position * bytes;
  const c = layout.values + getRankEntry(ranks + 2 * RANK_ENTRY_BYTES).position * bytes;
  const d = layout.values + getRankEntry(ranks + 3 * RANK_ENTRY_BYTES).position * bytes;
  let low = f64x2.splat(0);
  let high = low;
  const pairedBytes = bytes & ~15;
  for (let offset: usize = 0; offset < pairedBytes; offset += 16) {
    const queryPair = v128.load(queryValues + offset);
    low = inline.always(addSquares(low, queryPair, v128.load(a + offset), v128.load(b + offset)));
    high = inline.always(addSquares(high, queryPair, v128.load(c + offset), v128.load(d + offset)));
  }
  if (pairedBytes < bytes) {
    const last = v128.load64_zero(queryValues + pairedBytes);
    low = inline.always(addSquares(low, last, v128.load64_zero(a + pairedBytes), v128.load64_zero(b + pairedBytes)));
    high = inline.always(addSquares(high, last, v128.load64_zero(c + pairedBytes), v128.load64_zero(d + pairedBytes)));
  }
  v128.store64_lane(ranks, low, 0);
  v128.store64_lane(ranks, low, 1, RANK_ENTRY_BYTES);
  v128.store64_lane(ranks, high, 0, 2 * RANK_ENTRY_BYTES);
  v128.store64_lane(ranks, high, 1, 3 * RANK_ENTRY_BYTES);
}

export function getSortedRanksAddress(): usize {
  return layout.ranks + layout.listCapacity * RANK_ENTRY_BYTES;
}

/**
 * Sorts `positions` by exact distance from `queryPosition`, omitting those whose squared distance exceeds `limit`.
 * Returns the address of the sorted rank entries.
 */
export function rankByExactDistance(queryPosition: usize, positions: usize, count: usize, limit: f64): usize {
  const ranks = layout.ranks;
  const end = ranks + count * RANK_ENTRY_BYTES;
  for (let rank = ranks, positionAddress = positions; rank < end; rank += RANK_ENTRY_BYTES, positionAddress += 4) {
    getRankEntry(rank).position = load<u32>(positionAddress);
    getRankEntry(rank).row = inline.always(getRowIndex(load<u32>(positionAddress)));
  }
  const bytes = layout.columns * 8;
  for (let rank = ranks; rank < end; rank += RANK_ENTRY_BYTES)
    prefetchRange(layout.values + getRankEntry(rank).position * bytes, bytes);
  // Entries past `end` contain position 0 or a stale valid position, so reading their values is safe.
  const queryValues = layout.values + queryPosition * bytes;
  for (let rank = ranks; rank < end; rank += 4 * RANK_ENTRY_BYTES) computeFourSquaredDistances(queryValues, rank);
  let outputEnd = ranks;
  let maxSquaredBits: u64 = 0;
  for (let rank = ranks; rank < end; rank += RANK_ENTRY_BYTES) {
    if (getRankEntry(rank).squared > limit) continue;
    // Non-negative floats are ordered as their bit patterns are, and the integer comparison is faster.
    maxSquaredBits = max(maxSquaredBits, load<u64>(rank));
    v128.store(outputEnd, v128.load(rank));
    outputEnd += RANK_ENTRY_BYTES;
  }
  sortRanks(ranks, getSortedRanksAddress(), (outputEnd - ranks) / RANK_ENTRY_BYTES, reinterpret<f64>(maxSquaredBits));
  return getSortedRanksAddress();
}
