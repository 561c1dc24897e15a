const CACHE_LINE_BYTES: usize = 64;

/** Exported global that prevents dead-code elimination of the prefetch loads. */
export let prefetchSink: u32 = 0;

/**
 * Stores `sum` so that the compiler retains the loads that produced it. WebAssembly has no prefetch instruction, but
 * loads that no later instruction depends on have the same effect.
 */
export function retainLoads(sum: u32): void {
  prefetchSink = sum;
}

export function prefetchRange(start: usize, byteLength: usize): void {
  let sum = load<u32>(start + byteLength - 4);
  for (let address = start; address < start + byteLength; address += CACHE_LINE_BYTES) sum += load<u32>(address);
  retainLoads(sum);
}
