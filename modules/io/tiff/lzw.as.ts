// These kernels decode TIFF's LZW. Every string in the table already occurs in the output, so an entry is an address
// and a length. A Clear code resets the table, so decoding can be suspended after one, with the input bit offset as the
// only state.

const CLEAR_CODE: u32 = 256;
const END_OF_INFORMATION_CODE: u32 = 257;
const FIRST_FREE_CODE: u32 = 258;
// The table is full at 4,096 entries, but some encoders add more entries before they write a Clear code.
const LAST_FREE_CODE: u32 = 5120;

const FINISHED = -1;
const INVALID = -2;

/**
 * Adds the 256 single-byte entries. `table` needs 8 bytes for each of 5,121 codes, and `literals` needs 256 bytes plus
 * 16 of padding.
 */
export function initializeTable(table: usize, literals: usize): void {
  for (let byte: u32 = 0; byte < 256; byte++) {
    store<u8>(literals + byte, byte);
    store<u32>(table + 8 * byte, literals + byte);
    store<u32>(table + 8 * byte, 1, 4);
  }
}

/**
 * Decodes from bit offset `bit` through the next Clear code, and returns the bit offset after it, or FINISHED or
 * INVALID. `cursor` points to the output address, which is advanced. Up to 16 bytes past the output are overwritten.
 */
export function decodeSegment(table: usize, input: usize, bit: u32, endBit: u32, cursor: usize): i32 {
  let out: usize = load<u32>(cursor);
  let width: u32 = 9;
  let widthThreshold: u32 = 511;
  let result = INVALID;
  for (let nextCode = FIRST_FREE_CODE; nextCode <= LAST_FREE_CODE; nextCode++) {
    const code = (bswap<u32>(load<u32>(input + (bit >> 3))) << (bit & 7)) >> (32 - width);
    bit += width;
    if (bit > endBit || code - CLEAR_CODE <= END_OF_INFORMATION_CODE - CLEAR_CODE) {
      result = bit <= endBit && code === CLEAR_CODE ? bit : FINISHED;
      break;
    }
    if (code >= nextCode) break;
    const source: usize = load<u32>(table + 8 * code);
    const length = load<u32>(table + 8 * code, 4);
    v128.store(out, v128.load(source));
    for (let offset: u32 = 16; offset < length; offset += 16) v128.store(out + offset, v128.load(source + offset));
    // The last byte of the newest entry equals the first byte of the current string. The copy above read that address
    // before it was written, so the byte is stored again.
    if (code === nextCode - 1) store<u8>(out + length - 1, load<u8>(source));
    store<u32>(table + 8 * nextCode, out);
    store<u32>(table + 8 * nextCode, length + 1, 4);
    out += length;
    if (nextCode === widthThreshold && width < 12) {
      width++;
      widthThreshold = 2 * widthThreshold + 1;
    }
  }
  store<u32>(cursor, out);
  return result;
}
