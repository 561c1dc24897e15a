// `start` and `end` are the byte addresses of a half-open range of f64 values.

/**
 * Moves the values below `pivot` (or equal to it, if `includeEqual`) to the start of the range without branching.
 * Returns the end address of those values.
 */
function partitionValues(start: usize, end: usize, pivot: f64, includeEqual: bool): usize {
  let boundary = start;
  for (let address = start; address < end; address += 8) {
    const value = load<f64>(address);
    store<f64>(address, load<f64>(boundary));
    store<f64>(boundary, value);
    boundary += (<usize>(includeEqual ? !(value > pivot) : value < pivot)) << 3;
  }
  return boundary;
}

/** Returns the value of the given `rank` by quickselect. Afterwards, no value before index `rank` is larger. */
export function selectRank(values: usize, count: usize, rank: usize): f64 {
  const rankAddress = values + (rank << 3);
  let start = values;
  let end = values + (count << 3);
  // A linear congruential generator selects the pivots, so that sorted or periodic input is not a worst case.
  let randomState = <u32>count;
  while (end - start > 8) {
    randomState = randomState * 1664525 + 1013904223;
    const pivot = load<f64>(start + ((<usize>((<u64>randomState * <u64>((end - start) >> 3)) >> 32)) << 3));
    let boundary = partitionValues(start, end, pivot, false);
    if (boundary === start) {
      // The pivot is the minimum, so partition off the values that equal it.
      boundary = partitionValues(start, end, pivot, true);
      if (rankAddress < boundary) break;
    }
    if (rankAddress < boundary) end = boundary;
    else start = boundary;
  }
  return load<f64>(rankAddress);
}

export function findMax(values: usize, count: usize): f64 {
  let maxValue = load<f64>(values);
  for (let address = values + 8, end = values + (count << 3); address < end; address += 8) {
    if (load<f64>(address) > maxValue) maxValue = load<f64>(address);
  }
  return maxValue;
}
