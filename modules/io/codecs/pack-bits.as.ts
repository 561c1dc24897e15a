import { copyLiterals } from "./lz-copy.as";

const CONSUMED_BYTE_COUNT_ADDRESS = memory.data(4, 4);

/**
 * Decodes the PackBits packets that start before `stop`, until the output is full, and returns the number of bytes
 * written. The last packet may write up to 128 bytes past `outputEnd`.
 */
export function decodePackBits(input: usize, end: usize, stop: usize, output: usize, outputEnd: usize): u32 {
  let address = input;
  let out = output;
  while (address < stop && out < outputEnd) {
    const header: u32 = load<u8>(address++);
    if (header < 128) {
      const length = min<usize>(header + 1, end - address);
      inline.always(copyLiterals(out, address, length));
      address += length;
      out += length;
    } else if (header > 128 && address < end) {
      const repeated = v128.load8_splat(address++);
      for (let offset: u32 = 0; offset < 257 - header; offset += 16) v128.store(out + offset, repeated);
      out += 257 - header;
    }
  }
  store<u32>(CONSUMED_BYTE_COUNT_ADDRESS, address - input);
  return out - output;
}

/** Returns the number of input bytes that the last call of `decodePackBits` consumed. */
export function getConsumedByteCount(): u32 {
  return load<u32>(CONSUMED_BYTE_COUNT_ADDRESS);
}
