/** Returns the upper 64 bits of the 128-bit product of `a` and `b`. */
export function multiplyHigh(a: u64, b: u64): u64 {
  const low: u64 = 0xffffffff;
  const cross = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32);
  return (a >> 32) * (b >> 32) + (cross >> 32) + (((a & low) * (b >> 32) + (cross & low)) >> 32);
}
