import { layout } from "./layout.as";

/** A rank entry: a candidate's exact squared distance, row index and position. */
class RankEntry {
  squared: f64;
  row: u32;
  position: u32;
}
export const RANK_ENTRY_BYTES: usize = 16;

export function getRankEntry(address: usize): RankEntry {
  return changetype<RankEntry>(address);
}

/**
 * Returns the bucket index of the entry at `rank`. Distances concentrate near the maximum, and squaring is a monotonic
 * transform that makes their distribution more uniform.
 */
function getBucketIndex(rank: usize, inverseMax: f64, lastBucket: f64): usize {
  const fraction = f64x2.splat(getRankEntry(rank).squared * inverseMax);
  const rounded = f64x2.add(f64x2.mul(f64x2.mul(fraction, fraction), f64x2.splat(lastBucket)), f64x2.splat(2 ** 52));
  return i32x4.extract_lane(rounded, 0);
}

/** Distributes the entries into buckets of increasing distance, and returns the size of the largest bucket. */
function distributeToBuckets(source: usize, destination: usize, count: usize, maxSquaredDistance: f64): usize {
  const buckets = layout.buckets;
  const bucketCount = count * 2;
  const inverseMax = 1 / max(maxSquaredDistance, f64.MIN_NORMAL_VALUE);
  const lastBucket = f64(i32(bucketCount) - 1);
  const end = source + count * RANK_ENTRY_BYTES;
  for (let offset: usize = 0; offset < bucketCount * 4; offset += 16) v128.store(buckets + offset, i32x4.splat(0));
  for (let rank = source; rank < end; rank += RANK_ENTRY_BYTES) {
    const bucket = buckets + inline.always(getBucketIndex(rank, inverseMax, lastBucket)) * 4;
    store<u32>(bucket, load<u32>(bucket) + 1);
  }
  let maxBucketSize: usize = 0;
  for (let bucket = buckets, next = destination; bucket < buckets + bucketCount * 4; bucket += 4) {
    const size: usize = load<u32>(bucket);
    store<u32>(bucket, next);
    next += size * RANK_ENTRY_BYTES;
    maxBucketSize = max(maxBucketSize, size);
  }
  for (let rank = source; rank < end; rank += RANK_ENTRY_BYTES) {
    const bucket = buckets + inline.always(getBucketIndex(rank, inverseMax, lastBucket)) * 4;
    const address = load<u32>(bucket);
    v128.store(address, v128.load(rank));
    store<u32>(bucket, address + RANK_ENTRY_BYTES);
  }
  return maxBucketSize;
}

function insertionSort(start: usize, end: usize, gap: usize): void {
  for (let next = start + gap; next < end; next += RANK_ENTRY_BYTES) {
    const squared = getRankEntry(next).squared;
    const row = getRankEntry(next).row;
    const entry = v128.load(next);
    let address = next;
    do {
      const previous = getRankEntry(address - gap);
      if (previous.squared < squared || (previous.squared === squared && previous.row < row)) break;
      v128.store(address, v128.load(address - gap));
      address -= gap;
    } while (address >= start + gap);
    v128.store(address, entry);
  }
}

/**
 * Sorts entries by distance and then by row. Shellsort gaps above 1 apply only if ties or an outlier fill one bucket.
 */
export function sortRanks(source: usize, destination: usize, count: usize, maxSquaredDistance: f64): void {
  const maxBucketSize = distributeToBuckets(source, destination, count, maxSquaredDistance);
  let gap: usize = 1;
  while (gap * 16 < maxBucketSize) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) insertionSort(destination, destination + count * RANK_ENTRY_BYTES, gap * RANK_ENTRY_BYTES);
}
