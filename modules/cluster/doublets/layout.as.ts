// A profile is a mean and a precision for each marker. It has up to two components, which differ only in their prior
// and mean size: one of a single cell's size (a single or a blend) and a pair. They share one marker distance.
//
// With ν degrees of freedom, d features and a squared Mahalanobis distance D, a component's score is proportional to
// key^(-(ν + d) / 2), where key = keyFactor · (ν + D). A cell's scores are computed relative to its minimum key by
// repeated squaring, which needs no `log` or `exp`. An absent component has an infinite `keyFactor`.

/** Sizes and addresses for one thread. workspace.ts documents the fields and writes them in this order. */
class Layout {
  markerCount: usize;
  /** Size in bytes of one cell's markers, which are zero-padded to whole vectors. */
  rowBytes: usize;
  profileCount: usize;
  clusterCount: usize;
  degreesOfFreedom: u32;
  featureCount: u32;
  profiles: usize;
  cellStates: usize;
  transposedCells: usize;
  scores: usize;
  activeBits: usize;
}

/** The current thread's layout. Each thread has its own kernel instance, and therefore its own globals. */
export let layout: Layout = changetype<Layout>(0);
/** The ratio of keys at which a relative score is e^-40. Clamping to it prevents slow subnormal values. */
export let minKeyRatio: f32 = 0;

export function setLayout(address: usize, newMinKeyRatio: f32): void {
  layout = changetype<Layout>(address);
  minKeyRatio = newMinKeyRatio;
}

/** Number of cells in a block. It must match `CELLS_PER_BLOCK` in workspace.ts. */
export const BLOCK_CELLS: usize = 256;

// A profile's record is its means and its precisions, followed by the fields at these offsets.
export const SINGLE_SIZE_MEAN: usize = 0;
export const SINGLE_KEY_FACTOR: usize = 4;
export const PAIR_SIZE_MEAN: usize = 16;
export const PAIR_KEY_FACTOR: usize = 20;
export const SIZE_PRECISION: usize = 24;

export function getRecordBytes(): usize {
  return 2 * layout.rowBytes + 32;
}

export function addWeightedSquare(sum: v128, values: v128, mean: v128, precision: v128): v128 {
  const residual = f32x4.sub(values, mean);
  return f32x4.add(sum, f32x4.mul(f32x4.mul(residual, residual), precision));
}

/**
 * Replaces the two vectors of keys at `keys` with their scores relative to `minKeys`. `exponent` is ν + d, and
 * `topBit` is the highest set bit of its half.
 */
export function convertKeysToScores(keys: usize, minKeys: v128, minRatio: v128, exponent: u32, topBit: u32): v128 {
  const singleRatio = f32x4.pmax(f32x4.div(minKeys, v128.load(keys)), minRatio);
  const pairRatio = f32x4.pmax(f32x4.div(minKeys, v128.load(keys, 16)), minRatio);
  let single = singleRatio;
  let pair = pairRatio;
  let bit = topBit;
  do {
    single = f32x4.mul(single, single);
    pair = f32x4.mul(pair, pair);
    if (exponent & bit) {
      single = f32x4.mul(single, singleRatio);
      pair = f32x4.mul(pair, pairRatio);
    }
    bit >>= 1;
  } while (bit > 1);
  if (exponent & 1) {
    single = f32x4.mul(single, f32x4.sqrt(singleRatio));
    pair = f32x4.mul(pair, f32x4.sqrt(pairRatio));
  }
  v128.store(keys, single);
  v128.store(keys, pair, 16);
  return f32x4.add(single, pair);
}

/** Returns ν + d, which is at least 4. */
export function getExponent(): u32 {
  return layout.degreesOfFreedom + layout.featureCount;
}

export function getTopBit(exponent: u32): u32 {
  return u32(1) << (30 - clz(exponent));
}
