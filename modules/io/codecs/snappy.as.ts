import { copyLiterals, copyMatch } from "./lz-copy.as";

const TAG_LITERAL: u32 = 0;
const TAG_SHORT_MATCH: u32 = 1;
const MAX_INLINE_LITERAL_COUNT: u64 = 60;

/** Loads a little-endian integer of `byteCount` bytes, which must be at most 4. */
function loadInteger(address: usize, byteCount: usize): u64 {
  return load<u64>(address) & ((u64(1) << (8 * byteCount)) - 1);
}

/**
 * Decodes one raw Snappy block, and returns whether it is valid and fills the output exactly. It may read or write up
 * to 32 bytes past the end of either buffer.
 */
export function decodeSnappy(address: usize, end: usize, output: usize, outputEnd: usize): bool {
  // The block starts with its decoded length as a varint, which the caller knows already.
  while (address < end && load<u8>(address++) >= 128);
  let out = output;
  while (address < end) {
    const tag: u32 = load<u8>(address++);
    let length: u64 = 1 + (tag >> 2);
    if ((tag & 3) === TAG_LITERAL) {
      if (length > MAX_INLINE_LITERAL_COUNT) {
        const lengthBytes = usize(length - MAX_INLINE_LITERAL_COUNT);
        length = 1 + inline.always(loadInteger(address, lengthBytes));
        address += lengthBytes;
      }
      if (address + length > end || out + length > outputEnd) return false;
      inline.always(copyLiterals(out, address, usize(length)));
      address += usize(length);
    } else {
      const distanceBytes: usize = 1 << ((tag & 3) - 1);
      let distance = inline.always(loadInteger(address, distanceBytes));
      if ((tag & 3) === TAG_SHORT_MATCH) {
        length = 4 + ((tag >> 2) & 7);
        distance |= (tag >> 5) << 8;
      }
      address += distanceBytes;
      if (distance - 1 >= out - output || out + length > outputEnd) return false;
      inline.always(copyMatch(out, out + usize(length), usize(distance)));
    }
    out += usize(length);
  }
  return address === end && out === outputEnd;
}
