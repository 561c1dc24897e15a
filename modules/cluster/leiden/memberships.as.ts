import { exp, sumLanes } from "../../numerics/f32x4.as";

// This file computes UMAP's fuzzy memberships (McInnes, Healy and Melville 2018), with the constants of umap-learn.
const TOLERANCE: f32 = 1e-5;
const MAX_STEPS = 64;
// Maximum rate, which limits the bandwidth to at least 0.001 times the mean distance.
const MAX_RATE: f32 = 1e3;

/**
 * Converts one cell's `k` sorted distances to weights exp(-rate * (distance - nearest)) that sum to log2(k + 1).
 * `nearest` is the first nonzero distance, and neighbors up to that distance have weight 1. Both arrays need 4 elements
 * of padding, and `distances` is overwritten.
 */
export function computeMemberships(distances: usize, weights: usize, k: u32): void {
  let nearest: f32 = 0;
  let fullWeightCount: u32 = 0;
  for (; fullWeightCount < k; fullWeightCount++) {
    const distance = load<f32>(distances + (fullWeightCount << 2));
    if (nearest > 0 && distance > nearest) break;
    nearest = distance;
    store<f32>(weights + (fullWeightCount << 2), 1);
  }
  if (fullWeightCount === k) return;

  const end = distances + (k << 2);
  v128.store(end, f32x4.splat(0));
  let sums = f32x4.splat(0);
  for (let address = distances; address < end; address += 16) sums = f32x4.add(sums, v128.load(address));
  // The mean includes the cell's zero distance to itself, as in umap-learn.
  const mean = f32x4.splat(sumLanes(sums) / f32(k + 1));
  const gaps = distances + (fullWeightCount << 2);
  for (let address = gaps; address < end; address += 16)
    v128.store(address, f32x4.div(f32x4.sub(v128.load(address), f32x4.splat(nearest)), mean));
  // The padding lanes get a distance large enough that their weights are negligible.
  v128.store(end, f32x4.splat(1e9));
  fitRate(gaps, weights + (fullWeightCount << 2), k - fullWeightCount, Mathf.log2(f32(k + 1)) - f32(fullWeightCount));
}

/**
 * Writes weights exp(-rate * gap) that sum to `target`, or as closely as `MAX_RATE` allows. The log of the sum is
 * convex and decreasing in the rate, so Newton's method converges monotonically from below.
 */
function fitRate(gaps: usize, weights: usize, count: u32, target: f32): void {
  let gapSum: f32 = 0;
  for (let offset: usize = 0; offset < count << 2; offset += 4) gapSum += load<f32>(gaps + offset);
  // By Jensen's inequality, the sum is at least `target` at `minRate`.
  const minRate = (Mathf.log(f32(count) / target) * f32(count)) / gapSum;
  let rate = target > 0 ? min(minRate, MAX_RATE) : MAX_RATE;
  for (let step = 0; step < MAX_STEPS; step++) {
    let sums = f32x4.splat(0);
    let slopes = f32x4.splat(0);
    for (let offset: usize = 0; offset < count << 2; offset += 16) {
      const gap = v128.load(gaps + offset);
      const weight = inline.always(exp(f32x4.mul(gap, f32x4.splat(-rate))));
      v128.store(weights + offset, weight);
      sums = f32x4.add(sums, weight);
      slopes = f32x4.add(slopes, f32x4.mul(weight, gap));
    }
    const sum = sumLanes(sums);
    if (rate === MAX_RATE || sum - target < TOLERANCE) return;
    rate = min(rate + (Mathf.log(sum / target) * sum) / sumLanes(slopes), MAX_RATE);
  }
}
