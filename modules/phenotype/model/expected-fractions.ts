import { addProduct, getRow, invertSymmetric } from "../../numerics/linear-algebra.ts";
import { sum } from "../../numerics/statistics.ts";

/** The variance that is added to each channel's states, so that a channel that never varies has no weight. */
const RIDGE = 0.01;
/** The distance that a prediction keeps from 0 and from 1. */
const FRACTION_MARGIN = 0.03;
const MAX_FOLD_COUNT = 8;
/** The number of a sample's cells from which the relations between channels are estimated. */
export const CLASSIFIED_CELL_COUNT = 100;
/** The number of 32-bit words that have one bit for each of those cells. */
export const WORDS_PER_SAMPLE = Math.ceil(CLASSIFIED_CELL_COUNT / 32);

/** Returns the number of cells of `sample` whose bit is set in both `first` and `second`. */
function countCommonCells(first: Int32Array, second: Int32Array, sample: number): number {
  let count = 0;
  for (let word = WORDS_PER_SAMPLE * sample; word < WORDS_PER_SAMPLE * (sample + 1); word++)
    for (let bits = first[word] & second[word]; bits !== 0; bits &= bits - 1) count++;
  return count;
}

/** Returns the sums of products of the channels' states, over the cells of `samples`. */
function sumProducts(states: readonly Int32Array[], samples: readonly number[]): Float64Array {
  const products = new Float64Array(states.length ** 2);
  for (let row = 0; row < states.length; row++) {
    for (let column = 0; column <= row; column++) {
      let count = 0;
      for (const sample of samples) count += countCommonCells(states[row], states[column], sample);
      products[row * states.length + column] = products[column * states.length + row] = count;
    }
  }
  return products;
}

/**
 * Predicts each channel's fraction of positive cells in each sample from the sample's other channels, by a linear
 * regression over the cells of other samples. `states` has each channel's bits, for the `sampleSizes` cells of at least
 * two samples. The result is indexed by channel, and then by sample.
 */
export function predictPositiveFractions(
  states: readonly Int32Array[],
  sampleSizes: readonly number[],
): Float64Array[] {
  const folds = [...Map.groupBy(sampleSizes.keys(), (sample) => sample % MAX_FOLD_COUNT).values()];
  const foldProducts = folds.map((samples) => sumProducts(states, samples));
  const predictions = states.map(() => new Float64Array(sampleSizes.length));
  for (const [fold, samples] of folds.entries()) {
    const cellCount = sum(sampleSizes) - sum(samples.map((sample) => sampleSizes[sample]));
    const products = foldProducts[fold].map(
      (own, index) => (sum(foldProducts.map((counts) => counts[index])) - own) / cellCount,
    );
    const means = states.map((_, channel) => products[channel * states.length + channel]);
    // Row i of the precision matrix, over its diagonal entry, gives the residual of channel i given the others.
    const precision = invertSymmetric(
      states.length,
      (row, column) =>
        products[row * states.length + column] - means[row] * means[column] + (row === column ? RIDGE : 0),
    );
    for (const sample of samples) {
      const deviations = Float64Array.from(
        states,
        (flags, channel) => countCommonCells(flags, flags, sample) / sampleSizes[sample] - means[channel],
      );
      const residuals = new Float64Array(states.length);
      addProduct(precision, deviations, residuals);
      for (const [channel, residual] of residuals.entries()) {
        const fraction = means[channel] + deviations[channel] - residual / getRow(precision, channel)[channel];
        predictions[channel][sample] = Math.min(1 - FRACTION_MARGIN, Math.max(FRACTION_MARGIN, fraction));
      }
    }
  }
  return predictions;
}
