// The generator's state. As a global, it is private to one thread's WebAssembly instance.
let state: u64;

/** Seeds the generator from `key` and the stream number `index`. Each `index` selects an independent stream. */
export function seedStream(key: u64, index: i32): void {
  state = key + ((<u64>index) << 32);
}

function combineWords(high: u32, low: u32): u64 {
  return ((<u64>high) << 32) | low;
}

/** Returns the next 64 bits of the SplitMix64 generator (Steele, Lea and Flood). */
export function generateRandomBits(): u64 {
  state += combineWords(0x9e3779b9, 0x7f4a7c15);
  let bits = (state ^ (state >> 30)) * combineWords(0xbf58476d, 0x1ce4e5b9);
  bits = (bits ^ (bits >> 27)) * combineWords(0x94d049bb, 0x133111eb);
  return bits ^ (bits >> 31);
}

/** Returns a uniformly distributed number in [0, 1). */
export function sampleUniform(): f64 {
  return <f64>(<i32>(generateRandomBits() >> 33)) / 2_147_483_648.0;
}

/** Returns a uniformly distributed number in [-`limit`, `limit`). */
export function sampleSymmetric(limit: f64): f64 {
  return limit * (2 * sampleUniform() - 1);
}
