const MAX_CODE_BITS = 15;

/** A Huffman code and its length in bits. The least significant bit is written first. */
export type HuffmanCode = readonly [bits: number, width: number];

/**
 * Computes the depth of each leaf with the two-queue Huffman algorithm. `weights` must be ascending, with at least two
 * elements.
 */
function computeLeafDepths(weights: readonly number[]): number[] {
  const nodes = [...weights];
  const parents = new Array<number>(2 * weights.length - 1).fill(0);
  let leaf = 0;
  let branch = weights.length;
  const popMinWeight = () => {
    const isLeaf = leaf < weights.length && (branch === nodes.length || nodes[leaf] <= nodes[branch]);
    const node = isLeaf ? leaf++ : branch++;
    parents[node] = nodes.length;
    return nodes[node];
  };
  while (nodes.length < parents.length) nodes.push(popMinWeight() + popMinWeight());
  const depths = parents.map(() => 0);
  for (let node = parents.length - 2; node >= 0; node--) depths[node] = depths[parents[node]] + 1;
  return depths.slice(0, weights.length);
}

function reverseBits(code: number, width: number): number {
  let bits = 0;
  for (let bit = 0; bit < width; bit++) bits = (bits << 1) | ((code >> bit) & 1);
  return bits;
}

/** Returns the canonical Huffman codes for the code lengths `widths` (RFC 1951, section 3.2.2). */
export function assignCanonicalCodes(widths: readonly number[]): HuffmanCode[] {
  const nextCodes = new Uint32Array(MAX_CODE_BITS + 2);
  for (const width of widths) if (width > 0) nextCodes[width + 1]++;
  for (let width = 1; width <= MAX_CODE_BITS; width++) nextCodes[width] = 2 * (nextCodes[width - 1] + nextCodes[width]);
  return widths.map((width) => [reverseBits(nextCodes[width]++, width), width]);
}

/**
 * Computes the code length of each symbol, or 0 for an unused symbol. The counts of rare symbols are increased until no
 * length exceeds `maxBits`, or deflate's limit of 15.
 */
export function computeCodeWidths(counts: readonly number[], maxBits = MAX_CODE_BITS): number[] {
  const usedSymbols = [...counts.keys()].filter((symbol) => counts[symbol] > 0).sort((a, b) => counts[a] - counts[b]);
  for (let minCount = 1; ; minCount *= 4) {
    const depths = computeLeafDepths(usedSymbols.map((symbol) => Math.max(counts[symbol], minCount)));
    if (Math.max(...depths) > Math.min(maxBits, MAX_CODE_BITS)) continue;
    const widths = counts.map(() => 0);
    for (const [rank, symbol] of usedSymbols.entries()) widths[symbol] = depths[rank];
    return widths;
  }
}
