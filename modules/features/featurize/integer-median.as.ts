import { sumInt32Lanes } from "../../numerics/tile.as";

function findMinLane(lanes: v128): u32 {
  lanes = i16x8.min_u(lanes, i64x2.shuffle(lanes, lanes, 1, 0));
  lanes = i16x8.min_u(lanes, i64x2.shr_u(lanes, 32));
  return i16x8.extract_lane_u(i16x8.min_u(lanes, i64x2.shr_u(lanes, 16)), 0);
}

function countAtMost(values: usize, end: usize, limit: u32): u32 {
  const limits = i16x8.splat(i16(limit));
  let counts = i16x8.splat(0);
  do {
    counts = i16x8.sub(counts, i16x8.eq(i16x8.max_u(v128.load(values), limits), limits));
    values += 16;
  } while (values < end);
  return inline.always(sumInt32Lanes(i32x4.extadd_pairwise_i16x8_s(counts)));
}

/**
 * Returns the median of `count` u16 values, from 1 to 2^17 of them, by bisecting their range. Each step counts eight
 * values per instruction, which is faster than quickselect. The eight values after the last one are overwritten.
 */
export function computeMedian(values: usize, count: u32): f64 {
  const end = values + count * 2;
  v128.store(end, v128.load16_splat(values));
  let minima = v128.load(values);
  let maxima = minima;
  for (let address = values; address < end; address += 16) {
    minima = i16x8.min_u(minima, v128.load(address));
    maxima = i16x8.max_u(maxima, v128.load(address));
  }
  v128.store(end, i16x8.splat(-1));
  let low = findMinLane(minima);
  let high: u32 = 65535 - findMinLane(v128.not(maxima));
  const lowerRank = (count - 1) / 2;
  while (low < high) {
    const middle = (low + high) >> 1;
    // `mask` has all bits set if the lower median is above `middle`. A branch would be mispredicted half of the time.
    const mask = -u32(countAtMost(values, end, middle) <= lowerRank);
    low = (low & ~mask) | ((middle + 1) & mask);
    high = (high & mask) | (middle & ~mask);
  }
  if (countAtMost(values, end, low) > count / 2) return low;
  // Subtracting `low` + 1 wraps the values up to `low` around, so the minimum is the gap to the upper median.
  const offsets = i16x8.splat(i16(low + 1));
  let gaps = i16x8.splat(-1);
  for (let address = values; address < end; address += 16)
    gaps = i16x8.min_u(gaps, i16x8.sub(v128.load(address), offsets));
  return low + f64(findMinLane(gaps) + 1) / 2;
}
