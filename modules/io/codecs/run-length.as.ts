/** Upper bound on the number of padding values in the last run. */
const MAX_RUN_PADDING: u64 = 1 << 16;
const INVALID_RUN: i32 = -1;
const VALUE_OUT_OF_RANGE: i32 = -2;

/**
 * Decodes `count` values of `bitWidth` bits from Parquet's hybrid of run-length encoding and bit packing, and stores
 * them at `output` as 32-bit integers. Returns the number of nonzero values, -1 if a run is invalid or truncated, or -2
 * if a value is not less than `limit`. It may read up to 16 bytes past `end`.
 */
export function decodeHybridRuns(
  address: usize,
  end: usize,
  bitWidth: u32,
  limit: u32,
  output: usize,
  count: u32,
): i32 {
  if (bitWidth > 32) return INVALID_RUN;
  const mask = (u64(1) << bitWidth) - 1;
  let nonzeroCount: i32 = 0;
  for (let remainingCount: u64 = count; remainingCount > 0;) {
    let header: u64 = 0;
    for (let shift: u64 = 0, byte: u64 = 128; byte >= 128; shift += 7) {
      if (address >= end || shift > 28) return INVALID_RUN;
      byte = load<u8>(address++);
      header |= (byte & 127) << shift;
    }
    const isBitPacked = (header & 1) === 1;
    const runLength = isBitPacked ? 8 * (header >> 1) : header >> 1;
    const usedLength = min(runLength, remainingCount);
    const byteCount = ((isBitPacked ? usedLength : 1) * bitWidth + 7) >> 3;
    if (runLength > count + MAX_RUN_PADDING || address + byteCount > end) return INVALID_RUN;
    const runEnd = output + 4 * usize(usedLength);
    if (isBitPacked) {
      for (let bit: u64 = 0; output < runEnd; output += 4, bit += bitWidth) {
        const value = u32((load<u64>(address + usize(bit >> 3)) >> (bit & 7)) & mask);
        if (value >= limit) return VALUE_OUT_OF_RANGE;
        nonzeroCount += i32(value !== 0);
        store<u32>(output, value);
      }
    } else {
      const value = u32(load<u64>(address) & ((u64(1) << (8 * byteCount)) - 1));
      if (value >= limit) return VALUE_OUT_OF_RANGE;
      if (value !== 0) nonzeroCount += i32(usedLength);
      // The last store may write up to 12 bytes past the run.
      for (; output < runEnd; output += 16) v128.store(output, i32x4.splat(value));
      output = runEnd;
    }
    address += usize(byteCount);
    remainingCount -= usedLength;
  }
  return nonzeroCount;
}
