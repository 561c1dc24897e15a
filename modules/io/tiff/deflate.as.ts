// These kernels are the inner loops of a deflate encoder for tiles. The encoder searches for matches only at distances
// of one pixel and one row, because noisy images and masks have few matches at other distances. A token is a literal
// byte, or the length and direction of a match.

const MIN_MATCH_BYTES: usize = 8;
const MAX_MATCH_BYTES: usize = 256;
const FIRST_MATCH_TOKEN: usize = 256;

/** Applies TIFF's horizontal predictor to 16-bit samples in place. `rowBytes` must be a multiple of 16. */
export function applyHorizontalPredictor(tile: usize, byteCount: usize, rowBytes: usize): void {
  for (let row = tile; row < tile + byteCount; row += rowBytes) {
    const first = load<u16>(row);
    for (let address = row + rowBytes - 16; address >= row; address -= 16)
      v128.store(address, i16x8.sub(v128.load(address), v128.load(address - 2)));
    store<u16>(row, first);
  }
}

/**
 * Returns the length in bytes of the match between the data at `address` and at `address - distance`. The length is a
 * multiple of four.
 */
function measureMatchLength(address: usize, distance: usize, start: usize, end: usize): usize {
  if (address - start < distance) return 0;
  const maxLength = min(MAX_MATCH_BYTES, end - address);
  let length: usize = 0;
  while (length < maxLength && load<u32>(address + length) === load<u32>(address + length - distance)) length += 4;
  return length;
}

function incrementCount(counts: usize, token: usize): void {
  store<u32>(counts + 4 * token, load<u32>(counts + 4 * token) + 1);
}

/**
 * Writes 16-bit tokens to `tokens` and their histogram to `counts`, and returns the number of tokens. A match's token
 * is 256 plus half its length, plus 1 if it refers to the row above. `byteCount` must be a multiple of four.
 */
export function tokenizeTile(
  tile: usize,
  byteCount: usize,
  pixelBytes: usize,
  rowBytes: usize,
  tokens: usize,
  counts: usize,
): i32 {
  const end = tile + byteCount;
  let out = tokens;
  for (let address = tile; address < end;) {
    const nextBytes = load<u64>(address);
    if (nextBytes === load<u64>(address - pixelBytes) || nextBytes === load<u64>(address - rowBytes)) {
      const leftLength = measureMatchLength(address, pixelBytes, tile, end);
      const aboveLength = measureMatchLength(address, rowBytes, tile, end);
      const length = max(leftLength, aboveLength);
      if (length >= MIN_MATCH_BYTES) {
        const token = FIRST_MATCH_TOKEN + length / 2 + (aboveLength > leftLength ? 1 : 0);
        store<u16>(out, token);
        inline.always(incrementCount(counts, token));
        out += 2;
        address += length;
        continue;
      }
    }
    v128.store(out, v128.load8x8_u(address));
    inline.always(incrementCount(counts, load<u8>(address)));
    inline.always(incrementCount(counts, load<u8>(address, 1)));
    inline.always(incrementCount(counts, load<u8>(address, 2)));
    inline.always(incrementCount(counts, load<u8>(address, 3)));
    out += 8;
    address += 4;
  }
  return <i32>(out - tokens) / 2;
}

/**
 * Writes the code of each token, starting at bit offset `bit` of `output`, and returns the next bit offset. `codes`
 * contains the bits and the width of each token's code.
 */
export function writeCodes(tokens: usize, count: usize, codes: usize, output: usize, bit: u32): u32 {
  let out = output + (bit >> 3);
  let pendingBitCount = bit & 7;
  let pendingBits: u64 = load<u8>(out) & ((1 << pendingBitCount) - 1);
  for (let address = tokens; address < tokens + 2 * count; address += 2) {
    const code = codes + 8 * <usize>load<u16>(address);
    pendingBits |= (<u64>load<u32>(code)) << pendingBitCount;
    pendingBitCount += load<u32>(code, 4);
    store<u64>(out, pendingBits);
    out += pendingBitCount >> 3;
    pendingBits >>= pendingBitCount & ~7;
    pendingBitCount &= 7;
  }
  return 8 * <u32>(out - output) + pendingBitCount;
}

function sumLanesToUint64(lanes: v128): u64 {
  const pairs = i64x2.add(i64x2.extend_low_i32x4_u(lanes), i64x2.extend_high_i32x4_u(lanes));
  return i64x2.extract_lane(pairs, 0) + i64x2.extract_lane(pairs, 1);
}

/** Computes zlib's Adler-32 checksum (RFC 1950), in blocks of 4,096 bytes so that no 32-bit lane overflows. */
export function computeAdler32(address: usize, end: usize): u32 {
  let sum: u64 = 1;
  let sumOfSums: u64 = 0;
  while (address + 16 <= end) {
    const length = min<usize>(4096, (end - address) & ~15);
    let sums = i32x4.splat(0);
    let prefixSums = i32x4.splat(0);
    let weighted = i32x4.splat(0);
    for (const stop = address + length; address < stop; address += 16) {
      const low = v128.load8x8_u(address);
      const high = v128.load8x8_u(address, 8);
      const pairSums = i16x8.add(low, high);
      prefixSums = i32x4.add(prefixSums, sums);
      sums = i32x4.add(sums, i32x4.dot_i16x8_s(pairSums, i16x8.splat(1)));
      weighted = i32x4.add(weighted, i32x4.dot_i16x8_s(low, i16x8(16, 15, 14, 13, 12, 11, 10, 9)));
      weighted = i32x4.add(weighted, i32x4.dot_i16x8_s(high, i16x8(8, 7, 6, 5, 4, 3, 2, 1)));
    }
    sumOfSums = (sumOfSums + length * sum + 16 * sumLanesToUint64(prefixSums) + sumLanesToUint64(weighted)) % 65_521;
    sum = (sum + sumLanesToUint64(sums)) % 65_521;
  }
  for (; address < end; address++) {
    sum += load<u8>(address);
    sumOfSums += sum;
  }
  return u32(((sumOfSums % 65_521) << 16) | (sum % 65_521));
}
