// These kernels are Blosc's decompression and unshuffle loops. Each decoder returns whether it filled its output
// exactly, and may read or write up to 32 bytes past the end of either buffer.
import { copyLiterals, copyMatch } from "./lz-copy.as";

/**
 * Returns the address of the last byte of the variable-length count at `address`, which is the first byte other than
 * 255.
 */
function findLastLengthByte(address: usize, end: usize): usize {
  while (address < end && load<u8>(address) === 255) address++;
  return address;
}

/** Decodes one LZ4 block, and returns whether it is valid and fills the output exactly. */
export function decodeLz4(address: usize, end: usize, output: usize, outputEnd: usize): bool {
  for (let out = output; address < end;) {
    const token: u32 = load<u8>(address++);
    let literalCount: u64 = token >> 4;
    if (literalCount === 15) {
      const lastLengthByte = inline.always(findLastLengthByte(address, end));
      literalCount += 255 * u64(lastLengthByte - address) + load<u8>(lastLengthByte);
      address = lastLengthByte + 1;
    }
    if (address + literalCount > end || out + literalCount > outputEnd) return false;
    inline.always(copyLiterals(out, address, usize(literalCount)));
    address += usize(literalCount);
    out += usize(literalCount);
    if (address === end) return out === outputEnd;
    const distance: usize = load<u16>(address);
    let length: u64 = 4 + (token & 15);
    address += 2;
    if (length === 19) {
      const lastLengthByte = inline.always(findLastLengthByte(address, end));
      length += 255 * u64(lastLengthByte - address) + load<u8>(lastLengthByte);
      address = lastLengthByte + 1;
    }
    if (distance - 1 >= out - output || out + length > outputEnd) return false;
    inline.always(copyMatch(out, out + usize(length), distance));
    out += usize(length);
  }
  return false;
}

const MAX_SHORT_DISTANCE: usize = 8192;

/** Decodes one BloscLZ stream, and returns whether it is valid and fills the output exactly. */
export function decodeBloscLz(input: usize, end: usize, output: usize, outputEnd: usize): bool {
  let out = output;
  let address = input;
  while (address < end) {
    // The top three bits of the first byte are a format version.
    const token: u32 = load<u8>(address) & (address === input ? 31 : 255);
    address++;
    if (token < 32) {
      if (out + token >= outputEnd) return false;
      copyLiterals(out, address, token + 1);
      address += token + 1;
      out += token + 1;
      continue;
    }
    let length: u64 = 2 + (token >> 5);
    if (length === 9) {
      const lastLengthByte = findLastLengthByte(address, end);
      length += 255 * u64(lastLengthByte - address) + load<u8>(lastLengthByte);
      address = lastLengthByte + 1;
    }
    let distance: usize = 1 + ((token & 31) << 8) + load<u8>(address++);
    if (distance === MAX_SHORT_DISTANCE) {
      distance += bswap<u16>(load<u16>(address));
      address += 2;
    }
    if (distance > out - output || out + length > outputEnd) return false;
    copyMatch(out, out + usize(length), distance);
    out += usize(length);
  }
  return address === end && out === outputEnd;
}

/**
 * Reverses Blosc's byte shuffle, and writes `count` values of `valueBytes` bytes to `out`. `planes` contains the first
 * byte of every value, then the second byte of every value, and so on.
 */
export function unshuffleBytes(planes: usize, count: usize, valueBytes: usize, out: usize): void {
  let vectorizedCount: usize = 0;
  for (; valueBytes === 2 && vectorizedCount + 8 <= count; vectorizedCount += 8) {
    const high = i16x8.shl(v128.load8x8_u(planes + count + vectorizedCount), 8);
    v128.store(out + 2 * vectorizedCount, v128.or(v128.load8x8_u(planes + vectorizedCount), high));
  }
  for (let byte: usize = 0; byte < valueBytes; byte++) {
    for (let index = vectorizedCount; index < count; index++)
      store<u8>(out + index * valueBytes + byte, load<u8>(planes + byte * count + index));
  }
}

/**
 * Reverses Blosc's bit shuffle, and writes `count` values of `valueBytes` bytes to `out`. `planes` has one plane per
 * bit position, and `count` must be a multiple of 8.
 */
export function unshuffleBits(planes: usize, count: usize, valueBytes: usize, out: usize): void {
  const planeBytes = count >> 3;
  for (let byte: usize = 0; byte < valueBytes; byte++) {
    for (let group: usize = 0; group < planeBytes; group++) {
      let bitMatrix: u64 = 0;
      for (let bit: usize = 0; bit < 8; bit++) {
        bitMatrix |= u64(load<u8>(planes + (8 * byte + bit) * planeBytes + group)) << (8 * bit);
      }
      for (let value: usize = 0; value < 8; value++) {
        const bits = i8x16.bitmask(i64x2.splat(bitMatrix << (7 - value)));
        store<u8>(out + (8 * group + value) * valueBytes + byte, bits);
      }
    }
  }
}
