// These kernels scan one block of f64 values. The reductions accumulate into `output` across successive blocks.

/**
 * Updates the two f64 values at `output`: the minimum of the values above `lowerBound`, and the maximum of all values.
 */
export function updateExtent(values: usize, count: usize, lowerBound: f64, output: usize): void {
  let minValue = load<f64>(output);
  let maxValue = load<f64>(output, 8);
  for (let address = values; address < values + 8 * count; address += 8) {
    const value = load<f64>(address);
    if (value < minValue && value > lowerBound) minValue = value;
    if (value > maxValue) maxValue = value;
  }
  store<f64>(output, minValue);
  store<f64>(output, maxValue, 8);
}

/**
 * Accumulates into `output` each bin's count, and the sum and sum of squares of `value - minValue`. Values below
 * `minValue` are ignored.
 */
export function accumulateHistogram(
  values: usize,
  count: usize,
  minValue: f64,
  width: f64,
  lastBin: u32,
  output: usize,
): void {
  for (let address = values; address < values + 8 * count; address += 8) {
    const offset = load<f64>(address) - minValue;
    if (offset < 0) continue;
    const bin = output + 24 * min(lastBin, u32(offset / width));
    store<f64>(bin, load<f64>(bin) + 1);
    store<f64>(bin, load<f64>(bin, 8) + offset, 8);
    store<f64>(bin, load<f64>(bin, 16) + offset * offset, 16);
  }
}

export function countValuesAbove(values: usize, count: usize, threshold: f64): u32 {
  let aboveCount: u32 = 0;
  for (let address = values; address < values + 8 * count; address += 8)
    aboveCount += u32(load<f64>(address) > threshold);
  return aboveCount;
}

/**
 * Writes to `output` the indices, offset by `firstIndex`, of the values for which `value > threshold` equals
 * `selectAbove`. Returns the number of indices written.
 */
export function writeIndicesByThreshold(
  values: usize,
  count: u32,
  firstIndex: u32,
  threshold: f64,
  selectAbove: bool,
  output: usize,
): u32 {
  let outputCount: u32 = 0;
  for (let index: u32 = 0; index < count; index++) {
    store<u32>(output + 4 * outputCount, firstIndex + index);
    outputCount += u32(load<f64>(values + 8 * index) > threshold === selectAbove);
  }
  return outputCount;
}

export function writeIndexRange(count: u32, firstIndex: u32, output: usize): void {
  for (let index: u32 = 0; index < count; index++) store<u32>(output + 4 * index, firstIndex + index);
}
