/**
 * Fills the address range [`out`, `end`) with the LZ77 match that starts `distance` bytes before `out`. Up to 16 bytes
 * past `end` are overwritten.
 */
export function copyMatch(out: usize, end: usize, distance: usize): void {
  v128.store(out, v128.load(out - distance));
  // When source and destination overlap, only the first `distance` bytes of each 16-byte copy are valid.
  if (end - out <= min<usize>(distance, 16)) return;
  if (distance === 1) memory.fill(out, load<u8>(out - 1), end - out);
  else for (; out < end; out += min<usize>(distance, 16)) v128.store(out, v128.load(out - distance));
}

/** Copies `length` bytes from `source` to `out`. Up to 16 further bytes are read and overwritten. */
export function copyLiterals(out: usize, source: usize, length: usize): void {
  v128.store(out, v128.load(source));
  for (let offset: usize = 16; offset < length; offset += 16) v128.store(out + offset, v128.load(source + offset));
}
