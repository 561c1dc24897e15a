import { log } from "../../numerics/f32x4.as";

/** The number of expectation-maximization steps for the fraction of positive cells. */
const PROPORTION_STEPS = 3;

// The template is the same for all samples of one update. Globals are per WebAssembly instance.
let negativeDensity: usize, positiveDensity: usize;
let zeroProbability: f32, positiveFraction: f32;

/** Sets the template. The two addresses have f32 densities in descending order of bin. */
export function setTemplate(negative: usize, positive: usize, negativeZeroProbability: f32, fraction: f32): void {
  negativeDensity = negative;
  positiveDensity = positive;
  zeroProbability = negativeZeroProbability;
  positiveFraction = fraction;
}

/**
 * Fits a histogram to the template at `shiftCount` consecutive shifts, four at a time. For each shift, stores the log
 * likelihood, maximized over the fraction of positive cells, and the log prior of that fraction under
 * `expectedFraction`.
 * @param offsets For each of the `binCount` bins, the byte offset of its density at the first shift.
 * @param counts For each bin, its number of cells, as f32.
 */
export function fitShifts(
  offsets: usize,
  counts: usize,
  binCount: usize,
  zeroCount: f32,
  cellCount: f32,
  expectedFraction: f32,
  shiftCount: usize,
  logLikelihoods: usize,
  logPriors: usize,
): void {
  const one = f32x4.splat(1);
  for (let shift: usize = 0; shift < 4 * shiftCount; shift += 16) {
    const negatives = negativeDensity + shift;
    const positives = positiveDensity + shift;
    let fraction = f32x4.splat(positiveFraction);
    let complement = f32x4.splat(1 - positiveFraction);
    for (let step = 0; step < PROPORTION_STEPS; step++) {
      let positiveCount = f32x4.splat(positiveFraction);
      // The negative cells are summed too, because subtracting a fraction near 1 from 1 would lose its precision.
      let negativeCount = f32x4.splat(1 - positiveFraction + zeroCount);
      for (let bin: usize = 0; bin < 4 * binCount; bin += 4) {
        const offset = load<u32>(offsets + bin);
        const positive = f32x4.mul(fraction, v128.load(positives + offset));
        const negative = f32x4.mul(complement, v128.load(negatives + offset));
        const scale = f32x4.div(v128.load32_splat(counts + bin), f32x4.add(positive, negative));
        positiveCount = f32x4.add(positiveCount, f32x4.mul(scale, positive));
        negativeCount = f32x4.add(negativeCount, f32x4.mul(scale, negative));
      }
      fraction = f32x4.div(positiveCount, f32x4.splat(cellCount + 1));
      complement = f32x4.div(negativeCount, f32x4.splat(cellCount + 1));
    }
    let total = f32x4.splat(0);
    if (zeroCount > 0)
      total = f32x4.mul(f32x4.splat(zeroCount), log(f32x4.mul(complement, f32x4.splat(zeroProbability))));
    for (let bin: usize = 0; bin < 4 * binCount; bin += 4) {
      const offset = load<u32>(offsets + bin);
      const positive = f32x4.mul(fraction, v128.load(positives + offset));
      const density = f32x4.add(positive, f32x4.mul(complement, v128.load(negatives + offset)));
      total = f32x4.add(total, f32x4.mul(v128.load32_splat(counts + bin), inline.always(log(density))));
    }
    v128.store(logLikelihoods + shift, total);
    const expected = f32x4.splat(expectedFraction);
    const prior = f32x4.add(f32x4.mul(fraction, expected), f32x4.mul(complement, f32x4.sub(one, expected)));
    v128.store(logPriors + shift, log(prior));
  }
}
