// Leaf 0 keeps the larger side of each of its splits and usually holds most rows, so its rows are a bitset that is
// scanned 64 rows at a time. The rows of every other leaf are a list of u32 indices. Both include the held-out rows.

/** Returns a bit mask of the 16 bin indices at `bins` whose sum with `complement` is at least 255. */
function compareSixteenBins(bins: usize, complement: v128): u64 {
  return <u64>i8x16.bitmask(i8x16.avgr_u(v128.load(bins), complement));
}

/**
 * Removes from the bitset `rowBits` the rows whose bin index in `column` is at most `lastBin` (if `movesLeft`) or
 * greater (otherwise). Writes their indices to `list`, followed by up to 4 undefined entries, and returns their count.
 */
export function splitBitset(
  rowBits: usize,
  rowCount: usize,
  column: usize,
  lastBin: i32,
  movesLeft: bool,
  list: usize,
): usize {
  const complement = i8x16.splat(<i8>(254 - lastBin));
  const inversion: u64 = movesLeft ? -1 : 0;
  let next = list;
  let row: usize = 0;
  do {
    const bins = column + row;
    const rightBits =
      inline.always(compareSixteenBins(bins, complement)) |
      (inline.always(compareSixteenBins(bins + 16, complement)) << 16) |
      (inline.always(compareSixteenBins(bins + 32, complement)) << 32) |
      (inline.always(compareSixteenBins(bins + 48, complement)) << 48);
    const leafBits = load<u64>(rowBits);
    let movedBits = leafBits & (rightBits ^ inversion);
    store<u64>(rowBits, leafBits ^ movedBits);
    const end = next + <usize>popcnt(movedBits) * 4;
    // Storing four indices per iteration may write beyond `end`, but is faster than a branch for each row.
    do {
      store<u32>(next, row + <usize>ctz(movedBits));
      movedBits &= movedBits - 1;
      store<u32>(next, row + <usize>ctz(movedBits), 4);
      movedBits &= movedBits - 1;
      store<u32>(next, row + <usize>ctz(movedBits), 8);
      movedBits &= movedBits - 1;
      store<u32>(next, row + <usize>ctz(movedBits), 12);
      movedBits &= movedBits - 1;
      next += 16;
    } while (movedBits !== 0);
    next = end;
    rowBits += 8;
    row += 64;
  } while (row < rowCount);
  return (next - list) / 4;
}

/**
 * Moves the rows that `splitBitset` would remove to the end of `list`, by way of `scratch`, and returns their count.
 * The partition is stable, so that each list stays in memory order.
 */
export function splitList(
  list: usize,
  length: usize,
  column: usize,
  lastBin: i32,
  movesLeft: bool,
  scratch: usize,
): usize {
  const end = list + length * 4;
  let kept = list;
  let moved = scratch;
  for (let address = list; address < end; address += 4) {
    const row = load<usize>(address);
    store<u32>(kept, row);
    store<u32>(moved, row);
    const keptBytes = (usize(<i32>load<u8>(column + row) <= lastBin) ^ usize(movesLeft)) * 4;
    kept += keptBytes;
    moved += 4 - keptBytes;
  }
  memory.copy(kept, scratch, moved - scratch);
  return (moved - scratch) / 4;
}

/** Multiplies the `odds` of the rows in `list` by `factor`. */
export function scaleListedOdds(odds: usize, list: usize, length: usize, factor: f32): void {
  for (const end = list + length * 4; list < end; list += 4) {
    const address = odds + load<usize>(list) * 4;
    store<f32>(address, load<f32>(address) * factor);
  }
}

/** Multiplies the `odds` of all rows by `factor`, and clamps their magnitudes to [1 / `maxOdds`, `maxOdds`]. */
export function scaleAllOdds(odds: usize, rowCount: usize, factor: f32, maxOdds: f32): void {
  const end = odds + rowCount * 4;
  const factors = f32x4.splat(factor);
  const lower = f32x4.splat(1 / maxOdds);
  const upper = f32x4.splat(maxOdds);
  do {
    const scaled = f32x4.mul(v128.load(odds), factors);
    const magnitudes = f32x4.abs(scaled);
    v128.store(odds, v128.or(v128.xor(scaled, magnitudes), f32x4.pmin(f32x4.pmax(magnitudes, lower), upper)));
    odds += 16;
  } while (odds < end);
}
